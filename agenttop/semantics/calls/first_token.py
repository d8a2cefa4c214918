"""When a model call's first token came, and the waits before it."""

from datetime import UTC, datetime

from agenttop.model.span import NS_PER_MS, NS_PER_S, Span, SpanKind
from agenttop.model.tree import subtree
from agenttop.model.vocabulary import Kind, Split
from agenttop.semantics.attributes import first_number, first_text, first_value, number
from agenttop.semantics.calls.attempts import is_request, read_attempts, request_failure
from agenttop.semantics.calls.records import Failure, ModelCall
from agenttop.semantics.dialects.keys import (
    FIRST_DECODE_SPANS,
    FIRST_TOKEN_EVENTS,
    FIRST_TOKEN_UNITS,
    MILLISECOND_EMITTERS,
    SECOND_EMITTERS,
    UNIT_OF_UNLISTED_KEYS,
    Keys,
)
from agenttop.semantics.reading import Reading, Repair

# A client needs up to this long to hand over an answer that arrived whole.
_HANDOVER_NS = 50 * NS_PER_MS
_STEPS = (Kind.TOOL, Kind.AGENT)


def read_first_tokens(reading: Reading) -> None:
    """What the spans claim. An event may lie after the span's end, which shows that the span closed early."""
    spans, measured = reading.trace.spans, Split.MEASURED
    for call in reading.model_calls:
        for index in (call.span, *call.inner_spans):
            span, keys = spans[index], reading.keys[index]
            instant = _from_attribute(span, keys) if keys.first_token else None
            if instant is None and (span.events or keys.first_token_instant or keys.prefill_seconds):
                instant = _from_event(span, keys) or _from_server_stages(span, keys)
            if instant is not None and instant > call.start_ns:
                call.first_token_ns, call.split = instant, measured
                break
        else:
            if reading.keys[call.span].first_token and is_streamed(reading, call) is not False:
                reading.note(Repair.FIRST_TOKEN, call.span)


def _from_attribute(span: Span, keys: Keys) -> int | None:
    length = span.end_ns - span.start_ns
    for key in keys.first_token:
        value, unit = number(span.attributes[key]), FIRST_TOKEN_UNITS.get(key, UNIT_OF_UNLISTED_KEYS)
        if not value:
            continue
        offset = round(value * (unit or _guess_unit(span, value)) * NS_PER_S)
        # The emitters of the two-unit keys also write them for answers that arrive whole.
        if offset < (length if unit else length - min(length // 20, _HANDOVER_NS)):
            return span.start_ns + offset
    return None


def _guess_unit(span: Span, value: float) -> float:
    emitter = f"{span.origin.scope} {span.attributes.get('gen_ai.system')}".lower()
    if any(name in emitter for name in MILLISECOND_EMITTERS):
        return 1e-3
    fits_as_seconds = value * NS_PER_S <= span.duration_ns * 1.05
    return 1 if fits_as_seconds or any(name in emitter for name in SECOND_EMITTERS) else 1e-3


def _from_event(span: Span, keys: Keys) -> int | None:
    if times := [event.time_ns for event in span.events if event.name in FIRST_TOKEN_EVENTS]:
        return min(times)
    try:
        instant = datetime.fromisoformat(first_text(span.attributes, keys.first_token_instant) or "")
        return round(instant.replace(tzinfo=instant.tzinfo or UTC).timestamp() * 1e6) * 1000
    except (ValueError, OverflowError):
        return None


def _from_server_stages(span: Span, keys: Keys) -> int | None:
    prefill = first_number(span.attributes, keys.prefill_seconds)
    offset = round(((first_number(span.attributes, keys.queue_seconds) or 0) + (prefill or 0)) * NS_PER_S)
    return span.start_ns + offset if prefill and offset < span.duration_ns else None


def settle_first_tokens(reading: Reading) -> None:
    """Checks each claim against the call's repaired end and the spans below it, and finds the waits."""
    spans = reading.trace.spans
    for call in reading.model_calls:
        keys = reading.keys[call.span]
        if call.first_token_ns is not None and (
            call.first_token_ns > call.end_ns or (keys.streamed and is_streamed(reading, call) is False)
        ):
            call.first_token_ns, call.split = None, Split.NONE
        if call.span in reading.children or keys.queue_seconds or spans[call.span].events:
            parts = _parts(reading, call)
            _read_queue(reading, call, parts)
            read_attempts(reading, call, parts)
            _read_requests(reading, call, [part for part in parts if is_request(reading, part)])
            decoding = [reading.starts[part] for part in parts if spans[part].name in FIRST_DECODE_SPANS]
            if call.split is not Split.MEASURED and decoding and call.start_ns < decoding[0] < call.end_ns:
                call.first_token_ns, call.split = decoding[0], Split.MEASURED


def _parts(reading: Reading, call: ModelCall) -> list[int]:
    """The call's spans and what lies below them, short of any tool or agent."""
    parts = [call.span]
    for part in parts:
        parts += (child for child in reading.children.get(part, ()) if reading.labels[child].kind not in _STEPS)
    return sorted(parts)


def is_streamed(reading: Reading, call: ModelCall) -> bool | None:
    keys = reading.keys[call.span].streamed
    return str(first_value(reading.trace.spans[call.span].attributes, keys)).lower() == "true" if keys else None


def _read_queue(reading: Reading, call: ModelCall, parts: list[int]) -> None:
    queued = [(reading.starts[part], reading.ends[part]) for part in parts if reading.labels[part].kind is Kind.WAIT]
    for part in () if queued else parts:
        seconds = first_number(reading.trace.spans[part].attributes, reading.keys[part].queue_seconds)
        if seconds is not None and seconds * NS_PER_S <= call.duration_ns:
            queued = [(reading.starts[part], reading.starts[part] + round(seconds * NS_PER_S))]
    if queued:
        call.queue_ns = sum(end - start for start, end in queued)
        call.add_waits(queued)


def _read_requests(reading: Reading, call: ModelCall, requests: list[int]) -> None:
    """The client's last request tells when the answer began, or why there was none. A proxy's own lie inside it."""
    last, inside = None, set[int]()
    for request in requests:
        if request not in inside and reading.trace.spans[request].kind is not SpanKind.SERVER:
            last = request
            inside.update(subtree(reading.children, request))
    if last is None:
        return
    if call.error is None:
        _check_against_headers(reading, call, reading.starts[last], reading.ends[last])
    elif call.failure is Failure.OTHER:
        call.failure = request_failure(reading, last) or call.failure


def _check_against_headers(reading: Reading, call: ModelCall, sent_ns: int, answered_ns: int) -> None:
    """The HTTP span of a streamed call ends when the headers arrive, which is about when the first token does."""
    streamed, tail = is_streamed(reading, call), call.end_ns - answered_ns
    shortest_stream = _HANDOVER_NS // 10 if streamed else max(_HANDOVER_NS, call.duration_ns // 20)
    if streamed is False or tail < shortest_stream or answered_ns <= call.start_ns:
        return
    if call.first_token_ns is not None:
        claimed = call.first_token_ns - sent_ns
        too_early = claimed * 4 < answered_ns - sent_ns and (claimed < _HANDOVER_NS or tail * 5 > call.duration_ns)
        if not too_early:
            return
        reading.note(Repair.FIRST_TOKEN, call.span)
    call.first_token_ns, call.split = answered_ns, Split.ESTIMATED
