"""The rhythm of the day. Traffic swells each morning and a provider slows at noon, and neither is an incident."""

from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio, ratios, sums
from agenttop.fleet.why.table import RunTable
from agenttop.model.span import NS_PER_S

_PART_NS, _PARTS_A_DAY = 2 * 3600 * NS_PER_S, 12
# The same hours can be compared from this many parts on. The shape of a whole day needs it nearly twice.
_FEWEST_PARTS, _FEWEST_FOR_A_SHAPE = 14, 21
_FEWEST_RUNS = 8


class SameHours(NamedTuple):
    before: float
    after: float
    # The variance of their difference is that of a unit of weight, over this.
    weight: float

    def evidence(self, variance: float) -> float:
        return ratio(max(self.after - self.before, 0) ** 2 * self.weight, 2 * variance)


def at_the_same_hours(table: RunTable, total: Floats, weight: Floats, inside: Mask, normal: Mask) -> SameHours | None:
    """The means of the `normal` runs and of those `inside`, over the hours of the day that both cover.

    None if the runs cover little more than a day, are two sets that the user chose, or seldom share their hours.
    """
    if not has_other_days(table) or table.first_of_last_set:
        return None
    hour = _parts(table) % _PARTS_A_DAY
    weights = [sums(hour, weight * runs, _PARTS_A_DAY) for runs in (normal, inside)]
    shared = ratios(weights[0] * weights[1], weights[0] + weights[1])
    if min(np.count_nonzero(runs & (shared[hour] > 0)) for runs in (normal, inside)) < _FEWEST_RUNS:
        return None
    before, after = (
        float(np.average(ratios(sums(hour, total * runs, _PARTS_A_DAY), own), weights=shared))
        for runs, own in zip((normal, inside), weights, strict=True)
    )
    return SameHours(before, after, float(shared.sum()))


def has_other_days(table: RunTable) -> bool:
    return bool(_parts(table)[-1] >= _FEWEST_PARTS)


def daily_clock(table: RunTable) -> Floats:
    """As `RunTable.clock_ns`, but faster in the hours that are always busy, so that a usual day's runs come evenly."""
    part, steps = _parts(table), np.diff(table.clock_ns)
    if part[-1] < _FEWEST_FOR_A_SHAPE:
        return table.clock_ns
    seen, own = np.unique(part, return_inverse=True)
    rates = ratios(sums(own, np.ones(len(own))) + 1, sums(own, steps))
    hours = np.unique(seen % _PARTS_A_DAY)
    # Of two days the quieter counts, since the other may hold the incident.
    usual = [np.quantile(rates[seen % _PARTS_A_DAY == hour], 0.5, method="lower") for hour in hours]
    at = (table.start_ns - table.start_ns[0]) / _PART_NS
    pace = np.interp(at, hours + 0.5, usual, period=_PARTS_A_DAY)
    return np.concatenate(([0], np.cumsum(steps * np.maximum(pace / max(pace.mean(), 1e-30), 0.01))))


def _parts(table: RunTable) -> Ints:
    return np.asarray((table.start_ns - table.start_ns[0]) // _PART_NS)
