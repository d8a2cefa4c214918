"""Writes what a feed brings as OTLP JSON lines, before the sender is told that it arrived."""

import os
import threading
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path

from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_logs_json
from agenttop.model.errors import InputError
from agenttop.model.units import plural
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.feeds.feed import Feed, FeedStatus, Sink
from agenttop.sources.feeds.recording import stamped

_LINE_STARTS = (b'{"resourceSpans"', b'{"resourceLogs":')


class Recorded:
    """A feed whose batches are also appended to a file. A file that fails costs the recording, never the rules."""

    def __init__(self, feed: Feed, path: Path) -> None:
        self._feed = feed
        self._path = path
        self._lock = threading.Lock()
        self._failure: str | None = None
        self._missing_spans = 0
        self._has_lines = self._was_deleted = self._mid_line = False
        # Stamps go by the monotonic clock, so that a jump of the system's makes no stall in a replay.
        self._clock_offset_ns = time.time_ns() - time.monotonic_ns()

    def start(self, sink: Sink) -> None:
        self._sink = sink
        try:
            self._open()
        except OSError as error:
            raise InputError(f"cannot record to {self._path}: {error.strerror}") from None
        try:
            self._feed.start(self._take)
        except BaseException:
            self._file.close()
            raise

    def stop(self) -> None:
        self._feed.stop()
        with self._lock, self._file:
            if self._has_lines and not self._file.closed:
                # So that a replay lasts as long, and finds the stalls that came after the last span.
                self._append(stamped(encode_otlp_json(()), self._now_ns()), 0)

    def status(self) -> FeedStatus:
        status, warnings = self._feed.status(), []
        if self._failure:
            warnings.append(f"cannot record to {self._path}: {self._failure}; the rules still see every span")
        elif self._missing_spans:
            warnings.append(f"{self._path} lacks {plural(self._missing_spans, 'span')} that could not be written")
        if self._was_deleted:
            warnings.append(f"{self._path} was deleted; the recording goes on in a new file of that name")
        return replace(status, warnings=(*warnings, *status.warnings))

    def _now_ns(self) -> int:
        return time.monotonic_ns() + self._clock_offset_ns

    def _take(self, batch: FeedBatch) -> bool:
        # Under one lock, so that the file has the batches in the order in which the rules saw them.
        with self._lock:
            if self._file.closed or not self._sink(batch):
                return False
            lines = [encode_otlp_json(batch)] if batch.parts else []
            lines += [encode_otlp_logs_json(batch.logs)] if batch.logs else []
            if lines:
                received_ns = batch.received_ns or self._now_ns()
                self._append(b"".join(stamped(line, received_ns) for line in lines), batch.span_count)
            return True

    def _append(self, lines: bytes, span_count: int) -> None:
        written = 0
        try:
            self._follow_name()
            # A line that a kill cut off is ended first, so that it costs only itself.
            whole = b"\n" + lines if self._mid_line else lines
            while written < len(whole):
                written += self._file.write(memoryview(whole)[written:])
        except OSError as error:
            self._failure = error.strerror
            self._missing_spans += span_count
            if written and not self._take_back(written):
                self._mid_line = True
        else:
            self._failure, self._mid_line, self._has_lines = None, False, True

    def _follow_name(self) -> None:
        """Opens the path again if the open file has been deleted or rotated away."""
        opened = os.fstat(self._file.fileno())
        with suppress(FileNotFoundError):
            if os.path.samestat(opened, self._path.stat()):
                return
        old = self._file
        self._open()
        old.close()
        self._was_deleted |= not opened.st_nlink

    def _open(self) -> None:
        first, last = _ends(self._path)
        if not any(start.startswith(first) for start in _LINE_STARTS):
            raise OSError(0, "it holds something other than a recording; choose a new name")
        # Unbuffered, so that a kill loses nothing; private, since spans hold prompts.
        self._file = FileIO(self._path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))
        self._mid_line = last not in b"\n"

    def _take_back(self, size: int) -> bool:
        """Removes the part of a line that fitted, which every reader would report as damage."""
        with suppress(OSError):
            if (end := self._file.tell()) == os.fstat(self._file.fileno()).st_size:
                self._file.truncate(end - size)
                return True
        return False


def _ends(path: Path) -> tuple[bytes, bytes]:
    if not path.is_file() or not path.stat().st_size:
        return b"", b""
    with path.open("rb") as file:
        first = file.readline(len(_LINE_STARTS[0])).rstrip()
        file.seek(-1, os.SEEK_END)
        return first, file.read()
