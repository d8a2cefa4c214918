"""What a run is called, which needs no critical path."""

from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import filled_name
from agenttop.semantics.reading import Reading


def run_name(reading: Reading, timeline: Timeline) -> str:
    """The root's name. With no single root, that of the longest span that could be one, or else the first agent's."""
    spans = reading.trace.spans
    if not timeline.virtual:
        return filled_name(spans[timeline.root])
    tops = timeline.children[timeline.root]
    grouping = [top for top in tops if spans[top].parent_id is None or reading.labels[top].kind is Kind.AGENT]
    if grouping or len(tops) == 1 or not reading.agents:
        return filled_name(spans[max(grouping or tops, key=lambda top: spans[top].duration_ns)])
    return reading.agents[0].name
