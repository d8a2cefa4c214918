"""The median run beside the slowest runs: why p99 is worse than p50."""

from math import ceil

from msgspec import Struct

from agenttop.fleet.profile.rows import column_of, nodes_by_operation
from agenttop.fleet.profile.runs import Run
from agenttop.fleet.profile.tree import Field, OperationTree
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent
from agenttop.model.vocabulary import Kind, Phase

_FEWEST_SLOW_RUNS = 5
_MOST_CAUSES = 5
# An operation that explains less of the gap than this is not named.
_LEAST_SHARE_OF_GAP = 0.05
# A cause whose calls grew by this much is slow from being called more.
_MORE_CALLS = 1.25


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

    @property
    def gap_ns(self) -> float:
        return self.slow.wall_ns - self.median.wall_ns

    @property
    def has_culprit(self) -> bool:
        """One operation alone makes the slow runs twice as long as the median run."""
        return bool(self.causes) and min(self.causes[0].extra_ns, self.gap_ns) >= self.median.wall_ns


def compare_tail(runs: list[Run], tree: OperationTree) -> Tail:
    """The middle tenth against the slowest 1%, which is widened to as much as 5% to hold a few runs."""
    order = sorted(range(len(runs)), key=lambda run: (runs[run].wall_ns, runs[run].trace_id))
    skipped = min(round(0.45 * len(order)), (len(order) - 1) // 2)
    middle = order[skipped : len(order) - skipped]
    slowest = order[-max(ceil(len(order) / 100), min(_FEWEST_SLOW_RUNS, ceil(len(order) / 20))) :]
    median, slow = _band(runs, middle), _band(runs, slowest)
    least_ns = _LEAST_SHARE_OF_GAP * (slow.wall_ns - median.wall_ns)
    causes = [cause for cause in _causes(tree, set(middle), set(slowest)) if cause.extra_ns > least_ns > 0]
    return Tail(median, slow, sorted(causes, key=lambda cause: -cause.extra_ns)[:_MOST_CAUSES])


def _band(runs: list[Run], members: list[int]) -> Band:
    phases = {phase: sum(runs[run].phases.get(phase, 0) for run in members) / len(members) for phase in Phase}
    return Band(len(members), sum(phases.values()), phases, members[len(members) // 2])


def _causes(tree: OperationTree, middle: set[int], slowest: set[int]) -> list[TailCause]:
    causes = []
    for (name, kind), nodes in nodes_by_operation(tree).items():
        runs, critical = column_of(nodes, Field.RUN), column_of(nodes, Field.CRITICAL)
        if slow := [(ns, run) for run, ns in zip(runs, critical, strict=True) if run in slowest]:
            usual = [ns for run, ns in zip(runs, critical, strict=True) if run in middle]
            times = (sum(usual) / len(middle), sum(ns for ns, _ in slow) / len(slowest))
            calls = (len(usual) / len(middle), len(slow) / len(slowest))
            causes.append(TailCause(name, kind, *times, *calls, int(max(slow)[1])))
    return causes


def tail_text(tail: Tail) -> str:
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
    if cause.tail_calls >= _MORE_CALLS * cause.median_calls:
        return f"with {cause.tail_calls:.1f} calls against {cause.median_calls:.1f}"
    each = (duration(cause.tail_ns / cause.tail_calls), duration(cause.median_ns / cause.median_calls))
    return f"where a call holds the path for {each[0]} in those runs, against {each[1]} in the median run"
