"""An agent that streams may not make its span current, which leaves its own calls beside it."""

from bisect import bisect_left

from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.model_calls import read_call
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.identity import agent_named_by
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# The bound keeps a trace of many such agents, side by side, linear.
_MOST_AGENTS = 8


def nest_calls_beside_agents(reading: Reading) -> None:
    """The agent's span must show that they are its own: by their sum of tokens, a response id, or its name."""
    empty = [agent for agent in reading.of_kind(Kind.AGENT) if agent not in reading.children]
    if not (empty and reading.model_calls):
        return
    call_at = {call.span: call for call in reading.model_calls}
    tries: dict[int, int] = {}
    for agent in empty:
        parent = reading.parents[agent]
        if tries.setdefault(parent, 0) >= _MOST_AGENTS:
            continue
        steps = _steps_during(reading, agent)
        calls = [call_at[step] for step in steps if step in call_at]
        if calls and _are_its_own(reading, agent, calls):
            for step in steps:
                reading.parents[step] = agent
            reading.note(Repair.BESIDE, agent)
        elif calls:
            tries[parent] += 1
    if Repair.BESIDE in reading.repairs:
        reading.relink()


def _steps_during(reading: Reading, agent: int) -> list[int]:
    starts, ends, parent = reading.starts, reading.ends, reading.parents[agent]
    siblings = reading.children[parent]
    first = bisect_left(siblings, starts[agent] - ROUNDING_NS, key=starts.__getitem__)
    last = bisect_left(siblings, ends[agent], key=starts.__getitem__)
    name, spans = _agent_named(reading, agent), reading.trace.spans
    return [
        span
        for span in siblings[first:last]
        if reading.labels[span].kind in (Kind.LLM, Kind.TOOL)
        and reading.parents[span] == parent
        # Orphans are siblings only if the same parent is missing.
        and (parent != NO_PARENT or spans[span].parent_id == spans[agent].parent_id)
        and ends[span] <= ends[agent] + ROUNDING_NS
        and _agent_named(reading, span) in (name, None)
    ]


def _are_its_own(reading: Reading, agent: int, calls: list[ModelCall]) -> bool:
    total = read_call(reading, agent)
    summed = sum(call.usage.input or 0 for call in calls), sum(call.usage.output or 0 for call in calls)
    return (
        (total.usage.known and (total.usage.input, total.usage.output) == summed)
        or (total.response_id is not None and total.response_id == calls[-1].response_id)
        or all(_agent_named(reading, call.span) for call in calls)
    )


def _agent_named(reading: Reading, span: int) -> str | None:
    return agent_named_by(reading.trace.spans[span].attributes, reading.keys[span])
