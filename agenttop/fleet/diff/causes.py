"""The operation that is to blame for a rise in latency or cost, and what about it changed."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from agenttop.analysis.percentiles import percentile
from agenttop.fleet.diff.compare import PERCENTILES, Comparison, OperationChange
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.sample import OperationSample, Sample
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration
from agenttop.model.vocabulary import Kind

_GROUPING_KINDS = (Kind.AGENT, Kind.WORKFLOW)
# A proven cause is preferred to an unproven one that is up to this many times its size.
_PROOF_IS_WORTH = 4


class Cause(Struct, frozen=True):
    operation: OperationChange
    # What it adds to the figure that rose, for a run.
    amount: float
    # Its own change is more than noise.
    proven: bool


def latency_cause(comparison: Comparison, statistic: str) -> Cause | None:
    """For a tail percentile, the slowest runs of each side are compared."""
    share = PERCENTILES[statistic][0] if statistic in ("p95", "p99") else 0
    before, after = _slowest(comparison.base, share), _slowest(comparison.new, share)
    return _blame(
        comparison,
        lambda each: _mean_critical_ns(each.new, after) - _mean_critical_ns(each.base, before),
        lambda each: each.time_direction is Direction.UP,
    )


def bill_cause(comparison: Comparison, part: Callable[[OperationChange], Movement]) -> Cause | None:
    return _blame(comparison, lambda each: part(each).change or 0, lambda each: part(each).direction is Direction.UP)


def describe(operation: OperationChange, comparison: Comparison) -> str:
    """Its name, and each thing about it that changed by more than noise."""
    name = one_line(operation.name, 60)
    if operation.status != "both":
        if replaced := comparison.replaced_by(operation):
            return f"{name} appeared in place of {one_line(', '.join(each.name for each in replaced), 80)}"
        calls = operation.calls.new or operation.calls.base or 0
        return f"{name} {operation.status} ({calls:.3g} call{'s' * (calls != 1)} a run)"
    if changes := list(_changes(operation)):
        return f"{name}: {'; '.join(changes)}"
    return f"time in {name} that no span explains" if operation.kind in _GROUPING_KINDS else name


def _changes(operation: OperationChange) -> Iterator[str]:
    call = operation.call_ns
    if call.moved:
        way = "longer" if call.direction is Direction.UP else "less time"
        yield f"a call takes {abs(call.relative or 0):.0%} {way} ({_from_to(call, duration)})"
    if operation.calls.moved:
        yield f"{_from_to(operation.calls, lambda calls: f'{calls:.3g}')} calls a run"
    if operation.tokens.moved:
        yield f"{_from_to(operation.tokens, count)} tokens a run"
    elif operation.usd.moved:
        yield f"{_from_to(operation.usd, dollars)} a run"
    if operation.critical_ns.moved and not (call.moved or operation.calls.moved):
        what = "that no span explains" if operation.kind in _GROUPING_KINDS else "on the critical path"
        yield f"{_from_to(operation.critical_ns, duration)} {what}"


def _from_to(movement: Movement, write: Callable[[float], str]) -> str:
    return f"{write(movement.base or 0)} → {write(movement.new or 0)}"


def _blame(
    comparison: Comparison, added: Callable[[OperationChange], float], rose: Callable[[OperationChange], bool]
) -> Cause | None:
    """An operation that took another's place answers only for the difference between the two."""
    causes = []
    for operation in comparison.operations:
        if (amount := added(operation) + sum(map(added, comparison.replaced_by(operation)))) > 0:
            causes.append(Cause(operation, amount, rose(operation)))
    return max(causes, key=lambda cause: cause.amount * (_PROOF_IS_WORTH if cause.proven else 1), default=None)


def _slowest(side: Sample, share: float) -> set[int]:
    least = percentile(sorted(side.wall_ns), share)
    return {run for run, wall in enumerate(side.wall_ns) if float(wall) >= least}


def _mean_critical_ns(operation: OperationSample | None, runs: set[int]) -> float:
    if operation is None:
        return 0
    return sum(ns for run, ns in zip(operation.runs, operation.critical_ns, strict=True) if run in runs) / len(runs)
