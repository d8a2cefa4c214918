"""The mean run of a set of runs, operation by operation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio, ratios, sums
from agenttop.fleet.why.result import Measure, Metric
from agenttop.fleet.why.signals import DEFINITIONS
from agenttop.fleet.why.table import CallSums, OperationTable, RunTable


@dataclass(frozen=True, eq=False)
class MeanRun:
    table: RunTable
    # How much each run counts.
    weight: Floats

    @classmethod
    def of(cls, table: RunTable, runs: Mask) -> "MeanRun":
        return cls(table, runs * table.stands_for)

    @classmethod
    def matched(cls, table: RunTable, runs: Mask, to: Mask, kinds: Ints | None) -> "MeanRun":
        """The mean of `runs`, weighted to have the same mix of kinds as the runs `to`."""
        if kinds is None:
            return cls.of(table, runs)
        own, wanted = (sums(kinds, each * table.stands_for) for each in (runs, to))
        if wanted[own > 0].sum() < 0.8 * wanted.sum():
            return cls.of(table, runs)
        return cls(table, runs * table.stands_for * ratios(wanted, own)[kinds])

    def metric(self, metric: Metric) -> float:
        return self.mean(self.table.values(metric))

    def error(self, metric: Metric) -> float:
        """The standard error of the metric."""
        deviations = np.nan_to_num(self.table.values(metric) - self.metric(metric))
        return ratio(np.linalg.norm(deviations * self.weight), self.weight.sum())

    def mean(self, values: Floats) -> float:
        """Over the runs whose value is known."""
        return ratio(np.nan_to_num(values) @ self.weight, ~np.isnan(values) @ self.weight)

    def work(self, operations: Iterable[OperationTable]) -> CallSums[float]:
        total = sum((self._amounts[each] for each in operations), np.zeros(len(CallSums._fields)))
        return CallSums(*total.tolist())

    @cached_property
    def models(self) -> CallSums[float]:
        return self.work(each for each in self.table.operations if each.is_model)

    @cached_property
    def tools(self) -> CallSums[float]:
        return self.work(each for each in self.table.operations if not each.is_model)

    @cached_property
    def untraced_ns(self) -> float:
        return self.mean(self.table.untraced_ns)

    def measure(self, measure: Measure, operations: Iterable[OperationTable]) -> float:
        if measure is Measure.UNTRACED_TIME:
            return self.untraced_ns
        if measure is Measure.FAILURE_RATE:
            return self.metric(Metric.FAILURES)
        work = self.work(operations)
        if measure is Measure.USE_RATE:
            return work.runs
        return work.calls if measure is Measure.CALLS else ratio(*DEFINITIONS[measure].parts(work))

    @cached_property
    def _amounts(self) -> dict[OperationTable, Floats]:
        total = max(self.weight.sum(), 1e-9)
        return {each: each.amounts @ self.weight[each.runs] / total for each in self.table.operations}
