"""What the service and its shards need of each other. Any thread may call any method."""

from collections.abc import Sequence
from typing import Protocol

from agenttop.live.messages import Arrival, ShardEvent, SpansSent, Tick
from agenttop.live.rows import RunRow
from agenttop.sources.feeds.batch import FeedBatch, Sender


class ShardListener(Protocol):
    def apply(self, events: Sequence[ShardEvent]) -> None: ...

    def rows_as_read(self) -> list[RunRow]:
        """Every run in the window, from which a new worker takes up those of one that died."""


class Shards(Protocol):
    @property
    def unread_runs(self) -> int: ...

    def start(self) -> None: ...

    def has_room(self, sender: Sender) -> bool: ...

    def add(self, arrival: Arrival, batch: FeedBatch) -> None: ...

    def tick(self, tick: Tick) -> None: ...

    def catch_up(self, trace_id: str) -> None:
        """Returns once the listener knows of all that has been added to this run."""

    def spans_of(self, trace_id: str) -> SpansSent: ...

    def stop(self, read_backlog: bool) -> None: ...
