"""Some of the traces, with their rules. It takes messages and gives events, and has no thread or clock of its own."""

from collections import OrderedDict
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
    Fragment,
    Handled,
    ReadFirst,
    Resume,
    RunDetailed,
    RunRead,
    RunResumed,
    RunStalled,
    SendSpans,
    SessionRead,
    ShardEvent,
    ShardMessage,
    ShardPlan,
    SpansSent,
    Tick,
    Trigger,
)
from agenttop.live.rows import RunState
from agenttop.live.traces.backlog import Backlog
from agenttop.live.traces.blind_spots import BlindSpots
from agenttop.live.traces.filter_keys import KeySearch
from agenttop.live.traces.fragments import fragment_of, joined_with, session_run_of
from agenttop.live.traces.rules import LoopRule, RunRule, run_rules
from agenttop.live.traces.run import LiveRun
from agenttop.live.traces.stages import Stages, run_alone, run_together
from agenttop.live.traces.window import RunWindow, size_of_part
from agenttop.model.assembly import spans_by_trace
from agenttop.model.log_join import LogJoiner
from agenttop.model.span import NS_PER_S, Span
from agenttop.sources.feeds.batch import TracePart

_MOST_WAITING_LOG_BYTES = 32 << 20
# A few hundred ordinary spans. A verdict may have to wait for one group.
_GROUP_BYTES = 600_000
# With more runs than this to read, details wait until the burst has been over for a while.
_BURST_RUNS, _QUIET_AFTER_BURST_NS = 20, NS_PER_S


class Shard:
    """Spans wait in a backlog until `read_next` comes to them. An exception costs one run or one rule's look at it."""

    def __init__(self, plan: ShardPlan) -> None:
        self._plan = plan
        self._window, self._backlog = RunWindow(plan), Backlog()
        self._joiner = LogJoiner(waiting_bytes=round(min(self._window.most_bytes / 8, _MOST_WAITING_LOG_BYTES)))
        self._rules = run_rules(plan.settings.alerts)
        self._key_search, self._blind_spots = KeySearch(plan.filters), BlindSpots(plan.settings)
        self._events: list[ShardEvent] = []
        self._awaiting_details: OrderedDict[str, None] = OrderedDict()
        self._last_hurried_ns = 0
        self._gets_logs = False
        self._archive = None
        if plan.store is not None:
            from agenttop.live.traces.archive import RunArchive  # DuckDB is slow to load.

            self._archive = RunArchive(plan.store, plan.settings)
        self._last_tick = Tick(Now(), evicts=False)

    @property
    def has_backlog(self) -> bool:
        is_quiet = self._last_tick.now.steady_ns - self._last_hurried_ns >= _QUIET_AFTER_BURST_NS
        return bool(self._backlog or (self._awaiting_details and is_quiet))

    @property
    def _is_hurried(self) -> bool:
        """Only a worker has idle time. In the main process, whoever brings a batch waits until all of it is read."""
        return bool(self._plan.workers) and len(self._backlog) > _BURST_RUNS

    def take_events(self) -> list[ShardEvent]:
        events, self._events = self._events, []
        events += self._archive.take_faults() if self._archive else ()
        return events

    def receive(self, message: ShardMessage) -> None:
        try:
            self._handle(message)
        except Exception as error:
            self._events.append(Fault.of(f"a {type(message).__name__} message failed", error))
        if isinstance(message, AddLogs | Fragment):
            self._events.append(Handled())

    def read_next(self) -> None:
        """A group of runs from the backlog, or else one run's details."""
        group, size = [], 0
        while size < _GROUP_BYTES and (trace_id := self._backlog.next_trace_id()) is not None:
            parts = self._backlog.take(trace_id)
            group.append(self._read_parts(trace_id, parts))
            size += self._window.recent_size_of(trace_id) + sum([size_of_part(part) for _, part in parts])
        if group:
            run_together(group)
        elif self._awaiting_details:
            self._add_details(self._awaiting_details.popitem()[0])

    def _add_details(self, trace_id: str) -> None:
        try:
            if (run := self._window.get(trace_id)) and run.row and run.row.awaits_details:
                row, update = run_alone(run.read(self._plan, {}))
                self._events.append(RunDetailed(row, update.facts))
        except Exception as error:
            self._events.append(Fault.of("a run's details could not be read", error))

    def _close(self) -> None:
        """Runs that have not ended are stored as far as they have come."""
        if self._archive:
            for trace_id in self._archive.unsaved_runs:
                self._store(trace_id)
            self._archive.close()

    def _handle(self, message: ShardMessage) -> None:
        match message:
            case AddSpans():
                self._backlog.add(message)
            case AddLogs(arrival, logs):
                self._gets_logs = True
                self._amend(self._joiner.join((), logs).amended, arrival)
            case Fragment():
                self._read_session(message)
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
            case Finish():
                self._close()

    def _catch_up(self, trace_id: str) -> None:
        if parts := self._backlog.take(trace_id):
            run_alone(self._read_parts(trace_id, parts))

    def _read_parts(self, trace_id: str, parts: Sequence[tuple[Arrival, TracePart]]) -> Stages[None]:
        run, latest = self._window.get_even_evicted(trace_id) or LiveRun(trace_id), parts[-1][0]
        try:
            new = [(span, arrival) for arrival, part in parts for span in run.seen.new_among(part.spans())]
            yield
            if new:
                joined = self._joiner.join([span for span, _ in new])
                run.heard = latest.now
                run.recent.spans += joined.spans
                yield from self._read(run, joined.spans, {span.span_id: arrival for span, arrival in new}, latest)
                yield  # What follows may touch the other runs of the group, which have now all been read.
                self._amend(joined.amended, latest)
                if self._window.is_full:
                    self._evict()
        except Exception as error:  # One strange run must not end the watch over all the others.
            self._events.append(Fault.of("a run could not be understood, and its latest spans were dropped", error))
            self._events.append(self._window.evict_run(run))
            self._store(trace_id)
        self._events.append(CaughtUp(trace_id, latest.number))

    def _amend(self, copies: Sequence[Span], arrival: Arrival) -> None:
        for trace_id, spans in spans_by_trace(copies).items():
            if (run := self._window.get(trace_id)) and run.amend(spans):
                run.heard = arrival.now
                run_alone(self._read(run, spans, dict.fromkeys([span.span_id for span in spans], arrival), arrival))

    def _read(
        self, run: LiveRun, added: Sequence[Span], arrivals: Mapping[str, Arrival], latest: Arrival
    ) -> Stages[None]:
        if self._archive:
            self._archive.add(run.trace_id, added)
        is_new, span_count = run.row is None, run.span_count
        row, update = yield from run.read(self._plan, arrivals, hurried=self._is_hurried)
        yield
        if row.awaits_details:
            self._awaiting_details[run.trace_id] = None
            self._last_hurried_ns = max(self._last_tick.now.steady_ns, latest.now.steady_ns)
        self._window.hold(run, added, update.settled.spans if update.settled else None)
        session_run = session_run_of(run, update.evidence.reading)
        read = RunRead(
            row=row,
            matches=run.matches,
            missing_keys=self._key_search.look_in(row.summary, update.evidence.reading),
            is_new=is_new,
            new_spans=run.span_count - span_count,
            open=update.facts,
            settled=update.settled.facts if update.settled else None,
            outcomes=update.outcomes,
            triggers=[each for rule in self._rules for each in self._guarded(rule, rule.on_reading(run, row, update))],
            warnings=list(dict.fromkeys(self._blind_spots.find(row, update.evidence, self._gets_logs))),
            stuck=run.stuck,
            session_run=session_run,
        )
        self._events.append(read)
        if session_run and run.matches and (fragment := fragment_of(run, session_run, update.evidence.reading, latest)):
            self._events.append(fragment)
        if run.finished and run.matches:
            self._store(run.trace_id)

    def _read_session(self, fragment: Fragment) -> None:
        known = self._window.get(fragment.session_run)
        run, new = joined_with(known, fragment)
        if known is not None and run is not known:
            self._window.evict_run(known)
        arrivals = dict.fromkeys([span.span_id for span in fragment.spans], fragment.arrival)
        row, update = run_alone(run.read(self._plan, arrivals))
        self._window.hold(run, new, update.settled.spans if update.settled else None)
        rules = [rule for rule in self._rules if isinstance(rule, LoopRule)]
        triggers = [each for rule in rules for each in self._guarded(rule, rule.on_reading(run, row, update))]
        named = [replace(trigger, trace_id=fragment.trace_id) for trigger in triggers]
        self._events.append(SessionRead(run.trace_id, named, run.stuck, fragment.starts_turn and run is not known))

    def _store(self, trace_id: str) -> None:
        if self._archive:
            run = self._window.get_even_evicted(trace_id)
            (self._archive.discard if run and run.row and not run.matches else self._archive.save)(trace_id)

    def _find_stalls(self) -> None:
        if not self._last_tick.finds_stalls:
            return
        now_ns = self._last_tick.now.steady_ns
        silent_since_ns = now_ns - self._plan.settings.alerts.stalled.after_seconds * NS_PER_S
        for run in takewhile(lambda run: run.heard.steady_ns < silent_since_ns, self._window.unfinished_runs()):
            # The run of a session has the row of one of its traces, and never stalls.
            if (
                run.row
                and run.row.trace_id == run.trace_id
                and not run.row.silent_ns
                and run.trace_id not in self._backlog
            ):
                state = RunState.LOOPING if run.row.state is RunState.LOOPING else RunState.STALLED
                run.row = row = replace(run.row, state=state, silent_ns=now_ns - run.row.quiet_since_ns)
                triggers = [each for rule in self._rules for each in self._guarded(rule, rule.on_stall(row))]
                self._events.append(RunStalled(row, triggers))
                if run.matches:
                    self._store(run.trace_id)

    def _evict(self) -> None:
        if self._last_tick.evicts:
            for eviction in self._window.evict(self._last_tick.now.steady_ns):
                self._events.append(eviction)
                self._store(eviction.trace_id)
                self._awaiting_details.pop(eviction.trace_id, None)
            self._joiner.keep_latest(self._window.span_count)

    def _guarded(self, rule: RunRule, triggers: Iterator[Trigger]) -> Iterator[Trigger]:
        try:
            yield from triggers
        except Exception as error:
            self._events.append(Fault.of(f"the {rule.name} rule failed on a run", error))
