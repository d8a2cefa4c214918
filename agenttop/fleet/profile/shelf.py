"""Lets a screen open any trace that streamed past, without holding it in memory or asking its source again."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Lock

import zstandard

from agenttop.model.errors import InputError
from agenttop.model.trace import Trace
from agenttop.sources.files.paths import reason


class Shelf:
    """Traces by id, compressed in a temporary file that has no name: nobody else can read it or write to it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="agenttop-", buffering=0)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._problem: str | None = None
        self._lock = Lock()

    @property
    def is_empty(self) -> bool:
        return not self._places

    def keeping(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        """Passes the traces on. A full disk costs the examples, not the profile."""
        compressor = zstandard.ZstdCompressor(level=1)
        for trace in traces:
            if self._problem is None:
                try:
                    with suppress(RecursionError):
                        self._put(trace.trace_id, compressor.compress(pickle.dumps(trace, pickle.HIGHEST_PROTOCOL)))
                except OSError as error:
                    self._problem = reason(error)
            yield trace

    def take(self, trace_id: str) -> Trace:
        if trace_id not in self._places:
            cause = f" ({self._problem})" if self._problem else ""
            raise InputError(f"Trace {trace_id} is not at hand{cause}. Open it with `agenttop trace`.")
        offset, size = self._places[trace_id]
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        trace: Trace = pickle.loads(zstandard.decompress(data))
        return trace

    def close(self) -> None:
        self._file.close()

    def _put(self, trace_id: str, data: bytes) -> None:
        with self._lock:
            offset = self._file.seek(0, 2)
            if self._file.write(data) == len(data):
                self._places[trace_id] = (offset, len(data))
