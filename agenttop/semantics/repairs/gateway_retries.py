"""A gateway may record a failed attempt as a model span beside the one for the whole request."""

from agenttop.model.span import SpanKind
from agenttop.semantics.calls.records import MOST_INNER_SPANS, ModelCall
from agenttop.semantics.reading import ROUNDING_NS, Reading
from agenttop.semantics.repairs.mirrors import is_model_request


def nest_failed_attempts(reading: Reading) -> None:
    """Their parent serves one request to a model, so they are one call."""
    failed = [call for call in reading.model_calls if call.error is not None] if reading.errors else []
    requests = {parent for call in failed if _serves_one_request(reading, parent := reading.parents[call.span])}
    if not requests:
        return
    answered: dict[int, ModelCall] = {
        reading.parents[call.span]: call
        for call in reading.model_calls
        if call.error is None and reading.parents[call.span] in requests
    }
    attempts = set()
    for attempt in failed:
        call = answered.get(reading.parents[attempt.span])
        within = call and call.start_ns - ROUNDING_NS <= attempt.start_ns and attempt.end_ns <= call.end_ns
        if call and within and len(call.inner_spans) < MOST_INNER_SPANS:
            call.inner_spans += attempt.spans
            reading.parents[attempt.span] = call.span
            attempts.add(attempt.span)
    if attempts:
        reading.model_calls = [call for call in reading.model_calls if call.span not in attempts]
        reading.relink()


def _serves_one_request(reading: Reading, span: int) -> bool:
    return span >= 0 and reading.trace.spans[span].kind is SpanKind.SERVER and is_model_request(reading, span)
