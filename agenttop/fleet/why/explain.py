"""The entry points: from a set of runs to what made them slow, costly or failed."""

from collections.abc import Sequence

import numpy as np

from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.costs import split_spend
from agenttop.fleet.why.errors import group_errors
from agenttop.fleet.why.load import load_table
from agenttop.fleet.why.releases import list_releases
from agenttop.fleet.why.result import (
    LOOPED,
    NO_MESSAGE,
    Cause,
    CostSplit,
    ErrorGroup,
    Explanation,
    Metric,
    SlowSlice,
    StuckRuns,
)
from agenttop.fleet.why.search import FEWEST_RUNS, find_causes, find_standing
from agenttop.fleet.why.slow_runs import find_slow_slice
from agenttop.fleet.why.spending import growing_contexts, top_spenders
from agenttop.fleet.why.stuck import stuck_runs
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.windows import Period, Windows
from agenttop.runs.conditions import ANY, Condition, Operator
from agenttop.runs.run_set import RunSet

_COUNTS = """
    SELECT count_if(usd.missing > 0), count_if(successful IS NULL), count_if(start_ns < $1), count_if(start_ns < $2)
    FROM runs
"""
# Beyond so many runs, the search takes a sample. `diff` and `profile` have no start time to find, and need fewer.
_SAMPLE, _SAMPLE_OF_TWO_SETS, _SAMPLE_FOR_SLOW_RUNS = 12_000, 5000, 4000


def explain(
    runs: RunSet, metrics: Sequence[Metric] = tuple(Metric), stretch_ns: tuple[int, int] | None = None
) -> Explanation:
    """With `stretch_ns`, what is different in the runs that began in that stretch, against all the others."""
    runs = runs.for_fleet
    if runs.period is None:
        return Explanation(tuple(metrics), 0, 0, 0, stretch_ns=stretch_ns)
    unpriced, unjudged, begin, end = runs.rows(_COUNTS, stretch_ns or (0, 0))[0]
    table = load_table([runs], _SAMPLE, (begin, end) if stretch_ns else (max(len(runs) - _SAMPLE // 2, 0), len(runs)))
    chosen = Period(*map(int, np.searchsorted(table.start_ns, stretch_ns))) if stretch_ns else None
    windows = Windows.chosen(*chosen, len(table)) if chosen else Windows.searched(len(table))
    found = find_causes(table, metrics, windows)
    about_cost, cost_period = Metric.COST in metrics, chosen or found.periods.get(Metric.COST)
    return Explanation(
        tuple(metrics),
        len(runs),
        *runs.period,
        causes=found.causes,
        standing=find_standing(table, metrics, found.affected),
        harmless=found.harmless,
        unproven=found.unproven,
        releases=list(list_releases(table).values()),
        cost_split=_split(table, cost_period, windows) if about_cost and cost_period else None,
        top_users=top_spenders(runs, "user", stretch_ns) if about_cost else [],
        top_sessions=top_spenders(runs, "session", stretch_ns) if about_cost else [],
        growing_contexts=growing_contexts(runs) if about_cost else [],
        errors=group_errors(table, table.between(*chosen or (0, len(table)))) if Metric.FAILURES in metrics else [],
        stuck=stuck_runs(runs, stretch_ns),
        stretch_ns=stretch_ns,
        stretch_runs=end - begin,
        searched_runs=len(table),
        unpriced_runs=unpriced,
        unjudged_runs=unjudged,
    )


def causes_of_difference(base: RunSet, new: RunSet) -> list[Cause]:
    """What makes a run of `new` slower, costlier or likelier to fail than one of `base`."""
    if len(base) + len(new) < FEWEST_RUNS:
        return []
    table = load_table([base, new], _SAMPLE_OF_TWO_SETS)
    windows = Windows.chosen(table.first_of_last_set, len(table), len(table))
    return find_causes(table, tuple(Metric), windows, by_the_clock=False).causes


def slow_slice(runs: RunSet, suspects: Sequence[str]) -> SlowSlice | None:
    """What sets the slowest runs apart, whenever they ran. `suspects` are the operations that slow them."""
    if len(runs) < FEWEST_RUNS:
        return None
    return find_slow_slice(load_table([runs], _SAMPLE_FOR_SLOW_RUNS, only=suspects))


def conditions_of(subject: Cause | ErrorGroup | StuckRuns) -> list[Condition]:
    """What lists its runs. A cause also needs its times as the window."""
    if isinstance(subject, Cause):
        tool = [Condition.equal("tool", subject.tool)] if subject.tool else []
        return [Condition.equal(key, *values) for key, values in subject.where.items()] + tool
    if isinstance(subject, StuckRuns):
        return [Condition.equal(ANY, "loop") if subject.looped else Condition.equal("outcome", "unknown")]
    if subject.operation is None and subject.pattern in (LOOPED, NO_MESSAGE):
        which = Condition.equal(ANY, "loop") if subject.pattern == LOOPED else Condition.equal("error")
        return [Condition.equal("outcome", "failed"), which]
    operation = [Condition.equal("operation", subject.operation)] if subject.operation else []
    if not subject.words[1:]:
        return [*operation, Condition("error", Operator.CONTAINS, subject.words[0])]
    globs = (f"*{Condition.equal('error', each).value}*" for each in subject.words)
    return [*operation, Condition("error", Operator.IS, "|".join(globs))]


def _split(table: RunTable, period: Period, windows: Windows) -> CostSplit | None:
    sides = (windows.history(*period), table.between(*period))
    if not all((table.usd[side] > 0).any() for side in sides):
        return None
    before, after = (table.rate(side, side) for side in sides)
    return split_spend(MeanRun.of(table, sides[0]), MeanRun.of(table, sides[1]), (before, after))
