"""Takes what the shards report, tries the fleet rules, and gives verdicts. It has no thread or clock of its own."""

import logging
from collections import deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from agenttop.config.live import AlertSettings, RuleName, Verdict
from agenttop.live.actions import Actions, Notify
from agenttop.live.alerts import Alert
from agenttop.live.clock import Now
from agenttop.live.fleet.filter_warnings import FilterWarnings
from agenttop.live.fleet.rules import fleet_rules
from agenttop.live.fleet.totals import FleetTotals, TrackedRun
from agenttop.live.fleet.usual import UsualRuns
from agenttop.live.fleet.verdicts import Verdicts
from agenttop.live.messages import (
    Fault,
    RunDetailed,
    RunEvicted,
    RunRead,
    RunResumed,
    RunStalled,
    SessionRead,
    ShardEvent,
    StepsEvicted,
    Trigger,
)
from agenttop.live.requests import VerdictAnswer
from agenttop.live.rows import RunRow
from agenttop.live.snapshot import LoggedAlert, Roster, ServiceStatus, Snapshot, remaining
from agenttop.runs.filters import Filters
from agenttop.semantics.identity import UNNAMED
from agenttop.sources.feeds.feed import FeedStatus

_ALERTS_LOGGED = 1000
_MOST_NOTES = 20
_MOST_HELD_BACK = 100

_log = logging.getLogger(__name__)


class FleetState:
    """It is `advisory` where no harness can ask for a verdict."""

    def __init__(
        self,
        settings: AlertSettings,
        filters: Filters,
        actions: Actions,
        advisory: bool,
        on_alert: Callable[[Alert], object],
        notify: Notify,
    ) -> None:
        self._settings, self._actions, self._advisory = settings, actions, advisory
        self._on_alert, self._notify = on_alert, notify
        self._totals, self.usual, self._verdicts = FleetTotals(), UsualRuns(), Verdicts()
        self._rules = fleet_rules(settings, self._totals, self.usual)
        # Runs are read from files that are finished, and not as they come.
        self.in_hindsight = False
        self._alert_count = 0
        # The actions' threads fill in the deliveries.
        self._alerts: deque[LoggedAlert] = deque(maxlen=_ALERTS_LOGGED)
        self._faults: list[str] = []
        self._warnings: list[str] = []
        self._filter_warnings = FilterWarnings(filters)

    def apply(self, events: Iterable[ShardEvent], now: Now) -> None:
        for event in events:
            try:
                self._apply(event, now)
            except Exception as error:
                self.report(Fault.of("a run could not be added to the totals", error))
        self._totals.spending.forget(now.wall_ns)

    def report(self, fault: Fault) -> None:
        _log.error("%s\n%s", fault.message, fault.details)
        self._note(self._faults, fault.message + ("; --log-file keeps the details" if fault.details else ""))

    def warn(self, warning: str) -> None:
        self._note(self._warnings, warning)

    def verdict(self, trace_id: str) -> VerdictAnswer:
        halt = self._verdicts.asked_about(trace_id, known=trace_id in self._totals.runs)
        return VerdictAnswer(trace_id, halt.verdict, halt.rule, halt.message) if halt else VerdictAnswer(trace_id)

    def halt(self, trace_id: str, now: Now) -> None:
        message = f"{'flagged' if self._advisory else 'halted'} by hand in agenttop top"
        alert = self._alert(Trigger(RuleName.MANUAL, trace_id, message, verdict=Verdict.HALT), now)
        self._verdicts.impose(trace_id, alert)
        self._announce(alert)

    def lift(self, trace_id: str, now: Now) -> None:
        if halt := self._verdicts.lift(trace_id):
            message = f"the {halt.rule} halt was lifted in agenttop top"
            self._announce(self._alert(Trigger(RuleName.MANUAL, trace_id, message, verdict=Verdict.CONTINUE), now))

    def row(self, trace_id: str, now: Now) -> RunRow | None:
        run = self._totals.runs.get(trace_id)
        return self._row(run, now) if run and run.shown else None

    def rows_as_read(self) -> list[RunRow]:
        return [run.row for run in self._totals.runs.values()]

    def status(self, source: FeedStatus, unread_runs: int) -> ServiceStatus:
        totals = self._totals
        counts = totals.span_count, totals.run_count, totals.left_out_runs, self._alert_count, unread_runs
        return ServiceStatus(source, *counts, self._filter_warnings.current)

    def snapshot(self, source: FeedStatus, unread_runs: int, now: Now) -> Snapshot:
        totals = self._totals
        rows = [self._row(run, now) for run in totals.shown_runs()]
        return Snapshot(
            now_ns=now.wall_ns,
            source=source,
            roster=Roster.of(rows),
            signals=totals.ledger.signals(),
            rates=totals.spending.rates(now.wall_ns),
            alerts=tuple(replace(entry, deliveries=dict(entry.deliveries)) for entry in reversed(self._alerts)),
            span_count=totals.span_count,
            run_count=totals.run_count,
            left_out_runs=totals.left_out_runs,
            evicted_spans=totals.evicted_spans,
            evicted_runs=totals.evicted_runs,
            usd=totals.spending.usd,
            tokens=totals.spending.tokens,
            unread_runs=unread_runs + sum([row.awaits_details for row in rows]),
            budget=self._settings.budget,
            dry_run=self._settings.dry_run,
            advisory=self._advisory,
            problems=(*filter(None, [source.problem]), *source.warnings, *self._actions.problems, *self._faults),
            warnings=(*self._filter_warnings.current, *self._warnings),
        )

    def _apply(self, event: ShardEvent, now: Now) -> None:
        match event:
            case RunRead():
                self._take_reading(event, now)
            case SessionRead(session_run, triggers, stuck, new_turn):
                if new_turn:
                    self._verdicts.lift(session_run)
                self._fire(triggers, now, session_run)
                if not stuck:
                    self._verdicts.end_replan(session_run)
            case RunDetailed(row, facts):
                self._totals.add_details(row, facts)
            case RunStalled(row, triggers):
                run = self._totals.runs[row.trace_id]
                run.row = row
                # A run that was halted is silent because it obeyed.
                if run.shown and self._verdicts.halt_of(row.trace_id) is None:
                    self._fire(triggers, now)
            case StepsEvicted(trace_id, span_count):
                self._totals.evict_steps(trace_id, span_count)
            case RunEvicted(trace_id, span_count):
                self._totals.evict_run(trace_id, span_count)
            case RunResumed(trace_id):
                self._totals.release_facts(trace_id)
            case Fault():
                self.report(event)

    def _take_reading(self, read: RunRead, now: Now) -> None:
        self._filter_warnings.take(read, self._totals.runs.get(read.row.trace_id))
        run = self._totals.update(read, now.wall_ns)
        if not run.shown:
            run.held_back = [*run.held_back, *read.triggers][:_MOST_HELD_BACK]
            return
        if read.session_run:
            self._verdicts.join(run.row.trace_id, read.session_run)
        triggers, run.held_back = [*run.held_back, *read.triggers], []
        self._fire(triggers, now)
        if not read.stuck:
            self._verdicts.end_replan(run.row.trace_id)
        for rule in self._rules:
            try:
                self._fire(rule.on_reading(run, read), now)
            except Exception as error:
                self.report(Fault.of(f"the {rule.name} rule failed on a run", error))
        for warning in read.warnings:
            self.warn(warning)

    def _row(self, run: TrackedRun, now: Now) -> RunRow:
        row, ceiling = run.row, self._settings.budget.run_usd
        halt = self._verdicts.halt_of(row.summary.trace_id)
        silent_ns = 0 if row.finished else max(now.steady_ns - row.quiet_since_ns, 0)
        # In a finished file a run may only have been cut off, unless it was left waiting for a tool.
        goes_on = not self.in_hindsight or bool(row.pending_tools)
        usd_remaining = remaining(ceiling, row.summary.usd)
        return replace(row, halt=halt, silent_ns=silent_ns, goes_on=goes_on, usd_remaining=usd_remaining)

    def _fire(self, triggers: Iterable[Trigger], now: Now, session_run: str | None = None) -> None:
        for trigger in triggers:
            alert = self._alert(trigger, now)
            if not alert.dry_run:
                self._verdicts.impose(session_run or trigger.trace_id, alert)
                if trigger.binds_later_runs:
                    self._verdicts.impose_on_unknown(alert)
            if trigger.announce:
                self._announce(alert)

    def _alert(self, trigger: Trigger, now: Now) -> Alert:
        run = self._totals.runs.get(trigger.trace_id)
        return Alert(
            trigger.rule,
            trigger.trace_id,
            trigger.agent or (run.row.agent if run else UNNAMED),
            trigger.message,
            trigger.verdict or self._settings.of(trigger.rule).verdict,
            now.wall_ns,
            trigger.fleet_wide,
            trigger.subject,
            run.row.summary.usd.figure if run else None,
            self._settings.dry_run and trigger.rule is not RuleName.MANUAL,
            self._advisory,
        )

    def _announce(self, alert: Alert) -> None:
        _log.info("%s alert for run %s, verdict %s", alert.rule, alert.trace_id, alert.verdict)
        self._alert_count += 1
        self._alerts.append(LoggedAlert(self._alert_count, alert, self._actions.send(alert)))
        self._on_alert(alert)

    def _note(self, notes: list[str], note: str) -> None:
        if note not in notes and len(notes) < _MOST_NOTES:
            notes.append(note)
            self._notify(note)
