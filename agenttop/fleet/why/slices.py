"""The scan: the slices and windows in which a signal is highest, by likelihood less a charge for each choice."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, sums
from agenttop.fleet.why.likelihood import TINY, Likelihood, Sums
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.terms import Slice, Terms
from agenttop.fleet.why.windows import Timing, Windows

MOST_KEYS = 3
# How many of the best slices of one size are narrowed by a further key, and the score that they need for it.
_BEAM, _WORTH_NARROWING = 3, -1
# A slice's own past holds fewer runs than all the others, so its evidence is allowed to be this much less.
_ALLOWANCE = 7
# A cell that is fewer standard errors than this above the mean is not worth its logarithms.
_LEAST_ERRORS = 1.5


class Candidate(NamedTuple):
    score: float
    clauses: Slice
    begin: int
    end: int


# The score of each slice in each window, from its running sums by edge, whether it is new, and the sums of the
# slice without its new values, which holds its peers.
Scorer: TypeAlias = Callable[[Sums, Mask, Sums], Floats]


def rank_slices(signal: Signal, terms: Terms, windows: Windows, scorer: Scorer | None = None) -> list[Candidate]:
    """The best first. By default a slice scores by how far the signal rose in it."""
    return _Scan(signal, terms, windows, scorer or _rise_scorer(signal, windows)).ranked() if len(windows.first) else []


def _rise_scorer(signal: Signal, windows: Windows) -> Scorer:
    likelihood = Likelihood(signal)
    first, last = (slice(None), windows.first), (slice(None), windows.last)

    def score(running: Sums, is_new: Mask, with_peers: Sums) -> Floats:
        inside = running.at(last).minus(running.at(first))
        excess = inside.total - likelihood.mean * inside.weight
        others = 1 - inside.weight / likelihood.whole.weight
        high = (excess > 0) & (excess**2 > _LEAST_ERRORS**2 * likelihood.variance * inside.weight * others)
        slices, window = np.nonzero(high)
        inside = inside.at(high)
        gain = likelihood.gain(inside, likelihood.whole.minus(inside))
        if windows.timing is not Timing.ALWAYS:
            history = running.at((slices, windows.first[window]))
            if windows.timing is Timing.CHOSEN:
                history = running.at((slices, np.array([-1]))).minus(inside)
            # A slice must differ from the other runs and from its own past. A new one has peers instead, and one start.
            has_past = ~is_new[slices] | (history.weight > TINY)
            peers = with_peers.at((slices,)).minus(inside)
            normal = Sums(*(np.where(has_past, own, theirs) for own, theirs in zip(history, peers, strict=True)))
            gain = np.minimum(gain, likelihood.gain(inside, normal) + _ALLOWANCE)
            gain -= windows.charges[window] * (has_past | (windows.last[window] < len(windows.edges) - 1))
        scores = np.full(high.shape, -np.inf)
        scores[high] = gain
        return scores

    return score


class _Scan:
    def __init__(self, signal: Signal, terms: Terms, windows: Windows, scorer: Scorer) -> None:
        self._signal, self._terms, self._windows, self._scorer = signal, terms, windows, scorer
        self._totals: dict[Slice, Sums] = {}
        known = np.flatnonzero(signal.known[terms.run])
        self._run, self._term = terms.run[known], terms.term[known]

    def ranked(self) -> list[Candidate]:
        everyone = np.flatnonzero(self._signal.known)
        running = self._running(everyone, np.zeros_like(everyone), 1)
        scores = self._scorer(running, np.zeros(1, bool), running.at((slice(None), -1)))
        found, parents = [self._candidate((), scores[0])], self._narrowed(())
        found += parents
        for _ in range(MOST_KEYS - 1):
            wider = [parent for parent in parents if parent.score > _WORTH_NARROWING]
            children = {each.clauses: each for parent in wider for each in self._narrowed(parent.clauses)}
            parents = sorted(children.values(), reverse=True)[:_BEAM]
            found += parents
        return sorted((each for each in found if np.isfinite(each.score)), reverse=True)

    def _narrowed(self, parent: Slice) -> list[Candidate]:
        """The best slices with one key more."""
        terms, (run, term) = self._terms, self._pairs(parent)
        counts = np.bincount(term, minlength=len(terms))
        open_keys = ~np.isin(terms.key_of, [terms.key_of[clause[0]] for clause in parent])
        tried = np.flatnonzero((counts > 1) & open_keys & self._signal.open_terms(terms))
        running = self._running(run, term, len(terms))
        self._totals[parent] = running.at((slice(None), -1))
        is_new = terms.is_new[tried] | bool(terms.new_terms(parent))
        scores = self._scorer(running.at((tried,)), is_new, self._with_peers(parent).at((tried,)))
        best = np.argsort(terms.charges[tried] - scores.max(axis=1), kind="stable")[:_BEAM]
        return [self._candidate(tuple(sorted((*parent, (int(tried[at]),)))), scores[at]) for at in best]

    def _pairs(self, parent: Slice) -> tuple[Ints, Ints]:
        """The runs of a slice, each with each of its terms."""
        within = np.flatnonzero(self._terms.select(parent)[self._run]) if parent else slice(None)
        return self._run[within], self._term[within]

    def _with_peers(self, parent: Slice) -> Sums:
        """For each term, the sums of the parent with that term, when all new values are left out of both."""
        terms, signal, old = self._terms, self._signal, self._terms.without_new(parent)
        if old not in self._totals:
            run, term = self._pairs(old)
            self._totals[old] = Sums(*(sums(term, each[run], len(terms)) for each in (signal.total, signal.weight)))
        whole = Sums.of(signal, terms.select(old))
        return Sums(*(np.where(terms.is_new, *each) for each in zip(whole, self._totals[old], strict=True)))

    def _running(self, run: Ints, group: Ints, groups: int) -> Sums:
        edges = len(self._windows.edges)
        cell = group * edges + self._windows.part_of_run[run] + 1
        total, weight = (
            sums(cell, amounts[run], groups * edges).reshape(groups, edges).cumsum(axis=1)
            for amounts in (self._signal.total, self._signal.weight)
        )
        return Sums(total, weight)

    def _candidate(self, clauses: Slice, scores: Floats) -> Candidate:
        windows, best = self._windows, int(scores.argmax())
        begin, end = int(windows.edges[windows.first[best]]), int(windows.edges[windows.last[best]])
        return Candidate(float(scores[best]) - self._terms.charge(clauses), clauses, begin, end)
