"""Gathers indented records that a log tool printed with a prefix before every line.

Whatever stands before a record's opening brace is its prefix. Later lines belong to the record if they have the same
prefix, apart from any date and time in it. So the records of several containers can be interleaved.
"""

import re
from functools import lru_cache

from msgspec import Struct, field

from agenttop.model.patterns import lazy_pattern

_LONGEST_PREFIX = 400
_MOST_OPEN = 256
# Only its shape is compared. The last form is seconds since 1970 or since boot.
_TIME = lazy_pattern(
    rb"(?:[A-Z][a-z]{2} ){1,2} ?\d\d? \d\d:\d\d:\d\d(?:\.\d+)?"
    rb"|(?:[A-Z][a-z]{2} )?(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    rb"|(?<![\w.-]) *\d+\.\d{3,}(?![\w.])|\b\d{10,}\b"
)
# `docker compose` pads its names to the longest one so far.
_PADDING = lazy_pattern(rb" +(?=\S)")


class PrefixedRecord(Struct):
    prefix: re.Pattern[bytes]
    first_line: int
    lines: list[bytes] = field(default_factory=lambda: [b"{"])
    size: int = 0
    depth: int = 1
    # The journal can strip the spaces at the start of each line.
    indented: bool = False

    def add(self, line: bytes) -> None:
        self.indented = self.indented or line.startswith((b" ", b"\t"))
        self.size += len(line)
        if self.indented:
            self.depth = int(line != b"}")
            self.lines.append(line)
        else:
            self.depth += line.endswith((b"{", b"[")) - line.startswith((b"}", b"]"))
            self.lines.append(b" " + line)

    @property
    def is_whole(self) -> bool:
        return self.depth <= 0


class PrefixedLines:
    def __init__(self) -> None:
        # Oldest first.
        self._open: list[PrefixedRecord] = []
        self._ended: list[PrefixedRecord] = []

    def open(self, line: bytes, number: int) -> bool:
        """Starts a record at a line that ends in its opening brace."""
        if len(line) > _LONGEST_PREFIX:
            return False
        self._open.append(PrefixedRecord(_pattern(tuple(_TIME.split(line[:-1]))), number))
        if len(self._open) > _MOST_OPEN:
            self._ended.append(self._open.pop(0))
        return True

    def add(self, line: bytes) -> PrefixedRecord | None:
        """The open record that the line continues, if there is one."""
        for position in reversed(range(len(self._open))):
            record = self._open[position]
            if prefix := record.prefix.match(line):
                rest = line[prefix.end() :]
                # The next record begins, so the end of this one was lost.
                if rest == b"{" and record.indented:
                    self._ended.append(self._open.pop(position))
                    return None
                record.add(rest)
                if record.is_whole:
                    self._ended.append(self._open.pop(position))
                return record
        return None

    def take_ended(self, final: bool = False) -> list[PrefixedRecord]:
        """The records that will get no more lines, whole or not."""
        ended, self._ended = self._ended, []
        if final:
            ended, self._open = ended + self._open, []
        return ended


@lru_cache(maxsize=_MOST_OPEN)
def _pattern(between_times: tuple[bytes, ...]) -> re.Pattern[bytes]:
    parts = (rb"\ +".join(map(re.escape, _PADDING.split(part))) for part in between_times)
    return re.compile((rb"(?:" + _TIME.pattern + rb")").join(parts))
