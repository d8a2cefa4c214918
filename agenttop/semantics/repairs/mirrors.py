"""A span in another branch may only mirror a call. It is no parallel work, so it is timed under that call."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter

from agenttop.model.span import NS_PER_MS, SpanKind
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import first_text
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.dialects import kinds, phrases
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.reading import Reading, Repair

# How far apart two records may put the same instant, at least and across two hosts.
_TOLERANCE_NS = 10 * NS_PER_MS
_SKEW_NS = 100 * NS_PER_MS
_MOST_CANDIDATES = 16
_START, _END = attrgetter("start_ns"), attrgetter("end_ns")


def nest_requests_beside_calls(reading: Reading) -> None:
    """A client that does not make its span current leaves the HTTP requests, and a gateway's spans, beside it."""
    keys, labels = reading.keys, reading.labels
    parts = [
        span
        for span in reading.of_kind(Kind.OTHER, Kind.WORKFLOW)
        if labels[span].trait is Trait.CALL_PART or (keys[span].http_path and is_model_request(reading, span))
    ]
    if not (parts and reading.model_calls):
        return
    inside, holders = reading.nearest_above(Kind.LLM, Kind.TOOL, Kind.AGENT), _holders(reading)
    moved = set()
    for part in parts:
        above = inside[part]
        if part in holders or (above >= 0 and labels[above].kind is Kind.LLM):
            continue
        calls = [call for call in _around(reading.model_calls, reading, part) if inside[call.span] == above]
        if reading.parents[part] in moved:
            moved.add(part)
        elif (call := _best_holder(reading, part, calls)) is not None:
            reading.parents[part] = call.span
            moved.add(part)
    if moved:
        reading.relink()


def is_model_request(reading: Reading, span: int) -> bool:
    path = first_text(reading.trace.spans[span].attributes, reading.keys[span].http_path)
    return path is not None and phrases.MODEL_ENDPOINT.search(path) is not None


def _holders(reading: Reading) -> set[int]:
    return reading.ancestors_of([call.span for call in reading.model_calls] + reading.of_kind(Kind.TOOL, Kind.AGENT))


def _around(calls: Sequence[ModelCall], reading: Reading, span: int) -> Iterator[ModelCall]:
    """The calls that ran for all of the span's time."""
    start, end = reading.starts[span], reading.ends[span]
    slack = _SKEW_NS if reading.trace.spans[span].kind is SpanKind.SERVER else _TOLERANCE_NS
    last = bisect_right(calls, start + slack, key=_START)
    for call in calls[max(last - _MOST_CANDIDATES, 0) : last]:
        if end <= call.end_ns + slack and 2 * call.start_ns <= start + end <= 2 * call.end_ns:
            yield call


def _best_holder(reading: Reading, span: int, calls: list[ModelCall]) -> ModelCall | None:
    """Among calls that run at once, a request is known only by beginning or ending with one of them."""
    if len(calls) < 2:
        return next(iter(calls), None)
    start, end = reading.starts[span], reading.ends[span]
    distances = [sorted((abs(start - call.start_ns), abs(end - call.end_ns))) for call in calls]
    nearest = min(distances)
    return calls[distances.index(nearest)] if nearest[0] <= _SKEW_NS else None


def nest_mirrors_of_tools(reading: Reading) -> None:
    """An unrecognised span that begins and ends with a tool call only waits for it."""
    others = [span for span in reading.of_kind(Kind.OTHER) if _may_only_wait(reading, span)]
    if not (others and reading.tool_calls):
        return
    tools = sorted(reading.tool_calls, key=_END)
    mirrors = [(span, tool) for span in others if (tool := _mirrored_tool(reading, span, tools)) is not None]
    if not mirrors:
        return
    holders, tool_above = _holders(reading), reading.nearest_above(Kind.TOOL)
    moved: set[int] = set()
    for span, tool in mirrors:
        if span in holders or tool_above[span] != tool_above[tool] or not _is_apart(reading, span, tool):
            continue
        if reading.parents[span] not in moved:
            reading.parents[span] = tool
            reading.note(Repair.MIRROR, span)
        moved.add(span)
    if moved:
        reading.relink()


def _may_only_wait(reading: Reading, span: int) -> bool:
    return (
        reading.ends[span] - reading.starts[span] > 2 * _TOLERANCE_NS
        and reading.labels[span] is kinds.OTHER
        and reading.trace.spans[span].kind <= SpanKind.INTERNAL
    )


def _mirrored_tool(reading: Reading, span: int, by_end: list[ToolCall]) -> int | None:
    """A wait for several tools ends with the last of them, and may begin after that one did."""
    start, end = reading.starts[span], reading.ends[span]
    margin = max(_TOLERANCE_NS, (end - start) // 100)
    first = bisect_left(by_end, end - margin, key=_END)
    for tool in by_end[first : first + _MOST_CANDIDATES]:
        if tool.end_ns > end + margin:
            break
        if -margin <= start - tool.start_ns <= (tool.duration_ns if _says_it_waits(reading, span) else 2 * margin):
            return tool.span
    return None


def _is_apart(reading: Reading, span: int, tool: int) -> bool:
    """Siblings that start together are how parallel work looks, so a sibling must say that it waits."""
    return reading.parents[span] != reading.parents[tool] or _says_it_waits(reading, span)


def _says_it_waits(reading: Reading, span: int) -> bool:
    return phrases.WAITS_FOR_TOOLS.search(reading.trace.spans[span].name) is not None
