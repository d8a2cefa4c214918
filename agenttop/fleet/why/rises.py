"""A rise is a change in a signal, with the runs that it is compared with and the operations that it is in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agenttop.fleet.why.arrays import Ints, Mask
from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.baseline import best_grouping
from agenttop.fleet.why.changes import SignalChange
from agenttop.fleet.why.effects import Contrast, Operations
from agenttop.fleet.why.result import Evidence, Measure, Metric
from agenttop.fleet.why.signals import metric_signal
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.terms import MODEL_KEY
from agenttop.fleet.why.windows import Timing, Windows

_FEWEST_LIKE_RUNS = 8
# A rise is in all models, or all tools, when this many of them have this much of it.
_MOST_OPERATIONS, _SHARED_RISE = 0.7, 0.4
_FEWEST_RUNS_OF_AN_OPERATION = 3
# A rise is accounted for by another when no more than this is left of it, or of its runs, without the other's runs.
_LEFT_OVER, _RUNS_LEFT_OVER = 0.4, 0.2
_OF_ALL_ALONE = (Measure.TOKEN_PRICE, Measure.CRITICAL_SHARE)


@dataclass(frozen=True, eq=False)
class Rise:
    change: SignalChange
    measure: Measure
    operations: Operations
    # Runs like the affected ones, without the rise.
    like: Mask
    contrast: Contrast

    @cached_property
    def evidence(self) -> Evidence:
        return self.contrast.evidence(self.measure, self.operations)

    @property
    def runs(self) -> float:
        return float(self.contrast.after.weight.sum())

    @property
    def is_traffic(self) -> bool:
        """The runs themselves are as they were."""
        return self.measure in (Measure.RUN_RATE, Measure.RUN_SHARE)

    def accounts_for(self, other: "Rise") -> bool:
        """Little of the other rise is left outside the runs of this one."""
        signal, affected = other.change.signal, other.change.affected
        left = affected & ~self.change.runs
        if left.sum() <= _RUNS_LEFT_OVER * affected.sum():
            return True
        normal = signal.mean(other.like)
        return signal.mean(left) - normal < _LEFT_OVER * (signal.mean(affected) - normal)


class Comparer:
    """Finds the runs to compare a change with."""

    def __init__(self, table: RunTable, windows: Windows) -> None:
        self.table, self.windows = table, windows

    def rise(self, change: SignalChange, metric: Metric | None = None) -> Rise:
        """A change in a `metric` itself is put down to the measure that accounts for most of it."""
        like, table = self._like_runs(change), self.table
        kinds = None if self.windows.timing is Timing.ALWAYS else self.kinds
        contrast = Contrast(MeanRun.matched(table, like, change.affected, kinds), MeanRun.of(table, change.affected))
        measure, operations = change.signal.measure, change.signal.operations
        if measure is None:
            measure, operations = contrast.likeliest(metric or Metric.LATENCY)
        return Rise(change, measure, operations, like, contrast)

    @cached_property
    def kinds(self) -> Ints | None:
        """The grouping of the runs that says most about their length, which is usually their agent."""
        signal, groupings = metric_signal(self.table, Metric.LATENCY), self.table.terms.groupings
        few_valued = [
            each for key, each in groupings.items() if key != MODEL_KEY and len(np.unique(each)) ** 2 < len(each)
        ]
        found = best_grouping(signal.value, signal.weight, few_valued)
        return found[0] if found else None

    def _like_runs(self, change: SignalChange) -> Mask:
        """The slice's own past. For a new value, its peers in the same period. Failing those, all other runs."""
        terms, others = self.table.terms, change.signal.known & ~change.runs
        peers = terms.select(terms.without_new(change.clauses))
        history = self.windows.history(*change.period)
        choices = [terms.select(change.clauses) & history, peers & self.table.between(*change.period), peers & history]
        return next((each & others for each in choices if (each & others).sum() >= _FEWEST_LIKE_RUNS), others)


def without_duplicates(rises: list[Rise]) -> list[Rise]:
    """A rise in one tool also shows in all tools taken together, and the reverse. This keeps whichever is true."""
    single = [each for each in rises if not each.operations[1:] or each.measure in _OF_ALL_ALONE]
    kept = list(single)
    for pooled in (each for each in rises if each not in single):
        parts = [each for each in single if each.measure is pooled.measure and each.operations[0] in pooled.operations]
        risen, judged = _risen_operations(pooled)
        is_general = len(risen) > 1 and len(risen) >= _MOST_OPERATIONS * judged
        if is_general or pooled.contrast.new_models(pooled.operations):
            kept = [each for each in kept if not (each in parts and pooled.accounts_for(each))] + [pooled]
        elif not any((each.change.runs & pooled.change.runs).any() for each in parts):
            kept.append(replace(pooled, operations=risen or pooled.operations))
    return kept


def _risen_operations(pooled: Rise) -> tuple[Operations, int]:
    """Those that share in the rise, and how many have enough runs to tell."""
    growths = {}
    for operation in pooled.operations:
        runs = min(pooled.change.affected[operation.runs].sum(), pooled.like[operation.runs].sum())
        seen = pooled.contrast.evidence(pooled.measure, (operation,))
        if runs >= _FEWEST_RUNS_OF_AN_OPERATION and (seen.before or seen.after):
            is_rate = pooled.change.signal.is_rate
            growths[operation] = (
                seen.after - seen.before if is_rate else np.log((seen.after + 1e-9) / (seen.before + 1e-9))
            )
    least = _SHARED_RISE * max(growths.values(), default=0)
    return tuple(operation for operation, growth in growths.items() if growth > least), len(growths)
