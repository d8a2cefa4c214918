"""Runs that stand for a figure of a sample."""

from collections.abc import Sequence

from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.profile.rows import Example


def run_at(side: Sample, share: float) -> Example:
    """The run at this percentile of the latency."""
    return Example(sorted(range(side.size), key=side.wall_ns.__getitem__)[round((side.size - 1) * share)])


def run_with_most(amounts: Sequence[int], runs: Sequence[int] | None = None) -> Example | None:
    """`amounts` runs parallel to `runs`, or else to all the runs."""
    if not amounts:
        return None
    at = amounts.index(max(amounts))
    return Example(runs[at] if runs else at)
