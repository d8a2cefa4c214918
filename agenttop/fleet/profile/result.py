"""Everything that is known about a set of runs."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from agenttop.analysis.timing.speeds import Speed, Speeds
from agenttop.fleet.profile.calls import calls_query, fit_speeds
from agenttop.fleet.profile.distribution import Bucket, RunTimes, Spread, histogram, over_time
from agenttop.fleet.profile.forecast import Forecast, forecast
from agenttop.fleet.profile.groups import Group, check_group_keys, describe_all, group_runs
from agenttop.fleet.profile.overlap import Overlap, add_up_batches
from agenttop.fleet.profile.rows import Example, Row, hierarchy_rows, operation_rows
from agenttop.fleet.profile.sums import total_of, total_sql
from agenttop.fleet.profile.tail import Tail, compare_tail
from agenttop.fleet.profile.waste import WasteLedger, add_up_waste
from agenttop.fleet.profile.what_if import Change, Scenario, what_if
from agenttop.model.total import Total
from agenttop.model.vocabulary import MODEL_PHASES, Phase
from agenttop.runs.run_set import RunSet
from agenttop.sources.files.load import Progress


class Question(Struct, frozen=True):
    """What is asked beyond the plain profile."""

    group_by: tuple[str, ...] = ()
    what_if: tuple[Change, ...] = ()
    scale: float | None = None
    # One of `GROUP_ORDERS`.
    sort: str = "runs"


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A run is its number in `runs`, which is never empty. Each part is queried on first use."""

    runs: RunSet
    # Of every model whose calls fit, also those that record their first token.
    speeds: dict[str, Speed]
    # See `calls_query`.
    calls: str
    question: Question = field(default_factory=Question)
    scenarios: list[Scenario] = field(default_factory=list)

    def asked(self, question: Question, progress: Progress | None = None) -> "Profile":
        """The same runs under another question. Only a new what-if looks at their spans."""
        check_group_keys(self.runs, question.group_by)
        scenarios = self.scenarios if question.what_if else []
        if question.what_if and question.what_if != self.question.what_if:
            scenarios = what_if(self.runs, question.what_if, self.speeds, self.operations, progress)
        profile = dataclasses.replace(self, question=question, scenarios=scenarios)
        changing = ("question", "scenarios", "groups", "forecast")
        vars(profile).update({name: part for name, part in vars(self).items() if name not in changing})
        return profile

    @cached_property
    def trace_ids(self) -> list[str]:
        return [row[0] for row in self.runs.rows("SELECT trace_id FROM selected ORDER BY run")]

    @cached_property
    def times(self) -> RunTimes:
        return RunTimes(
            **self.runs.numpy("SELECT start_ns, wall_ns, outcome = 'failed' AS failed FROM runs ORDER BY run")
        )

    @cached_property
    def overall(self) -> Group:
        return describe_all(self.runs)

    @property
    def wall(self) -> Spread:
        return self.overall.wall

    @property
    def usd(self) -> Total:
        return self.overall.total_usd

    @cached_property
    def total_ns(self) -> int:
        return int(self.runs.rows("SELECT sum(wall_ns) FROM runs")[0][0])

    @cached_property
    def span_count(self) -> int:
        return int(self.runs.rows("SELECT sum(span_count) FROM runs")[0][0])

    @property
    def period(self) -> tuple[int, int]:
        return self.runs.period or (0, 0)

    @cached_property
    def phases(self) -> dict[Phase, int]:
        """Every phase's critical time, longest first."""
        totals = {phase: sum(row.phases.get(phase, 0) for row in self.operations) for phase in Phase}
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    @cached_property
    def estimated(self) -> frozenset[Phase]:
        """The phases whose time rests partly on an estimated split."""
        parts = sorted(MODEL_PHASES - {Phase.LLM_UNSPLIT})
        sums = ", ".join(f"sum({phase})" for phase in parts)
        [times] = self.runs.rows(
            f"SELECT {sums} FROM {self.calls} WHERE (estimated OR unsplit IS NOT NULL) AND is_split"
        )
        return frozenset(phase for phase, ns in zip(parts, times, strict=True) if ns)

    @cached_property
    def input_tokens(self) -> Total:
        return total_of(self.runs.rows(f"SELECT {total_sql('input_tokens')} FROM runs")[0][0])

    @cached_property
    def output_tokens(self) -> Total:
        return total_of(self.runs.rows(f"SELECT {total_sql('output_tokens')} FROM runs")[0][0])

    @cached_property
    def operations(self) -> list[Row]:
        return operation_rows(self.runs, self.calls)

    @cached_property
    def hierarchy(self) -> list[Row]:
        return hierarchy_rows(self.runs, self.calls)

    @cached_property
    def tail(self) -> Tail:
        return compare_tail(self.runs, self.calls)

    @cached_property
    def most_of_phase(self) -> dict[Phase, Example]:
        """The run with the most critical time in each phase."""
        by_run = (
            f"SELECT run, {', '.join(f'sum({phase}) AS {phase}' for phase in Phase)} FROM {self.calls} GROUP BY run"
        )
        [most] = self.runs.rows(f"SELECT {', '.join(f'max(({phase}, -run))' for phase in Phase)} FROM ({by_run})")
        return {phase: Example(-run) for phase, (_, run) in zip(Phase, most, strict=True)}

    @property
    def group_keys(self) -> list[str]:
        return list(dict.fromkeys(self.question.group_by)) or ["workflow"]

    @cached_property
    def groups(self) -> list[Group]:
        return group_runs(self.runs, self.group_keys, self.question.sort, self.usd)

    @cached_property
    def waste(self) -> WasteLedger:
        return add_up_waste(self.runs)

    @cached_property
    def overlap(self) -> Overlap:
        return add_up_batches(self.runs)

    @cached_property
    def histogram(self) -> list[Bucket]:
        return histogram(self.times)

    @cached_property
    def over_time(self) -> list[Bucket]:
        return over_time(self.times)

    @cached_property
    def forecast(self) -> Forecast | None:
        scale = self.question.scale
        return None if scale is None else forecast(self.runs, self.calls, self.times, self.operations, scale)

    def share(self, ns: float) -> float:
        return ns / self.total_ns if self.total_ns else 0.0


def build_profile(
    runs: RunSet, question: Question | None = None, lent: Speeds | None = None, progress: Progress | None = None
) -> Profile:
    """There must be at least one run. `lent` serves the models whose own calls are too few to fit."""
    runs = runs.for_fleet
    speeds = {**(lent or {}), **fit_speeds(runs)}
    return Profile(runs, speeds, calls_query(runs, speeds)).asked(question or Question(), progress)
