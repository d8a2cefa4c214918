"""Follows a file that is being written, through rotation and truncation, or a pipe to its end."""

import os
import stat
import sys
import time
from io import FileIO
from pathlib import Path

from agenttop.config.limits import Limits
from agenttop.formats.decoder import Decoder
from agenttop.model.errors import InputError
from agenttop.model.logs import LogRecord
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.text import one_line
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.feeds.feed import PullingFeed, Sink
from agenttop.sources.files.paths import STDIN, reason

_CHUNK_BYTES = 1 << 20
_POLL_S = 0.1
# A file that was emptied and has already grown past our place is known by the bytes just before that place.
_REMEMBERED_BYTES = 4096


class Follower(PullingFeed):
    """Reads from the start of the file. `-` is standard input."""

    def __init__(self, path: str | Path, limits: Limits | None = None) -> None:
        self._path = None if str(path) == STDIN else Path(path)
        super().__init__(one_line(str(self._path or "standard input")))
        self._limits = limits or Limits()
        self._lag_s: float | None = None

    def start(self, sink: Sink) -> None:
        try:
            self._file = self._open()
        except OSError as error:
            raise InputError(f"cannot follow {self._name}: {reason(error)}") from None
        super().start(sink)

    def _open(self) -> FileIO:
        return FileIO(self._path) if self._path else FileIO(sys.stdin.fileno(), closefd=False)

    def _lag_seconds(self) -> float | None:
        return self._lag_s

    def _run(self) -> None:
        while True:
            with self._file as file:
                grows = self._path is not None and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
                self._read(file, grows)
            if not grows:
                return
            self._reopen()

    def _read(self, file: FileIO, grows: bool) -> None:
        """Returns when the file has ended, or has been replaced or rewritten."""
        decoder, skipped_before = Decoder(self._limits, endless=True), self._skipped
        last_bytes, has_spans = b"", False
        while not (grows and _was_rewritten(file, last_bytes)):
            # Asked before reading, so that what was written just before a rotation is not lost.
            is_last_read = not grows or self._was_replaced(file)
            if data := file.read(_CHUNK_BYTES):
                last_bytes = (last_bytes + data[-_REMEMBERED_BYTES:])[-_REMEMBERED_BYTES:]
                spans = decoder.feed(data)
                has_spans |= bool(spans)
                self._skipped = skipped_before + decoder.skipped
                unreadable = decoder.skipped and not has_spans
                self._problem = f"{self._name}: {decoder.decoding.failure()}" if unreadable else None
                self._hand_over(spans, decoder.take_logs())
            elif is_last_read:
                break
            else:
                self._lag_s = 0.0
                self._pause(_POLL_S)
        spans = decoder.finish()
        self._skipped = skipped_before + decoder.skipped
        self._hand_over(spans, decoder.take_logs())

    def _hand_over(self, spans: list[Span], logs: list[LogRecord]) -> None:
        self._pause(0)
        # Logs go first, so that the spans beside them are judged with all that is known of them.
        if logs:
            self._deliver(FeedBatch(logs=logs))
        if spans:
            self._lag_s = max(time.time_ns() - max(span.end_ns for span in spans), 0) / NS_PER_S
            self._deliver_spans(spans)

    def _was_replaced(self, file: FileIO) -> bool:
        """A renamed file is read on until another takes its place: its writer may not have let go yet."""
        try:
            named = os.stat(file.name)
        except OSError as error:
            self._note_absence(error)
            return False
        return not os.path.samestat(named, os.fstat(file.fileno())) and named.st_size > 0

    def _reopen(self) -> None:
        while True:
            try:
                self._file, self._problem = self._open(), None
                return
            except OSError as error:
                self._note_absence(error)
                self._pause(_POLL_S)

    def _note_absence(self, error: OSError) -> None:
        self._problem = f"{self._name}: {reason(error)}; waiting for it to come back"


def _was_rewritten(file: FileIO, last_bytes: bytes) -> bool:
    file.seek(-len(last_bytes), os.SEEK_CUR)
    return file.read(len(last_bytes)) != last_bytes
