"""A user or a conversation whose spend makes most of a large rise.

Its turns are alike, so they prove nothing about the service. Who spent the money is arithmetic, and needs no proof.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Mask, ratio, ratios, sums
from agenttop.fleet.why.changes import PROOF, SignalChange
from agenttop.fleet.why.faults import CausalChain
from agenttop.fleet.why.onset import best_period
from agenttop.fleet.why.result import LARGE_RISE, Measure, Metric, Where
from agenttop.fleet.why.rises import Comparer
from agenttop.fleet.why.signals import metric_signal
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.windows import Period, Timing, Windows

_MOST_TRIED = 200
_FEWEST_RUNS, _FEWEST_BEFORE = 4, 12
# A conversation of a few ordinary turns is a burst of spend in any quiet hour.
_FEWEST_ORDINARY_RUNS = 20
_MOST_OF_THE_RISE = 0.6
# It spends this many times what it did, and adds this many times what any other conversation cost in all.
_STANDS_OUT = 3
# Its spend grew this many times as much as that of the rest.
_BESIDE_THE_REST = 2
# A conversation is named in place of its user when it adds this much of what the user does.
_NEARLY_ALL = 0.9
# The start is sought as if the spend before it were at least this share of that after it.
_LEAST_BEFORE = 0.05


class _Runaway(NamedTuple):
    where: Where
    members: Mask
    period: Period
    # Dollars beyond its own earlier rate.
    added: float


def with_runaway(faults: list[CausalChain], comparer: Comparer) -> list[CausalChain]:
    """The faults of cost, and a runaway in place of those within its runs, unless they already explain its spend."""
    table = comparer.table
    user, session = (_find(key, table, comparer.windows) for key in ("user", "session"))
    found = session if session and (not user or session.added >= _NEARLY_ALL * user.added) else user
    if found is None:
        return faults
    runs = found.members & table.between(*found.period)
    if sum(each.added * runs[each.root.change.affected].mean() for each in faults) > found.added / 2:
        return faults
    rise = comparer.rise(SignalChange(metric_signal(table, Metric.COST), (), found.period, runs, PROOF), Metric.COST)
    if rise.runs * rise.contrast.change(Metric.COST) < found.added / 2:
        if rise.runs < _FEWEST_ORDINARY_RUNS:
            return faults
        rise = replace(rise, measure=Measure.RUN_RATE, operations=())
    others = [each for each in faults if runs[each.root.change.affected].mean() < 0.5]
    return [CausalChain(rise, found.added, spender=found.where), *others]


def _find(key: str, table: RunTable, windows: Windows) -> _Runaway | None:
    names, of_run = table.spenders[key]
    usd = np.nan_to_num(table.usd)
    totals = sums(of_run, usd) * (np.bincount(of_run) >= _FEWEST_RUNS) * (names != "")
    if not (totals.any() and len(windows.first)):
        return None
    tried = np.argsort(-totals, kind="stable")[: min(_MOST_TRIED, np.count_nonzero(totals))]
    spent = np.stack([sums(windows.part_of_run, usd * (of_run == each), len(windows.edges) - 1) for each in tried])
    best, period = _steepest(spent, table, windows)
    members = of_run == tried[best]
    if windows.timing is Timing.SEARCHED:
        period = _located(usd * members, period, table, windows)
    added = _added(members, period, table, windows)
    return _Runaway({key: (str(names[tried[best]]),)}, members, period, added) if added else None


def _steepest(spent: Floats, table: RunTable, windows: Windows) -> tuple[int, Period]:
    """The spender and the window with the sharpest rise. `spent` has a row for each, and a column for each part."""
    running, clock = np.pad(spent.cumsum(axis=1), ((0, 0), (1, 0))), table.clock_ns[windows.edges]
    inside, length = running[:, windows.last] - running[:, windows.first], clock[windows.last] - clock[windows.first]
    usual = ratios(running[:, windows.first], clock[windows.first])
    if windows.timing is Timing.CHOSEN:
        usual = ratios(running[:, -1:] - inside, clock[-1] - length)
    best, window = divmod(int(ratios(inside - usual * length, np.sqrt(length)).argmax()), len(length))
    return best, Period(int(windows.edges[windows.first[window]]), int(windows.edges[windows.last[window]]))


def _located(usd: Floats, period: Period, table: RunTable, windows: Windows) -> Period:
    window = table.between(*period)
    before, after = (table.rate(usd, each) for each in (windows.history(*period), window))
    if after <= before:
        return period
    before = max(before, _LEAST_BEFORE * after)
    evidence = usd * np.log(after / before) - (after - before) * table.minutes
    return best_period(evidence / usd[window & (usd > 0)].mean(), np.arange(len(table)), table.start_ns)


def _added(members: Mask, period: Period, table: RunTable, windows: Windows) -> float:
    """Zero unless it is plainly most of a large rise."""
    usd, window, history = np.nan_to_num(table.usd), table.between(*period), windows.history(*period)
    if (members & window & (usd > 0)).sum() < _FEWEST_RUNS or (history & (usd > 0)).sum() < _FEWEST_BEFORE:
        return 0
    before, after, own_before, own_after = (
        table.rate(each, during) for each in (usd, usd * members) for during in (history, window)
    )
    added = (own_after - own_before) * float(table.minutes @ window)
    is_plain = (
        after >= LARGE_RISE * before
        and own_after - own_before >= _MOST_OF_THE_RISE * (after - before)
        and own_after >= _STANDS_OUT * own_before
        # A rise in every run is also mostly that of the largest user.
        and own_after * (before - own_before) > _BESIDE_THE_REST * own_before * (after - own_after)
        and added >= _STANDS_OUT * sums(table.session, usd * ~members).max()
    )
    return is_plain * added * ratio(table.stands_for @ window, window.sum())
