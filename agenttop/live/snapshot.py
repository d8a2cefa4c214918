"""The fleet at one instant. Nothing in a snapshot changes, so any thread may draw it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from agenttop.analysis.health.signals import Signals
from agenttop.analysis.health.tools import share_of
from agenttop.config.live import BudgetRuleSettings
from agenttop.live.alerts import Alert
from agenttop.live.rows import RunRow, RunState
from agenttop.model.total import Total, sum_totals
from agenttop.sources.feeds.feed import FeedStatus


class UnitCost(Struct, frozen=True):
    usd: Total
    tokens: Total

    @classmethod
    def of(cls, runs: Sequence[RunRow], units: int | None) -> "UnitCost":
        summaries = [run.summary for run in runs]
        usd = sum_totals([summary.usd for summary in summaries])
        tokens = sum_totals([each.input_tokens for each in summaries] + [each.output_tokens for each in summaries])
        return cls(share_of(usd, units), share_of(tokens, units))


class Roster(Struct, frozen=True):
    """The runs in the window, the worst first, and what they cost."""

    runs: Sequence[RunRow]
    states: Mapping[RunState, int]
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
        judged = [row for row in rows if not row.totals.useful.missing]
        useful = round(sum([row.totals.useful.known for row in judged])) if judged or not rows else None
        finished = [row for row in rows if row.finished and row.has_calls]
        return cls(
            tuple(sorted(rows, key=lambda row: row.severity)),
            Counter([row.state for row in rows]),
            sum([row.halt is not None and not row.finished for row in rows]),
            UnitCost.of(finished, len(finished)),
            UnitCost.of(judged, useful),
            UnitCost.of(finished, sum([row.state is RunState.DONE for row in finished])),
        )


class RateSeries(Struct, frozen=True):
    # Over the last minute, or since the first span if that is less. None before there is one.
    per_second: float | None
    # A value for each second, the latest last.
    history: Sequence[float]
    # Less than a minute has been seen.
    brief: bool = False
    # Some calls of the last minute have no known price, or no known tokens, and are not counted in it.
    partial: bool = False

    @property
    def per_minute(self) -> Total:
        """Unknown, not zero, when all that there was to count is missing."""
        if self.per_second is None:
            return Total()
        return Total(self.per_second * 60, int(bool(self.per_second) or not self.partial), int(self.partial))


class FleetRates(Struct, frozen=True):
    spans: RateSeries
    usd: RateSeries
    tokens: RateSeries
    # Failed tool calls and failed attempts to call a model.
    failures: RateSeries


class LoggedAlert(Struct, frozen=True):
    # Counted from 1 since the start.
    number: int
    alert: Alert
    # What has become of it so far, by the name of each action.
    deliveries: Mapping[str, str]


class ServiceStatus(Struct, frozen=True):
    """What is cheap to ask for often."""

    source: FeedStatus
    # These four count from the start, evicted runs included.
    span_count: int
    run_count: int
    left_out_runs: int
    alert_count: int
    # Runs with spans that were acknowledged and are yet to be read.
    unread_runs: int
    # What `--where` keeps from the rules.
    filter_warnings: tuple[str, ...]


class Snapshot(Struct, frozen=True, kw_only=True):
    now_ns: int
    source: FeedStatus
    roster: Roster
    signals: Signals
    rates: FleetRates
    # The latest first.
    alerts: Sequence[LoggedAlert]
    # These seven count from the start, evicted runs included.
    span_count: int
    run_count: int
    left_out_runs: int
    evicted_spans: int
    evicted_runs: int
    usd: Total
    tokens: Total
    unread_runs: int
    budget: BudgetRuleSettings
    dry_run: bool
    # No harness can ask for a verdict.
    advisory: bool
    # What is broken, and what the rules cannot see.
    problems: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def alert_count(self) -> int:
        return self.alerts[0].number if self.alerts else 0


def remaining(ceiling: float | None, spent: Total) -> float | None:
    return None if ceiling is None or spent.value is None else max(ceiling - spent.known, 0)
