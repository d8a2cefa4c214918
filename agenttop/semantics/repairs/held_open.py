"""A model span may stay open while the tools that it asked for run. That time is not the model's."""

from bisect import bisect_right
from collections import defaultdict

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import first_value
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# No answer asks for more tools than this, and the bound keeps very wide traces linear.
_MOST_TOOLS = 128
_CLOSING_NS = 25 * NS_PER_MS
_SHORTEST_ANSWER_NS = 300 * NS_PER_MS


def end_held_open_calls(reading: Reading) -> None:
    nested = _first_nested_step(reading)
    siblings: dict[int, list[ToolCall]] = defaultdict(list)
    for tool in reading.tool_calls:
        if tool.span is not None:
            siblings[reading.parents[tool.span]].append(tool)
    starts = {parent: [tool.start_ns for tool in tools] for parent, tools in siblings.items()}
    for call in reading.model_calls:
        answering_from, parent = call.first_token_ns or call.start_ns, reading.parents[call.span]
        cut = nested.get(call.span)
        if cut is None and parent in starts:
            first = bisect_right(starts[parent], answering_from - (ROUNDING_NS if call.first_token_ns else 0))
            if first < len(starts[parent]) and starts[parent][first] < call.end_ns - ROUNDING_NS:
                cut = _start_of_awaited_tools(reading, call, siblings[parent][first : first + _MOST_TOOLS])
        if cut is not None and answering_from - ROUNDING_NS < cut < call.end_ns - ROUNDING_NS:
            _end_at(reading, call, max(cut, answering_from))


def _end_at(reading: Reading, call: ModelCall, end_ns: int) -> None:
    """The spans between the call and its tools were held open with it."""
    call.end_ns = end_ns
    parts = [call.span]
    for part in parts:
        reading.ends[part] = max(min(reading.ends[part], end_ns), reading.starts[part])
        parts += (
            child
            for child in reading.children.get(part, ())
            if reading.labels[child].kind not in (Kind.TOOL, Kind.AGENT)
            and (child in call.inner_spans or (reading.starts[child] <= end_ns and child in reading.children))
        )
    reading.note(Repair.HELD_OPEN, call.span)


def _first_nested_step(reading: Reading) -> dict[int, int]:
    """For each call with a tool or an agent below it, when the first of them began."""
    call_of = {span: call.span for call in reading.model_calls if call.span in reading.children for span in call.spans}
    if not call_of:
        return {}
    above = reading.nearest_above(Kind.LLM, Kind.TOOL, Kind.AGENT)
    began: dict[int, int] = {}
    ended: dict[int, int] = {}
    for step in reading.of_kind(Kind.TOOL, Kind.AGENT):
        if above[step] in call_of:
            call = call_of[above[step]]
            began.setdefault(call, reading.starts[step])
            ended[call] = max(ended.get(call, 0), reading.ends[step])
    return {call: start for call, start in began.items() if not _answers_after(reading, call, start, ended[call])}


def _answers_after(reading: Reading, span: int, first_tool_ns: int, last_tool_ns: int) -> bool:
    """The span covers a whole loop, and the model went on after its tools. Its own time is then all the model's."""
    finish = first_value(reading.trace.spans[span].attributes, reading.keys[span].finish_reason)
    after, before = reading.ends[span] - last_tool_ns, first_tool_ns - reading.starts[span]
    return after > max(_SHORTEST_ANSWER_NS, before // 4) and "tool" not in str(finish).lower()


def _start_of_awaited_tools(reading: Reading, call: ModelCall, later_tools: list[ToolCall]) -> int | None:
    """The span must close with the last of its tools; otherwise they merely ran beside a model that was still busy."""
    tools = [tool for tool in later_tools if tool.start_ns < call.end_ns and tool.end_ns <= call.end_ns + ROUNDING_NS]
    if not tools or call.end_ns - max(tool.end_ns for tool in tools) > max(4 * _CLOSING_NS, call.duration_ns // 20):
        return None
    finish = first_value(reading.trace.spans[call.span].attributes, reading.keys[call.span].finish_reason)
    if requests := requests_of(reading, call):
        ids, names = {request.call_id for request in requests}, {request.tool for request in requests}
        tools = [tool for tool in tools if (tool.call_id in ids if tool.call_id and any(ids) else tool.name in names)]
    elif finish is None:
        closes_with_them = call.end_ns - max(tool.end_ns for tool in tools) <= _CLOSING_NS
        had_time_to_ask = tools[0].start_ns - call.start_ns > 4 * _CLOSING_NS
        tools = tools if closes_with_them and had_time_to_ask else []
    elif "tool" not in str(finish).lower():
        return None
    return tools[0].start_ns if tools else None
