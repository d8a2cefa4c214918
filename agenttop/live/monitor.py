"""The window, the rules and the verdicts together. It has no threads and no clock of its own."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from agenttop.config.live import RuleName, Verdict
from agenttop.config.settings import Settings
from agenttop.live.actions import Actions, Notify
from agenttop.live.alerts import Alert
from agenttop.live.backlog import Backlog
from agenttop.live.blind_spots import blind_spots
from agenttop.live.rules import Rule, Trigger, build_rules
from agenttop.live.run import Run
from agenttop.live.snapshot import Logged, Roster, RunRow, Snapshot
from agenttop.live.verdicts import Verdicts
from agenttop.live.window import Window
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.semantics.calls.agents import UNNAMED
from agenttop.sources.feeds.feed import FeedStatus

_ALERTS_LOGGED = 1000
_MOST_WARNINGS = 20


def _ignore(_: object) -> None:
    pass


class Monitor:
    """Set `now_ns` as time passes. With `act` false, as in a replay, no action is ever run.

    It is `advisory` where no harness can ask for a verdict.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        act: bool = False,
        advisory: bool = False,
        on_alert: Callable[[Alert], None] | None = None,
        notify: Notify | None = None,
    ) -> None:
        self.settings, self.advisory, self.now_ns = settings, advisory, 0
        self.window = Window(settings)
        self.backlog = Backlog(self.window)
        self._on_alert, self._notify = on_alert or _ignore, notify or _ignore
        self.actions = Actions(settings.alerts.actions if act else (), settings.alerts.dry_run, self._notify)
        self.alert_count = 0
        self._rules = build_rules(settings.alerts, self.window)
        self._verdicts = Verdicts()
        self._log: deque[Logged] = deque(maxlen=_ALERTS_LOGGED)
        self._warnings: list[str] = []
        self._rows: dict[str, RunRow] = {}
        self._roster: Roster | None = None

    def add(self, spans: Sequence[Span]) -> None:
        self.backlog.add(spans, self.now_ns)

    def play(self, spans: Sequence[Span]) -> None:
        """Adds recorded spans, in the order sent, by their own clock: no speed of replay hides a stall or makes one."""
        for second, sent in groupby(spans, key=lambda span: max(span.start_ns, span.end_ns) // NS_PER_S):
            self.now_ns = max(self.now_ns, second * NS_PER_S)
            self.find_stalls()
            self.add(list(sent))

    def read(self, trace_id: str) -> None:
        """Brings one run up to date, and tries the rules on it."""
        if (run := self.backlog.take(trace_id, self.now_ns)) is None:
            return
        self._changed(trace_id)
        try:
            update = self.window.read(run, self.now_ns)
        except Exception as error:  # One strange run must not end the watch over all the others.
            self.warn(f"run {one_line(trace_id, 40)} could not be understood and was dropped: {one_line(repr(error))}")
            self.window.evict_run(run)
            return
        halt = self._verdicts.halt_of(trace_id)
        if halt and (halt.rule, halt.verdict) == (RuleName.LOOP, Verdict.HALT_AND_REPLAN) and not run.stuck:
            self._verdicts.lift(trace_id)  # The new plan has led somewhere.
        for rule in self._rules:
            self._fire(rule, rule.on_reading(run, update))
        for warning in blind_spots(run, update, self.settings.alerts):
            self.warn(warning)

    def read_all(self) -> None:
        for trace_id in self.backlog.trace_ids:
            self.read(trace_id)

    def review(self, traces: Iterable[Trace], until_ns: int = 0) -> None:
        """Takes traces that are all there, by their own clock: each at the time of its last span. None is evicted."""
        ended = [(max(span.end_ns for span in trace.spans), trace) for trace in traces]
        for self.now_ns, trace in sorted(ended, key=lambda pair: pair[0]):
            self.add(trace.as_recorded())
            self.read_all()
        self.now_ns = max(self.now_ns, until_ns)
        self.find_stalls()

    def find_stalls(self) -> None:
        silent_since_ns = self.now_ns - self.settings.alerts.stalled.after_seconds * NS_PER_S
        unfinished = self.window.unfinished
        for run in [run for run in unfinished.values() if run.heard_ns < silent_since_ns and not run.stalled]:
            self.read(run.trace_id)
            if run.trace_id in unfinished and run.heard_ns < silent_since_ns:
                run.stalled = True
                self._changed(run.trace_id)
                halt = self._verdicts.halt_of(run.trace_id)
                # A run that was halted is silent because it obeyed.
                for rule in self._rules if halt is None else ():
                    self._fire(rule, rule.on_stall(run))

    def evict(self) -> None:
        evicted = self.window.evicted_runs
        self.window.evict(self.now_ns)
        self.window.pulse.forget(self.now_ns)
        if self.window.evicted_runs != evicted:
            self._roster = None

    def verdict(self, trace_id: str) -> dict[str, object]:
        self.read(trace_id)
        return self._verdicts.answer(trace_id, known=self.window.get(trace_id) is not None)

    def halt(self, trace_id: str) -> None:
        alert = self._manual(
            trace_id, f"{'flagged' if self.advisory else 'halted'} by hand in agenttop top", Verdict.HALT
        )
        self._verdicts.impose(alert)
        self._announce(alert)

    def lift(self, trace_id: str) -> None:
        self.read(trace_id)
        if halt := self._verdicts.lift(trace_id):
            self._announce(self._manual(trace_id, f"the {halt.rule} halt was lifted in agenttop top", Verdict.CONTINUE))

    def standing(self, trace_id: str) -> tuple[RunRow | None, Verdict]:
        """A run that was evicted has no row, but may still be halted."""
        self.read(trace_id)
        run, halt = self.window.get(trace_id), self._verdicts.halt_of(trace_id)
        return self._row(run) if run else None, halt.verdict if halt else Verdict.CONTINUE

    def spans_of(self, trace_id: str) -> tuple[list[Span], int]:
        """The spans that are held, and how many the run has had."""
        self.read(trace_id)
        run = self.window.get(trace_id)
        return (run.spans, run.span_count) if run else ([], 0)

    def snapshot(self, source: FeedStatus) -> Snapshot:
        window = self.window
        if self._roster is None:
            runs = [run for runs in (window.unfinished, window.finished) for run in runs.values() if run.span_count]
            self._rows = {run.trace_id: self._rows.get(run.trace_id) or self._row(run) for run in runs}
            self._roster = Roster.of(list(self._rows.values()))
        return Snapshot(
            self.now_ns,
            source,
            self._roster,
            window.ledger.signals(),
            window.pulse.rates(self.now_ns),
            list(reversed(self._log)),
            window.span_count,
            window.run_count,
            window.evicted_spans,
            window.evicted_runs,
            window.usd,
            window.tokens,
            len(self.backlog),
            self.settings.alerts.budget,
            self.settings.alerts.dry_run,
            self.advisory,
            ([source.problem] if source.problem else []) + self.actions.problems,
            list(self._warnings),
        )

    def _row(self, run: Run) -> RunRow:
        return RunRow.of(run, self._verdicts.halt_of(run.trace_id), self.settings.alerts.budget)

    def _changed(self, trace_id: str) -> None:
        self._rows.pop(trace_id, None)
        self._roster = None

    def _fire(self, rule: Rule, triggers: Iterable[Trigger]) -> None:
        for trigger in triggers:
            run, usd = trigger.run, trigger.run.totals.usd
            alert = Alert(
                rule.name,
                run.trace_id,
                trigger.agent or run.agent,
                trigger.message,
                trigger.verdict or rule.verdict,
                self.now_ns,
                trigger.fleet_wide,
                trigger.subject,
                usd.figure,
                self.settings.alerts.dry_run,
                self.advisory,
            )
            self._changed(run.trace_id)
            if not alert.dry_run:
                self._verdicts.impose(alert)
                if trigger.binds_later_runs:
                    self._verdicts.impose_on_unknown(alert)
            if trigger.announce:
                self._announce(alert)

    def _manual(self, trace_id: str, message: str, verdict: Verdict) -> Alert:
        self._changed(trace_id)
        run = self.window.get(trace_id)
        agent = run.agent if run else UNNAMED
        return Alert(RuleName.MANUAL, trace_id, agent, message, verdict, self.now_ns, advisory=self.advisory)

    def _announce(self, alert: Alert) -> None:
        self.alert_count += 1
        self._log.append(Logged(self.alert_count, alert, self.actions.send(alert)))
        self._on_alert(alert)

    def warn(self, warning: str) -> None:
        if warning not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(warning)
            self._notify(warning)
