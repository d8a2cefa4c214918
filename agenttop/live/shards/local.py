"""One shard in this process. Whoever brings a batch reads it, so there is never a backlog."""

import threading
from collections.abc import Sequence

from agenttop.live.messages import (
    AddLogs,
    AddSpans,
    Arrival,
    Finish,
    Fragment,
    SendSpans,
    ShardEvent,
    ShardMessage,
    ShardPlan,
    SpansSent,
    Tick,
)
from agenttop.live.shards.interface import ShardListener
from agenttop.live.traces.shard import Shard
from agenttop.sources.feeds.batch import FeedBatch, Sender


class LocalShard:
    def __init__(self, plan: ShardPlan, listener: ShardListener) -> None:
        self._shard, self._listener = Shard(plan), listener
        self._lock = threading.RLock()

    @property
    def unread_runs(self) -> int:
        return 0

    def start(self) -> None:
        pass

    def has_room(self, sender: Sender) -> bool:
        return True

    def add(self, arrival: Arrival, batch: FeedBatch) -> None:
        if batch.logs:
            self._send(AddLogs(arrival, batch.logs))
        self._send(AddSpans(arrival, batch.parts))

    def tick(self, tick: Tick) -> None:
        self._send(tick)

    def catch_up(self, trace_id: str) -> None:
        pass

    def spans_of(self, trace_id: str) -> SpansSent:
        events = self._send(SendSpans(trace_id))
        return next((event for event in events if isinstance(event, SpansSent)), SpansSent(trace_id, (), 0))

    def stop(self, read_backlog: bool) -> None:
        self._send(Finish())

    def _send(self, message: ShardMessage) -> Sequence[ShardEvent]:
        """Returns the events of the message itself. The listener gets those, and the events of each reading."""
        with self._lock:
            self._shard.receive(message)
            events = self._shard.take_events()
            self._report(events)
            while self._shard.has_backlog:
                self._shard.read_next()
                self._report(self._shard.take_events())
            return events

    def _report(self, events: Sequence[ShardEvent]) -> None:
        self._listener.apply(events)
        for event in events:
            if isinstance(event, Fragment):
                self._shard.receive(event)
                self._listener.apply(self._shard.take_events())
