"""Which agent made each call, also while the agent's own span has not arrived."""

from collections import defaultdict
from operator import attrgetter
from typing import TypeAlias

from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.identity import UNNAMED, agent_named_by
from agenttop.semantics.reading import ROUNDING_NS, Reading

Step: TypeAlias = ModelCall | ToolCall
# What a step hangs under: an agent's span, a tool's span, the id of a missing ancestor, or None for the trace's top.
Anchor: TypeAlias = int | str | None


def find_agents(reading: Reading) -> None:
    anchors, enclosing_names = _anchors(reading)
    groups: dict[Anchor, list[Step]] = defaultdict(list)
    steps: list[Step] = [*reading.model_calls, *reading.tool_calls]
    for step in sorted(steps, key=attrgetter("span")):
        groups[anchors[step.span or 0]].append(step)
    _join_turns(reading, groups)
    for anchor, steps in groups.items():
        if isinstance(anchor, int) and anchor in reading.agent_names:
            reading.agents.append(Agent(reading.agent_names[anchor], anchor, steps))
        else:
            reading.agents += _by_own_names(
                reading, steps, _graph_name(reading, anchor, steps) or enclosing_names.get(anchor)
            )
    for index, agent in enumerate(reading.agents):
        for step in agent.steps:
            step.agent = index
    if reading.retrieval_calls or reading.usage_totals:
        _place_other_calls(reading, anchors, enclosing_names)


def _anchors(reading: Reading) -> tuple[list[Anchor], dict[Anchor, str | None]]:
    """Each span's anchor, and the name of the nearest named agent at or above each anchor."""
    anchors: list[Anchor] = [None] * len(reading.labels)
    names: dict[Anchor, str | None] = {}
    for top in reading.children[-1]:
        anchors[top] = reading.trace.spans[top].parent_id
    anchoring = (Kind.AGENT, Kind.TOOL)
    for span in reading.order:
        if span in reading.children:
            anchor = anchors[span]
            if reading.labels[span].kind in anchoring:
                names[span], anchor = reading.agent_names.get(span) or names.get(anchor), span
            for child in reading.children[span]:
                anchors[child] = anchor
    return anchors, names


def _join_turns(reading: Reading, groups: dict[Anchor, list[Step]]) -> None:
    """Single turns that follow one another under missing parents are one agent's, whose turn spans are missing too."""
    previous: dict[str, tuple[list[Step], int]] = {}
    for anchor in [anchor for anchor in groups if isinstance(anchor, str)]:
        steps = groups[anchor]
        if not isinstance(steps[0], ModelCall) or any(isinstance(step, ModelCall) for step in steps[1:]):
            continue
        service, end = reading.trace.spans[steps[0].span].origin.service, max(step.end_ns for step in steps)
        earlier, earlier_end = previous.get(service, ([], 0))
        if earlier and earlier_end <= steps[0].start_ns + ROUNDING_NS and _goes_on(reading, earlier[-1]):
            earlier += groups.pop(anchor)
            steps = earlier
        previous[service] = (steps, end)


def _goes_on(reading: Reading, last: Step) -> bool:
    return isinstance(last, ToolCall) or last.error is not None or bool(requests_of(reading, last))


def _graph_name(reading: Reading, anchor: Anchor, steps: list[Step]) -> str | None:
    """A tool whose only child is a workflow with model and tool calls of its own runs a sub-agent by that name."""
    if not isinstance(anchor, int) or len(children := reading.children[anchor]) > 1:
        return None
    is_agent = reading.labels[children[0]].kind is Kind.WORKFLOW and len({type(step) for step in steps}) > 1
    return reading.trace.spans[children[0]].name if is_agent and reading.labels[anchor].kind is Kind.TOOL else None


def _by_own_names(reading: Reading, steps: list[Step], enclosing: str | None) -> list[Agent]:
    """With no agent span, a step may name its agent itself. One that does not goes with the step before it."""
    names = [_own_name(reading, step.span) for step in steps]
    service = reading.trace.spans[steps[0].span or 0].origin.service
    current = next(filter(None, names), enclosing or service or UNNAMED)
    agents: dict[str, Agent] = {}
    for step, name in zip(steps, names, strict=True):
        current = name or current
        if current not in agents:
            agents[current] = Agent(current, None, [])
        agents[current].steps.append(step)
    return list(agents.values())


def _own_name(reading: Reading, span: int | None) -> str | None:
    return None if span is None else agent_named_by(reading.trace.spans[span].attributes, reading.keys[span])


def _place_other_calls(reading: Reading, anchors: list[Anchor], names: dict[Anchor, str | None]) -> None:
    """Embeddings and usage totals are no steps, but an agent pays for them."""
    index_of = {agent.name: index for index, agent in reversed(list(enumerate(reading.agents)))}
    for call in (*reading.retrieval_calls, *reading.usage_totals):
        name = reading.agent_names.get(call.span) or names.get(anchors[call.span])
        name = name or next(iter(index_of), reading.trace.spans[call.span].origin.service or UNNAMED)
        if name not in index_of:
            index_of[name] = len(reading.agents)
            reading.agents.append(Agent(name, call.span if call.span in reading.agent_names else None, []))
        call.agent = index_of[name]
