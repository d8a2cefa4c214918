"""Which spans are a framework's plumbing, that a view can fold away without hiding where time went."""

from collections.abc import Container

from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import Reading

# An unrecognised span that accounts for this share of the wall time is worth seeing.
_NOTABLE_SHARE = 0.03


def find_plumbing(
    reading: Reading, timeline: Timeline, phases: PhaseMap, critical_ns: list[int], watchers: Container[int]
) -> frozenset[int]:
    if not (reading.model_calls or reading.tool_calls or reading.agent_names):
        return frozenset()  # In a trace of no agent, these spans are all there is.
    notable = (timeline.ends[timeline.root] - timeline.starts[timeline.root]) * _NOTABLE_SHARE
    plumbing = {span for call in (*reading.model_calls, *reading.retrieval_calls) for span in call.inner_spans}
    plumbing.update(span for tool in reading.tool_calls for span in tool.inner_spans)
    failing_below = reading.ancestors_of(list(reading.errors))
    for span in reading.of_kind(Kind.OTHER, Kind.WORKFLOW):
        has_children = span in timeline.children
        size = critical_ns[span] if has_children else timeline.ends[span] - timeline.starts[span]
        # A model call's own bar already shows the time of the requests below it.
        worth_seeing = (
            size >= notable and phases.phase_of(span) is not None and (critical_ns[span] or span not in watchers)
        )
        first_to_fail = span in reading.errors and span not in failing_below
        if not (worth_seeing or first_to_fail or reading.labels[span].phase is not None):
            plumbing.add(span)
    return frozenset(plumbing - {timeline.root})
