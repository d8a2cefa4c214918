"""The fleet at one instant. Nothing in a snapshot changes, so any thread may draw it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from agenttop.analysis.health.signals import Signals
from agenttop.analysis.health.tools import share_of
from agenttop.config.live import BudgetRuleSettings
from agenttop.live.alerts import Alert
from agenttop.live.facts import Totals
from agenttop.live.rates import Rates
from agenttop.live.run import LoopScore, Repetition, Run, State
from agenttop.model.span import NS_PER_S
from agenttop.model.total import Total, divided, sum_totals
from agenttop.sources.feeds.feed import FeedStatus

_SEVERITY = {state: rank for rank, state in enumerate(State)}


class RunRow(Struct, frozen=True):
    trace_id: str
    agent: str
    service: str
    state: State
    halt: Alert | None
    start_ns: int
    end_ns: int
    heard_ns: int
    span_count: int
    totals: Totals
    tool_depth: int
    looping: bool | None
    loop_score: LoopScore
    repetition: Repetition | None
    last_step: str
    error: str | None
    # What is left of the run's dollar budget: at most this, if some of its cost is unknown.
    usd_remaining: float | None

    @classmethod
    def of(cls, run: Run, halt: Alert | None, budget: BudgetRuleSettings) -> "RunRow":
        return cls(
            run.trace_id,
            run.agent,
            run.service,
            run.state,
            halt,
            run.start_ns,
            run.end_ns,
            run.heard_ns,
            run.span_count,
            run.totals,
            run.tool_depth,
            run.looping,
            run.loop_score,
            run.repetition,
            run.last_step,
            run.error,
            remaining(budget.run_usd, run.totals.usd),
        )

    @property
    def finished(self) -> bool:
        return self.state is State.DONE or self.state is State.FAILED

    @property
    def severity(self) -> tuple[int, bool, float]:
        """Sorts the worst first."""
        return _SEVERITY[self.state], self.halt is None, -self.totals.usd.known

    @property
    def wall_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def usd_per_minute(self) -> Total:
        return divided(self.totals.usd, max(self.wall_ns / NS_PER_S, 1) / 60)

    @property
    def efficiency(self) -> float | None:
        useful, steps = self.totals.useful_steps, self.totals.steps
        return useful / steps if steps and useful is not None else None

    @property
    def replans(self) -> int:
        return max(self.totals.plans - 1, 0)


class UnitCost(Struct, frozen=True):
    usd: Total
    tokens: Total

    @classmethod
    def of(cls, runs: Sequence[RunRow], units: int | None) -> "UnitCost":
        usd, tokens = sum_totals([run.totals.usd for run in runs]), sum_totals([run.totals.tokens for run in runs])
        return cls(share_of(usd, units), share_of(tokens, units))


class Roster(Struct, frozen=True):
    """The runs in the window, the worst first, and what they cost."""

    runs: list[RunRow]
    states: Counter[State]
    # Those that have a halt and have yet to end.
    halted: int
    # Over the finished runs that called a model or a tool.
    per_run: UnitCost
    # Over the runs in which every step could be judged.
    per_useful_step: UnitCost
    # What the runs of `per_run` cost, failed ones too, for each that succeeded.
    per_success: UnitCost

    @classmethod
    def of(cls, rows: Sequence[RunRow]) -> "Roster":
        states = Counter([row.state for row in rows])
        judged = [row for row in rows if not row.totals.useful.missing]
        useful = sum([row.totals.useful_steps or 0 for row in judged]) if judged or not rows else None
        finished = [row for row in rows if row.finished and (row.totals.steps or not row.totals.usd.empty)]
        return cls(
            sorted(rows, key=lambda row: row.severity),
            states,
            sum([row.halt is not None and not row.finished for row in rows]),
            UnitCost.of(finished, len(finished)),
            UnitCost.of(judged, useful),
            UnitCost.of(finished, sum([row.state is State.DONE for row in finished])),
        )


class Logged(Struct, frozen=True):
    # Counted from 1 since the start.
    number: int
    alert: Alert
    # What became of each action. Their threads fill it in.
    deliveries: Mapping[str, str]


class Snapshot(Struct, frozen=True):
    now_ns: int
    source: FeedStatus
    roster: Roster
    signals: Signals
    rates: Rates
    # The latest first.
    alerts: list[Logged]
    # These six count from the start, evicted runs included.
    span_count: int
    run_count: int
    evicted_spans: int
    evicted_runs: int
    usd: Total
    tokens: Total
    # Runs with spans that were acknowledged and are yet to be read.
    unread_runs: int
    budget: BudgetRuleSettings
    dry_run: bool
    # No harness can ask for a verdict.
    advisory: bool
    # What is broken now, and what the rules cannot see.
    problems: list[str]
    warnings: list[str]

    @property
    def alert_count(self) -> int:
        return self.alerts[0].number if self.alerts else 0


def remaining(ceiling: float | None, spent: Total) -> float | None:
    return None if ceiling is None or spent.value is None else max(ceiling - spent.known, 0)
