"""The runs with spans that were acknowledged and have yet to be read."""

from collections import OrderedDict
from collections.abc import Sequence

from agenttop.live.run import Run, packed_size
from agenttop.live.window import Window
from agenttop.model.lazy_batch import LazyBatch
from agenttop.model.span import Span


class Backlog:
    """Each list is in order of arrival. A run is `ending` once its root has come, and else `growing`."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self.growing: OrderedDict[str, Run] = OrderedDict()
        # The last spans of a run stay in their batch until its turn, since it is too late to halt it.
        self.ending: OrderedDict[str, Run | LazyBatch] = OrderedDict()
        self._packed_size = 0

    def __len__(self) -> int:
        return len(self.growing) + len(self.ending)

    @property
    def trace_ids(self) -> list[str]:
        return [*self.growing, *self.ending]

    @property
    def size(self) -> int:
        """About how many bytes its spans hold, or will once they are unpacked."""
        return self._window.unread_size + self._packed_size

    def add(self, spans: Sequence[Span], now_ns: int) -> None:
        if isinstance(spans, LazyBatch) and not spans.is_unpacked and self.ending.keys().isdisjoint(spans.ended):
            self._put_off(spans)
            spans = spans.running
        for trace_id in {span.trace_id for span in spans} if self._packed_size else ():
            self._unpack(trace_id, now_ns)
        self._admit(spans, now_ns)

    def take(self, trace_id: str, now_ns: int) -> Run | None:
        """The run, for the caller to read. None if it has nothing new."""
        self._unpack(trace_id, now_ns)
        run = self.growing.pop(trace_id, None) or self.ending.pop(trace_id, None)
        return run if isinstance(run, Run) else None

    def _put_off(self, batch: LazyBatch) -> None:
        self._packed_size += packed_size(batch)
        for trace_id in batch.ended:
            self.growing.pop(trace_id, None)
            self.ending[trace_id] = batch

    def _unpack(self, trace_id: str, now_ns: int) -> None:
        if not isinstance(batch := self.ending.get(trace_id), LazyBatch):
            return
        self._packed_size -= packed_size(batch)
        self._admit(batch.unpack_ended(), now_ns)
        for ended in batch.ended:
            if (run := self._window.get(ended)) and run.unread_size:
                self.ending[ended] = run
            else:  # All its spans had been sent before.
                del self.ending[ended]

    def _admit(self, spans: Sequence[Span], now_ns: int) -> None:
        roots = {span.trace_id for span in spans if span.parent_id is None}
        for run in self._window.add(spans, now_ns):
            if run.trace_id in roots:
                self.growing.pop(run.trace_id, None)
                self.ending[run.trace_id] = run
            elif run.trace_id not in self.ending:
                self.growing[run.trace_id] = run
