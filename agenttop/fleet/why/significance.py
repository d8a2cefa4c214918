"""Whether a rise is real: large enough to matter, beyond chance, and not a change in the mix of runs."""

from math import log

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio, ratios, sums
from agenttop.fleet.why.baseline import group_spread, residuals
from agenttop.fleet.why.likelihood import Likelihood, Sums, permutation_evidence
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.slices import ALWAYS_DIFFERENT
from agenttop.fleet.why.terms import Terms

_LEAST_RATIO = 1.2
_LEAST_RATE_RATIO, _LEAST_RATE_RISE = 1.5, 0.01
# So much of a rise must be left after allowing for the kinds of run.
_LEAST_LEFT = 0.5
# One conversation that went astray is no change in the service.
_MOST_IN_ONE_SESSION, _MANY_SESSIONS = 0.6, 10
# A permutation test knows only the order of well-parted runs. A wide gap earns this share of the normal model's
# further evidence, up to a limit: rare outliers can open such a gap by chance.
_GAP_SHARE, _MOST_FOR_A_GAP = 0.3, 4
# A rise must be this many times the usual drift from one stretch of the history to the next.
_BEYOND_DRIFT = 3
_STRETCHES, _FEWEST_IN_A_STRETCH = 8, 20


def is_large(signal: Signal, before: float, after: float) -> bool:
    if signal.is_rate:
        return after - before >= _LEAST_RATE_RISE and after >= min(_LEAST_RATE_RATIO * before, (1 + before) / 2)
    return after - before >= log(_LEAST_RATIO)


def evidence_of_change(signal: Signal, terms: Terms, affected: Mask, past: Mask) -> float:
    """`past` holds the slice's own normal runs, or for a new slice, those of its peers."""
    reference = signal.known & ~affected
    normal = past if past.any() else reference
    before, after = signal.mean(normal), signal.mean(affected)
    if not (reference.any() and is_large(signal, before, after)):
        return 0
    left = residuals(signal, terms, reference)
    rise = ratio((left * signal.weight) @ affected, signal.weight @ affected)
    if rise < _LEAST_LEFT * (after - before) or rise < _BEYOND_DRIFT * _drift(left[normal], signal.weight[normal]):
        return 0
    evidence = evidence_of_difference(signal, left, affected, terms.session)
    if np.array_equal(past, reference):
        return evidence
    own = Likelihood(signal).gain(Sums.of(signal, affected), Sums.of(signal, past))[0]
    return min(evidence, float(own) + ALWAYS_DIFFERENT)


def evidence_of_difference(signal: Signal, value: Floats, affected: Mask, session: Ints) -> float:
    """That `value` is higher in the affected runs than in all the others."""
    known = signal.known
    value, weight, inside, session = value[known], signal.weight[known], affected[known], session[known]
    if inside.all() or not inside.any():
        return 0
    rise = value[inside].mean() - value[~inside].mean()
    excess = sums(session[inside], value[inside] - value[~inside].mean())
    if excess.max() > _MOST_IN_ONE_SESSION * excess.sum() and np.count_nonzero(np.bincount(session)) >= _MANY_SESSIONS:
        return 0
    unit = np.unique(session * 2 + inside, return_inverse=True)[1]
    if group_spread(unit, value - rise * inside, weight).between:
        # The turns of a conversation are alike, so each conversation counts once.
        turns = np.bincount(unit)
        value, weight = ratios(sums(unit, value * weight), sums(unit, weight)), sums(unit, weight) / turns
        inside = sums(unit, inside) > 0
    value = (value - np.average(value, weights=weight)) * np.sqrt(weight)
    evidence = permutation_evidence(value, inside)
    if signal.is_rate:
        return evidence
    spread = max(value[~inside].var(), value[inside].var(), 0.05**2)
    normal = rise**2 / (2 * spread * (1 / inside.sum() + 1 / (~inside).sum()))
    return evidence + float(np.clip(_GAP_SHARE * (normal - evidence), 0, _MOST_FOR_A_GAP))


def _drift(value: Floats, weight: Floats) -> float:
    """How far the level of a signal usually wanders, beyond chance. Medians keep an earlier fault out of it."""
    if len(value) < _STRETCHES * _FEWEST_IN_A_STRETCH:
        return 0
    stretch = np.arange(len(value)) * _STRETCHES // len(value)
    means = sums(stretch, value * weight) / sums(stretch, weight)
    spread = (1.48 * np.median(abs(means - np.median(means)))) ** 2
    return float(np.sqrt(max(spread - 2 * value.var() * _STRETCHES / len(value), 0)))
