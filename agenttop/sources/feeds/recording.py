"""Reads a file as the batches in which it arrived, for a replay.

Each line of a recording is one request, and ends with an extra field that says when it came. Readers of OTLP ignore
fields that they do not know.
"""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from agenttop.config.limits import Limits
from agenttop.config.settings import Settings
from agenttop.formats.decoding import Decoding
from agenttop.formats.framing.compression import GZIP_MAGIC, ZSTD_MAGIC, Inflater
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.model.errors import InputError, LimitError
from agenttop.model.logs import LogRecord
from agenttop.model.span import NS_PER_MS, Span
from agenttop.model.units import plural
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.files.load import Progress, load_spans
from agenttop.sources.files.paths import InputFile, find_files, reason

_STAMP = re.compile(rb',"receivedUnixNano":"(\d{1,19})"\}\s*$')
_STAMP_BYTES = 64
_CHUNK_BYTES = 1 << 20
# Without stamps, what ended within this time is read at once. The loop rule still takes each step on its own.
_TOGETHER_NS = 250 * NS_PER_MS


def stamped(request: bytes, received_ns: int) -> bytes:
    """A line of a recording, from a request in OTLP JSON."""
    return b'%b,"receivedUnixNano":"%d"}\n' % (request.removesuffix(b"}"), received_ns)


def recorded_batches(
    path: str, settings: Settings, notify: Callable[[str], object], progress: Progress | None = None
) -> Iterator[FeedBatch]:
    """Each has its `received_ns`. A file that `--record` did not write is played in the order in which spans ended."""
    files = find_files([path])
    if len(files) == 1 and _is_recording(files[0], settings.limits):
        return _as_received(files[0], settings.limits, notify)
    decoded = load_spans([path], settings, progress)
    for problem in decoded.problems:
        notify(problem)
    return as_ended(decoded.spans, decoded.logs)


def as_ended(spans: list[Span], logs: list[LogRecord]) -> Iterator[FeedBatch]:
    timed: list[tuple[int, Span | LogRecord]] = [(max(span.start_ns, span.end_ns), span) for span in spans]
    timed += [(log.time_ns, log) for log in logs if log.time_ns]
    for _, grouped in groupby(sorted(timed, key=itemgetter(0)), key=lambda pair: pair[0] // _TOGETHER_NS):
        times, records = zip(*grouped, strict=True)
        batch = FeedBatch.of(
            [record for record in records if isinstance(record, Span)],
            [record for record in records if isinstance(record, LogRecord)],
        )
        yield replace(batch, received_ns=times[-1], sent_together=False)


def _is_recording(file: InputFile, limits: Limits) -> bool:
    try:
        return file.size is not None and _received_ns(next(_lines(file, limits), b"")) is not None
    except InputError:
        return False  # Loading it says what is wrong.


def _received_ns(line: bytes) -> int | None:
    return int(stamp[1]) if (stamp := _STAMP.search(line[-_STAMP_BYTES:])) else None


def _as_received(file: InputFile, limits: Limits, notify: Callable[[str], object]) -> Iterator[FeedBatch]:
    received_ns, damaged = 0, 0
    for line in filter(bytes.strip, _lines(file, limits)):
        try:
            decoded = decode_otlp_json(line, limits)
        except InputError:
            damaged += 1
            continue
        received_ns = max(_received_ns(line) or 0, received_ns)
        yield replace(FeedBatch.of(decoded.spans, decoded.logs), received_ns=received_ns)
    if damaged:
        notify(f"{file.name}: skipped {plural(damaged, 'unreadable line')}")


def _lines(file: InputFile, limits: Limits) -> Iterator[bytes]:
    decoding, line = Decoding(limits), bytearray()
    try:
        for chunk in _chunks(file, decoding):
            for piece in BytesIO(chunk):
                line += piece
                decoding.check_record_size(len(line))
                if line.endswith(b"\n"):
                    yield bytes(line)
                    line.clear()
    except (OSError, InputError) as error:
        raise (LimitError if isinstance(error, LimitError) else InputError)(f"{file.name}: {reason(error)}") from None
    yield bytes(line)


def _chunks(file: InputFile, decoding: Decoding) -> Iterator[bytes]:
    with file.open() as stream:
        chunk = stream.read(_CHUNK_BYTES)
        method = "gzip" if chunk.startswith(GZIP_MAGIC) else "zstd" if chunk.startswith(ZSTD_MAGIC) else None
        inflater = Inflater(method) if method else None
        # It stops at the size that the file had, in case it is still being recorded.
        while chunk:
            yield from inflater.inflate_file(chunk, decoding) if inflater else (chunk,)
            chunk = stream.read(max(min(_CHUNK_BYTES, (file.size or 0) - stream.tell()), 0))
