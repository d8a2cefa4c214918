"""Everything that is known about a set of traces."""

from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from agenttop.analysis.timing.speeds import Speed
from agenttop.fleet.profile.distribution import Bucket, Spread, histogram, over_time
from agenttop.fleet.profile.forecast import Forecast, forecast
from agenttop.fleet.profile.groups import Group, describe_group, group_runs
from agenttop.fleet.profile.overlap import Overlap
from agenttop.fleet.profile.rows import Row, hierarchy_rows, operation_rows
from agenttop.fleet.profile.runs import Run
from agenttop.fleet.profile.tail import Tail, compare_tail
from agenttop.fleet.profile.tree import OperationTree
from agenttop.fleet.profile.waste import WasteLedger
from agenttop.fleet.profile.what_if import Change, Scenario
from agenttop.model.total import Total, sum_totals
from agenttop.model.vocabulary import Phase


class Question(Struct, frozen=True):
    """What is asked beyond the plain profile."""

    group_by: tuple[str, ...] = ()
    what_if: tuple[Change, ...] = ()
    scale: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A run is an index into `runs`, which is never empty. What not every caller needs is worked out on first use."""

    question: Question
    runs: list[Run]
    span_count: int
    tree: OperationTree
    waste: WasteLedger
    overlap: Overlap
    scenarios: list[Scenario]
    group_keys: list[str]
    # Of every model whose calls fit, also those that record their first token.
    speeds: dict[str, Speed]
    # The phases whose time rests partly on an estimated split.
    estimated: frozenset[Phase]
    # Traces that were damaged or needed a repair, and the first of them.
    warned_traces: int
    first_warning: str | None

    @cached_property
    def overall(self) -> Group:
        return describe_group("all", self.runs, range(len(self.runs)))

    @property
    def wall(self) -> Spread:
        return self.overall.wall

    @cached_property
    def total_ns(self) -> int:
        return sum(run.wall_ns for run in self.runs)

    @cached_property
    def period(self) -> tuple[int, int]:
        return min(run.start_ns for run in self.runs), max(run.end_ns for run in self.runs)

    @cached_property
    def phases(self) -> dict[Phase, int]:
        """Every phase's critical time, longest first."""
        totals = {phase: sum(node.phases.get(phase, 0) for node in self.tree.nodes) for phase in Phase}
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    @cached_property
    def usd(self) -> Total:
        return sum_totals([run.usd for run in self.runs])

    @cached_property
    def input_tokens(self) -> Total:
        return sum_totals([run.input_tokens for run in self.runs])

    @cached_property
    def output_tokens(self) -> Total:
        return sum_totals([run.output_tokens for run in self.runs])

    @cached_property
    def operations(self) -> list[Row]:
        return operation_rows(self.tree)

    @cached_property
    def hierarchy(self) -> list[Row]:
        return hierarchy_rows(self.tree)

    @cached_property
    def tail(self) -> Tail:
        return compare_tail(self.runs, self.tree)

    @cached_property
    def groups(self) -> list[Group]:
        return group_runs(self.runs)

    @cached_property
    def histogram(self) -> list[Bucket]:
        return histogram(self.runs)

    @cached_property
    def over_time(self) -> list[Bucket]:
        return over_time(self.runs)

    @cached_property
    def forecast(self) -> Forecast | None:
        scale = self.question.scale
        return None if scale is None else forecast(self.runs, self.tree, self.operations, scale)

    def share(self, ns: float) -> float:
        return ns / self.total_ns if self.total_ns else 0.0
