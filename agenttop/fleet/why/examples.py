"""A run that shows a rise, and a like run that does not."""

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask
from agenttop.fleet.why.result import Metric
from agenttop.fleet.why.rises import Rise
from agenttop.fleet.why.table import RunTable

# The example is plainly affected, and yet no freak.
_RANK = 0.75


def example_run(rise: Rise, metric: Metric, table: RunTable) -> int:
    signal, values = rise.change.signal, np.nan_to_num(table.values(metric))
    runs = _narrowed(rise.change.affected, _uses(rise, table))
    if metric is Metric.FAILURES:
        runs = _narrowed(runs, values > 0)
    runs = _narrowed(runs, signal.value >= signal.mean(runs) - 1e-9)
    ranked = np.flatnonzero(runs)[np.argsort(values[runs], kind="stable")]
    return int(ranked[round((len(ranked) - 1) * _RANK)])


def normal_run(rise: Rise, example: int, table: RunTable, kinds: Ints | None) -> int | None:
    """Of the like runs with an ordinary value, the one whose calls are most like the example's."""
    signal = rise.change.signal
    if not rise.like.any():
        return None
    runs = _narrowed(rise.like, table.failed != 1)
    runs = _narrowed(runs, signal.value <= np.quantile(signal.value[runs], 0.6))
    distance: Floats = np.zeros(len(table)) if kinds is None else 2.0 * (kinds != kinds[example])
    for operation in table.operations:
        calls = np.zeros(len(table))
        calls[operation.runs] = np.log1p(operation.work.calls)
        distance += abs(calls - calls[example])
    return int(np.flatnonzero(runs)[distance[runs].argmin()])


def _uses(rise: Rise, table: RunTable) -> Mask:
    uses = np.zeros(len(table), bool)
    for operation in rise.operations:
        uses[operation.runs] = True
    return uses


def _narrowed(runs: Mask, wish: Mask) -> Mask:
    """Unless that would leave none."""
    return runs & wish if (runs & wish).any() else runs
