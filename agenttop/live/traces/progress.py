"""What a run did last, and what it is waiting for. A span is sent when it ends, so a call that hangs has none."""

from itertools import takewhile

from agenttop.model.text import one_line
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.reading import Reading

_MOST_PENDING = 8


def _last_step(reading: Reading) -> ModelCall | ToolCall | None:
    last_steps = [agent.steps[-1] for agent in reading.agents if agent.steps]
    return max(last_steps, key=lambda call: call.end_ns, default=None)


def shows_answer(reading: Reading, call: ModelCall) -> bool:
    """A call that Ctrl-C cut short often has no error: its span only lacks all that the answer would have brought."""
    keys = [reading.keys[span] for span in call.spans]
    recorded = call.usage.output is not None or call.response_id is not None
    return call.error is None and (recorded or any(each.output_messages or each.finish_reason for each in keys))


def ends_with_answer(reading: Reading) -> bool:
    return isinstance(last := _last_step(reading), ModelCall) and shows_answer(reading, last)


def describe_last_step(reading: Reading) -> str:
    if (last := _last_step(reading)) is None:
        return ""
    name = one_line((last.model or "model") if isinstance(last, ModelCall) else last.name)
    return name if last.error is None else f"{name} failed: {one_line(last.error)}"


def pending_tools(reading: Reading) -> tuple[str, ...]:
    """Those of the running agent that acted last. One that acted earlier may only be waiting for that one."""
    running = [agent for agent in reading.agents if agent.steps and agent.span is None]
    latest = max(running, key=lambda agent: agent.steps[-1].end_ns, default=None)
    return tuple(dict.fromkeys(map(one_line, _unanswered(reading, latest))))[:_MOST_PENDING] if latest else ()


def _unanswered(reading: Reading, agent: Agent) -> list[str]:
    after = list(takewhile(lambda step: isinstance(step, ToolCall), reversed(agent.steps)))
    asker = agent.steps[-len(after) - 1] if len(after) < len(agent.steps) else None
    if not isinstance(asker, ModelCall):
        return []
    requests = requests_of(reading, asker)
    for tool in (step for step in after if isinstance(step, ToolCall)):
        # A tool whose span has another name than the request still answers one of them.
        answered = [request for request in requests if tool.call_id and request.call_id == tool.call_id]
        answered += [request for request in requests if request.tool == tool.name]
        if answered := answered or requests:
            requests.remove(answered[0])
    return [request.tool for request in requests if request.tool and not request.failed]
