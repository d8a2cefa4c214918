"""The operation that is to blame for a rise in latency or cost, and what about it changed."""

from collections.abc import Callable, Iterator
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.percentiles import percentile
from agenttop.fleet.diff.compare import PERCENTILES, Comparison
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.diff.sample import OperationSample, Sample
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration
from agenttop.model.vocabulary import Kind

_GROUPING_KINDS = (Kind.AGENT, Kind.WORKFLOW)
# A proven cause is preferred to an unproven one that is up to this many times its size.
_PROOF_IS_WORTH = 4
# Lost overlap is named when it makes up this much of an operation's rise on the path.
_MOSTLY = 0.75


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


def describe(operation: OperationChange, comparison: Comparison) -> str:
    """Its name, and each thing about it that changed by more than noise."""
    name = one_line(operation.name, 60)
    if operation.status != "both":
        if replaced := comparison.replaced_by(operation):
            return f"{name} appeared in place of {one_line(', '.join(each.name for each in replaced), 80)}"
        calls = operation.calls.new or operation.calls.base or 0
        return f"{name} {operation.status} ({calls:.3g} call{'s' * (calls != 1)} a run)"
    if changes := list(_changes(operation, comparison)):
        return f"{name}: {'; '.join(changes)}"
    return f"time in {name} that no span explains" if operation.kind in _GROUPING_KINDS else name


def _changes(operation: OperationChange, comparison: Comparison) -> Iterator[str]:
    call, slow = operation.call_ns, operation.stragglers
    if slow and operation.base and operation.new:
        yield (
            f"in {len(slow):,} of {len(operation.new.runs):,} runs a call takes about {duration(median(slow))}, "
            f"against {duration(max(operation.base.known_call_ns))} in the base's worst run"
        )
    elif call.moved:
        way = "longer" if call.direction is Direction.UP else "less time"
        which = "a typical call" if comparison.has_intervals else "a call"
        yield f"{which} takes {abs(call.relative or 0):.0%} {way} ({_from_to(call, duration)})"
    if operation.calls.moved:
        yield f"{_from_to(operation.calls, lambda calls: f'{calls:.3g}')} calls a run"
    if operation.tokens.moved:
        yield f"{_from_to(operation.tokens, count)} tokens a run"
    elif operation.usd.moved:
        yield f"{_from_to(operation.usd, dollars)} a run"
    if lost := _lost_overlap(operation, comparison):
        yield lost if call.moved or operation.calls.moved else f"its calls are as before, but {lost}"
    elif operation.critical_ns.moved and not (slow or call.moved or operation.calls.moved):
        what = "that no span explains" if operation.kind in _GROUPING_KINDS else "on the critical path"
        yield f"{_from_to(operation.critical_ns, duration)} {what}"


def _lost_overlap(operation: OperationChange, comparison: Comparison) -> str | None:
    """Says so if its time on the path rose because less of its work is hidden behind other work."""
    base, new, rise = operation.base, operation.new, operation.critical_ns.change or 0
    if not (base and new and new.known_call_ns) or operation.critical_ns.direction is not Direction.UP:
        return None
    before, after = base.off_path_ns / comparison.base.size, new.off_path_ns / comparison.new.size
    if before - after < _MOSTLY * rise:
        return None
    if any(each.critical_ns.moved and -(each.critical_ns.change or 0) > rise / 2 for each in comparison.operations):
        return "the critical path now runs through it in place of other work"
    return "it no longer overlaps other work" if after < (1 - _MOSTLY) * before else "it overlaps other work less"


def _from_to(movement: Movement, write: Callable[[float], str]) -> str:
    return f"{write(movement.base or 0)} → {write(movement.new or 0)}"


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
    least = percentile(sorted(side.wall_ns), share)
    return {run for run, wall in enumerate(side.wall_ns) if float(wall) >= least}


def _mean_critical_ns(operation: OperationSample | None, runs: set[int]) -> float:
    if operation is None:
        return 0
    return sum(ns for run, ns in zip(operation.runs, operation.critical_ns, strict=True) if run in runs) / len(runs)
