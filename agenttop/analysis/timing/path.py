"""The critical path as a run of segments that add up to the wall time exactly, and its gaps."""

from msgspec import Struct

from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.vocabulary import Kind, Phase
from agenttop.semantics.reading import Reading

_LLM, _TOOL = Kind.LLM, Kind.TOOL
_WAITING, _INPUT_ASSEMBLY, _TOOL_DISPATCH = Phase.WAITING, Phase.INPUT_ASSEMBLY, Phase.TOOL_DISPATCH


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
    for segment in path:
        if segment.phase is unaccounted:
            pending.append(segment)
        elif segment.phase is not other:
            if pending:
                likely = _likely(reading, before, segment.subject)
                for gap in pending:
                    gaps.append(Gap(gap.span, gap.start_ns, gap.end_ns - gap.start_ns, likely, before, segment.subject))
                pending.clear()
            before = segment.subject
    return gaps + [Gap(gap.span, gap.start_ns, gap.end_ns - gap.start_ns, None, before, None) for gap in pending]


def _likely(reading: Reading, before: int | None, after: int) -> Phase | None:
    following = reading.labels[after].kind
    if following is _LLM:
        is_retry = before in reading.errors and reading.labels[before].kind is _LLM
        return _WAITING if is_retry else _INPUT_ASSEMBLY
    # A tool that began before the model call is one whose inner model call has just returned.
    if following is _TOOL and before is not None and before <= after and reading.labels[before].kind is _LLM:
        return _TOOL_DISPATCH
    return None
