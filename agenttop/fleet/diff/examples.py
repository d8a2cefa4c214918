"""Runs that stand for a figure of a sample."""

from collections.abc import Sequence

from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.why.result import Metric


def run_at(side: Sample, share: float) -> Example:
    """The run at this percentile of the latency."""
    return Example(sorted(range(side.size), key=side.wall_ns.__getitem__)[round((side.size - 1) * share)])


def run_with_most(amounts: Sequence[int], runs: Sequence[int] | None = None) -> Example | None:
    """`amounts` runs parallel to `runs`, or else to all the runs."""
    if not amounts:
        return None
    at = amounts.index(max(amounts))
    return Example(runs[at] if runs else at)


def leading_example(comparison: Comparison, which: int, metric: Metric | None = None) -> Example:
    """For the new side (1), a run that shows the weightiest change, and for the base (0) a like run without it."""
    side = (comparison.base, comparison.new)[which]
    for cause in comparison.causes or ():
        trace_id = (cause.normal_trace_id, cause.example_trace_id)[which]
        if metric in (None, cause.metric) and trace_id in side.trace_ids:
            return Example(side.trace_ids.index(trace_id))
    for operation in comparison.moved if metric is None else ():
        sample, grew = (operation.base, operation.new)[which], (operation.critical_ns.change or 0) > 0
        if sample and grew == bool(which) and (worst := run_with_most(sample.critical_ns, sample.runs)):
            return worst
    return run_at(side, 0.5)
