"""The operation that is to blame for a rise in latency or cost."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.percentiles import percentile
from agenttop.fleet.diff.compare import PERCENTILES, Comparison
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.diff.sample import OperationSample, Sample

# A proven cause is preferred to an unproven one that is up to this many times its size.
_PROOF_IS_WORTH = 4


class BlamedOperation(Struct, frozen=True):
    operation: OperationChange
    # What it adds to the figure that rose, for a run.
    amount: float
    # Its own change is more than noise.
    proven: bool
    # For a tail percentile, its critical time in one of the slowest new runs.
    slow_run_ns: float | None = None


def latency_cause(comparison: Comparison, statistic: str) -> BlamedOperation | None:
    """For a tail percentile, the slowest runs of each side are compared."""
    share = PERCENTILES[statistic][0] if statistic in ("p95", "p99") else 0
    before, after = _slowest(comparison.base, share), _slowest(comparison.new, share)
    cause = _blame(
        comparison,
        lambda each: _mean_critical_ns(each.new, after) - _mean_critical_ns(each.base, before),
        lambda each: each.time_direction is Direction.UP or bool(share and each.stragglers),
    )
    return replace(cause, slow_run_ns=_mean_critical_ns(cause.operation.new, after)) if cause and share else cause


def bill_cause(comparison: Comparison, part: Callable[[OperationChange], Movement]) -> BlamedOperation | None:
    return _blame(comparison, lambda each: part(each).change or 0, lambda each: part(each).direction is Direction.UP)


def _blame(
    comparison: Comparison, added: Callable[[OperationChange], float], rose: Callable[[OperationChange], bool]
) -> BlamedOperation | None:
    """An operation that took another's place answers only for the difference between the two."""
    causes = []
    for operation in comparison.operations:
        if (amount := added(operation) + sum(map(added, comparison.replaced_by(operation)))) > 0:
            causes.append(BlamedOperation(operation, amount, rose(operation)))
    return max(causes, key=lambda cause: cause.amount * (_PROOF_IS_WORTH if cause.proven else 1), default=None)


def _slowest(side: Sample, share: float) -> set[int]:
    walls = {run: side.wall_ns[run] for run in side.detailed_runs or range(side.size)}
    least = percentile(sorted(walls.values()), share)
    return {run for run, wall in walls.items() if float(wall) >= least}


def _mean_critical_ns(operation: OperationSample | None, runs: set[int]) -> float:
    if operation is None:
        return 0
    return sum(ns for run, ns in zip(operation.runs, operation.critical_ns, strict=True) if run in runs) / len(runs)
