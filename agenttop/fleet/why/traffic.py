"""Finds more runs than before, or a greater share of one kind of run."""

from collections.abc import Iterator
from math import inf

import numpy as np

from agenttop.fleet.why.arrays import Floats, Mask, ratio, ratios, sums
from agenttop.fleet.why.changes import NEAR_MISS, PROOF, SignalChange
from agenttop.fleet.why.daily import at_the_same_hours, daily_clock
from agenttop.fleet.why.likelihood import Sums
from agenttop.fleet.why.onset import best_period
from agenttop.fleet.why.result import Measure
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.slices import Candidate, rank_slices
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.terms import Slice
from agenttop.fleet.why.windows import Period, Timing, Windows

_LEAST_RATIO = 1.4
_MOST_ROUNDS = 3
# The same hours of other days hold fewer runs than the whole history, so their evidence may be this much less.
_ALLOWANCE = 3
_STRETCHES = 24
# Runs that come at random seldom look burstier than this over so many stretches.
_CHANCE_BURSTS = 1.9
# Other runs share in a rise when theirs is this much of it, as a logarithm.
_SHARED_RISE = 0.5


def find_traffic(measure: Measure, table: RunTable, windows: Windows) -> Iterator[SignalChange]:
    """`RUN_RATE` counts runs against the clock, and `RUN_SHARE` against all runs. The last may be unproven."""
    size = len(table)
    signal = Signal(measure, (), True, np.ones(size), np.ones(size))
    search = _TrafficSearch(table, windows, measure)
    for _ in range(_MOST_ROUNDS):
        ranked = rank_slices(signal, table.terms, windows, search.score)
        changes = [search.tested(signal, each) for each in ranked if each.score >= PROOF - NEAR_MISS]
        if (change := next((each for each in changes if each.is_proven), None)) is None:
            yield from [each for each in changes if each.score >= PROOF - NEAR_MISS][:1]
            return
        yield change
        signal = signal.without(table.terms.select(change.clauses))


class _TrafficSearch:
    def __init__(self, table: RunTable, windows: Windows, measure: Measure) -> None:
        self._table, self._windows = table, windows
        # The time, or the number of runs, that has gone by before each run and at the end.
        self._plain_exposure = self._exposure = np.arange(len(table) + 1.0)
        if measure is Measure.RUN_RATE:
            self._plain_exposure, self._exposure = table.clock_ns, daily_clock(table)

    def score(self, running: Sums, is_new: Mask, _with_peers: Sums) -> Floats:
        """A new release takes runs from the old one, which is no traffic. A new caller is named later."""
        windows, counts, exposure = self._windows, running.total, self._exposure[self._windows.edges]
        inside, length = (
            counts[:, windows.last] - counts[:, windows.first],
            exposure[windows.last] - exposure[windows.first],
        )
        scores = _gain(inside, length, counts[:, -1:] - inside, exposure[-1] - length)
        if windows.timing is Timing.SEARCHED:
            scores = np.minimum(scores, _gain(inside, length, counts[:, windows.first], exposure[windows.first]))
        return np.where(is_new[:, None], -np.inf, scores - windows.charges)

    def tested(self, signal: Signal, candidate: Candidate) -> SignalChange:
        table, period = self._table, Period(candidate.begin, candidate.end)
        clauses = self._pruned(candidate.clauses, period)
        members = table.terms.select(clauses) & signal.known
        if self._windows.timing is Timing.SEARCHED:
            period = self._located(members, period)
        before, after = self._rates(members, period)
        evidence = 0.0
        if after >= _LEAST_RATIO * before:
            evidence = min(self._evidence(members, period), self._beyond_the_day(members, period))
            evidence /= self._dispersion(members, period)
        charge = table.terms.charge(clauses) + self._windows.charge(members, period)
        if signal.measure is Measure.RUN_RATE and evidence > charge:
            clauses = self._with_new_caller(clauses, period)
        runs = table.terms.select(clauses) & signal.known & table.between(*period)
        return SignalChange(signal, clauses, period, runs, evidence - charge)

    def _with_new_caller(self, clauses: Slice, period: Period) -> Slice:
        """A caller with no past, if it sends about as many runs as were added. A new host only takes its share."""
        terms = self._table.terms
        inside, length, past, past_length = self._counts(terms.select(clauses), period)
        added = inside - length * ratio(past, past_length)
        for term in filter(terms.names_a_caller, np.flatnonzero(terms.is_new).tolist()):
            narrower = tuple(sorted((*clauses, (term,))))
            if 0.75 * added <= terms.select(narrower)[slice(*period)].sum() <= 1.6 * added:
                return ((term,),) if terms.select(narrower).sum() > 0.9 * len(terms.runs_with(term)) else narrower
        return clauses

    def _pruned(self, clauses: Slice, period: Period) -> Slice:
        """A key is needless when the runs that it alone leaves out have grown too, or when there are none."""
        for clause in clauses:
            wider = tuple(each for each in clauses if each != clause)
            members = self._table.terms.select(clauses)
            others = self._table.terms.select(wider) & ~members
            has_grown = self._growth(others, period) > _SHARED_RISE * self._growth(members, period)
            if not others[: period.end].any() or (has_grown and self._evidence(others, period) > 3):
                clauses = wider
        return clauses

    def _located(self, members: Mask, period: Period) -> Period:
        before, after = self._rates(members, period)
        if not after > before > 0:
            return period
        evidence = members * np.log(after / before) - (after - before) * np.diff(self._exposure)
        found = best_period(evidence / self._dispersion(members, period), np.arange(len(members)), self._table.start_ns)
        return found if found.begin > 0 else period

    def _counts(self, members: Mask, period: Period) -> tuple[float, float, float, float]:
        """The members in the period and its exposure, and then the same for its history."""
        steps, history = np.diff(self._exposure), self._windows.history(*period)
        inside = slice(*period)
        return members[inside].sum(), steps[inside].sum(), members[history].sum(), steps[history].sum()

    def _rates(self, members: Mask, period: Period) -> tuple[float, float]:
        inside, length, past, past_length = self._counts(members, period)
        return ratio(past + 0.5, past_length), ratio(inside + 0.5, length)

    def _growth(self, members: Mask, period: Period) -> float:
        before, after = self._rates(members, period)
        return float(np.log(after / before)) if before and after else 0

    def _evidence(self, members: Mask, period: Period) -> float:
        return float(_gain(*(np.array([each], np.float64) for each in self._counts(members, period)))[0])

    def _dispersion(self, members: Mask, period: Period) -> float:
        """How much burstier than chance the runs come, from one stretch to the next on the same side of the change."""
        at = self._exposure[:-1] / self._exposure[-1]
        stretch = np.minimum(at * _STRETCHES, _STRETCHES - 1).astype(np.int64)
        counts = sums(stretch, members, _STRETCHES)
        borders = stretch[[period.begin, period.end - 1]]
        steady = ~np.isin(np.arange(_STRETCHES - 1), np.concatenate((borders, borders - 1)))
        bursts = ratio((np.diff(counts) ** 2)[steady].sum(), (counts[1:] + counts[:-1])[steady].sum())
        # The turns of a conversation come together.
        session = (self._table.session * _STRETCHES + stretch)[members & self._table.between(*period)]
        turns = np.unique(session, return_counts=True)[1]
        return max(1, bursts * (bursts > _CHANCE_BURSTS), ratio(turns @ turns, turns.sum()))

    def _beyond_the_day(self, members: Mask, period: Period) -> float:
        """The morning's rise is no incident, and nor is the larger share of the region where it is day."""
        window, steps = self._table.between(*period), np.diff(self._plain_exposure)
        rates = at_the_same_hours(self._table, members.astype(np.float64), steps, window, ~window)
        if rates is None:
            return inf
        evidence = rates.evidence((rates.before + rates.after) / 2) + _ALLOWANCE
        return evidence if rates.after >= _LEAST_RATIO * rates.before else 0


def _gain(inside: Floats, length: Floats, others: Floats, others_length: Floats) -> Floats:
    """The Poisson evidence that runs come faster in a window than in another stretch."""
    both = inside + others
    share = np.clip(ratios(length, length + others_length), 1e-9, 1 - 1e-9)
    observed = np.clip(ratios(inside, both), 1e-9, 1 - 1e-9)
    gain = inside * np.log(observed / share) + others * np.log((1 - observed) / (1 - share))
    return np.asarray(gain * (observed > share) * (others_length > 0) * (length > 0))
