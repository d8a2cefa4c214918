"""Places each span of a run in the tree of operations: workflow, agent, then tool or model."""

from functools import lru_cache

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.model.tree import top_down
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.names import general_name, operation_name
from agenttop.runs.summary import operation_path
from agenttop.semantics.calls.records import Agent
from agenttop.semantics.identity import UNNAMED

_DEEPEST = 8


class Position(Struct, frozen=True, eq=False):
    """An operation at one place in the tree."""

    above: "Position | None"
    name: str
    kind: Kind
    # Its own path, and that of the operation above it.
    path: str
    parent: str
    depth: int


class Placement(Struct, frozen=True):
    """The lists run parallel to the timeline's spans."""

    positions: list[Position]
    # The span that stands for each one. A span that only groups others, or works for one, counts for the one above.
    owners: list[int]
    # The agents that only their steps name.
    spanless_agents: list[tuple[Agent, Position]]


@lru_cache(maxsize=8192)
def position_below(above: Position | None, name: str, kind: Kind) -> Position:
    """`name` may be as recorded. Runs are much alike, so this is nearly always a cache hit."""
    if above is not None and above.depth >= _DEEPEST:
        above = above.above
    name = general_name(name, kind)
    parent, depth = (above.path, above.depth + 1) if above else ("", 1)
    return Position(above, name, kind, operation_path(parent, kind, name), parent, depth)


def place_spans(analysis: Analysis) -> Placement:
    timeline, labels = analysis.timeline, analysis.reading.labels
    root, parents, subjects = timeline.root, timeline.parents, analysis.phase_map.subjects
    top = position_below(None, operation_name(analysis, root), analysis.kind(root))
    positions, owners = [top] * len(parents), [root] * len(parents)
    agents = [] if top.kind is Kind.AGENT else _spanless_agents(analysis, top)
    agent_of = {step.span: position for agent, position in agents for step in agent.steps}
    calls = {call.span: call.request_model or call.model for call in analysis.model_calls}
    calls.update({tool.span: tool.name for tool in analysis.tool_calls if tool.span is not None})
    # The steps of a workflow are worth a row each; those of an agent are its plumbing.
    workflow = None if top.kind is Kind.AGENT or agents else root
    for span in top_down(timeline.children)[1:]:
        parent = parents[span]
        if span in calls or _stands_alone(analysis, span, workflow):
            above = agent_of.get(span, top) if positions[parent] is top else positions[parent]
            name = calls.get(span) or operation_name(analysis, span)
            positions[span], owners[span] = position_below(above, name, labels[span].kind), span
        else:
            source = subjects[span] if owners[subjects[span]] == subjects[span] != span else parent
            positions[span], owners[span] = positions[source], owners[source]
    return Placement(positions, owners, agents)


def _spanless_agents(analysis: Analysis, top: Position) -> list[tuple[Agent, Position]]:
    spans = analysis.trace.spans
    return [
        (agent, position_below(top, agent.name, Kind.AGENT))
        for agent in analysis.reading.agents
        if agent.span is None
        and agent.steps
        and agent.name not in (UNNAMED, spans[agent.steps[0].span or 0].origin.service)
    ]


def _stands_alone(analysis: Analysis, span: int, workflow: int | None) -> bool:
    timeline, phase_map = analysis.timeline, analysis.phase_map
    if phase_map.subjects[span] != span or (span in timeline.untimed and span not in timeline.background):
        return False
    if phase_map.phase_of(span) is not Phase.UNACCOUNTED or analysis.kind(span) is Kind.AGENT:
        return True
    return span not in timeline.children or timeline.parents[span] == workflow
