"""A streamed model span may close as soon as the stream is returned, while the call runs on."""

from bisect import bisect_left

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.dialects.keys import FIRST_TOKEN_EVENTS
from agenttop.semantics.dialects.phrases import STREAM_FUNCTION
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# Wrappers that return a stream close with it, but there are never many of them.
_MOST_WRAPPERS = 16
_FASTEST_ANSWER_NS = 50 * NS_PER_MS


def extend_early_closed_streams(reading: Reading) -> None:
    for call in reading.model_calls:
        end = call.end_ns
        if call.span in reading.children and (call.error is None or call.inner_spans):
            end = _end_of_request(reading, call)
        if call.first_token_ns is not None and call.first_token_ns > end + ROUNDING_NS:
            end = _next_sign_of_life(reading, call.span, call.first_token_ns)
        elif end == call.end_ns and call.first_token_ns is None and _only_returned_stream(reading, call):
            end = _end_of_silent_stream(reading, call)
            _inherit_failure(reading, call, end)
        if end > call.end_ns:
            call.end_ns = reading.ends[call.span] = end
            reading.note(Repair.CLOSED_EARLY, call.span)


def closed_early(reading: Reading, call: ModelCall) -> bool:
    events = reading.trace.spans[call.span].events
    answered_later = any(e.name in FIRST_TOKEN_EVENTS and e.time_ns > call.end_ns + ROUNDING_NS for e in events)
    return answered_later or _only_returned_stream(reading, call)


def _only_returned_stream(reading: Reading, call: ModelCall) -> bool:
    """The span is a function that hands back a stream, and it ended before any model could have answered."""
    if call.end_ns - call.start_ns >= _FASTEST_ANSWER_NS or call.span in reading.trace.unfinished:
        return False
    return STREAM_FUNCTION.search(reading.trace.spans[call.span].name) is not None


def _end_of_silent_stream(reading: Reading, call: ModelCall) -> int:
    """With no first token to go by, the stream ran until its exception, or through the silence that follows it."""
    if reading.parents[call.span] < 0:
        return call.end_ns
    until = _next_sign_of_life(reading, call.span, call.end_ns + 1)
    if call.error is not None:
        raised = (event.time_ns for event in reading.trace.spans[call.span].events if event.name == "exception")
        return min(until, max(raised, default=call.end_ns))
    return until if until - call.end_ns > _FASTEST_ANSWER_NS else call.end_ns


def _inherit_failure(reading: Reading, call: ModelCall, end_ns: int) -> None:
    """A stream that never answered fails where it is read: in its parent."""
    parent = reading.parents[call.span]
    if call.error is None and not call.usage.known and parent in reading.errors and end_ns == reading.ends[parent]:
        call.error = reading.errors[call.span] = reading.errors[parent]
        call.failure = classify_failure(call.error)


def _next_sign_of_life(reading: Reading, span: int, after_ns: int) -> int:
    """The next sibling's start or the parent's end, under the nearest parent that was still open."""
    for _ in range(_MOST_WRAPPERS):
        span = reading.parents[span]
        siblings = reading.children[span]
        following = bisect_left(siblings, after_ns, key=reading.starts.__getitem__)
        signs = [reading.starts[sibling] for sibling in siblings[following : following + 1]]
        if span < 0:
            return min(signs, default=after_ns)
        if reading.ends[span] >= after_ns:
            return min([reading.ends[span], *signs])
    return after_ns


def _end_of_request(reading: Reading, call: ModelCall) -> int:
    """A request or inner record that lies mostly after the span shows how long the call ran."""
    late = (
        reading.ends[child]
        for span in call.spans
        for child in reading.children.get(span, ())
        if (reading.keys[child].http_method or child in call.inner_spans)
        and reading.labels[child].kind in (Kind.OTHER, Kind.LLM)
        and reading.starts[child] + reading.ends[child] > 2 * (call.end_ns + ROUNDING_NS)
    )
    return max(late, default=call.end_ns)
