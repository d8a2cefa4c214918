"""Writes what a feed brings as OTLP JSON lines, before anyone is told that it arrived."""

import os
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.errors import InputError
from agenttop.model.span import Span
from agenttop.sources.feeds.feed import Feed, FeedStatus, Sink

_OTLP_START = b'{"resourceSpans"'
_REFUSALS_REMEMBERED = 256


class Recorded:
    """A feed whose spans are also appended to a file. While they cannot be written, they are refused."""

    def __init__(self, feed: Feed, path: Path) -> None:
        self._feed = feed
        self._path = path
        self._problem: str | None = None
        self._lock = threading.Lock()
        # Lines that were written and then refused by the sink. They will be sent again.
        self._refused: deque[int] = deque(maxlen=_REFUSALS_REMEMBERED)

    def start(self, sink: Sink) -> None:
        self._sink = sink
        self._file, self._mid_line = _open_to_append(self._path)
        try:
            self._feed.start(self._take)
        except BaseException:
            self._file.close()
            raise

    def stop(self) -> None:
        self._feed.stop()
        with self._lock:
            self._file.close()

    def status(self) -> FeedStatus:
        status = self._feed.status()
        return replace(status, problem=self._problem or status.problem)

    def now_ns(self) -> int:
        return self._feed.now_ns()

    def _take(self, spans: Sequence[Span]) -> bool:
        line = encode_otlp_json(spans) + b"\n"
        with self._lock:
            if self._refused and hash(line) in self._refused:
                self._refused.remove(hash(line))
            elif self._file.closed or not self._append(line):
                return False
            taken = self._sink(spans)
            if not taken:
                self._refused.append(hash(line))
            return taken

    def _append(self, line: bytes) -> bool:
        """A line that a kill cut off is ended first, so that it costs only itself."""
        whole = b"\n" + line if self._mid_line else line
        written = 0
        try:
            while written < len(whole):
                written += self._file.write(memoryview(whole)[written:])
        except OSError as error:
            self._problem = f"cannot record to {self._path}: {error.strerror}; spans are refused until that is mended"
            if written and not self._take_back(written):
                self._mid_line = True
            return False
        self._problem, self._mid_line = None, False
        return True

    def _take_back(self, size: int) -> bool:
        """The part of a line that fitted would read as lost spans, though they are sent again."""
        with suppress(OSError):
            if (end := self._file.tell()) == os.fstat(self._file.fileno()).st_size:
                self._file.truncate(end - size)
                return True
        return False


def _open_to_append(path: Path) -> tuple[FileIO, bool]:
    """Also says whether the file ends in the middle of a line."""
    try:
        first, last = _ends(path)
        if not _OTLP_START.startswith(first):
            raise InputError(f"cannot record to {path}: it holds something other than a recording; choose a new name")
        # Unbuffered, so that a kill loses nothing; private, since spans hold prompts.
        return FileIO(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)), last not in b"\n"
    except OSError as error:
        raise InputError(f"cannot record to {path}: {error.strerror}") from None


def _ends(path: Path) -> tuple[bytes, bytes]:
    if not path.is_file() or not path.stat().st_size:
        return b"", b""
    with path.open("rb") as file:
        first = file.readline(len(_OTLP_START)).rstrip()
        file.seek(-1, os.SEEK_END)
        return first, file.read()
