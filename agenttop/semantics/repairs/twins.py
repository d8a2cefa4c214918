"""Two libraries that each record a call, unaware of the other, give spans side by side."""

from msgspec.structs import replace

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.call_ids import shared_id
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading, Repair
from agenttop.semantics.repairs.closed_early import closed_early
from agenttop.semantics.repairs.nested import absorb

# How far apart two libraries may put the same instant.
_TOLERANCE_NS = 50 * NS_PER_MS
# A twin starts right after its sibling, and the bound keeps very wide traces linear.
_MOST_CANDIDATES = 32


def merge_twins(reading: Reading) -> None:
    """The later span is timed under the earlier one."""
    spans, calls = reading.trace.spans, reading.model_calls
    ids = [call.response_id for call in calls if call.response_id]
    origins = [spans[call.span].origin for call in calls]
    if len({(origin.service, origin.scope) for origin in origins}) < 2 and len(set(ids)) == len(ids):
        return
    holders, model_above = reading.ancestors_of([call.span for call in calls]), reading.nearest_above(Kind.LLM)
    kept: list[ModelCall] = []
    recent: list[ModelCall] = []
    for call in calls:
        recent = [other for other in recent[-_MOST_CANDIDATES:] if other.end_ns + 2 * _TOLERANCE_NS >= call.start_ns]
        candidates = [other for other in recent if other.span not in holders or model_above[call.span] < 0]
        wider = max(candidates, key=lambda other: _likeness(reading, other, call), default=None)
        if wider is None or call.span in holders or not _likeness(reading, wider, call):
            kept.append(call)
            recent.append(call)
            continue
        absorb(wider, call)
        reading.parents[call.span] = wider.span
        reading.note(Repair.REPEATED_CALL, call.span)
    if len(kept) < len(calls):
        reading.model_calls = kept
        reading.relink()


def mark_repeated_answers(reading: Reading) -> None:
    """An answer that comes again at once, with the same id and counts, was fetched or replayed, and is not billed."""
    first_with: dict[str, ModelCall] = {}
    for call in reading.model_calls:
        first = first_with.setdefault(call.response_id, call) if call.response_id else call
        is_same = first is not call and call.usage.known and first.usage == call.usage
        if is_same and _is_much_shorter(call, first) and shared_id(reading, call):
            call.usage = replace(call.usage, billing=replace(call.usage.billing, replayed=True))


def _is_much_shorter(call: ModelCall, other: ModelCall) -> bool:
    return 5 * call.duration_ns < other.duration_ns


def _likeness(reading: Reading, wider: ModelCall, call: ModelCall) -> int:
    """0 for different calls; otherwise higher for stronger evidence."""
    same_library = not _libraries(reading, wider).isdisjoint(_libraries(reading, call))
    # A logging callback may write its span only when the call is over.
    is_concurrent = call.start_ns < wider.end_ns or (not same_library and _is_much_shorter(call, wider))
    if is_concurrent and (answer := shared_id(reading, call)) and answer == shared_id(reading, wider):
        return 4
    if same_library:
        return 0
    early = closed_early(reading, wider)
    if not early and (call.end_ns > wider.end_ns + _TOLERANCE_NS or call.start_ns >= wider.end_ns):
        return 0
    starts_with = call.start_ns - (wider.end_ns if early else wider.start_ns) <= 2 * _TOLERANCE_NS
    mine, theirs = wider.usage, call.usage
    if starts_with or call.duration_ns * 2 >= wider.duration_ns:
        if call.response_id and call.response_id == wider.response_id:
            return 3
        if mine.known and (mine.input, mine.output) == (theirs.input, theirs.output):
            return 2
    # Libraries disagree on whether input includes the cache, and some miscount a stream's output.
    counts_agree = not (mine.known and theirs.known) or mine.input == theirs.input or mine.output == theirs.output
    ends_with = early or wider.end_ns - call.end_ns <= min(_TOLERANCE_NS, call.duration_ns // 2)
    same_fate = early or (wider.error is None) == (call.error is None)
    return int(starts_with and ends_with and counts_agree and same_fate and _same_model(wider.model, call.model))


def _libraries(reading: Reading, call: ModelCall) -> set[str]:
    return {reading.trace.spans[span].origin.scope for span in call.spans}


def _same_model(mine: str | None, theirs: str | None) -> bool:
    """One name may carry a provider's prefix or a date."""
    return mine is None or theirs is None or mine in theirs or theirs in mine
