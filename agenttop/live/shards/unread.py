"""What has been handed to the workers and not yet read, and whether a sender may add to it."""

from collections import Counter

from msgspec import Struct

from agenttop.live.messages import Arrival
from agenttop.live.traces.window import size_of_part
from agenttop.sources.feeds.batch import Sender, TracePart

# When the backlog is full, a sender that has less than this share of it may still add, until it is twice as full.
_LIGHT_SHARE = 1 / 16


class UnreadPart(Struct, gc=False):
    arrival: Arrival
    part: TracePart
    size: int
    # It was unread when a worker died, and so may have been the cause.
    resent: bool = False


class UnreadParts:
    def __init__(self, most_bytes: float) -> None:
        self._most_bytes = most_bytes
        self.by_trace: dict[str, list[UnreadPart]] = {}
        self._size = 0
        self._size_by_sender: Counter[Sender] = Counter()

    def has_room(self, sender: Sender) -> bool:
        """Those who filled the backlog wait, so that a flood slows nobody else."""
        is_light = self._size_by_sender[sender] < self._most_bytes * _LIGHT_SHARE
        return self._size < self._most_bytes * (2 if is_light else 1)

    def add(self, arrival: Arrival, part: TracePart) -> None:
        size = size_of_part(part)
        self.by_trace.setdefault(part.trace_id, []).append(UnreadPart(arrival, part, size))
        self._size += size
        self._size_by_sender[arrival.sender] += size

    def remove(self, trace_id: str, through_batch: int) -> None:
        parts = self.by_trace.pop(trace_id, [])
        if later := [unread for unread in parts if unread.arrival.number > through_batch]:
            self.by_trace[trace_id] = later
        for unread in parts[: len(parts) - len(later)]:
            self._size -= unread.size
            self._size_by_sender[sender := unread.arrival.sender] -= unread.size
            if not self._size_by_sender[sender]:
                del self._size_by_sender[sender]
