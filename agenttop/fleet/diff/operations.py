"""What moved in one operation."""

from statistics import median

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from agenttop.fleet.diff.intervals import (
    FEWEST_RUNS,
    Direction,
    Estimate,
    Movement,
    compare_logarithms,
    compare_means,
    mean_of,
    ratio_of,
    stragglers,
)
from agenttop.fleet.diff.sample import OperationSample
from agenttop.model.vocabulary import Kind

# Calls whose median grew by no more than this are as they were.
_STEADY = 1.1


class OperationChange(Struct, frozen=True):
    """Means for a run, but for `call_ns`: the typical duration of one call, on the critical path or not."""

    name: str
    kind: Kind
    base: OperationSample | None
    new: OperationSample | None
    critical_ns: Movement
    call_ns: Movement
    calls: Movement
    tokens: Movement
    usd: Movement
    # It is on one side only, in too many runs for that to be chance.
    came_or_went: bool
    # The duration of a call in each new run where it is far beyond the base, while the other runs are as they were.
    stragglers: list[float]

    @property
    def status(self) -> str:
        return "appeared" if self.base is None else "vanished" if self.new is None else "both"

    @property
    def time_direction(self) -> Direction:
        """A call's duration tells a real change from noise sooner than the critical time, which varies more."""
        agree = (self.call_ns.change or 0) * (self.critical_ns.change or 0) > 0
        return self.call_ns.direction if self.call_ns.moved and agree else self.critical_ns.direction


def compare_operation(
    name: str,
    kind: Kind,
    base: OperationSample | None,
    new: OperationSample | None,
    base_size: int,
    new_size: int,
    risk: float,
) -> OperationChange:
    def per_run(column: str) -> Movement:
        before = mean_of(getattr(base, column, ()), base_size)
        return compare_means(before, mean_of(getattr(new, column, ()), new_size), risk)

    came_or_went = False
    if base and not new:
        came_or_went = _is_beyond_chance(len(base.runs), base_size, new_size, risk)
    elif new and not base:
        came_or_went = _is_beyond_chance(len(new.runs), new_size, base_size, risk)
    call_ns = compare_logarithms(_log_duration(base), _log_duration(new), risk)
    # Among many runs, a few calls of a rare operation prove nothing.
    call_ns = replace(call_ns, doubtful=call_ns.interval is None and max(base_size, new_size) >= FEWEST_RUNS)
    critical_ns, calls, tokens, usd = map(per_run, ("critical_ns", "calls", "tokens", "usd"))
    slow = _stragglers(base.known_call_ns, new.known_call_ns) if base and new else []
    return OperationChange(name, kind, base, new, critical_ns, call_ns, calls, tokens, usd, came_or_went, slow)


def _is_beyond_chance(runs: int, own_size: int, other_size: int, risk: float) -> bool:
    """That an operation is in so many runs of its own side, and in none of the other."""
    return runs == own_size or (own_size / (own_size + other_size)) ** runs < risk


def _stragglers(before: list[int], after: list[int]) -> list[float]:
    slow = stragglers(before, after) if before else []
    rest = sorted(after)[: len(after) - len(slow)] if slow else []
    return slow if len(rest) > len(slow) and median(rest) <= _STEADY * median(before) else []


def _log_duration(operation: OperationSample | None) -> Estimate | None:
    if operation is None:
        return None
    ns, calls = np.array(operation.call_ns, np.float64), np.array(operation.calls, np.float64)
    timed = ns > 0
    return ratio_of(np.log(ns[timed]) * calls[timed], calls[timed])
