"""Some of the traces, with their rules. It takes messages and gives events, and has no thread or clock of its own."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from agenttop.live.clock import Now
from agenttop.live.messages import (
    AddLogs,
    AddSpans,
    Arrival,
    CaughtUp,
    Fault,
    Finish,
    ReadFirst,
    Resume,
    RunRead,
    RunResumed,
    RunStalled,
    SendSpans,
    ShardEvent,
    ShardMessage,
    ShardPlan,
    SpansSent,
    Tick,
    Trigger,
)
from agenttop.live.rows import RunState
from agenttop.live.traces.backlog import Backlog
from agenttop.live.traces.blind_spots import blind_spots
from agenttop.live.traces.rules import RunRule, run_rules
from agenttop.live.traces.run import LiveRun
from agenttop.live.traces.window import RunWindow
from agenttop.model.assembly import spans_by_trace
from agenttop.model.log_join import LogJoiner
from agenttop.model.span import NS_PER_S, Span


class Shard:
    """Spans wait in a backlog until `read_next` comes to them. An exception costs one run or one rule's look at it."""

    def __init__(self, plan: ShardPlan) -> None:
        self._plan = plan
        self._window, self._backlog, self._joiner = RunWindow(plan), Backlog(), LogJoiner()
        self._rules = run_rules(plan.settings.alerts)
        self._events: list[ShardEvent] = []
        self._last_tick = Tick(Now(), evicts=False)

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog)

    def take_events(self) -> list[ShardEvent]:
        events, self._events = self._events, []
        return events

    def receive(self, message: ShardMessage) -> None:
        try:
            self._handle(message)
        except Exception as error:
            self._events.append(Fault.of(f"a {type(message).__name__} message failed", error))

    def read_next(self) -> None:
        if (trace_id := self._backlog.next_trace_id()) is not None:
            self._catch_up(trace_id)

    def close(self) -> None:
        """Call it after `Finish`, once the backlog is empty."""

    def _handle(self, message: ShardMessage) -> None:
        match message:
            case AddSpans():
                self._backlog.add(message)
            case AddLogs(arrival, logs):
                try:
                    self._amend(self._joiner.join((), logs).amended, arrival)
                finally:
                    self._events.append(CaughtUp(None, arrival.number))
            case Tick():
                self._last_tick = message
                self._find_stalls()
                self._evict()
            case ReadFirst(trace_id):
                self._catch_up(trace_id)
            case SendSpans(trace_id):
                self._catch_up(trace_id)
                run, spans = self._window.get(trace_id), self._window.spans_of(trace_id)
                self._events.append(SpansSent(trace_id, spans, max(run.span_count - len(spans), 0) if run else 0))
            case Resume(rows):
                for row in sorted(rows, key=lambda row: row.quiet_since_ns):
                    self._window.hold(LiveRun.resumed(row), ())
                    self._events.append(RunResumed(row.trace_id))
            case Finish(read_backlog):
                if not read_backlog:
                    self._backlog = Backlog()

    def _catch_up(self, trace_id: str) -> None:
        if not (parts := self._backlog.take(trace_id)):
            return
        run, latest = self._window.get_even_evicted(trace_id) or LiveRun(trace_id), parts[-1][0]
        try:
            new = [(span, arrival) for arrival, part in parts for span in run.seen.new_among(part.spans())]
            if new:
                joined = self._joiner.join([span for span, _ in new])
                run.heard = latest.now
                run.recent.spans += joined.spans
                self._read(run, joined.spans, {span.span_id: arrival for span, arrival in new})
                self._amend(joined.amended, latest)
            if self._window.is_full:
                self._evict()
        except Exception as error:  # One strange run must not end the watch over all the others.
            self._events.append(Fault.of("a run could not be understood, and its latest spans were dropped", error))
            self._events.append(self._window.evict_run(run))
        self._events.append(CaughtUp(trace_id, latest.number))

    def _amend(self, copies: Sequence[Span], arrival: Arrival) -> None:
        for trace_id, spans in spans_by_trace(copies).items():
            if (run := self._window.get(trace_id)) and run.amend(spans):
                run.heard = arrival.now
                self._read(run, (), dict.fromkeys([span.span_id for span in spans], arrival))

    def _read(self, run: LiveRun, added: Sequence[Span], arrivals: Mapping[str, Arrival]) -> None:
        is_new, span_count = run.row is None, run.span_count
        row, update = run.read(self._plan, arrivals)
        self._window.hold(run, added, update.settled.spans if update.settled else None)
        read = RunRead(
            row=row,
            matches=run.matches,
            is_new=is_new,
            new_spans=run.span_count - span_count,
            open=update.facts,
            settled=update.settled.facts if update.settled else None,
            outcomes=update.outcomes,
            triggers=[each for rule in self._rules for each in self._guarded(rule, rule.on_reading(run, row, update))],
            warnings=list(dict.fromkeys(blind_spots(row, update.evidence, self._plan.settings.alerts))),
            stuck=run.stuck,
        )
        self._events.append(read)

    def _find_stalls(self) -> None:
        if not self._last_tick.finds_stalls:
            return
        now_ns = self._last_tick.now.steady_ns
        silent_since_ns = now_ns - self._plan.settings.alerts.stalled.after_seconds * NS_PER_S
        for run in takewhile(lambda run: run.heard.steady_ns < silent_since_ns, self._window.unfinished_runs()):
            if run.row and not run.row.silent_ns and run.trace_id not in self._backlog:
                state = RunState.LOOPING if run.row.state is RunState.LOOPING else RunState.STALLED
                run.row = row = replace(run.row, state=state, silent_ns=now_ns - run.row.quiet_since_ns)
                triggers = [each for rule in self._rules for each in self._guarded(rule, rule.on_stall(row))]
                self._events.append(RunStalled(row, triggers))

    def _evict(self) -> None:
        if self._last_tick.evicts:
            self._events += self._window.evict(self._last_tick.now.steady_ns)

    def _guarded(self, rule: RunRule, triggers: Iterator[Trigger]) -> Iterator[Trigger]:
        try:
            yield from triggers
        except Exception as error:
            self._events.append(Fault.of(f"the {rule.name} rule failed on a run", error))
