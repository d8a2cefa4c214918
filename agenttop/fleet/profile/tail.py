"""The median run beside the slowest runs: why p99 is worse than p50."""

from math import ceil

from msgspec import Struct

from agenttop.fleet.profile.sums import PHASE_SUMS
from agenttop.fleet.why.explain import slow_slice
from agenttop.fleet.why.result import SlowSlice
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.conditions import Condition
from agenttop.runs.run_set import RunSet

_FEWEST_SLOW_RUNS = 5
_MOST_CAUSES = 5
# An operation that explains less of the gap than this is not named.
_LEAST_SHARE_OF_GAP = 0.05
# A cause whose calls grew by this much is slow from being called more.
_MORE_CALLS = 1.25

# An operation's critical time and calls in the mean run of a band, and the run in which one call held the path longest.
_Use = tuple[float, float, int]


class Band(Struct, frozen=True):
    """The mean of some runs. `example` is the number of the middle one."""

    size: int
    wall_ns: float
    phases: dict[Phase, float]
    example: int


class TailCause(Struct, frozen=True):
    """An operation's critical time and calls, as means for a run of each band."""

    name: str
    kind: Kind
    median_ns: float
    tail_ns: float
    median_calls: float
    tail_calls: float
    example: int

    @property
    def extra_ns(self) -> float:
        return self.tail_ns - self.median_ns


class Tail(Struct, frozen=True):
    median: Band
    slow: Band
    causes: list[TailCause]
    slice: SlowSlice | None

    @property
    def gap_ns(self) -> float:
        return self.slow.wall_ns - self.median.wall_ns

    @property
    def has_culprit(self) -> bool:
        """One operation alone makes the slow runs twice as long as the median run."""
        return bool(self.causes) and min(self.causes[0].extra_ns, self.gap_ns) >= self.median.wall_ns


def compare_tail(runs: RunSet, calls: str) -> Tail:
    """The middle tenth against the slowest 1%, which is widened to as much as 5% to hold a few runs."""
    size = len(runs)
    skipped = min(round(0.45 * size), (size - 1) // 2)
    middle = range(skipped, size - skipped)
    slowest = range(size - max(ceil(size / 100), min(_FEWEST_SLOW_RUNS, ceil(size / 20))), size)
    ranked = runs.new_table("SELECT run, row_number() OVER (ORDER BY wall_ns, trace_id) - 1 AS rank FROM runs")
    (median, usual), (slow, unusual) = (_band(runs, calls, ranked, ranks) for ranks in (middle, slowest))
    causes = []
    for (name, kind), (tail_ns, tail_calls, example) in sorted(unusual.items()):
        median_ns, median_calls, _ = usual.get((name, kind), (0, 0, 0))
        if tail_ns - median_ns > _LEAST_SHARE_OF_GAP * (slow.wall_ns - median.wall_ns) > 0:
            causes.append(TailCause(name, Kind(kind), median_ns, tail_ns, median_calls, tail_calls, example))
    causes.sort(key=lambda cause: -cause.extra_ns)
    suspects = [cause.name for cause in causes[:1] if cause.extra_ns > (slow.wall_ns - median.wall_ns) / 2]
    return Tail(median, slow, causes[:_MOST_CAUSES], slow_slice(runs, suspects))


def _band(runs: RunSet, calls: str, ranked: str, ranks: range) -> tuple[Band, dict[tuple[str, str], _Use]]:
    """The band, and how it uses each operation."""
    size, members = len(ranks), f"SELECT run FROM {ranked} WHERE rank >= $1 AND rank < $2"
    rows = runs.rows(
        f"SELECT name, kind, {PHASE_SUMS}, count(*), max((critical_ns, run)) FROM {calls} "
        f"WHERE run IN ({members}) GROUP BY name, kind",
        [ranks.start, ranks.stop],
    )
    phases = {phase: sum(row[2][number] for row in rows) / size for number, phase in enumerate(Phase)}
    [(example,)] = runs.rows(members, [ranks[size // 2], ranks[size // 2] + 1])
    uses = {(name, kind): (sum(own) / size, count / size, worst[1]) for name, kind, own, count, worst in rows}
    return Band(size, sum(phases.values()), phases, example), uses


def tail_text(tail: Tail) -> str:
    if tail.slice is None:
        return _time_text(tail)
    where = " and ".join(one_line(str(Condition.equal(key, *values)), 80) for key, values in tail.slice.where.items())
    shares = f"{percent(tail.slice.share_of_runs)} of all runs and {percent(tail.slice.share_of_slowest)}"
    return f"{_time_text(tail)} Runs with {where} are {shares} of the slowest tenth."


def _time_text(tail: Tail) -> str:
    if not tail.causes:
        return "The slowest runs take no longer than the median run." if tail.gap_ns <= 0 else _gap_text(tail) + "."
    cause = tail.causes[0]
    share = min(cause.extra_ns / tail.gap_ns, 1)
    return f"{_gap_text(tail)}: {percent(share)} of that is in {one_line(cause.name, 60)}, {_why(cause)}."


def _gap_text(tail: Tail) -> str:
    return f"The slowest runs take {duration(tail.gap_ns)} longer than the median run"


def _why(cause: TailCause) -> str:
    if cause.kind in (Kind.AGENT, Kind.WORKFLOW):
        return "where no span explains it"
    if not cause.median_calls:
        return "which the median run does not call"
    more_calls = cause.tail_calls / cause.median_calls
    # Its time grew by the product of two factors: more calls, and longer ones. The larger is named.
    if more_calls >= _MORE_CALLS and more_calls**2 * cause.median_ns >= cause.tail_ns:
        return f"with {cause.tail_calls:.1f} calls against {cause.median_calls:.1f}"
    each = (duration(cause.tail_ns / cause.tail_calls), duration(cause.median_ns / cause.median_calls))
    return f"where a call holds the path for {each[0]} in those runs, against {each[1]} in the median run"
