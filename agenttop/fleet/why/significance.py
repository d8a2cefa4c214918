"""Whether a rise is real: large enough to matter, beyond chance, and not a change in the mix of runs."""

from math import inf, log

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio, ratios, sums
from agenttop.fleet.why.baseline import group_spread, residuals
from agenttop.fleet.why.likelihood import LEAST_SPREAD, Likelihood, Sums, permutation_evidence
from agenttop.fleet.why.result import Measure
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.terms import Slice, Terms

_FEWEST_AFFECTED = 3
_LEAST_RATIO = 1.2
# Chance makes slight rises, and what pages someone is seldom one.
_SLIGHT_RATIO, _FOR_A_SLIGHT_RISE = 1.8, 2
_LEAST_RATE_RATIO, _LEAST_RATE_RISE = 1.5, 0.01
# So much of a rise must be left after allowing for the kinds of run.
_LEAST_LEFT = 0.5
# One conversation that went astray is no change in the service.
_MOST_IN_ONE_SESSION, _MANY_SESSIONS = 0.6, 10
_LONG_SESSION = 4
# A permutation test knows only the order of well-parted runs. A wide gap earns this share of the normal model's
# further evidence, up to a limit: rare outliers can open such a gap by chance.
_GAP_SHARE, _MOST_FOR_A_GAP = 0.3, 4
# A rise must be this many times the usual drift from one stretch of the history to the next.
_BEYOND_DRIFT = 3
_STRETCHES, _FEWEST_IN_A_STRETCH = 8, 20
# Charges for the number of slices that have always differed in a measure. Few do in errors, and many in their steps.
_ALWAYS_DIFFERED: dict[Measure | None, float] = {
    **dict.fromkeys((Measure.ERROR_RATE, Measure.REPEAT_RATE, Measure.CACHE_MISS_RATE, Measure.REQUESTS), 0),
    **dict.fromkeys((Measure.CALL_TIME, Measure.FIRST_TOKEN_TIME, Measure.DECODE_TIME, Measure.RESULT_SIZE), 3),
}
_USUALLY_DIFFERED, _FOR_A_FURTHER_KEY = 5, 1
_BORROWED = 8


def is_large(signal: Signal, before: float, after: float) -> bool:
    if signal.is_rate:
        return after - before >= _LEAST_RATE_RISE and after >= min(_LEAST_RATE_RATIO * before, (1 + before) / 2)
    return after - before >= log(_LEAST_RATIO)


def is_slight(signal: Signal, rise: float) -> bool:
    return not signal.is_rate and rise < log(_SLIGHT_RATIO)


def score_of_change(signal: Signal, terms: Terms, clauses: Slice, affected: Mask, past: Mask) -> float:
    """The evidence, less the charges for the signal and the slice.

    `past` holds the slice's own normal runs, or for a new slice, those of its peers.
    """
    reference = signal.known & ~affected
    normal = past if past.any() else reference
    before, after = signal.mean(normal), signal.mean(affected)
    if not (reference.any() and affected.sum() >= _FEWEST_AFFECTED and is_large(signal, before, after)):
        return -inf
    left = residuals(signal, terms, reference)
    rise = ratio((left * signal.weight) @ affected, signal.weight @ affected)
    if rise < _LEAST_LEFT * (after - before) or rise < _BEYOND_DRIFT * _drift(left[normal], signal.weight[normal]):
        return -inf
    score = evidence_of_difference(signal, left, affected, terms.session) - signal.charge - terms.charge(clauses)
    slight = _FOR_A_SLIGHT_RISE * is_slight(signal, after - before)
    if np.array_equal(past, reference):
        return score - slight
    # The slice may always have differed from the rest, so it must also differ from its own past.
    charge = _ALWAYS_DIFFERED.get(signal.measure, _USUALLY_DIFFERED) + _FOR_A_FURTHER_KEY * max(len(clauses) - 1, 0)
    return min(score, _evidence_against(signal, affected, past) - charge) - slight


def _evidence_against(signal: Signal, affected: Mask, past: Mask) -> float:
    """The past may be a few runs, too few for a permutation test, so this one assumes a distribution."""
    if not past.any():
        return 0
    if signal.is_rate:
        return float(Likelihood(signal).gain(Sums.of(signal, affected), Sums.of(signal, past))[0])
    high, low = signal.value[affected], signal.value[past]
    runs = len(high) + len(low)
    # A few runs that happen to agree say little of their spread, so the other runs add theirs.
    squares = len(high) * high.var() + len(low) * low.var() + _BORROWED * signal.value[signal.known & ~affected].var()
    between = max(high.mean() - low.mean(), 0) ** 2 * len(high) * len(low) / runs
    return float((runs + _BORROWED - 2) / 2 * np.log1p(between / (squares + runs * LEAST_SPREAD**2)))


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
    turns = np.bincount(unit)
    # The turns of a conversation are alike, so it counts once. Long ones are few, and count so only if that shows.
    if turns.mean() < _LONG_SESSION or group_spread(unit, value - rise * inside, weight).between:
        value, weight = ratios(sums(unit, value * weight), sums(unit, weight)), sums(unit, weight) / turns
        inside = sums(unit, inside) > 0
    value = (value - np.average(value, weights=weight)) * np.sqrt(weight)
    evidence = permutation_evidence(value, inside)
    if signal.is_rate:
        return evidence
    spread = max(value[~inside].var(), value[inside].var(), LEAST_SPREAD**2)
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
