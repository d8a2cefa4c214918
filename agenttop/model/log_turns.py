"""An agent may export logs and no spans. Each of its turns then gets one span, which holds the records as events."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from agenttop.model.ids import SPAN_DIGITS, TRACE_DIGITS, derived_id
from agenttop.model.logs import (
    CONVERSATION_KEYS,
    PROMPT_LOG,
    UNNAMED_LOG,
    LogRecord,
    conversations_of,
    logged_duration_ns,
)
from agenttop.model.span import Event, Span

# The attribute that marks a span as made from log records.
FROM_LOGS = "agenttop.from_logs"
_CALL_KEYS = ("model", "gen_ai.request.model", "tool_name", "function_name")


def turns_without_spans(unjoined: Iterable[LogRecord], spans: Sequence[Span]) -> list[Span]:
    """Only for conversations that have no span at all, so that no call is counted twice."""
    conversations: dict[str, list[LogRecord]] = {}
    for log in unjoined:
        if log.time_ns and log.name != UNNAMED_LOG and (named := conversations_of(log.attributes, log.origin)):
            conversations.setdefault(named[0], []).append(log)
    if not conversations:
        return []
    traced = {value for span in spans for value in (span.trace_id, *conversations_of(span.attributes, span.origin))}
    return [
        _span_of(conversation, turn)
        for conversation, logs in conversations.items()
        if conversation not in traced and traced.isdisjoint(log.trace_id for log in logs)
        for turn in _turns(logs)
        if any(map(_tells_of_call, turn))
    ]


def _turns(logs: list[LogRecord]) -> list[list[LogRecord]]:
    turns: list[list[LogRecord]] = [[]]
    for log in sorted(logs, key=attrgetter("time_ns")):
        if log.name.endswith(PROMPT_LOG):
            turns.append([])
        turns[-1].append(log)
    return turns


def _tells_of_call(log: LogRecord) -> bool:
    is_timed = "duration_ms" in log.attributes and "startup" not in log.name
    return (is_timed or "gen_ai.usage.input_tokens" in log.attributes) and any(map(log.attributes.get, _CALL_KEYS))


def _span_of(conversation: str, turn: list[LogRecord]) -> Span:
    first, seed = turn[0], f"{conversation} {turn[0].time_ns}"
    last = next(filter(_tells_of_call, reversed(turn)))
    return Span(
        derived_id(seed, TRACE_DIGITS),
        derived_id(seed, SPAN_DIGITS),
        None,
        first.origin.service or "turn",
        min(
            log.time_ns - (logged_duration_ns(log.attributes) or 0)
            for log in turn
            if log is first or _tells_of_call(log)
        ),
        last.time_ns,
        {"gen_ai.operation.name": "invoke_agent", CONVERSATION_KEYS[0]: conversation, FROM_LOGS: True},
        first.origin,
        events=tuple(Event(log.name, log.time_ns, log.attributes) for log in turn),
    )
