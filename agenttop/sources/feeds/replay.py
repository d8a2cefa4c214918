"""Plays recorded batches back at the pace at which they came."""

import time
from collections.abc import Iterable

from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.feeds.feed import PullingFeed

_TICK_S = 0.1
# A recording that was appended to the next day holds a night of silence.
_LONGEST_SILENCE_S = 300


class Replay(PullingFeed):
    """`speed` is a multiple of real time; infinity plays as fast as the sink takes spans.

    The sink learns the time from each batch's `received_ns`. During a pause it gets empty batches.
    """

    def __init__(self, batches: Iterable[FeedBatch], speed: float = 1.0, name: str = "replay") -> None:
        if not speed > 0:
            raise InputError("the replay speed must be above 0")
        super().__init__(name)
        self._batches = batches
        self._ns_per_second = speed * NS_PER_S
        # A moment of the recording, and when it was played.
        self._origin: tuple[int, float] | None = None

    def _lag_seconds(self) -> None:
        return None

    def _run(self) -> None:
        for batch in self._batches:
            if self._ns_per_second != float("inf"):
                self._wait_until(batch.received_ns or 0)
            self._deliver(batch)

    def _wait_until(self, due_ns: int) -> None:
        origin_ns, played_at = self._origin = self._origin or (due_ns, time.monotonic())
        left_s = played_at + (due_ns - origin_ns) / self._ns_per_second - time.monotonic()
        if left_s > _LONGEST_SILENCE_S:
            # Its last second is played, so that a stalled run is seen to be stalled.
            self._origin, left_s = (due_ns, time.monotonic() + 1), 1
        due_at = time.monotonic() + left_s
        while (left_s := due_at - time.monotonic()) > _TICK_S:
            self._deliver(FeedBatch(received_ns=due_ns - round(left_s * self._ns_per_second)))
            self._pause(_TICK_S)
        self._pause(max(left_s, 0))
