"""Model spans to model calls, each counted once."""

from itertools import pairwise

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import first_text
from agenttop.semantics.calls import ModelCall
from agenttop.semantics.dialects import kinds, phrases
from agenttop.semantics.failures import classify_failure
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair
from agenttop.semantics.usage import fill_usage, read_usage, reported_cost

_BRIEF_NS = 50 * NS_PER_MS


def read_call(reading: Reading, index: int) -> ModelCall:
    """What this one span says of a call."""
    span, keys = reading.trace.spans[index], reading.keys[index]
    attributes = span.attributes
    model = first_text(attributes, keys.model)
    if model is None and (named := phrases.MODEL_IN_NAME.fullmatch(span.name)):
        model = named[1]
    call = ModelCall(
        index,
        span.start_ns,
        span.end_ns,
        model,
        first_text(attributes, keys.provider),
        read_usage(span, keys),
        reported_cost(span, keys),
        first_text(attributes, keys.request_model),
    )
    if index in reading.errors:
        call.error = reading.errors[index]
        call.failure = classify_failure(call.error)
    return call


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
    wrappers = reading.ancestors_of(unlabelled + reading.of_kind(Kind.LLM, Kind.TOOL, Kind.AGENT, Kind.EMBEDDING))
    for span in unlabelled:
        if span not in wrappers:
            name = f"{reading.trace.spans[span].name} {read_call(reading, span).model}"
            kind = Kind.EMBEDDING if "embed" in name.lower() else Kind.LLM
            reading.relabel(span, kinds.Label(kind, reading.labels[span].phase))


def find_model_calls(reading: Reading) -> None:
    records = [read_call(reading, span) for span in reading.of_kind(Kind.LLM)]
    records = _without_preparations(reading, records)
    _nest_twins(reading, records)
    reading.model_calls = _merge_nested(reading, records, Kind.LLM)
    for kind in (Kind.EMBEDDING, Kind.RERANK):
        records = [read_call(reading, span) for span in reading.of_kind(kind)]
        # A span that names no model and no tokens is local work, with no bill to miss.
        reading.retrieval_calls += (
            call for call in _merge_nested(reading, records, kind) if call.model or call.usage.known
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


def _nest_twins(reading: Reading, records: list[ModelCall]) -> None:
    """Two libraries that each record a call, unaware of the other, give spans side by side with the same tokens."""
    spans = reading.trace.spans
    latest: dict[tuple[int | None, int | None], ModelCall] = {}
    twins = []
    for record in records:
        tokens = (record.usage.input, record.usage.output)
        outer = latest.get(tokens)
        if outer is not None and record.usage.known and record.end_ns <= outer.end_ns + ROUNDING_NS:
            two_libraries = spans[outer.span].origin.scope != spans[record.span].origin.scope
            if two_libraries and record.duration_ns * 2 >= outer.duration_ns:
                twins.append((record.span, outer.span))
                continue
        latest[tokens] = record
    if not twins:
        return
    model_above, holders = reading.nearest_above(Kind.LLM), reading.ancestors_of([record.span for record in records])
    for twin, wider in twins:
        if twin not in holders and (wider not in holders or model_above[twin] < 0):
            reading.parents[twin] = wider
    reading.relink()


def _merge_nested(reading: Reading, records: list[ModelCall], kind: Kind) -> list[ModelCall]:
    """A model span over one other is the same call. Reached through a tool or an agent, it is a call of its own."""
    calls = {record.span: record for record in records}
    if not any(span in reading.children for span in calls):
        return records
    above = reading.nearest_above(kind, Kind.TOOL, Kind.AGENT)
    inside: dict[int, list[int]] = {}
    for span in reversed(reading.order):
        if span not in calls:
            continue
        inner = sorted(inside.pop(span, ()))
        standing = [span]
        same_call = len(inner) == 1 or _records_of_one_call([calls[index] for index in inner])
        if same_call and not _works_before(reading, calls[span], calls[inner[0]]):
            for index in reversed(inner):
                _absorb(calls[span], calls.pop(index))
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
    if outer.usage.known or not 2 * _BRIEF_NS < lead < inner.duration_ns:
        return False
    spans, keys = reading.trace.spans, reading.keys
    earlier = [child for child in reading.children[outer.span] if spans[child].end_ns <= inner.start_ns]
    return 2 * sum(spans[child].duration_ns for child in earlier if not keys[child].http_method) > lead


def _absorb(outer: ModelCall, inner: ModelCall) -> None:
    outer.usage = fill_usage(inner.usage, outer.usage)
    outer.model = inner.model or outer.model
    outer.provider = inner.provider or outer.provider
    outer.request_model = outer.request_model or inner.request_model
    outer.reported_usd = inner.reported_usd or outer.reported_usd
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


def find_usage_totals(reading: Reading) -> None:
    """A grouping span's own usage counts only when nothing below it reports any."""
    keys = reading.keys
    reporting = {
        span
        for span in reading.of_kind(Kind.AGENT, Kind.WORKFLOW, Kind.OTHER)
        if (keys[span].input_tokens or keys[span].output_tokens or keys[span].usage_object)
        and reading.labels[span].trait is not kinds.Trait.SYNTHETIC
    }
    if not reporting:
        return
    explained = reading.ancestors_of([call.span for call in reading.model_calls if call.usage.known])
    totals: dict[int, ModelCall] = {}
    for span in reversed(reading.order):
        if span in reporting and span not in explained and (total := read_call(reading, span)).usage.known:
            totals[span] = total
        if span in totals or span in explained:
            explained.add(reading.parents[span])
    _cover_calls(reading, totals)


def _cover_calls(reading: Reading, totals: dict[int, ModelCall]) -> None:
    total_above: dict[int, int] = {}
    for span in reading.order if totals else ():
        if span in totals or reading.parents[span] in total_above:
            total_above[span] = total_above.get(reading.parents[span], span)
    below: dict[int, list[ModelCall]] = {span: [] for span in sorted(totals)}
    for call in reading.model_calls:
        if call.span in total_above:
            below[total_above[call.span]].append(call)
    for span, calls in below.items():
        total = totals[span]
        if len(calls) == 1:
            calls[0].usage, calls[0].reported_usd = total.usage, calls[0].reported_usd or total.reported_usd
            continue
        for call in calls:
            call.covered = True
        if len(models := {call.model for call in calls}) == 1:
            total.model = total.model or models.pop()
        reading.usage_totals.append(total)
        reading.note(Repair.TOTAL_ONLY, span)
