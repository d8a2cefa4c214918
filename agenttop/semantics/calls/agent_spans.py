"""Which spans stand for an agent's run, and under what name."""

from collections import Counter
from itertools import pairwise

from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import filled_name, first_text
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.dialects import kinds, phrases
from agenttop.semantics.dialects.keys import AGENT_IN_STEP
from agenttop.semantics.identity import agent_named_by
from agenttop.semantics.reading import ROUNDING_NS, Reading

_STEPS_THAT_MAY_NAME = 4


def recognise_agents(reading: Reading) -> None:
    """LangChain reports an agent's run as a chain, which bears the name of the agent that it works for."""
    spans, keys = reading.trace.spans, reading.keys
    runs = [
        index
        for index in reading.of_kind(Kind.WORKFLOW)
        if (keys[index].agent_name or keys[index].metadata)
        and reading.labels[index].trait is None
        and agent_named_by(spans[index].attributes, keys[index]) == spans[index].name
    ]
    for index in runs:
        reading.relabel(index, kinds.Label(Kind.AGENT, reading.labels[index].phase))


def name_agents(reading: Reading) -> None:
    """A second span for the same agent, and one for a single turn, are demoted to mere grouping."""
    spans = reading.of_kind(Kind.AGENT)
    names = {index: name for index in spans if (name := _name_of(reading, index))}
    reading.agent_names.update(names)
    if len(spans) < 2 and len(names) == len(spans):
        return
    above = reading.nearest_above(Kind.AGENT, Kind.TOOL)
    calls_below = Counter(above[call.span] for call in reading.model_calls)
    turns = _turns(reading, above, calls_below) | _step_wrappers(reading, above)
    for index in spans:
        if index in names:
            fills_parent = reading.trace.spans[index].duration_ns * 2 > reading.trace.spans[above[index]].duration_ns
            demoted = index in turns or (names.get(above[index]) == names[index] and fills_parent)
        else:
            demoted = calls_below[index] <= 1 and index in reading.children and len(spans) > 1
        if demoted:
            reading.relabel(index, kinds.Label(Kind.WORKFLOW, reading.labels[index].phase))
            reading.agent_names.pop(index, None)


def _name_of(reading: Reading, index: int) -> str:
    span, keys = reading.trace.spans[index], reading.keys[index]
    if name := agent_named_by(span.attributes, keys):
        return name
    if span.origin.service and phrases.TURN_NAME.fullmatch(span.name):
        return span.origin.service
    name = first_text(span.attributes, keys.agent_span_name) or _name_in_steps(reading, index) or filled_name(span)
    return phrases.AGENT_NAME_AFFIX.sub("", name).strip("[] ")


def _name_in_steps(reading: Reading, index: int) -> str | None:
    """LlamaIndex names the span after the agent's class, and the agent only in the events that its steps receive."""
    for child in reading.children.get(index, [])[:_STEPS_THAT_MAY_NAME]:
        received = first_text(reading.trace.spans[child].attributes, reading.keys[child].input_messages)
        if received and (found := AGENT_IN_STEP.search(received)):
            return found[1]
    return None


def _step_wrappers(reading: Reading, above: list[int]) -> set[int]:
    """An app that runs the loop itself may wrap each step in an agent span: one answer, and the tools it asked for."""
    series: dict[tuple[int, str], list[int]] = {}
    for index, name in reading.agent_names.items():
        series.setdefault((above[index], name), []).append(index)
    if len(series) == len(reading.agent_names):
        return set()
    answers = Counter(above[call.span] for call in reading.model_calls if call.error is None)
    # The span ends with a tool's result that no model has seen, or with a request that failed.
    unfinished = {above[tool] for tool in reading.of_kind(Kind.TOOL)}
    unfinished.update(above[call.span] for call in reading.model_calls if above[call.span] not in answers)
    wrappers: set[int] = set()
    for spans in series.values():
        if all(answers[span] <= 1 for span in spans):
            steps = [(one, following) for one, following in pairwise(spans) if one in unfinished]
            if steps and all(reading.ends[one] <= reading.starts[following] + ROUNDING_NS for one, following in steps):
                wrappers.update(spans)
    return wrappers


def _turns(reading: Reading, above: list[int], calls_below: Counter[int]) -> set[int]:
    """A graph's model node may be marked as an agent. It recurs, with one call each, and its tools run beside it."""
    names, tool_holders = reading.agent_names, {above[tool] for tool in reading.of_kind(Kind.TOOL)}
    visits: dict[tuple[int, str], list[int]] = {}
    for index, name in names.items():
        if above[index] in tool_holders:
            visits.setdefault((above[index], name), []).append(index)
    call_under = {above[call.span]: call for call in reading.model_calls} if visits else {}
    turns: set[int] = set()
    for (_, name), spans in visits.items():
        single_calls = all(calls_below[span] <= 1 and span not in tool_holders for span in spans)
        calls = (call_under[span] for span in spans if span in call_under)
        if single_calls and (name in kinds.MODEL_NODE_NAMES or any(requests_of(reading, call) for call in calls)):
            turns.update(spans)
    return turns
