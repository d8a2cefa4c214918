"""What the slowest runs have in common."""

import numpy as np

from agenttop.fleet.why.changes import find_changes
from agenttop.fleet.why.result import Measure, Metric, SlowSlice
from agenttop.fleet.why.signals import Signal, measure_signals, metric_signal
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.windows import Windows

_SLOWEST = 0.1
# A slice is named when it holds this much of the slowest runs, and this many times its share of all runs.
_LEAST_SHARE, _LEAST_RATIO = 0.25, 1.5


def find_slow_slice(table: RunTable) -> SlowSlice | None:
    """The one that holds the most of the slowest tenth beyond its share.

    Being among the slowest shows a slice that owns the tail. With few runs, latency itself shows it sooner, and
    the time of a call of the table's operations sooner still.
    """
    is_slow = table.wall_ns > np.quantile(table.wall_ns, 1 - _SLOWEST)
    latency = metric_signal(table, Metric.LATENCY)
    slowness = Signal(None, (), True, is_slow.astype(np.float64), np.ones(len(table)), latency.charge)
    call_times = [each for each in measure_signals(table) if each.measure is Measure.CALL_TIME]
    found = []
    for signal in (each for each in (slowness, latency, *call_times) if each.varies and is_slow.any()):
        change = next(find_changes(signal, table, Windows.always(len(table))), None)
        if change and change.is_proven:
            share, share_of_slowest = float(change.runs.mean()), float(change.runs[is_slow].mean())
            if share_of_slowest >= max(_LEAST_SHARE, _LEAST_RATIO * share):
                found.append(SlowSlice(table.terms.where(change.clauses), share, share_of_slowest))
    return max(found, key=lambda each: each.share_of_slowest - each.share_of_runs, default=None)
