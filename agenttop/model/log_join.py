"""Adds log records to their spans as events, whichever of the two arrives first.

A record goes to the span with its tool call id or response id. Failing that, it goes to the span that it names. One
that names none goes to the span of its conversation that was open at the time and ended soonest after it.
"""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from math import inf
from operator import attrgetter
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from agenttop.model.logs import (
    PROMPT_LOG,
    RESPONSE_ID_KEYS,
    TOOL_CALL_ID_KEYS,
    LogRecord,
    conversations_of,
    logged_duration_ns,
    values_of,
)
from agenttop.model.span import NS_PER_MS, Event, Span

# A record may be written this long after its span closed.
_LATE_NS = 50 * NS_PER_MS
# A prompt is logged this long, at most, before the first span of its turn begins.
_PROMPT_LEAD_NS = 2000 * NS_PER_MS
# Of the spans that share an id or a conversation, this many are weighed. It keeps long conversations linear.
_MOST_CANDIDATES = 32
_RECENT_SPANS = 4096
_WAITING_BYTES = 32 << 20
_RECORD_BYTES = 1000

# ("call", id), ("conversation", id), or a trace id and a span id.
_Key: TypeAlias = tuple[str, str]


class Joined(Struct, frozen=True):
    # The spans that were given, in their order.
    spans: Sequence[Span]
    # New copies of spans that were given earlier, and that a late record has joined.
    amended: list[Span]


class _Entry(Struct, eq=False, gc=False):
    """A span that records can still join. `span` is replaced as they do."""

    span: Span
    end_ns: int
    keys: list[_Key]


_END = attrgetter("end_ns")


def join_logs(spans: Sequence[Span], logs: Sequence[LogRecord]) -> tuple[Sequence[Span], list[LogRecord]]:
    """The spans with their records, and the records that found none."""
    if not logs:
        return spans, []
    joiner = LogJoiner(waiting_bytes=inf)
    return joiner.join(spans, logs).spans, joiner.waiting


class LogJoiner:
    """Past its limits, it forgets the oldest spans and the oldest records that are still waiting."""

    def __init__(self, *, waiting_bytes: float = _WAITING_BYTES) -> None:
        self._most_waiting_bytes = waiting_bytes
        # Spans are indexed only once a record has come, so a fleet with no logs pays nothing for them.
        self._before_logs: deque[Span] | None = deque(maxlen=_RECENT_SPANS)
        self._recent: deque[_Entry] = deque()
        self._entries: dict[_Key, list[_Entry]] = {}
        self._numbers = count()
        self._waiting: dict[int, LogRecord] = {}
        self._waiting_for: dict[_Key, set[int]] = {}
        self._waiting_bytes = 0

    @property
    def waiting(self) -> list[LogRecord]:
        return list(self._waiting.values())

    def join(self, spans: Sequence[Span] = (), logs: Iterable[LogRecord] = ()) -> Joined:
        arrived = [log for log in logs if can_join(log)]
        if self._before_logs is not None:
            if not arrived:
                self._before_logs.extend(spans)
                return Joined(spans, [])
            self._recent.extend(map(self._index, self._before_logs))
            self._before_logs = None
        entries = [self._index(span) for span in spans]
        awaited = {number for entry in entries for key in entry.keys for number in self._waiting_for.get(key, ())}
        events: dict[_Entry, list[Event]] = {}
        for number in sorted(awaited):
            if self._place(self._waiting[number], events):
                self._stop_waiting(number)
        for log in arrived:
            if not self._place(log, events):
                self._wait(log)
        changed = [entry for entry, added in events.items() if _add_events(entry, added)]
        given = set(entries)
        self._recent.extend(entries)
        self.keep_latest(_RECENT_SPANS)
        while self._waiting_bytes > self._most_waiting_bytes:
            self._stop_waiting(next(iter(self._waiting)))
        return Joined([entry.span for entry in entries], [entry.span for entry in changed if entry not in given])

    def keep_latest(self, spans: int) -> None:
        """Forgets all the spans but the latest so many."""
        while self._before_logs and len(self._before_logs) > spans:
            self._before_logs.popleft()
        forgotten = {self._recent.popleft() for _ in range(len(self._recent) - spans)}
        for key in {key for entry in forgotten for key in entry.keys}:
            if kept := [entry for entry in self._entries[key] if entry not in forgotten]:
                self._entries[key] = kept
            else:
                del self._entries[key]

    def _index(self, span: Span) -> _Entry:
        attributes = span.attributes
        keys = {(span.trace_id, span.span_id)}
        keys.update(("call", value) for value in values_of(attributes, TOOL_CALL_ID_KEYS + RESPONSE_ID_KEYS))
        keys.update(("conversation", value) for value in conversations_of(attributes, span.origin))
        entry = _Entry(span, span.end_ns, list(keys))
        for key in keys:
            insort(self._entries.setdefault(key, []), entry, key=_END)
        return entry

    def _place(self, log: LogRecord, events: dict[_Entry, list[Event]]) -> bool:
        for key in _keys_of(log):
            if key in self._entries and (entry := _choose(self._entries[key], log, key[1] == log.span_id)):
                events.setdefault(entry, []).append(Event(log.name, log.time_ns or entry.end_ns, log.attributes))
                return True
        return False

    def _wait(self, log: LogRecord) -> None:
        number = next(self._numbers)
        self._waiting[number] = log
        self._waiting_bytes += _size(log)
        for key in _keys_of(log):
            self._waiting_for.setdefault(key, set()).add(number)

    def _stop_waiting(self, number: int) -> None:
        log = self._waiting.pop(number)
        self._waiting_bytes -= _size(log)
        for key in _keys_of(log):
            self._waiting_for[key].discard(number)
            if not self._waiting_for[key]:
                del self._waiting_for[key]


def can_join(log: LogRecord) -> bool:
    """Codex writes a record for every piece of a streamed answer. Those say nothing, and would fill the memory."""
    return not str(log.attributes.get("event.kind")).endswith(".delta") and bool(_keys_of(log))


def _keys_of(log: LogRecord) -> list[_Key]:
    """Best first. A tool's record also carries the id of the response that asked for the tool."""
    ids = values_of(log.attributes, TOOL_CALL_ID_KEYS) or values_of(log.attributes, RESPONSE_ID_KEYS)
    keys = [("call", value) for value in ids]
    if log.trace_id and log.span_id:
        keys.append((log.trace_id, log.span_id))
    else:
        keys += (("conversation", value) for value in conversations_of(log.attributes, log.origin))
    return list(dict.fromkeys(keys))


def _choose(entries: list[_Entry], log: LogRecord, is_named: bool) -> _Entry | None:
    """Scripted models reuse ids such as call_1, so an id alone is not enough: the span must have been open."""
    if is_named:
        return entries[-1]
    first = bisect_left(entries, log.time_ns - _LATE_NS, key=_END)
    latest_start = log.time_ns + (_PROMPT_LEAD_NS if log.name.endswith(PROMPT_LOG) else NS_PER_MS)
    fitting = [
        entry
        for entry in entries[first : first + _MOST_CANDIDATES]
        if entry.span.start_ns <= latest_start and _same_source(entry.span, log)
    ]
    return min(fitting, key=lambda entry: _misfit(entry.span, log), default=None)


def _same_source(span: Span, log: LogRecord) -> bool:
    if log.trace_id:
        return span.trace_id == log.trace_id
    mine, theirs = conversations_of(span.attributes, span.origin), conversations_of(log.attributes, log.origin)
    return not (mine and theirs and set(mine).isdisjoint(theirs))


def _misfit(span: Span, log: LogRecord) -> int:
    """A record that says how long its work took also tells when the right span began."""
    if log.name.endswith(PROMPT_LOG):
        return abs(span.start_ns - log.time_ns)
    took_ns = logged_duration_ns(log.attributes)
    began_ns = span.start_ns if took_ns is None else log.time_ns - took_ns
    return abs(span.end_ns - log.time_ns) + max(span.start_ns - began_ns, 0)


def _add_events(entry: _Entry, added: list[Event]) -> bool:
    """False if it had them all: an exporter may send a batch twice."""
    known: dict[tuple[int, str], list[Event]] = {}
    for event in (*entry.span.events, *added):
        alike = known.setdefault((event.time_ns, event.name), [])
        if event not in alike[-_MOST_CANDIDATES:]:
            alike.append(event)
    events = tuple(event for _, alike in sorted(known.items()) for event in alike)
    if len(events) <= len(entry.span.events):
        return False
    entry.span = replace(entry.span, events=events)
    return True


def _size(log: LogRecord) -> int:
    return _RECORD_BYTES + sum(len(str(value)) for value in log.attributes.values())
