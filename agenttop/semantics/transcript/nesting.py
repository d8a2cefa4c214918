"""The order in which to read a trace's steps: by time, with each sub-agent under the tool call that ran it."""

from collections import defaultdict
from collections.abc import Iterator

from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.agents import Step
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.reading import Reading

_TOP = 0


def steps_in_reading_order(reading: Reading) -> Iterator[tuple[Step, int]]:
    """Each step, with the number of tool calls above it."""
    inside = _steps_inside(reading)
    pending = [iter(inside[_TOP])]
    while pending:
        if (step := next(pending[-1], None)) is None:
            pending.pop()
            continue
        yield step, len(pending) - 1
        if id(step) in inside:
            pending.append(iter(inside[id(step)]))


def _steps_inside(reading: Reading) -> defaultdict[int, list[Step]]:
    """By the `id` of the tool call, since one that only the messages show has no span."""
    above = reading.nearest_above(Kind.TOOL)
    tool_at = {span: tool for tool in reading.tool_calls for span in (tool.span, *tool.inner_spans)}
    steps = (step for agent in reading.agents for step in agent.steps)
    inside: defaultdict[int, list[Step]] = defaultdict(list)
    # The call with no span that an agent is waiting for, and the call under which each later agent was placed.
    awaited: list[ToolCall] = []
    placed: dict[int, ToolCall | None] = {}
    for step in sorted(steps, key=lambda step: (step.start_ns, step.span is not None)):
        if isinstance(step, ModelCall):
            awaited = [tool for tool in awaited if tool.agent != step.agent]
        span = step.asked_by if isinstance(step, ToolCall) and step.span is None else step.span
        caller = None if span is None else tool_at.get(above[span])
        caller = caller or placed.setdefault(step.agent, awaited[-1] if awaited else None)
        inside[id(caller) if caller else _TOP].append(step)
        if isinstance(step, ToolCall) and step.span is None:
            awaited.append(step)
    return inside
