"""Turns the scan's best guess into the smallest description of the affected runs."""

from math import lgamma

import numpy as np

from agenttop.fleet.why.arrays import Mask, sums
from agenttop.fleet.why.likelihood import Likelihood, Sums, permutation_evidence
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.slices import MOST_KEYS
from agenttop.fleet.why.terms import Clause, Slice, Terms

_MOST_VALUES, _MOST_OTHER_KEYS = 6, 6
_FEWEST_PAST_RUNS = 3
# Runs share in a rise when theirs is this much of it, and has this much evidence.
_SHARED_RISE, _SOME_EVIDENCE = 0.4, 3
# A list of values that leaves out few runs is not worth its length, if those have any of the rise.
_FEW_LEFT_OUT, _ANY_RISE = 0.15, 0.15
# A part of a slice may hold all of its rise when its own is this many times as large.
_CONCENTRATED = 1.25


class Refiner:
    """`window` holds the runs of the period, and `history` those that tell what was normal."""

    def __init__(self, signal: Signal, terms: Terms, window: Mask, history: Mask) -> None:
        self._signal, self._terms, self._likelihood = signal, terms, Likelihood(signal)
        self._window, self._history = window & signal.known, history & signal.known

    def refined(self, clauses: Slice) -> Slice:
        for _ in range(MOST_KEYS):
            if clauses == (clauses := self._with_best_values(clauses)):
                break
        for clause in sorted(clauses, key=lambda clause: -self._terms.charge((clause,))):
            if not self._is_needed(clause, clauses):
                clauses = _without(clauses, clause)
        return self._without_bystanders(clauses) if len(clauses) < MOST_KEYS else clauses

    def _without_bystanders(self, clauses: Slice) -> Slice:
        """Runs that rose only to the level of the rest, as from a cheap model, stand out from their past alone."""
        terms, members = self._terms, self._terms.select(clauses)
        whole = self._rise(members, members)
        if whole <= 0:
            return clauses
        for term in self._risen_terms(clauses, _CONCENTRATED * whole)[:_MOST_VALUES]:
            own = members & terms.select(((term,),))
            rest, now, past = members & ~own, own & self._window, own & self._history
            fewest = min(each.sum() for each in (past, rest & self._window, rest & self._history))
            is_open = terms.is_kind[term] and all(terms.key_of[term] != terms.key_of[each[0]] for each in clauses)
            if not is_open or fewest < _FEWEST_PAST_RUNS or self._rise(rest, rest) > _ANY_RISE * whole:
                continue
            was_lower = self._evidence(rest & self._history, past) > _SOME_EVIDENCE
            if was_lower and self._evidence(now, past) > terms.charges[term] + _SOME_EVIDENCE:
                return tuple(sorted((*clauses, (term,))))
        return clauses

    def _is_needed(self, clause: Clause, clauses: Slice) -> bool:
        """A key is needless when the runs that it alone leaves out have the rise too."""
        terms = self._terms
        members, wider = terms.select(clauses), terms.select(_without(clauses, clause))
        others = wider & ~members
        if not (others & self._window).any():
            return bool(terms.new_terms((clause,)))
        is_slight = (others & self._window).sum() < _FEW_LEFT_OUT * (wider & self._window).sum()
        if clause[1:] and is_slight and self._rise(others, wider) > _ANY_RISE * self._rise(members, wider):
            return False
        stands_out = self._evidence(members & self._window, others & self._window)
        if self._evidence(others & self._window, self._past(others, wider)) < _SOME_EVIDENCE:
            return stands_out > 1
        shared = self._rise(others, wider) >= _SHARED_RISE * self._rise(members, wider)
        return not shared and stands_out > terms.charge((clause,)) + 1

    def _with_best_values(self, clauses: Slice) -> Slice:
        """Tries other values for each key, and one key more. There may be several, such as two bad hosts."""
        terms, members = self._terms, self._terms.select(clauses)
        least_rise = _SHARED_RISE * self._rise(members, members)
        own = {int(terms.key_of[clause[0]]): clause for clause in clauses}
        options = [clauses]
        for key, clause in (*own.items(), *([(None, ())] if len(clauses) < MOST_KEYS else [])):
            parent = _without(clauses, clause)
            risen = self._risen_terms(parent, least_rise)
            others = [each for each in dict.fromkeys(terms.key_of[risen].tolist()) if each not in own]
            for each in others[:_MOST_OTHER_KEYS] if key is None else [key]:
                values = [term for term in risen if terms.key_of[term] == each][:_MOST_VALUES]
                lists = (tuple(sorted(values[:length])) for length in range(1, len(values) + 1))
                options += [tuple(sorted((*parent, listed))) for listed in lists]
        ranked = sorted(options, key=self._score, reverse=True)
        return next(each for each in ranked if each == clauses or self._each_value_rose(each))

    def _risen_terms(self, parent: Slice, least_rise: float) -> list[int]:
        """Those that rose above their own past within the parent, the surest first."""
        terms, signal, within = self._terms, self._signal, self._terms.select(parent)

        def by_term(runs: Mask) -> Sums:
            pairs = runs[terms.run]
            run, term = terms.run[pairs], terms.term[pairs]
            return Sums(sums(term, signal.total[run], len(terms)), sums(term, signal.weight[run], len(terms)))

        now, past = by_term(within & self._window), by_term(within & self._history)
        usual = signal.mean(self._past(within, within))
        rise = now.mean - (past.total + usual) / (past.weight + 1)
        risen = np.flatnonzero((rise > least_rise) & (now.weight >= 2) & signal.open_terms(terms))
        return [int(term) for term in risen[np.argsort(-(rise**2 * now.weight)[risen], kind="stable")]]

    def _each_value_rose(self, clauses: Slice) -> bool:
        """Or a list could be made of the values that some outliers happen to have."""
        terms, affected = self._terms, self._terms.select(clauses) & self._window
        listed = (term for clause in clauses if clause[1:] for term in clause)
        rest = self._signal.known & ~affected
        return all(self._evidence(affected & terms.select(((term,),)), rest) > terms.charges[term] for term in listed)

    def _score(self, clauses: Slice) -> float:
        inside = Sums.of(self._signal, self._terms.select(clauses) & self._window)
        orders = sum(lgamma(len(clause) + 1) for clause in clauses)
        gain = self._likelihood.gain(inside, self._likelihood.whole.minus(inside))[0]
        return float(gain) - self._terms.charge(clauses) + orders

    def _past(self, members: Mask, affected: Mask) -> Mask:
        """Their own past, or with too little of that, every run but the affected ones."""
        past = members & self._history
        return past if past.sum() >= _FEWEST_PAST_RUNS else self._signal.known & ~(affected & self._window)

    def _rise(self, members: Mask, affected: Mask) -> float:
        return self._signal.mean(members & self._window) - self._signal.mean(self._past(members, affected))

    def _evidence(self, higher: Mask, lower: Mask) -> float:
        both = higher | lower
        return permutation_evidence(self._signal.value[both], higher[both])


def _without(clauses: Slice, clause: Clause) -> Slice:
    return tuple(each for each in clauses if each != clause)
