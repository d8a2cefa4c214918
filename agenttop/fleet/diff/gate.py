"""The check that `--fail-over` makes."""

import re

from msgspec import Struct
from msgspec.structs import replace

from agenttop.fleet.diff.causes import BlamedOperation, bill_cause, latency_cause
from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.diff.intervals import FEWEST_RUNS, Direction, Movement
from agenttop.model.errors import InputError
from agenttop.model.text import one_line

COST, TOKENS = "cost", "tokens"
# A rise of exactly the threshold passes, whatever the floats make of it.
_ROUNDING = 1e-9


class Regression(Struct, frozen=True):
    # p50, p95, p99 or mean (of the latency), cost or tokens.
    metric: str
    movement: Movement
    cause: BlamedOperation | None


class Gate(Struct, frozen=True):
    threshold: float
    regressions: list[Regression]
    # The metrics that rose past the threshold, but by no more than noise could explain.
    inconclusive: dict[str, Movement]
    # Cost, and then tokens, where they are unknown.
    unchecked: list[str]

    @property
    def passed(self) -> bool:
        return not self.regressions


def parse_threshold(text: str) -> float:
    """A bare number is a percentage too, unless it might be meant as a fraction."""
    match = re.fullmatch(r"\+?(\d{1,6}(?:\.\d*)?|\.\d+) ?(%?)", text.strip())
    if match is None or (not match[2] and 0 < float(match[1]) < 1):
        raise InputError(f"--fail-over {one_line(text)!r}: give a percentage, such as 10%")
    return float(match[1]) / 100


def apply_gate(comparison: Comparison, threshold: float) -> Gate:
    """Tokens stand in for a cost that is unknown."""
    metrics = {**comparison.wall_ns, COST: comparison.usd}
    if comparison.usd.direction is Direction.UNKNOWN:
        metrics[TOKENS] = comparison.tokens
    by_cause = ("p50", "mean") if min(comparison.base.size, comparison.new.size) >= FEWEST_RUNS else ()
    regressions, inconclusive = [], {}
    for metric, movement in metrics.items():
        allowed = threshold * (movement.base or 0) * (1 + _ROUNDING)
        if (movement.change or 0) <= allowed or movement.direction is Direction.SAME:
            continue
        if cause := _cause(comparison, metric):
            # What it gained beyond the net change, it took over from others.
            cause = replace(cause, amount=min(cause.amount, movement.change or 0))
        # Runs that differ widely can hide, in their totals, a change that is plain in one operation.
        explained = metric in by_cause and cause is not None and cause.proven and cause.amount > allowed
        if movement.direction is Direction.UP or explained:
            regressions.append(Regression(metric, movement, cause))
        else:
            inconclusive[metric] = movement
    unchecked = [metric for metric, movement in metrics.items() if movement.direction is Direction.UNKNOWN]
    return Gate(threshold, regressions, inconclusive, unchecked)


def _cause(comparison: Comparison, metric: str) -> BlamedOperation | None:
    if metric in (COST, TOKENS):
        return bill_cause(comparison, lambda operation: operation.usd if metric == COST else operation.tokens)
    return latency_cause(comparison, metric)
