"""Files cut into pieces that can be read apart, on any core."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from agenttop.config.limits import MB, Limits
from agenttop.formats.decoder import Decoder, read_batches
from agenttop.formats.framing.compression import GZIP_MAGIC, ZSTD_MAGIC
from agenttop.model.errors import InputError
from agenttop.model.span import Span
from agenttop.sources.files.paths import InputFile
from agenttop.sources.files.sweep import Metered

_HEAD_BYTES = 1 << 16
# Each line of such a file stands alone. In other formats a record may depend on an earlier one, such as a header.
_OTLP_LINE = (b'{"resourceSpans"', b'{"resource_spans"')
_USUAL_COMPRESSION = 10
# A file that cannot be cut is one piece, if it is no larger than this many.
_MOST_PIECES_IN_ONE = 4


class Piece(Struct, frozen=True):
    path: Path
    start: int
    end: int
    # About how many bytes it holds once it is decompressed.
    weight: int


class NotCleanError(Exception):
    """A piece holds no spans, or not only spans. Damage and log records are dealt with in the light of all files."""


def cut_files(files: Sequence[InputFile], limits: Limits, size: int) -> list[list[Piece]] | None:
    """Groups of pieces of about `size` bytes, in file order. None if some file must be read from start to end."""
    groups: list[list[Piece]] = []
    held = 0
    try:
        for file in files:
            if file.path is None or file.size is None or file.size > limits.file_mb * MB:
                return None
            for piece in _pieces(file.path.absolute(), file.size, size):
                if piece.weight > _MOST_PIECES_IN_ONE * size:
                    return None
                if not groups or held + piece.weight > size:
                    groups.append([])
                    held = 0
                groups[-1].append(piece)
                held += piece.weight
    except OSError:
        return None
    return groups


def read_pieces(pieces: Sequence[Piece], limits: Limits, *, skim: bool = False) -> Iterator[list[Span]]:
    """Their spans in batches, as `read_batches` gives them."""
    for piece in pieces:
        decoder, found = Decoder(limits, skim=skim), False
        try:
            with piece.path.open("rb") as file:
                file.seek(piece.start)
                for spans in read_batches(Metered(file, piece.end - piece.start), decoder):
                    if decoder.problems or decoder.take_logs():
                        raise NotCleanError
                    found = found or bool(spans)
                    yield spans
        except (InputError, OSError):
            raise NotCleanError from None
        if not found:
            raise NotCleanError


def begins_with_logs(file: InputFile, limits: Limits) -> bool:
    decoder = Decoder(limits, skim=True)
    try:
        with file.open() as stream:
            while (data := stream.read(_HEAD_BYTES)) and not decoder.feed(data):
                if decoder.take_logs():
                    return True
        if not data:
            decoder.finish()
    except (InputError, OSError):
        return False
    return bool(decoder.take_logs())


def _pieces(path: Path, file_size: int, size: int) -> Iterator[Piece]:
    with path.open("rb") as file:
        head = file.read(len(max(_OTLP_LINE, key=len)))
        if not head.startswith(_OTLP_LINE):
            is_compressed = head.startswith((GZIP_MAGIC, ZSTD_MAGIC))
            yield Piece(path, 0, file_size, file_size * (_USUAL_COMPRESSION if is_compressed else 1))
            return
        start = 0
        while start < file_size:
            file.seek(start + size)
            file.readline(_MOST_PIECES_IN_ONE * size)
            end = min(file.tell(), file_size)
            yield Piece(path, start, end, end - start)
            start = end
