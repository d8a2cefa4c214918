"""Tokens, messages and timings that only events record for a model call."""

from bisect import bisect_left
from typing import Any

from agenttop.model.log_turns import FROM_LOGS
from agenttop.model.logs import RESPONSE_ID_KEYS, logged_duration_ns, values_of
from agenttop.model.span import NS_PER_MS, Event
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import keys_of, number
from agenttop.semantics.dialects import events as table
from agenttop.semantics.dialects.kinds import EMBEDDING, LLM, OPERATIONS
from agenttop.semantics.events.additions import Additions, first_said, renamed
from agenttop.semantics.reading import Reading

# How long after its call ended a record may be written.
_LATE_NS = 50 * NS_PER_MS
_MOST_CANDIDATES = 32


def read_model_events(reading: Reading, events: list[tuple[int, Event]], additions: Additions) -> None:
    """`events` are in time order, each with the span that holds it."""
    finder = _CallFinder(reading)
    told: dict[int, list[Event]] = {}
    homeless: dict[int, list[Event]] = {}
    for host, event in events:
        if table.name_of(event) == table.DETAILS and _describes_host(reading, host, event):
            own = event.attributes
            additions.fill(host, {key: own[key] for key in own if key in table.MESSAGE_KEYS or ".usage." in key})
        elif (call := finder.find(host, event)) is not None:
            told.setdefault(call, []).append(event)
        else:
            homeless.setdefault(host, []).append(event)
    for host, unplaced in homeless.items():
        for group in _calls_among(unplaced):
            if _stands_alone(reading, host, group):
                told[_add_call(additions, host, group)] = group
    for call, group in told.items():
        additions.fill(call, _facts(group, additions.spans[call].start_ns))


class _CallFinder:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._above = reading.nearest_above(Kind.LLM, Kind.TOOL, Kind.AGENT)
        self._by_end = sorted(reading.of_kind(Kind.LLM), key=reading.ends.__getitem__)

    def find(self, host: int, event: Event) -> int | None:
        """The model span that holds the event or lies above it, or else the one that ended nearest to it."""
        reading, keys = self._reading, self._reading.keys[host]
        kind, above = reading.labels[host].kind, self._above[host]
        if kind in (Kind.LLM, Kind.EMBEDDING) or (keys.input_tokens and host not in reading.children):
            return host
        if kind is Kind.OTHER and above >= 0 and reading.labels[above].kind is Kind.LLM:
            return above
        first = bisect_left(self._by_end, event.time_ns - _LATE_NS, key=reading.ends.__getitem__)
        nearby = (call for call in self._by_end[first : first + _MOST_CANDIDATES] if self._may_be(call, event))
        return min(nearby, key=lambda call: abs(reading.ends[call] - event.time_ns), default=None)

    def _may_be(self, call: int, event: Event) -> bool:
        span = self._reading.trace.spans[call]
        shared = (key for key in RESPONSE_ID_KEYS if key in span.attributes and values_of(event.attributes, (key,)))
        return span.start_ns <= event.time_ns and all(span.attributes[key] == event.attributes[key] for key in shared)


def _describes_host(reading: Reading, host: int, event: Event) -> bool:
    """Strands records the input and output of agents, steps and tools in the event that is meant for model calls."""
    is_model_call = OPERATIONS.get(str(event.attributes.get("gen_ai.operation.name"))) in (LLM, EMBEDDING)
    return reading.labels[host].kind in (Kind.AGENT, Kind.WORKFLOW, Kind.TOOL) and not is_model_call


def _ends_call(event: Event) -> bool:
    keys = keys_of(event.attributes)
    counted = first_said(event.attributes, keys.input_tokens + keys.output_tokens) is not None
    return table.topic_of(table.name_of(event)) is table.Topic.MODEL and (counted or _failure(event) is not None)


def _failure(event: Event) -> Any:
    return first_said(event.attributes, table.ERROR_KEYS + table.ERROR_TYPE_KEYS)


def _calls_among(events: list[Event]) -> list[list[Event]]:
    """A call's events lead up to the one with its tokens or its error. Others of other names may follow at once."""
    calls: list[list[Event]] = []
    pending: list[Event] = []
    ended_ns = 0
    for event in events:
        name = table.name_of(event)
        follows = bool(calls) and not pending and event.time_ns - ended_ns <= _LATE_NS and not _begins_call(event)
        if follows and not any(table.name_of(other) == name and _ends_call(other) for other in calls[-1]):
            calls[-1].append(event)
        elif _ends_call(event):
            calls.append([*pending, event])
            pending, ended_ns = [], event.time_ns
        else:
            pending.append(event)
    return calls


def _begins_call(event: Event) -> bool:
    return table.name_of(event).endswith("api_request")


def _stands_alone(reading: Reading, host: int, group: list[Event]) -> bool:
    """An agent's own records repeat its model spans, so beside those they never make a call of their own."""
    return (
        FROM_LOGS in reading.trace.spans[host].attributes
        or not reading.of_kind(Kind.LLM)
        or all(table.name_of(event) == table.DETAILS for event in group)
    )


def _add_call(additions: Additions, host: int, group: list[Event]) -> int:
    ending = next(filter(_ends_call, group))
    timed = [event for event in group if logged_duration_ns(event.attributes) is not None]
    began = (event.time_ns - (logged_duration_ns(event.attributes) or 0) for event in timed or group)
    model = first_said(ending.attributes, ("gen_ai.request.model", "model"))
    facts = {"gen_ai.operation.name": ending.attributes.get("gen_ai.operation.name") or "chat"}
    call = additions.add_span(host, f"chat {model or ''}".strip(), min(began), ending.time_ns, facts)
    status = first_said(ending.attributes, table.STATUS_KEYS) if _failure(ending) else None
    additions.fill(call, {"error": _failure(ending), "http.response.status_code": status})
    return call


def _facts(group: list[Event], start_ns: int) -> dict[str, Any]:
    """A later event knows more than an earlier one."""
    facts: dict[str, Any] = {}
    headers_ns = None
    for event in group:
        attributes = event.attributes
        facts |= renamed(attributes, table.MODEL_FIELDS)
        facts |= {key: value for key, value in attributes.items() if value is not None and table.MODEL_KEY.search(key)}
        if table.name_of(event) == table.REQUEST_ANSWERED:
            headers_ns = event.time_ns
        elif (wait_ms := number(attributes.get("ttft_ms"))) is not None:
            if table.name_of(event).startswith("codex."):
                wait_ms = None if headers_ns is None else wait_ms + (headers_ns - start_ns) / NS_PER_MS
            facts["ttft_ms"] = wait_ms
    return facts
