"""Percentiles, and runs sorted into buckets by latency and by time."""

from bisect import bisect_left
from itertools import pairwise
from math import floor, log10

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from agenttop.model.span import NS_PER_S

_MOST_BUCKETS = 16
# Runs whose slowest is this many times their fastest are bucketed on a logarithmic scale.
_WIDE_RANGE = 10
_LOG_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_PERIODS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


class Spread(Struct, frozen=True):
    p50: float
    p95: float
    p99: float
    mean: float
    # None for a single value.
    variance: float | None
    least: float
    most: float

    @property
    def deviation(self) -> float | None:
        return None if self.variance is None else self.variance**0.5


class Bucket(Struct, frozen=True):
    """The runs whose latency, or start, is from `low_ns` up to `high_ns`. `example` is a run's number."""

    low_ns: int
    high_ns: int
    count: int
    failed: int
    wall: Spread | None
    example: int | None


class RunTimes(Struct, frozen=True):
    """An entry for each run, by its number."""

    start_ns: NDArray[np.int64]
    wall_ns: NDArray[np.int64]
    failed: NDArray[np.bool_]


def spread_of(values: ArrayLike) -> Spread:
    numbers = np.sort(np.asarray(values, dtype=float))
    p50, p95, p99 = np.quantile(numbers, (0.5, 0.95, 0.99)).tolist()
    variance = float(numbers.var(ddof=1)) if len(numbers) > 1 else None
    return Spread(p50, p95, p99, float(numbers.mean()), variance, float(numbers[0]), float(numbers[-1]))


def histogram(runs: RunTimes) -> list[Bucket]:
    walls = runs.wall_ns
    edges = _latency_edges(int(walls.min()), int(walls.max()), min(_MOST_BUCKETS, 2 * len(walls) + 1))
    return _buckets(runs, walls, edges)


def over_time(runs: RunTimes) -> list[Bucket]:
    starts = runs.start_ns
    first, last = int(starts.min()), int(starts.max())
    shortest_s = (last - first) / NS_PER_S / _MOST_BUCKETS
    whole_days_s = (int(shortest_s) // _PERIODS_S[-1] + 1) * _PERIODS_S[-1]
    period_s = next((period for period in _PERIODS_S if period >= shortest_s), whole_days_s)
    return _buckets(runs, starts, _even_edges(first, last, period_s * NS_PER_S))


def _latency_edges(least: int, most: int, buckets: int) -> list[int]:
    if most > _WIDE_RANGE * least and most >= 1000:
        for steps in _LOG_STEPS:
            marks = [0, *(round(step * 10**power) for power in range(3, floor(log10(most)) + 2) for step in steps)]
            edges = marks[bisect_left(marks, least + 1) - 1 : bisect_left(marks, most + 1) + 1]
            if len(edges) <= buckets + 1:
                break
        return edges
    # No finer than the two digits with which an edge is written.
    narrowest = max((most - least) / buckets, most / 100, 1e6 if most > 1e7 else 1000)
    narrowest = max(narrowest, 1e8 if most >= 0.9e9 else 0, 1e9 if most >= 0.9e11 else 0)
    power = 10 ** floor(log10(narrowest))
    return _even_edges(least, most, next(step * power for step in (1, 2, 5, 10) if step * power >= narrowest))


def _even_edges(least: int, most: int, step: int) -> list[int]:
    return list(range(least - least % step, most + step + 1, step))


def _buckets(runs: RunTimes, keys: NDArray[np.int64], edges: list[int]) -> list[Bucket]:
    buckets = []
    for low, high in pairwise(edges):
        members = np.flatnonzero((low <= keys) & (keys < high))
        walls = runs.wall_ns[members]
        wall, slowest = (spread_of(walls), int(members[walls.argmax()])) if len(members) else (None, None)
        buckets.append(Bucket(low, high, len(members), int(runs.failed[members].sum()), wall, slowest))
    return buckets
