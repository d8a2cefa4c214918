"""Is a difference between two samples more than noise? The run is the unit: its calls are not independent."""

from collections.abc import Sequence
from enum import StrEnum
from math import exp, prod, sqrt
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from agenttop.analysis.percentiles import percentile

# Fewer runs than this say nothing of their own spread.
FEWEST_RUNS = 5
# A figure that is unknown in more of the runs than this is unknown.
MOST_UNKNOWN = 0.05
_RESAMPLES = 4000
# Less than this is no change, however certain.
_LEAST_CHANGE = 0.005
_LARGEST_EXPONENT = 50
# A straggler takes this many times as long as the other side's slowest.
_FAR_BEYOND = 1.25
# Of the order alone. Chance must also open the gap, and does both less than half as often as this.
_STRAGGLER_RISK = 0.02


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"
    SAME = "same"
    NOISE = "noise"
    UNKNOWN = "unknown"


class Movement(Struct, frozen=True):
    """`interval` bounds `new - base`. Where there is none, the direction is the plain one."""

    base: float | None
    new: float | None
    interval: tuple[float, float] | None = None
    # Some of the new runs lack a part of it, so a fall proves nothing.
    at_least: bool = False
    # It has no interval, and must not be taken at face value either.
    doubtful: bool = False

    @property
    def change(self) -> float | None:
        return None if self.base is None or self.new is None else self.new - self.base

    @property
    def relative(self) -> float | None:
        """None also when the base is zero and the new figure is not."""
        change = self.change
        return change / self.base if self.base and change is not None else 0.0 if change == 0 else None

    @property
    def direction(self) -> Direction:
        if (change := self.change) is None:
            return Direction.UNKNOWN
        if abs(change) <= _LEAST_CHANGE * (self.base or 0):
            return Direction.SAME
        if self.doubtful or (self.interval is not None and self.interval[0] <= 0 <= self.interval[1]):
            return Direction.NOISE
        return Direction.UP if change > 0 else Direction.UNKNOWN if self.at_least else Direction.DOWN

    @property
    def moved(self) -> bool:
        return self.direction in (Direction.UP, Direction.DOWN)


class Estimate(Struct, frozen=True):
    """`spread` is the variance of one run's part in `value`, and `reach` how far the farthest run lies from it."""

    value: float
    spread: float
    runs: int
    reach: float
    # The share of the runs that were left out.
    unknown: float = 0


def mean_of(values: Sequence[float | None], runs: int | None = None) -> Estimate | None:
    """The mean over `runs`, of which those beyond `values` count as zero. None if too many values are unknown."""
    every = np.array(values, np.float64)
    known = every[~np.isnan(every)]
    unknown = len(values) - len(known)
    if unknown > MOST_UNKNOWN * len(values):
        return None
    size = (runs or len(values)) - unknown
    mean = float(known.sum()) / size
    squares = float(((known - mean) ** 2).sum()) + (size - len(known)) * mean**2
    reach = float(max(known.max(initial=0) - mean, mean - (known.min() if len(known) == size else 0)))
    return Estimate(mean, squares / max(size - 1, 1), size, reach, unknown / (size + unknown))


def ratio_of(numerators: ArrayLike, denominators: ArrayLike) -> Estimate | None:
    """One sum over another, each with a part from every run."""
    above, below = np.array(numerators, np.float64), np.array(denominators, np.float64)
    if not (total := float(below.sum())):
        return None
    size, ratio = len(above), float(above.sum()) / total
    squares = float(((above - ratio * below) ** 2).sum())
    reach = float(abs(above[below > 0] / below[below > 0] - ratio).max())
    return Estimate(ratio, squares / max(size - 1, 1) / (total / size) ** 2, size, reach)


def compare_means(base: Estimate | None, new: Estimate | None, risk: float) -> Movement:
    """Welch's interval, which misses the true change with a chance of `risk`."""
    if base is None or new is None:
        return Movement(None if base is None else base.value, None if new is None else new.value)
    change, margin = new.value - base.value, _margin(base, new, risk)
    interval = None if margin is None else _bounds(base.value, change - margin, change + margin)
    return Movement(base.value, new.value, interval, at_least=new.unknown > base.unknown)


def compare_logarithms(base: Estimate | None, new: Estimate | None, risk: float) -> Movement:
    """Geometric means, from the means of logarithms. Durations are skewed, and their logarithms much less so."""
    logs = compare_means(base, new, risk)
    before, after = (None if value is None else exp(value) for value in (logs.base, logs.new))
    if logs.interval is None or before is None:
        return Movement(before, after)
    low, high = (before * (exp(min(bound, _LARGEST_EXPONENT)) - 1) for bound in logs.interval)
    return Movement(before, after, (low, high))


def compare_percentiles(base: Sequence[float], new: Sequence[float], share: float, risk: float) -> Movement:
    """A seeded bootstrap interval, or none where only an exact test proves the change. Both samples are in order."""
    was, now = percentile(base, share), percentile(new, share)
    plain, change = Movement(was, now), now - was
    if min(len(base), len(new)) < FEWEST_RUNS:
        before, after = mean_of(base), mean_of(new)
        margin = _margin(before, after, risk) if before and after else None
        return plain if margin is None else Movement(was, now, _bounds(was, change - margin, change + margin))
    # The older generator, whose numbers NumPy promises never to change.
    chance = np.random.RandomState(0)
    changes = np.sort(_resampled(new, share, chance) - _resampled(base, share, chance)).tolist()
    low, high = percentile(changes, risk / 2), percentile(changes, 1 - risk / 2)
    resampled = Movement(was, now, _bounds(was, min(low, change), max(high, change)))
    # A resample often misses a handful of slow runs, however slow they are.
    proven = any(
        stragglers(one, other) and percentile(other, share) > max(one) for one, other in ((base, new), (new, base))
    )
    return plain if proven and not resampled.moved else resampled


def stragglers(base: Sequence[float], new: Sequence[float]) -> list[float]:
    """The new values far beyond all of the base, if so many would seldom fall on one side by chance (Fisher's test)."""
    limit = _FAR_BEYOND * max(base)
    beyond = [value for value in new if value > limit]
    chance = prod((len(new) - drawn) / (len(base) + len(new) - drawn) for drawn in range(len(beyond)))
    return beyond if chance < _STRAGGLER_RISK else []


def _bounds(base: float, low: float, high: float) -> tuple[float, float]:
    """No figure can fall by more than it was."""
    return max(low, -base), high


def _resampled(ordered: Sequence[float], share: float, chance: np.random.RandomState) -> NDArray[np.float64]:
    """A percentile of each resample, never drawn: the k-th smallest of n uniform draws is Beta(k, n + 1 - k)."""
    size = len(ordered)
    rank = (size - 1) * share + 1
    places = (chance.beta(rank, size + 1 - rank, _RESAMPLES) * size).astype(int)
    return np.asarray(np.take(ordered, places, mode="clip"), np.float64)


def _margin(base: Estimate, new: Estimate, risk: float) -> float | None:
    """A side with too few runs is taken to vary as much as the other."""
    few, many = sorted((base, new), key=lambda side: side.runs)
    if many.runs < FEWEST_RUNS:
        return None
    if few.runs < FEWEST_RUNS:
        # Single runs are far from normal. One as extreme as any of n turns up once in n, which may be above the risk.
        seen = many.reach / sqrt(few.runs) if many.runs * risk < 1 else 0
        return max(_student(risk, many.runs - 1) * sqrt(many.spread * (1 / few.runs + 1 / many.runs)), seen)
    parts = [side.spread / side.runs for side in (base, new)]
    if not (variance := sum(parts)):
        return 0
    freedom = 1 / ((parts[0] / variance) ** 2 / (base.runs - 1) + (parts[1] / variance) ** 2 / (new.runs - 1))
    return _student(risk, freedom) * sqrt(variance)


def _student(risk: float, freedom: float) -> float:
    """The two-sided critical value of Student's t, by Wallace's approximation: not worth importing scipy."""
    normal = NormalDist().inv_cdf(1 - risk / 2) * (8 * freedom + 3) / (8 * freedom + 1)
    return sqrt(freedom * (exp(normal**2 / freedom) - 1))
