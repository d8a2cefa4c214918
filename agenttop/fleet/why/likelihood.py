"""How much better two means fit than one. Evidence is in nats: a chance of e^-n is worth n."""

from math import lgamma
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Mask, ratio, ratios
from agenttop.fleet.why.signals import Signal

# Measures are never taken to vary less than this, as a logarithm, or a constant would make any change certain.
LEAST_SPREAD = 0.05
_LEAST_DISPERSION = 0.3
TINY = 1e-9
_NEWTON_STEPS = 30


class Sums(NamedTuple):
    """Of groups of runs: the total of a signal and its weight."""

    total: Floats
    weight: Floats

    @property
    def mean(self) -> Floats:
        return ratios(self.total, self.weight)

    def minus(self, other: "Sums") -> "Sums":
        return Sums(self.total - other.total, self.weight - other.weight)

    def at(self, index: Mask | tuple[int | slice | np.ndarray, ...]) -> "Sums":
        return Sums(self.total[index], self.weight[index])

    @classmethod
    def of(cls, signal: Signal, runs: Mask) -> "Sums":
        return cls(np.array([signal.total @ runs]), np.array([signal.weight @ runs]))


class Likelihood:
    """Binomial for a rate, widened by its dispersion, and normal for a logarithm."""

    def __init__(self, signal: Signal) -> None:
        self._is_rate = signal.is_rate
        self.whole = Sums.of(signal, signal.known)
        self._runs = int(np.count_nonzero(signal.known))
        self.mean = mean = signal.mean(signal.known)
        self._squares = float(signal.weight @ (signal.value - mean) ** 2)
        self._dispersion = max(ratio(self._squares, self._runs * mean * (1 - mean)), _LEAST_DISPERSION)
        # Of a run of weight 1.
        self.variance = ratio(self._squares, self._runs)

    def gain(self, inside: Sums, reference: Sums) -> Floats:
        """The evidence that `inside` is higher than `reference`, and 0 where it is not or one of them is empty."""
        rose = (inside.mean > reference.mean) & (inside.weight > TINY) & (reference.weight > TINY)
        if self._is_rate:
            return rose * binomial_gain(inside, reference) / self._dispersion
        left = self._squares - _between(inside, self.whole.minus(inside)) + self._runs * LEAST_SPREAD**2
        return np.asarray(rose * self._runs / 2 * np.log1p(_between(inside, reference) / left))


def binomial_gain(one: Sums, other: Sums) -> Floats:
    both = Sums(one.total + other.total, one.weight + other.weight)
    return _binomial(one) + _binomial(other) - _binomial(both)


def permutation_evidence(values: Floats, inside: Mask) -> float:
    """How seldom a random choice of as many values would be as high, whatever their distribution.

    This is Chernoff's bound for a draw without replacement, which equals the gain of a logistic regression.
    """
    size, chosen = len(values), int(np.count_nonzero(inside))
    if chosen in (0, size) or values[inside].mean() <= values.mean() + TINY:
        return 0
    design = np.stack((np.ones(size), (values - values.mean()) / values.std()))

    def fit(coefficients: Floats) -> float:
        odds = coefficients @ design
        return float(odds @ inside - np.logaddexp(0, odds).sum())

    coefficients = np.array([np.log(chosen / (size - chosen)), 0])
    best = null = fit(coefficients)
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(coefficients @ design / 2)) / 2
        curvature = (design * (chance * (1 - chance))) @ design.T + 1e-9 * np.eye(2)
        slope = design @ (inside - chance)
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 0.02:
            break
        # A step that overshoots can land hardly higher than it began, so it must earn part of what it promised.
        while (tried := fit(coefficients + step)) < best + 0.1 * (slope @ step) - 1e-6:
            step /= 2
        coefficients, best = coefficients + step, tried
    choices = lgamma(size + 1) - lgamma(chosen + 1) - lgamma(size - chosen + 1)
    return min(best - null, choices)


def _between(one: Sums, other: Sums) -> Floats:
    """The sum of squares that the difference of their means accounts for."""
    return (one.mean - other.mean) ** 2 * ratios(one.weight * other.weight, one.weight + other.weight)


def _binomial(sums: Sums) -> Floats:
    rate = np.clip(sums.mean, TINY, 1 - TINY)
    return np.asarray(sums.total * np.log(rate) + (sums.weight - sums.total) * np.log1p(-rate))
