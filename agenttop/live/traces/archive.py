"""Writes a shard's runs to the store, on a thread of its own so that no verdict waits for the disk."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from agenttop.config.settings import Settings
from agenttop.live.messages import Fault
from agenttop.model.assembly import assemble
from agenttop.model.errors import AgenttopError
from agenttop.model.span import Span
from agenttop.runs.store.ingest import StoreWriter

_FLUSH_S = 2
# With more than this waiting, the shard waits for a store that works, and stops saving to one that does not.
_MOST_WAITING_SPANS = 20_000


class RunArchive:
    """The store unites the parts of a run, so each span is written once, whenever `save` is called for its run."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._settings = settings
        self._faults: deque[Fault] = deque()
        self._writer = StoreWriter(path, settings, lambda message: self._faults.append(Fault(message)))
        self._unsaved: dict[str, list[Span]] = {}
        self._ready: dict[str, list[Span]] = {}
        self._waiting_spans = 0
        self._failing = self._closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._write, name="store", daemon=True)
        self._thread.start()

    @property
    def unsaved_runs(self) -> list[str]:
        return list(self._unsaved)

    def add(self, trace_id: str, spans: Sequence[Span]) -> None:
        self._unsaved.setdefault(trace_id, []).extend(spans)

    def discard(self, trace_id: str) -> None:
        self._unsaved.pop(trace_id, None)

    def save(self, trace_id: str) -> None:
        if not (spans := self._unsaved.pop(trace_id, None)):
            return
        with self._changed:
            self._changed.wait_for(lambda: self._waiting_spans < _MOST_WAITING_SPANS or self._failing)
            if self._waiting_spans >= _MOST_WAITING_SPANS:
                self._faults.append(Fault("runs are being left out of the store until it can be written again"))
                return
            self._ready.setdefault(trace_id, []).extend(spans)
            self._waiting_spans += len(spans)
            if self._waiting_spans > _MOST_WAITING_SPANS // 2 and not self._failing:
                self._changed.notify_all()

    def take_faults(self) -> Iterator[Fault]:
        while self._faults:
            yield self._faults.popleft()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()

    def _write(self) -> None:
        handed_over, closing = 0, False
        while not closing:
            with self._changed:
                if not self._closing and (self._failing or self._waiting_spans <= _MOST_WAITING_SPANS // 2):
                    self._changed.wait(_FLUSH_S)
                ready, self._ready, closing = self._ready, {}, self._closing
            handed_over += sum(map(len, ready.values()))
            written = self._flush(list(ready.values()), closing)
            with self._changed:
                self._failing = not written
                if not self._writer.waiting:
                    self._waiting_spans, handed_over = self._waiting_spans - handed_over, 0
                self._changed.notify_all()

    def _flush(self, runs: list[list[Span]], closing: bool) -> bool:
        try:
            for spans in runs:
                self._writer.add(assemble(spans, correct_skew=self._settings.correct_skew))
            (self._writer.close if closing else self._writer.flush)()
        except AgenttopError as error:
            outcome = "the latest runs are not stored" if closing else "the rules go on, and it is tried again"
            self._faults.append(Fault(f"{error}; {outcome}"))
            return False
        except Exception as error:  # Trying these runs again would fail again.
            self._faults.append(Fault.of("some runs could not be stored", error))
            self._writer.waiting.clear()
        return True
