"""The spans that were acknowledged and have yet to be read."""

from collections import OrderedDict, deque

from agenttop.live.messages import AddSpans, Arrival
from agenttop.sources.feeds.batch import Sender, TracePart


class Backlog:
    """Senders take turns, so a flood from one delays no other.

    Each sender has two queues. Its runs that can still be halted take turns with those whose root has come.
    """

    def __init__(self) -> None:
        self._parts: dict[str, list[tuple[Arrival, TracePart]]] = {}
        self._queues: OrderedDict[tuple[Sender, bool], deque[str]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, trace_id: str) -> bool:
        return trace_id in self._parts

    def add(self, added: AddSpans) -> None:
        for part in added.parts:
            if part.trace_id not in self._parts:
                self._queues.setdefault((added.arrival.sender, part.has_root), deque()).append(part.trace_id)
            self._parts.setdefault(part.trace_id, []).append((added.arrival, part))

    def next_trace_id(self) -> str | None:
        while self._queues:
            key, queue = self._queues.popitem(last=False)
            trace_id = queue.popleft()
            if queue:
                self._queues[key] = queue
            # Otherwise it was taken out of turn.
            if trace_id in self._parts:
                return trace_id
        return None

    def take(self, trace_id: str) -> list[tuple[Arrival, TracePart]]:
        parts = self._parts.pop(trace_id, [])
        if not self._parts:
            self._queues.clear()
        return parts
