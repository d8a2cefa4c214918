"""Shards in worker processes. A trace id always leads to the same worker."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from zlib import crc32

from agenttop.config.limits import MB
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
    SendSpans,
    ShardEvent,
    ShardPlan,
    SpansSent,
    Tick,
)
from agenttop.live.shards.interface import ShardListener
from agenttop.live.shards.process import WorkerProcess
from agenttop.live.shards.unread import UnreadParts
from agenttop.model.errors import SourceError
from agenttop.model.logs import LogRecord
from agenttop.model.units import plural
from agenttop.sources.feeds.batch import FeedBatch, Sender, TracePart

_UNREAD_SHARE_OF_CAP = 0.5
# A request about a run waits this long for its worker, and is then answered from what is known.
_PATIENCE_S = 20
_RESTART_PAUSE_S = 1
_MOST_UNHANDLED = 256


class _Slot:
    """The place of one worker, and of those that follow it."""

    def __init__(self, process: WorkerProcess) -> None:
        self.process = process
        self.ready = False
        self.ending: tuple[str, str] | None = None
        # How many messages it has been sent that it reads at once, and how many of those it has read.
        self.sent = self.handled = 0

    def send_counted(self, message: AddLogs | Fragment) -> None:
        self.sent += 1
        self.process.send(message)

    def has_handled(self, count: int) -> bool:
        return self.handled >= count or self.ending is not None


class WorkerPool:
    def __init__(self, plan: ShardPlan, listener: ShardListener) -> None:
        self._plan, self._listener = plan, listener
        self._unread = UnreadParts(plan.settings.live.max_mb * MB * _UNREAD_SHARE_OF_CAP)
        self._slots: list[_Slot] = []
        self._readers: list[threading.Thread] = []
        self._spans: dict[str, SpansSent] = {}
        self._finishing = False
        # Guards all of the above, and is notified after each report.
        self._changed = threading.Condition()

    @property
    def unread_runs(self) -> int:
        return len(self._unread.by_trace)

    def start(self) -> None:
        """Returns once every worker is ready."""
        for number in range(self._plan.workers):
            self._slots.append(_Slot(WorkerProcess(self._plan)))
            self._readers.append(
                threading.Thread(target=self._supervise, args=(number,), name="from worker", daemon=True)
            )
            self._readers[-1].start()
        with self._changed:
            self._changed.wait_for(lambda: all(slot.ready or slot.ending for slot in self._slots))
        if failed := next((slot.ending for slot in self._slots if not slot.ready), None):
            cause = failed[1].strip().rpartition("\n")[2] or failed[0]
            raise SourceError(f"a worker process could not start ({cause}); --workers 0 needs none")

    def has_room(self, sender: Sender) -> bool:
        return self._unread.has_room(sender) and all(
            slot.has_handled(slot.sent - _MOST_UNHANDLED) for slot in self._slots
        )

    def add(self, arrival: Arrival, batch: FeedBatch) -> None:
        parts: defaultdict[_Slot, list[TracePart]] = defaultdict(list)
        logs: defaultdict[_Slot, list[LogRecord]] = defaultdict(list)
        for log in batch.logs:
            # A record with no trace id finds its span by other ids, and that span may be anywhere.
            for slot in [self._slot_of(log.trace_id)] if log.trace_id else self._slots:
                logs[slot].append(log)
        with self._changed:
            for slot, records in logs.items():
                slot.send_counted(AddLogs(arrival, records))
            for part in batch.parts:
                self._unread.add(arrival, part)
                parts[self._slot_of(part.trace_id)].append(part)
            for slot, own in parts.items():
                slot.process.send(AddSpans(arrival, own))

    def tick(self, tick: Tick) -> None:
        with self._changed:
            for slot in self._slots:
                slot.process.send(tick)

    def catch_up(self, trace_id: str) -> None:
        slot, unread = self._slot_of(trace_id), self._unread.by_trace
        with self._changed:
            if trace_id in unread:
                last_batch = unread[trace_id][-1].arrival.number
                slot.process.send(ReadFirst(trace_id))
                self._wait_until(
                    lambda: slot.ending or trace_id not in unread or unread[trace_id][0].arrival.number > last_batch
                )
            self._wait_for_logs_and_fragments()

    def spans_of(self, trace_id: str) -> SpansSent:
        slot = self._slot_of(trace_id)
        with self._changed:
            self._spans.pop(trace_id, None)
            slot.process.send(SendSpans(trace_id))
            self._wait_until(lambda: trace_id in self._spans or slot.ending)
            return self._spans.pop(trace_id, SpansSent(trace_id, (), 0))

    def stop(self, read_backlog: bool) -> None:
        """No worker outlives it, even if Ctrl-C ends the wait."""
        try:
            with self._changed:
                # Each worker must still be there for the fragments that the others find.
                if read_backlog:
                    self._changed.wait_for(lambda: not self.unread_runs or any(slot.ending for slot in self._slots))
                    self._wait_for_logs_and_fragments()
                self._finishing = True
                for slot in self._slots:
                    slot.process.send(Finish())
            for reader in self._readers:
                reader.join()
        finally:
            self._finishing = True
            for slot in self._slots:
                slot.process.kill()

    def _wait_until(self, condition: Callable[[], object]) -> None:
        if not self._changed.wait_for(condition, _PATIENCE_S):
            self._listener.apply([Fault(f"a worker gave no answer in {_PATIENCE_S:g} s, so verdicts may be late")])

    def _wait_for_logs_and_fragments(self) -> None:
        """Twice, since a log record can make a fragment."""
        for _ in range(2):
            for slot, sent in [(slot, slot.sent) for slot in self._slots]:
                self._wait_until(partial(slot.has_handled, sent))

    def _slot_of(self, trace_id: str) -> _Slot:
        return self._slots[crc32(trace_id.encode(errors="replace")) % len(self._slots)]

    def _supervise(self, number: int) -> None:
        slot = self._slots[number]
        while True:
            began = time.monotonic()
            for events in slot.process.reports():
                self._listener.apply(events)
                self._take_note(slot, events)
            ending = slot.process.close()
            if not slot.ready or self._finishing:
                break
            self._listener.apply([Fault(f"a worker process died ({ending[0]}) and was restarted", ending[1])])
            time.sleep(max(began + _RESTART_PAUSE_S - time.monotonic(), 0))
            self._restart(slot)
        with self._changed:
            slot.ending = ending
            self._changed.notify_all()

    def _take_note(self, slot: _Slot, events: Sequence[ShardEvent]) -> None:
        with self._changed:
            slot.ready = True
            for event in events:
                if isinstance(event, SpansSent):
                    self._spans[event.trace_id] = event
                elif isinstance(event, CaughtUp):
                    self._unread.remove(event.trace_id, event.batch_number)
                elif isinstance(event, Handled):
                    slot.handled += 1
                elif isinstance(event, Fragment):
                    self._slot_of(event.session_run).send_counted(event)
            self._changed.notify_all()

    def _restart(self, slot: _Slot) -> None:
        """The new worker gets the totals of each run, and what was unread. That is tried once more, not for ever."""
        rows = [row for row in self._listener.rows_as_read() if self._slot_of(row.trace_id) is slot]
        process, lost = self._new_process(), 0
        with self._changed:
            slot.process, slot.handled = process, slot.sent
            process.send(Resume(rows))
            for trace_id in [trace_id for trace_id in self._unread.by_trace if self._slot_of(trace_id) is slot]:
                for unread in self._unread.by_trace[trace_id]:
                    if unread.resent:
                        lost += unread.part.span_count
                        self._unread.remove(trace_id, unread.arrival.number)
                    else:
                        unread.resent = True
                        process.send(AddSpans(unread.arrival, [unread.part]))
            if self._finishing:
                process.send(Finish())
            self._changed.notify_all()
        if lost:
            self._listener.apply(
                [Fault(f"a worker died twice on the same spans, so {plural(lost, 'span')} could not be read")]
            )

    def _new_process(self) -> WorkerProcess:
        """The system may be out of memory or of processes for a while."""
        while True:
            try:
                return WorkerProcess(self._plan)
            except OSError as error:
                self._listener.apply([Fault(f"cannot start a worker process: {error.strerror}; trying again")])
                time.sleep(_RESTART_PAUSE_S)
