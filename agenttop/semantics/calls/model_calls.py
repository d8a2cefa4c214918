"""Model spans to model calls, each counted once."""

from itertools import pairwise

from agenttop.model.span import NS_PER_MS, Span
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import event_value, first_count, first_text, first_value
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.usage import model_in_response, read_usage
from agenttop.semantics.dialects import kinds, phrases
from agenttop.semantics.dialects.keys import START_EVENT, START_EVENT_MODEL, Keys
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair
from agenttop.semantics.repairs.nested import merge_nested

_BRIEF_NS = 50 * NS_PER_MS
_RETRIEVING = (Kind.EMBEDDING, Kind.RERANK)
_FIRST_ERROR_STATUS = 400


def read_call(reading: Reading, index: int) -> ModelCall:
    """What this one span says of a call."""
    span, keys = reading.trace.spans[index], reading.keys[index]
    attributes = span.attributes
    model = first_text(attributes, keys.model)
    call = ModelCall(
        index,
        span.start_ns,
        span.end_ns,
        model or _model_without_attribute(span, keys),
        first_text(attributes, keys.provider),
        read_usage(span, keys),
        model if keys.request_model == keys.model else first_text(attributes, keys.request_model),
    )
    if keys.response_id:
        call.response_id = first_text(attributes, keys.response_id)
    call.error = reading.errors.get(index)
    if call.error is None and (keys.http_status or keys.finish_reason):
        call.error = _unadmitted_error(call, span, keys)
    if call.error is not None:
        call.failure = classify_failure(call.error, first_count(attributes, keys.http_status))
    return call


def _unadmitted_error(call: ModelCall, span: Span, keys: Keys) -> str | None:
    """A span may keep its status although the server turned the request down, or the stream ended in an error."""
    if (status := first_count(span.attributes, keys.http_status) or 0) >= _FIRST_ERROR_STATUS and not call.usage.known:
        return f"HTTP {status}"
    reason = first_value(span.attributes, keys.finish_reason)
    return "the answer ended in an error" if reason in ("error", ["error"], '["error"]') else None


def _model_without_attribute(span: Span, keys: Keys) -> str | None:
    if named := phrases.MODEL_IN_NAME.fullmatch(span.name):
        return named[1]
    in_event = event_value(span, ((START_EVENT, START_EVENT_MODEL),))
    return in_event if isinstance(in_event, str) else model_in_response(span, keys)


def recognise_by_tokens(reading: Reading) -> None:
    """A span of no known kind that reports tokens, with no call below it, is a model call."""
    keys = reading.keys
    unlabelled = [
        span
        for span in reading.of_kind(Kind.OTHER)
        if (keys[span].input_tokens or keys[span].output_tokens or keys[span].usage_object)
        and reading.labels[span].trait is None
        and read_usage(reading.trace.spans[span], keys[span]).known
    ]
    if not unlabelled:
        return
    # A call that failed has no tokens, but it has a model and the name of those that did not.
    spans = reading.trace.spans
    names = {spans[span].name for span in unlabelled}
    failed = [span for span in reading.errors if keys[span].model and spans[span].name in names]
    unlabelled = sorted({*unlabelled, *(span for span in failed if reading.labels[span] is kinds.OTHER)})
    wrappers = reading.ancestors_of(unlabelled + reading.of_kind(Kind.LLM, Kind.TOOL, Kind.AGENT, Kind.EMBEDDING))
    for span in unlabelled:
        if span not in wrappers:
            name = f"{reading.trace.spans[span].name} {read_call(reading, span).model}"
            kind = Kind.EMBEDDING if "embed" in name.lower() else Kind.LLM
            reading.relabel(span, kinds.Label(kind, reading.labels[span].phase))


def find_model_calls(reading: Reading) -> None:
    records = [read_call(reading, span) for span in reading.of_kind(Kind.LLM)]
    reading.errors.update({call.span: call.error for call in records if call.error is not None})
    records = _without_preparations(reading, records)
    reading.model_calls = merge_nested(reading, records, Kind.LLM)
    for kind in filter(reading.of_kind, _RETRIEVING):
        records = [read_call(reading, span) for span in reading.of_kind(kind)]
        # A span that names no model and no tokens is local work, with no bill to miss.
        reading.retrieval_calls += (
            call for call in merge_nested(reading, records, kind) if call.model or call.usage.known
        )
    reading.retrieval_calls.sort(key=lambda call: call.span)
    _inherit_models(reading)


def _without_preparations(reading: Reading, records: list[ModelCall]) -> list[ModelCall]:
    kept = []
    for record, following in pairwise(records):
        if not record.usage.known and _only_prepares(reading, record, following):
            reading.relabel(record.span, kinds.PROMPT)
            reading.note(Repair.PREPARATION, record.span)
        else:
            kept.append(record)
    return kept + records[-1:]


def _only_prepares(reading: Reading, record: ModelCall, following: ModelCall) -> bool:
    keys, span = reading.keys[record.span], reading.trace.spans[record.span]
    answered = keys.flat_output or keys.output_parts or keys.output_messages or keys.finish_reason or keys.first_token
    if (
        answered
        or span.events
        or record.error
        or record.span in reading.children
        or record.span in reading.trace.unfinished
    ):
        return False
    just_before = -ROUNDING_NS <= following.start_ns - record.end_ns <= 2 * _BRIEF_NS
    much_shorter = record.duration_ns * 10 <= following.duration_ns
    brief = record.duration_ns <= _BRIEF_NS
    return just_before and ((brief or much_shorter) if following.usage.known else (brief and much_shorter))


def _inherit_models(reading: Reading) -> None:
    """Some libraries name the model only on the agent or turn above the call."""
    unnamed = [call for call in reading.model_calls if call.model is None]
    if not unnamed:
        return
    named: dict[int, str | None] = {}
    for span in reading.order:
        if reading.labels[span].kind is not Kind.TOOL:
            own = first_text(reading.trace.spans[span].attributes, reading.keys[span].model)
            named[span] = own or named.get(reading.parents[span])
    for call in unnamed:
        call.model = named[call.span]
