"""Finds the rises in one signal: scan, refine, test, and then look again at the runs that are left."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

from agenttop.fleet.why.arrays import Mask
from agenttop.fleet.why.baseline import residuals
from agenttop.fleet.why.daily import at_the_same_hours
from agenttop.fleet.why.likelihood import Likelihood
from agenttop.fleet.why.onset import locate
from agenttop.fleet.why.refining import Refiner
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.significance import evidence_of_difference, is_large, is_slight, score_of_change
from agenttop.fleet.why.slices import Candidate, rank_slices
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.terms import Slice, Terms
from agenttop.fleet.why.windows import Period, Timing, Windows

# The evidence that a change needs after every charge. The charges overlap, so false alarms are rarer than e^-PROOF.
PROOF = 3
# A change that falls short of proof by less than this is mentioned as a lead.
NEAR_MISS = 2.5
_MOST_ROUNDS, _MOST_TRIED = 3, 3
# Refining a slice and its period can make its rise this many times as large.
_ROOM_TO_GROW = 1.5
_MOST_SPARED = 8
# Fewer runs than this are at most a lead, however extreme.
_FEWEST_FOR_PROOF = 4
# Beside the same hours of other days, so much of a rise must be left, and a slight one needs this much evidence.
_LEFT_BY_THE_DAY, _BEYOND_THE_DAY = 0.5, 15


@dataclass(frozen=True, eq=False)
class SignalChange:
    signal: Signal
    clauses: Slice
    period: Period
    # The runs of the slice in the period, whether or not they have a value for the signal.
    runs: Mask
    # Its evidence, less the charges for the signal, the slice and the window.
    score: float

    @property
    def is_proven(self) -> bool:
        return self.score >= PROOF

    @property
    def affected(self) -> Mask:
        return self.runs & self.signal.known


def find_changes(signal: Signal, table: RunTable, windows: Windows) -> Iterator[SignalChange]:
    """The last may be unproven."""
    for _ in range(_MOST_ROUNDS):
        best = _best_change(signal, table, windows)
        if best is None or best.score < PROOF - NEAR_MISS:
            return
        yield best
        signal = signal.without(best.runs)
        if not (best.is_proven and signal.varies):
            return


def _best_change(signal: Signal, table: RunTable, windows: Windows) -> SignalChange | None:
    ranked = rank_slices(signal, table.terms, windows)
    # Outliers can put a few small slices on top, so the widest is always among those tried.
    tried = ranked[:_MOST_TRIED] + [each for each in ranked[_MOST_TRIED:] if not each.clauses]
    changes = []
    for candidate in tried:
        if candidate.score >= signal.charge + PROOF - NEAR_MISS - 1 and _may_be_large(signal, table, candidate):
            changes.append(_tested(signal, table, windows, candidate))
            if changes[-1].is_proven:
                break
    return max(changes, key=lambda change: change.score, default=None)


def _may_be_large(signal: Signal, table: RunTable, candidate: Candidate) -> bool:
    """Among many runs the slightest rise is beyond chance, and refining each would take long."""
    inside = table.terms.select(candidate.clauses) & table.between(candidate.begin, candidate.end)
    before, after = signal.mean(~inside), signal.mean(inside)
    return is_large(signal, before, before + _ROOM_TO_GROW * (after - before))


def _tested(signal: Signal, table: RunTable, windows: Windows, candidate: Candidate) -> SignalChange:
    clauses, period = _refined(signal, table, windows, candidate)
    terms, members = table.terms, table.terms.select(clauses)
    if windows.timing is Timing.SEARCHED and _began_with_it(signal, terms, clauses, period):
        period = period._replace(begin=terms.first_seen(clauses))
    affected, past = (members & signal.known & each for each in (table.between(*period), windows.history(*period)))
    if windows.timing is Timing.ALWAYS:
        large = is_large(signal, signal.mean(~affected), signal.mean(affected))
        evidence = large * evidence_of_difference(signal, signal.value, affected, terms.session)
        score = evidence - signal.charge - terms.charge(clauses)
    elif terms.new_terms(clauses) and not past.any():
        peers = terms.select(terms.without_new(clauses)) & signal.known & ~affected
        score = score_of_change(signal, terms, clauses, affected, peers)
        score -= windows.charge(members & signal.known, period) * (period.end < len(table))
    else:
        score = score_of_change(signal, terms, clauses, affected, past) - windows.charge(members & signal.known, period)
        if score > 0 and _is_daily(signal, table, members, affected, past):
            score = -inf
        if score >= PROOF and windows.timing is Timing.SEARCHED and not signal.is_rate:
            # Runs of a kind that was always high, just before the start, would make it seem earlier.
            adjusted = replace(signal, value=residuals(signal, terms, signal.known & ~affected))
            period = locate(adjusted, members, period, table.start_ns)
    if affected.sum() < _FEWEST_FOR_PROOF:
        score = min(score, PROOF - 1)
    return SignalChange(signal, clauses, period, members & table.between(*period), score)


def _began_with_it(signal: Signal, terms: Terms, clauses: Slice, period: Period) -> bool:
    """The slice is new, and has the rise from its start. A fault that strikes only some runs may spare its first."""
    members = terms.select(clauses) & signal.known
    spared, struck = members[: period.begin].sum(), members[period.begin : period.end].sum()
    return bool(terms.new_terms(clauses) and spared <= min(_MOST_SPARED, struck / 4))


def _is_daily(signal: Signal, table: RunTable, members: Mask, affected: Mask, past: Mask) -> bool:
    """Little of the rise is left beside the same hours of other days."""
    means = at_the_same_hours(table, signal.total, signal.weight, affected, members & signal.known & ~affected)
    if means is None:
        return False
    rise = signal.mean(affected) - signal.mean(past)
    is_doubtful = is_slight(signal, rise) and means.evidence(Likelihood(signal).variance) < _BEYOND_THE_DAY
    return is_doubtful or means.after - means.before < _LEFT_BY_THE_DAY * rise


def _refined(signal: Signal, table: RunTable, windows: Windows, candidate: Candidate) -> tuple[Slice, Period]:
    def located(clauses: Slice, period: Period) -> Period:
        is_free = windows.timing is Timing.SEARCHED
        return locate(signal, table.terms.select(clauses), period, table.start_ns) if is_free else period

    period = located(candidate.clauses, Period(candidate.begin, candidate.end))
    clauses = Refiner(signal, table.terms, table.between(*period), windows.history(*period)).refined(candidate.clauses)
    return clauses, period if clauses == candidate.clauses else located(clauses, period)
