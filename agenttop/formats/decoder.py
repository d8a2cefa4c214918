"""Bytes of any supported format to spans, all at once or as they arrive. The first bytes decide how they are read."""

import codecs
import json
from collections.abc import Iterator
from typing import Protocol

from agenttop.config.limits import MB, Limits
from agenttop.formats.decoding import Damage, Decoded, Decoding
from agenttop.formats.framing.binary_records import BATCH_TAG, PREFIX_BYTES, PrefixedRecords, ProtobufBatches
from agenttop.formats.framing.compression import GZIP_MAGIC, ZSTD_MAGIC, Inflater
from agenttop.formats.framing.csv_records import CsvRecords
from agenttop.formats.framing.json_records import JsonRecords
from agenttop.model.errors import InputError, LimitError
from agenttop.model.logs import LogRecord
from agenttop.model.memory import collector_paused
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import Span

_CHUNK_BYTES = 1 << 20
_HEAD_BYTES = 1 << 16
# A longer line may be many records with nothing between them, which must not all wait in memory.
_LONGEST_UNTRIED_LINE = 16 * _CHUNK_BYTES
_MAGIC_BYTES = 8
_MOST_WRAPPINGS = 4
_CONTROL_BYTE = lazy_pattern(rb"[\x01-\x08\x0e-\x1a]")
_FOREIGN = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"PAR1": "a Parquet file; export it as JSON or CSV",
    b"SQLite format": "an SQLite database; export its spans as JSON or CSV",
    b"BZh": "bzip2 data; decompress it first",
    b"\xfd7zXZ": "xz data; decompress it first",
    b"\x89PNG": "a PNG image",
    b"%PDF": "a PDF document",
    b"<!doctype html": "an HTML page, perhaps a login page saved in place of the trace",
    b"<html": "an HTML page, perhaps a login page saved in place of the trace",
}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Records(Protocol):
    def consume(self, data: bytearray, final: bool) -> int:
        """Reads the complete records at the start of `data`, and returns how many bytes they took."""


class Decoder:
    """Takes an input in pieces of any size. It raises only LimitError; whatever else is wrong is counted."""

    def __init__(self, limits: Limits, *, endless: bool = False, skim: bool = False) -> None:
        """`endless` is for a followed file, whose total size has no limit. For `skim`, see `Decoding`."""
        self.decoding = Decoding(limits, endless=endless, skim=skim)
        self._stream = _Stream(self.decoding, wrappings=0)

    def feed(self, data: bytes) -> list[Span]:
        """The spans of the records that are now complete."""
        self.decoding.count_read(len(data))
        with collector_paused():
            self._stream.feed(data, final=False)
        return self.decoding.take_spans()

    def finish(self) -> list[Span]:
        with collector_paused():
            self._stream.feed(b"", final=True)
        return self.decoding.take_spans()

    def take_logs(self) -> list[LogRecord]:
        """The log records that have been read since the last call."""
        return self.decoding.take_logs()

    @property
    def skipped(self) -> int:
        return self.decoding.skipped

    @property
    def problems(self) -> tuple[str, ...]:
        return self.decoding.problems


def decode(data: bytes, limits: Limits) -> Decoded:
    """An empty answer gives no spans. Data in which nothing is known raises InputError."""
    decoder = Decoder(limits)
    spans = decoder.feed(data) + decoder.finish()
    if not spans and decoder.skipped:
        raise decoder.decoding.failure()
    return Decoded(spans, decoder.problems, decoder.skipped, decoder.take_logs())


def read_batches(stream: Readable, decoder: Decoder) -> Iterator[list[Span]]:
    """One batch, perhaps empty, for each piece read. The same bytes always give the same batches."""
    while data := stream.read(_CHUNK_BYTES):
        yield decoder.feed(data)
    yield decoder.finish()


class _Stream:
    """Holds back bytes until their format is known, and then until they make a whole record."""

    def __init__(self, decoding: Decoding, wrappings: int) -> None:
        self._decoding = decoding
        self._wrappings = wrappings
        self._pending = bytearray()
        self._records: _Records | None = None
        self._retry_at = 0
        self._in_hole = False

    def feed(self, data: bytes, final: bool) -> None:
        pending, limits = self._pending, self._decoding.limits
        pending += data
        # A file that was emptied while its writer kept its place, as by logrotate's copytruncate, begins with zeros.
        if self._records is None and (self._in_hole or pending.startswith(bytes(_MAGIC_BYTES))):
            pending[:] = pending.lstrip(b"\0")
            self._in_hole = not pending
        too_large = len(pending) > limits.record_mb * MB
        if len(pending) < self._retry_at and not final and not too_large:
            return
        self._records = self._records or self._detect(bytes(pending[:_HEAD_BYTES]), final)
        if self._records is None:
            return
        # More is about to come, and trying the line that is cut off would cost as much as reading it.
        more_comes = len(data) >= _HEAD_BYTES and not (final or self._decoding.endless)
        whole_lines = 0
        if more_comes and isinstance(self._records, JsonRecords):
            whole_lines = pending.rfind(b"\n") + 1
            if not (whole_lines or too_large) and len(pending) < _LONGEST_UNTRIED_LINE:
                return
        rest = pending[whole_lines:] if whole_lines else bytearray()
        del pending[len(pending) - len(rest) :]
        del pending[: self._records.consume(pending, final)]
        pending += rest
        self._decoding.check_record_size(len(pending))
        # Looking for the end of a huge document after every piece would be quadratic.
        self._retry_at = 2 * len(pending) if len(pending) > _CHUNK_BYTES and not self._decoding.endless else 0

    def _detect(self, head: bytes, final: bool) -> _Records | None:
        """None until there is enough to tell."""
        decoding = self._decoding
        if len(head) < _MAGIC_BYTES and not final:
            return None
        if head.startswith((GZIP_MAGIC, ZSTD_MAGIC)):
            if self._wrappings >= _MOST_WRAPPINGS:
                return _Foreign(decoding, "data that is compressed again and again")
            return _Compressed(decoding, "gzip" if head.startswith(GZIP_MAGIC) else "zstd", self._inner())
        for magic, description in _FOREIGN.items():
            if head.lstrip()[: len(magic)].lower() == magic.lower():
                return _Foreign(decoding, description)
        if head[:1] < b"\t" and head[PREFIX_BYTES:].startswith((b"{", b"\n", ZSTD_MAGIC)):
            return PrefixedRecords(decoding)
        is_binary = _CONTROL_BYTE.search(head, 0, 256)
        if is_binary and head[0] == BATCH_TAG:
            return ProtobufBatches(decoding)
        if not (encoding := json.detect_encoding(head)).startswith("utf-8") and self._wrappings < _MOST_WRAPPINGS:
            return _Transcoded(encoding, self._inner())
        text = head.removeprefix(codecs.BOM_UTF8).lstrip()
        if not final and len(head) < _HEAD_BYTES and b"\n" not in text and not text.startswith((b'{"', b"[{")):
            return None
        if is_binary and b'{"' not in head and b"{\n" not in head:
            return _Foreign(decoding, "binary data of an unknown kind")
        return CsvRecords.detect(head, decoding) or JsonRecords(decoding)

    def _inner(self) -> "_Stream":
        return _Stream(self._decoding, self._wrappings + 1)


class _Compressed:
    def __init__(self, decoding: Decoding, method: str, inner: _Stream) -> None:
        self._decoding = decoding
        self._inflater: Inflater | None = Inflater(method)
        self._inner = inner

    def consume(self, data: bytearray, final: bool) -> int:
        try:
            for piece in self._inflater.inflate_file(bytes(data), self._decoding) if self._inflater else ():
                self._inner.feed(piece, final=False)
        except LimitError:
            raise
        except InputError as error:
            self._decoding.skip(Damage.REST, error)
            self._inflater = None
        if final:
            self._inner.feed(b"", final=True)
            if self._inflater and self._inflater.mid_frame:
                self._decoding.skip(Damage.REST, "the compressed data is cut off")
        return len(data)


class _Transcoded:
    def __init__(self, encoding: str, inner: _Stream) -> None:
        self._decode = codecs.getincrementaldecoder(encoding)("replace").decode
        self._inner = inner

    def consume(self, data: bytearray, final: bool) -> int:
        self._inner.feed(self._decode(data, final).encode(), final)
        return len(data)


class _Foreign:
    def __init__(self, decoding: Decoding, description: str) -> None:
        decoding.skip(Damage.FOREIGN, description)

    def consume(self, data: bytearray, final: bool) -> int:
        return len(data)
