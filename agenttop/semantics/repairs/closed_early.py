"""A streamed model span may close as soon as the stream is returned, while the call runs on."""

from bisect import bisect_left

from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls import ModelCall
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# Wrappers that return a stream close with it, but there are never many of them.
_MOST_WRAPPERS = 16


def extend_early_closed_streams(reading: Reading) -> None:
    for call in reading.model_calls:
        end = call.end_ns
        if call.first_token_ns is not None and call.first_token_ns > end + ROUNDING_NS:
            end = _next_sign_of_life(reading, call.span, call.first_token_ns)
        elif call.span in reading.children and call.error is None:
            end = _end_of_request(reading, call)
        if end > call.end_ns:
            call.end_ns = reading.ends[call.span] = end
            reading.note(Repair.CLOSED_EARLY, call.span)


def _next_sign_of_life(reading: Reading, span: int, first_token_ns: int) -> int:
    """The next sibling's start or the parent's end, under the nearest parent that was still open."""
    for _ in range(_MOST_WRAPPERS):
        span = reading.parents[span]
        siblings = reading.children[span]
        following = bisect_left(siblings, first_token_ns, key=reading.starts.__getitem__)
        signs = [reading.starts[sibling] for sibling in siblings[following : following + 1]]
        if span < 0:
            return min(signs, default=first_token_ns)
        if reading.ends[span] >= first_token_ns:
            return min([reading.ends[span], *signs])
    return first_token_ns


def _end_of_request(reading: Reading, call: ModelCall) -> int:
    """With no event to go by, a request or inner record that lies mostly after the span shows how long the call ran."""
    late = (
        reading.ends[child]
        for span in call.spans
        for child in reading.children.get(span, ())
        if (reading.keys[child].http_method or child in call.inner_spans)
        and reading.labels[child].kind in (Kind.OTHER, Kind.LLM)
        and reading.starts[child] + reading.ends[child] > 2 * (call.end_ns + ROUNDING_NS)
    )
    return max(late, default=call.end_ns)
