"""Decompression in small pieces, so that a bomb is refused before it fills memory."""

import zlib
from collections.abc import Iterator
from typing import Any

from agenttop.config.limits import MB
from agenttop.formats.decoding import Decoding, over_limit
from agenttop.model.errors import InputError, LimitError

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# Input bytes to inflate at a time. Deflate expands at most 1,032 times and zstd 32,768, so a piece stays under 35 MB.
_STEP = {"gzip": 32_768, "deflate": 32_768, "zstd": 1024}
_HARMLESS_BYTES = 64 * MB


class Inflater:
    """Reads across gzip members and zstd frames."""

    def __init__(self, method: str) -> None:
        if method not in _STEP:
            raise InputError(f"unsupported compression {method!r}; use gzip, deflate or zstd")
        self._method = method
        self._frame: Any = None
        self._error: type[Exception] = zlib.error
        self._taken = self._given = 0

    @property
    def mid_frame(self) -> bool:
        return self._frame is not None

    def inflate(self, data: bytes) -> Iterator[bytes]:
        step = _STEP[self._method]
        for start in range(0, len(data), step):
            rest = data[start : start + step]
            self._taken += len(rest)
            # Tapes and block devices pad with zeros after the last frame.
            while rest := rest if self._frame else rest.lstrip(b"\0"):
                frame = self._frame or self._open_frame(rest)
                try:
                    piece = frame.decompress(rest)
                except self._error as error:
                    raise InputError(f"damaged {self._method} data: {error}") from None
                self._frame, rest = (None, frame.unused_data) if frame.eof else (frame, b"")
                self._given += len(piece)
                yield piece

    def inflate_file(self, data: bytes, decoding: Decoding) -> Iterator[bytes]:
        """The same, within the limits on files. Those are high, so a bomb is told early by how much it expands."""
        for piece in self.inflate(data):
            decoding.count_inflated(len(piece))
            if self._given > max(self._taken * decoding.limits.expansion, _HARMLESS_BYTES):
                raise LimitError(
                    f"the data expands more than {decoding.limits.expansion:g} times, as a decompression bomb does; "
                    "limits.expansion in the config file raises that limit"
                )
            yield piece

    def _open_frame(self, head: bytes) -> Any:
        if self._method == "zstd":
            import zstandard

            self._error = zstandard.ZstdError
            return zstandard.ZstdDecompressor().decompressobj()
        if self._method == "gzip":
            return zlib.decompressobj(zlib.MAX_WBITS | 16)
        # HTTP's "deflate" means a zlib stream, but some senders leave out the header.
        has_header = head[0] & 0x0F == zlib.DEFLATED and int.from_bytes(head[:2]) % 31 == 0
        return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def decompress(data: bytes, method: str, max_bytes: float, setting: str = "limits.request_mb") -> bytes:
    """A whole request or answer. `setting` is the config key that a refusal names."""
    inflater = Inflater(method)
    pieces, size = [], 0
    for piece in inflater.inflate(data):
        size += len(piece)
        if size > max_bytes:
            raise over_limit("the decompressed data", max_bytes / MB, setting)
        pieces.append(piece)
    if inflater.mid_frame:
        raise InputError(f"damaged {method} data: it is cut off")
    return b"".join(pieces)
