"""A framework, a gateway and a client may each record the same call, one span inside the other."""

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import MOST_INNER_SPANS, ModelCall
from agenttop.semantics.calls.usage import fill_usage
from agenttop.semantics.dialects import kinds
from agenttop.semantics.reading import Reading, Repair

# A mere wrapper needs no longer than this to reach the call that it wraps.
_LONGEST_LEAD_NS = 100 * NS_PER_MS


def merge_nested(reading: Reading, records: list[ModelCall], kind: Kind) -> list[ModelCall]:
    """A model span over one other is the same call. Reached through a tool or an agent, it is a call of its own."""
    calls = {record.span: record for record in records}
    if calls.keys().isdisjoint(reading.children):
        return records
    above = reading.nearest_above(kind, Kind.TOOL, Kind.AGENT)
    inside: dict[int, list[int]] = {}
    for span in reversed(reading.order):
        if span not in calls:
            continue
        inner = sorted(inside.pop(span, ()))
        standing = [span]
        same_call = len(inner) == 1 or _records_of_one_call([calls[index] for index in inner])
        same_call = same_call and len(calls[inner[0]].inner_spans) < MOST_INNER_SPANS
        if same_call and not _works_before(reading, calls[span], calls[inner[0]]):
            for index in reversed(inner):
                absorb(calls[span], calls.pop(index))
                reading.note(Repair.REPEATED_CALL, index)
        elif inner:
            _hand_down(calls.pop(span), [calls[index] for index in inner])
            reading.relabel(span, kinds.WORKFLOW if kind is Kind.LLM else kinds.RETRIEVAL)
            reading.note(Repair.WRAPS_CALLS, span)
            standing = inner
        if above[span] in calls:
            inside.setdefault(above[span], []).extend(standing)
    return list(calls.values())


def _records_of_one_call(inner: list[ModelCall]) -> bool:
    """Spans under one model span that ran at the same time, and of which one at most reports usage."""
    if not inner or sum(call.usage.known for call in inner) > 1 or any(call.error for call in inner):
        return False
    return len(inner) == 2 and inner[1].start_ns < inner[0].end_ns


def _works_before(reading: Reading, outer: ModelCall, inner: ModelCall) -> bool:
    """A whole handler may be marked as a model call. It shows by the other work that it does before the real one."""
    lead = inner.start_ns - outer.start_ns
    if outer.usage.known or not _LONGEST_LEAD_NS < lead < inner.duration_ns:
        return False
    spans, keys = reading.trace.spans, reading.keys
    earlier = [child for child in reading.children[outer.span] if spans[child].end_ns <= inner.start_ns]
    return 2 * sum(spans[child].duration_ns for child in earlier if not keys[child].http_method) > lead


def absorb(outer: ModelCall, inner: ModelCall) -> None:
    outer.usage = fill_usage(inner.usage, outer.usage)
    outer.model = inner.model or outer.model
    outer.response_id = inner.response_id or outer.response_id
    outer.provider = inner.provider or outer.provider
    outer.request_model = outer.request_model or inner.request_model
    outer.inner_spans += inner.spans
    if outer.error is None and (inner.usage.known or not outer.usage.known):
        outer.error, outer.failure = inner.error, inner.failure


def _hand_down(wrapper: ModelCall, inner: list[ModelCall]) -> None:
    """After retries, the wrapper describes the one attempt that succeeded."""
    succeeded = [call for call in inner if call.error is None]
    if len(succeeded) == 1:
        succeeded[0].usage = fill_usage(succeeded[0].usage, wrapper.usage)
    for call in inner:
        call.model = call.model or wrapper.model
