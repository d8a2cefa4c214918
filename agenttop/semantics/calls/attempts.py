"""Failed attempts inside one model call. Their time, and the backoff after them, is waiting and not prefill."""

from collections.abc import Iterator
from statistics import median_low

from msgspec import Struct

from agenttop.model.logs import logged_duration_ns
from agenttop.model.span import NS_PER_MS, NS_PER_S, Event, SpanKind
from agenttop.model.vocabulary import Kind, Split
from agenttop.semantics.attributes import first_count, first_text, number
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import Failure, ModelCall
from agenttop.semantics.dialects import events as table
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import FROM_LAST_ATTEMPT
from agenttop.semantics.events.additions import first_said
from agenttop.semantics.reading import Reading, Repair

# No client tries more often. The bound keeps a wrong count from filling the memory.
_MOST_RESENDS = 100
# A larger delay with no unit must be in milliseconds.
_LONGEST_DELAY_S = 120


class _Attempts(Struct, frozen=True):
    failures: tuple[Failure, ...]
    first_start_ns: int
    last_start_ns: int


def read_attempts(reading: Reading, call: ModelCall, parts: list[int]) -> None:
    """`parts` are the call's spans and those below them, in start order."""
    # An exception on a span below the call is that span's own, and `_from_requests` times it better.
    spans = reading.trace.spans
    told = (event for part in parts for event in spans[part].events if part == call.span or event.name != "exception")
    events = sorted(told, key=lambda event: event.time_ns)
    found = (events and _from_events(call, events)) or (len(parts) > 1 and _from_requests(reading, call, parts))
    if not found:
        return
    call.failed_attempts, call.backoff_ns = found.failures, found.last_start_ns - found.first_start_ns
    call.add_waits([(found.first_start_ns, found.last_start_ns)])
    if call.first_token_ns is not None and reading.keys[call.span].first_token[:1] == (FROM_LAST_ATTEMPT,):
        since_last = call.first_token_ns - call.start_ns + found.last_start_ns
        call.first_token_ns = since_last if since_last <= call.end_ns else call.first_token_ns
    if call.first_token_ns is not None and call.first_token_ns <= found.last_start_ns:
        call.first_token_ns, call.split = None, Split.NONE  # It was that of a stream that broke.


def _from_events(call: ModelCall, events: list[Event]) -> _Attempts | None:
    starts = [event.time_ns for event in events if event.name == table.ATTEMPT_STARTED]
    if len(starts) > 1:
        told = [failure for event in events if event.time_ns <= starts[-1] and (failure := _failure_in(event))]
        return _Attempts(tuple(told + [Failure.OTHER] * len(starts))[: len(starts) - 1], starts[0], starts[-1])
    if len(requests := list(_answered_requests(events))) > 1:
        failures = tuple(_failure_in(event) or Failure.OTHER for _, event in requests[:-1])
        return _Attempts(failures, requests[0][0], requests[-1][0])
    retries = [event for event in events if table.ATTEMPT_FAILED.search(table.name_of(event))]
    if call.error is not None:
        # The retry that follows the call's own failure has a span of its own.
        retries = [event for event in retries if event.time_ns + _delay_ns(event) < call.end_ns]
    elif not retries:
        retries = [event for event in events if _is_passing_failure(call, event)]
    if retries:
        resumed = min(retries[-1].time_ns + _delay_ns(retries[-1]), call.end_ns)
        failures = tuple(_failure_in(event) or Failure.OTHER for event in retries)
        return _Attempts(failures, call.start_ns, resumed) if resumed > call.start_ns else None
    return None


def _is_passing_failure(call: ModelCall, event: Event) -> bool:
    """A rate limit, a timeout or a server's error that a call with an answer has outlived."""
    return event.name == "exception" and call.usage.known and _failure_in(event) not in (None, Failure.OTHER)


def _delay_ns(event: Event) -> int:
    for key, value in event.attributes.items():
        if (found := table.RETRY_DELAY_KEY.search(key)) and (delay := number(value)):
            in_ms = found["ms"] or (found.end(1) == len(key) and delay > _LONGEST_DELAY_S)
            return round(delay * (NS_PER_MS if in_ms else NS_PER_S))
    return 0


def _answered_requests(events: list[Event]) -> Iterator[tuple[int, Event]]:
    """Each with its start. A span event and a log record may both tell of one request."""
    answered_ns = 0
    for event in events:
        if table.name_of(event) == table.REQUEST_ANSWERED and event.time_ns - answered_ns > NS_PER_MS:
            start = event.time_ns - (logged_duration_ns(event.attributes) or 0)
            if start + event.time_ns >= 2 * answered_ns:
                answered_ns = event.time_ns
                yield start, event


def _failure_in(event: Event) -> Failure | None:
    status = number(first_said(event.attributes, table.STATUS_KEYS))
    error = first_said(event.attributes, (*table.ERROR_KEYS, *table.ERROR_TYPE_KEYS, "exception.message"))
    error = error and f"{error} {event.attributes.get('exception.type', '')}"
    return classify_failure(str(error), int(status or 0) or None) if error or (status or 0) >= 400 else None


def _from_requests(reading: Reading, call: ModelCall, parts: list[int]) -> _Attempts | None:
    """A gateway's requests lie inside the client's. Those of a request that failed as a whole are not looked at."""
    requests = [part for part in parts if _is_attempt(reading, part)]
    failed = {request: failure for request in requests if (failure := request_failure(reading, request))}
    holders = reading.ancestors_of(requests)
    attempts = [
        request
        for request in requests
        if (request in failed or request not in holders) and not _lies_in(reading, request, failed, call.span)
    ]
    records = [span for span in call.inner_spans if span in reading.errors and call.error is None]
    if len(attempts) < 2:
        return _from_failed_records(reading, call, records)
    told = next((request_failure(reading, record) for record in records), None)
    # LiteLLM's spans have no status, but a request that it sends again has failed.
    untold = [
        one
        for one in attempts[:-1]
        if not (one in failed or reading.keys[one].http_method or _is_remote_call(reading, one))
    ]
    failed |= dict.fromkeys(untold, told or Failure.OTHER)
    earlier = [attempt for attempt in attempts[:-1] if attempt in failed]
    if not earlier:
        return None
    return _Attempts(tuple(map(failed.__getitem__, earlier)), reading.starts[earlier[0]], reading.starts[attempts[-1]])


def _from_failed_records(reading: Reading, call: ModelCall, records: list[int]) -> _Attempts | None:
    """With no span for the attempt that succeeded, the wait is known only until the last failure."""
    early = [span for span in records if reading.ends[span] * 2 < reading.starts[span] + call.end_ns]
    if not early:
        return None
    failures = tuple(request_failure(reading, span) or Failure.OTHER for span in early)
    return _Attempts(failures, reading.starts[early[0]], max(reading.ends[span] for span in early))


def _lies_in(reading: Reading, span: int, others: dict[int, Failure], top: int) -> bool:
    while others and span != top and (span := reading.parents[span]) >= 0:
        if span in others:
            return True
    return False


def _is_attempt(reading: Reading, part: int) -> bool:
    span = reading.trace.spans[part]
    if is_request(reading, part):
        return span.kind is not SpanKind.SERVER or request_failure(reading, part) is not None
    if _is_remote_call(reading, part):
        return True
    if reading.labels[part].kind is Kind.OTHER and phrases.ATTEMPT_NAME.search(span.name):
        return True
    return str(span.attributes.get("call_type")).startswith(phrases.LITELLM_REQUEST)


def _is_remote_call(reading: Reading, part: int) -> bool:
    span = reading.trace.spans[part]
    return span.kind is SpanKind.CLIENT and "rpc.grpc.status_code" in span.attributes


def is_request(reading: Reading, part: int) -> bool:
    method = first_text(reading.trace.spans[part].attributes, reading.keys[part].http_method)
    return method == "POST" and reading.labels[part].kind is Kind.OTHER


def request_failure(reading: Reading, request: int) -> Failure | None:
    status = first_count(reading.trace.spans[request].attributes, reading.keys[request].http_status)
    failed = request in reading.errors or (status or 0) >= 400
    return classify_failure(reading.errors.get(request, ""), status) if failed else None


def estimate_resends(reading: Reading) -> None:
    """An SDK may count its attempts and not time them. What the call took beyond the model's usual time was theirs."""
    if not any(keys.resend_count for keys in reading.shapes):
        return
    keys, spans = reading.keys, reading.trace.spans
    resent = {
        call.span: min(count, _MOST_RESENDS)
        for call in reading.model_calls
        if not call.failed_attempts and (call.inner_spans or keys[call.span].resend_count)
        for span in call.spans
        if (count := first_count(spans[span].attributes, keys[span].resend_count))
    }
    if not resent:
        return
    plain: dict[str | None, list[ModelCall]] = {}
    for call in reading.model_calls:
        if call.span not in resent and call.error is None and not call.failed_attempts:
            plain.setdefault(call.model, []).append(call)
    usual = {model: _usual_times(calls) for model, calls in plain.items()}
    for call in reading.model_calls:
        if call.span in resent:
            call.failed_attempts = (call.failure or Failure.OTHER,) * resent[call.span]
            call.backoff_ns = _lost_ns(call, *usual.get(call.model, (None, None)))
            call.add_waits([(call.start_ns, call.start_ns + call.backoff_ns)])
            call.split = Split.NONE if call.first_token_ns is None else Split.ESTIMATED
            reading.note(Repair.RESENT, call.span)


def _usual_times(calls: list[ModelCall]) -> tuple[int | None, int]:
    """To the first token, and to the end."""
    to_first = [call.first_token_ns - call.start_ns for call in calls if call.first_token_ns is not None]
    return median_low(to_first) if to_first else None, median_low([call.duration_ns for call in calls])


def _lost_ns(call: ModelCall, usual_to_first_ns: int | None, usual_ns: int | None) -> int:
    """With no other call to compare it to, all that precedes its first token counts as lost."""
    to_first_ns = (call.first_token_ns or call.end_ns) - call.start_ns
    if call.error is not None:
        return to_first_ns
    if call.first_token_ns is not None and usual_to_first_ns is not None:
        return max(to_first_ns - usual_to_first_ns, 0)
    if usual_ns is not None:
        return min(max(call.duration_ns - usual_ns, 0), to_first_ns)
    return 0 if call.first_token_ns is None else to_first_ns
