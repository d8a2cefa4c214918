"""The one way into the live state: batches from a feed, and typed requests from any thread."""

import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import cast

from msgspec.structs import replace

from agenttop.analysis.cost.prices import load_price_list
from agenttop.live import requests
from agenttop.live.actions import Actions, Notify
from agenttop.live.alerts import Alert
from agenttop.live.clock import RecordedClock, SystemClock
from agenttop.live.fleet.state import FleetState
from agenttop.live.messages import Arrival, Fault, ShardEvent, ShardPlan, Tick
from agenttop.live.requests import Answer, HeldSpans, LiveRequest
from agenttop.live.rows import RunRow
from agenttop.live.shards.interface import Shards
from agenttop.live.shards.local import LocalShard
from agenttop.live.shards.pool import WorkerPool
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.feeds.feed import Feed, FeedStatus

_TICK_S = 0.25
_LOGS_ALONE_NS = 30 * NS_PER_S


class ServicePlan(ShardPlan, frozen=True, kw_only=True):
    # What the source is called until a feed says.
    name: str = ""
    # Alerts run the configured actions.
    acts: bool = False
    # No harness can ask for a verdict.
    advisory: bool = False
    # The time comes from what is read, as in a replay or a finished file, and not from the system.
    recorded: bool = False


def ignore(_: object) -> None:
    pass


class LiveService:
    """`on_alert` and `notify` are called from the service's threads. They must return at once, and ask it nothing."""

    def __init__(
        self, plan: ServicePlan, on_alert: Callable[[Alert], object] = ignore, notify: Notify = ignore
    ) -> None:
        self.plan, alerts = plan, plan.settings.alerts
        self.actions = Actions(alerts.actions if plan.acts else (), alerts.dry_run, notify)
        self._fleet = FleetState(alerts, plan.filters, self.actions, plan.advisory, on_alert, notify)
        self._clock = RecordedClock() if plan.recorded else SystemClock()
        # Guards the fleet. Nothing waits for a shard while holding it.
        self._lock = threading.Lock()
        self._shards: Shards = (WorkerPool if plan.workers else LocalShard)(plan, self)
        self._feed: Feed | None = None
        # Held while a batch is numbered and handed over, so that the shards get batches in order.
        self._intake = threading.Lock()
        self._batch_numbers = count(1)
        self._stopping = threading.Event()
        # When log records first came, until a span does.
        self._only_logs_since_ns: int | None = None
        self._has_spans = False

    def start(self, feed: Feed) -> None:
        try:
            if not self.plan.workers:
                load_price_list()  # It takes most of a second, which the first alert cannot spare.
            self._shards.start()
            self._tick()
            self._feed = feed
            feed.start(self.take)
        except BaseException:
            self._feed = None
            self.stop(read_backlog=False)
            raise
        if not self.plan.recorded:
            threading.Thread(target=self._keep_time, name="clock", daemon=True).start()

    def stop(self, read_backlog: bool = True) -> None:
        """With `read_backlog` or a store, every span that was acknowledged has been read when it returns."""
        if self._stopping.is_set():
            return
        try:
            if self._feed:
                self._feed.stop()
        finally:
            with self._intake:
                self._stopping.set()
            self._shards.stop(read_backlog or self.plan.store is not None)

    def take(self, batch: FeedBatch) -> bool:
        """The sink of a feed."""
        with self._intake:
            if self._stopping.is_set() or not self._shards.has_room(batch.sender):
                return False
            if batch.received_ns is not None:
                self._advance(batch.received_ns)
                self._tick()
            self._add(batch)
            self._warn_of_missing_spans(batch)
            return True

    def review(self, traces: Iterable[Trace], until_ns: int = 0) -> None:
        """Takes traces that are all there, each at the time of its last span. None is evicted.

        `until_ns` is the present, where the source says what it holds now, as a backend does.
        """
        self._fleet.in_hindsight = not until_ns
        ended = [(max(span.end_ns for span in trace.spans), trace) for trace in traces]
        for end_ns, trace in sorted(ended, key=lambda pair: pair[0]):
            self._advance(end_ns)
            self._add(replace(FeedBatch.of(trace.as_recorded()), sent_together=False))
        self._advance(until_ns)
        self._tick(evicts=False)

    def ask(self, request: LiveRequest[Answer]) -> Answer:
        """It may wait for a run to be read, so a screen calls it off the event loop."""
        return cast(Answer, self._answer(request))

    def apply(self, events: Sequence[ShardEvent]) -> None:
        """For the shards."""
        with self._lock:
            self._fleet.apply(events, self._clock.now())

    def rows_as_read(self) -> list[RunRow]:
        """For the shards."""
        with self._lock:
            return self._fleet.rows_as_read()

    def _answer(self, request: LiveRequest[Answer]) -> object:
        if isinstance(request, requests.GetSpans):
            sent = self._shards.spans_of(request.trace_id)
            return HeldSpans(tuple(sent.spans), sent.evicted)
        if isinstance(request, requests.GetStatus):  # Only counters, so a screen need not wait for the lock.
            return self._fleet.status(self._source(), self._shards.unread_runs)
        if isinstance(request, requests.GetVerdict | requests.GetRun | requests.HaltRun | requests.LiftHalt):
            self._shards.catch_up(request.trace_id)
        with self._lock:
            fleet, now = self._fleet, self._clock.now()
            match request:
                case requests.GetSnapshot():
                    return fleet.snapshot(self._source(), self._shards.unread_runs, now)
                case requests.GetVerdict(trace_id):
                    return fleet.verdict(trace_id)
                case requests.GetRun(trace_id):
                    return fleet.row(trace_id, now)
                case requests.HaltRun(trace_id):
                    fleet.halt(trace_id, now)
                case requests.LiftHalt(trace_id):
                    fleet.lift(trace_id, now)
                case requests.AddHistory(runs):
                    for run in runs:
                        fleet.usual.add(run)
                case requests.AddWarning(text):
                    fleet.warn(text)
        return None

    def _source(self) -> FeedStatus:
        return self._feed.status() if self._feed else FeedStatus(self.plan.name, finished=True)

    def _advance(self, to_ns: int) -> None:
        if isinstance(self._clock, RecordedClock):
            self._clock.advance(to_ns)

    def _add(self, batch: FeedBatch) -> None:
        if batch.parts or batch.logs:
            self._shards.add(
                Arrival(next(self._batch_numbers), self._clock.now(), batch.sender, batch.sent_together), batch
            )

    def _warn_of_missing_spans(self, batch: FeedBatch) -> None:
        self._has_spans |= bool(batch.parts)
        if batch.logs and not self._has_spans:
            now_ns = self._clock.now().steady_ns
            self._only_logs_since_ns = self._only_logs_since_ns or now_ns
            if now_ns - self._only_logs_since_ns > _LOGS_ALONE_NS:
                self.ask(requests.AddWarning("log records come, but no spans: the rules need the agent's traces too"))

    def _tick(self, evicts: bool = True) -> None:
        # Silence says nothing of a run while its source is down.
        self._shards.tick(Tick(self._clock.now(), self._source().problem is None, evicts))

    def _keep_time(self) -> None:
        while not self._stopping.wait(_TICK_S):
            try:
                self._tick()
            except Exception as error:  # Without this thread no run would stall or be evicted.
                self.apply([Fault.of("the check for stalled and old runs failed", error)])
