"""An agent may sum up a run's tokens in one more model span, which lies beside the calls that it sums."""

from itertools import pairwise

from agenttop.model.span import NS_PER_MS
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.token_sums import TokenSums, tokens_of
from agenttop.semantics.dialects import kinds, phrases
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# No model answers this soon.
_INSTANT_NS = 20 * NS_PER_MS


def set_aside_summaries(reading: Reading) -> None:
    """It shows by having the sum of the other calls, or by its name if those have no tokens of their own.

    It either lasts as long as they do, or is written in an instant after the last.
    """
    calls = reading.model_calls
    if len(calls) < 2:
        return
    sums = TokenSums(calls)
    candidates = [(call, sums.during(call)) for call in _over_others(calls)]
    if calls[-1].duration_ns < _INSTANT_NS < calls[-2].duration_ns:
        candidates.append((calls[-1], range(len(calls))))
    summaries, reached = set(), 0
    for call, positions in candidates:
        if positions.start < reached or len(positions) < 2 or not call.usage.known or call.span in reading.children:
            continue
        # The range holds the span itself too.
        own, both = tokens_of(call), sums.of(positions)
        is_sum, is_only_count = both == (2 * own[0], 2 * own[1]), both == own
        is_named = bool(phrases.USAGE_SUMMARY_NAME.search(reading.trace.spans[call.span].name))
        if (is_sum and (is_named or len(positions) > 2)) or (is_only_count and is_named):
            summaries.add(call.span)
            reached = positions.stop
            reading.relabel(call.span, kinds.SYNTHETIC)
            reading.note(Repair.SYNTHETIC, call.span)
            if is_only_count:
                _count_as_total(reading, call, calls[positions.start : positions.stop])
    if summaries:
        reading.model_calls = [call for call in calls if call.span not in summaries]


def _over_others(calls: list[ModelCall]) -> list[ModelCall]:
    """Those that outlast a call which began after them, or at the same moment."""
    found = []
    for earlier, later in pairwise(calls):
        if later.end_ns <= earlier.end_ns:
            found.append(earlier)
        elif later.start_ns <= earlier.start_ns + ROUNDING_NS:
            found.append(later)
    return found


def _count_as_total(reading: Reading, summary: ModelCall, during: list[ModelCall]) -> None:
    for call in during:
        call.covered = call is not summary
    reading.usage_totals.append(summary)
