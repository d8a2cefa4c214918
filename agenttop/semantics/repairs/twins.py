"""Two libraries that each record a call, unaware of the other, give spans side by side."""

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


def _likeness(reading: Reading, wider: ModelCall, call: ModelCall) -> int:
    """0 for different calls; otherwise higher for stronger evidence."""
    if call.start_ns < wider.end_ns and (answer := shared_id(reading, call)) and answer == shared_id(reading, wider):
        return 4
    if not _libraries(reading, wider).isdisjoint(_libraries(reading, call)):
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
