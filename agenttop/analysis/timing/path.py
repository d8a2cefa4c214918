"""The critical path as a run of segments that add up to the wall time exactly, and its gaps."""

from msgspec import Struct

from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.vocabulary import Kind, Phase
from agenttop.semantics.reading import Reading

_LLM, _TOOL = Kind.LLM, Kind.TOOL
_LIKELY: dict[tuple[Kind | None, Kind], Phase] = {
    (None, Kind.LLM): Phase.INPUT_ASSEMBLY,
    (Kind.LLM, _TOOL): Phase.TOOL_DISPATCH,
}


class Segment(Struct, frozen=True, gc=False):
    """A stretch of `span`'s own time on the path. It counts for `subject`, and leads up to `node` of the DAG."""

    span: int
    subject: int
    phase: Phase
    start_ns: int
    end_ns: int
    node: int


class Gap(Struct, frozen=True, gc=False):
    """Time on the path that no span below `span` explains, between the work of `before` and of `after`."""

    span: int
    start_ns: int
    duration_ns: int
    likely: Phase | None
    before: int | None
    after: int | None


def critical_path(timeline: Timeline, dag: Dag, phases: PhaseMap) -> list[Segment]:
    segments, pieces, fixed = [], phases.pieces, phases.fixed
    on_path, lags, times, subjects, parents = dag.on_path, dag.lags, dag.times, phases.subjects, timeline.parents
    for node in dag.nodes:
        if on_path[span := node >> 1] and (lag := lags[node]):
            if not node & 1:
                span = parents[span]  # What leads up to a span's start is its parent's own time.
            time = times[node]
            if (phase := fixed[span]) is not None:
                segments.append(Segment(span, subjects[span], phase, time - lag, time, node))
            else:
                for phase, start, end in pieces(span, time - lag, time):
                    segments.append(Segment(span, subjects[span], phase, start, end, node))
    return segments


def find_gaps(path: list[Segment], reading: Reading) -> list[Gap]:
    gaps: list[Gap] = []
    pending: list[Segment] = []
    before: int | None = None
    unaccounted, other = Phase.UNACCOUNTED, Phase.OTHER
    for segment in (*path, None):
        if segment is not None and segment.phase is unaccounted:
            pending.append(segment)
        elif segment is None or segment.phase is not other:
            after = segment.subject if segment else None
            if pending:
                likely = _likely(reading, before, after)
                for gap in pending:
                    gaps.append(Gap(gap.span, gap.start_ns, gap.end_ns - gap.start_ns, likely, before, after))
                pending = []
            before = after
    return gaps


def _likely(reading: Reading, before: int | None, after: int | None) -> Phase | None:
    if after is None:
        return None
    following = reading.labels[after].kind
    if before in reading.errors and following is _LLM is reading.labels[before].kind:
        return Phase.WAITING  # Backoff before a retry.
    # A tool that began before the model call is one whose inner model call has just returned.
    preceding = None if before is None or following is not _TOOL or before > after else reading.labels[before].kind
    return _LIKELY.get((preceding, following))
