"""Spans as the rows of a CSV or TSV table, under a header that names them as any flat span would."""

import csv
import io
import re
import unicodedata
from typing import Any

from agenttop.formats.decoding import Damage, Decoding
from agenttop.formats.vendors import flat
from agenttop.formats.vendors.columns import FlatRow, layout_of
from agenttop.model.patterns import lazy_pattern

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 10
_INTEGER = lazy_pattern(r"0|-?[1-9]\d{0,17}", re.ASCII)
_DECIMAL = lazy_pattern(r"-?\d+\.\d+", re.ASCII)
_GROUPED = lazy_pattern(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_CONTINENTAL = lazy_pattern(r"([1-9]\d{0,2}([.\s]\d{3})+|\d+)(,\d+)?")
_AMBIGUOUS = lazy_pattern(r"[1-9]\d{0,2}\.\d{3}")
_NULLS = ("", "NULL", "null", r"\N", "NaN", "NaT")
_LONGEST_CELL = 2**31 - 1


class CsvRecords:
    def __init__(self, decoding: Decoding, header: list[str], delimiter: str, lines_above: int) -> None:
        self._decoding = decoding
        decoding.recognised = True
        self._header = header
        self._delimiter = delimiter
        self._first_row = lines_above + 2
        self._lines = 0
        layout = layout_of(tuple(header))
        self._attributes = layout.attributes.keys()
        self._times = {key for field in ("start", "end", "duration") for key in layout.fields.get(field, ())}
        # The limit is global to the process, and a prompt is easily longer than its default.
        csv.field_size_limit(_LONGEST_CELL)

    @classmethod
    def detect(cls, head: bytes, decoding: Decoding) -> "CsvRecords | None":
        for number, line in enumerate(head.splitlines()[:_LINES_ABOVE_HEADER]):
            if re.match(rb"\s*[\[{]", line):
                break
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line.decode("utf-8-sig", "replace")], delimiter=delimiter), [])
                header = [cell.strip() for cell in cells]
                if {"span_id", "start"} <= layout_of(tuple(header)).fields.keys():
                    return cls(decoding, header, delimiter, number)
        return None

    def consume(self, data: bytearray, final: bool) -> int:
        end = len(data) if final else _end_of_last_row(data)
        rows = csv.reader(io.StringIO(data[:end].decode(errors="replace"), newline=""), delimiter=self._delimiter)
        for cells in rows:
            line = self._lines + rows.line_num
            self._decoding.place = f"line {line:,}"
            if line >= self._first_row and any(map(str.strip, cells)):
                self._read(cells)
        self._lines += rows.line_num
        return end

    def _read(self, cells: list[str]) -> None:
        width = len(self._header)
        if [cell.strip("\ufeff ") for cell in cells] == self._header:
            return
        if len(cells) < len(self._header) - self._header.count("") or any(cells[width:]):
            self._decoding.skip(Damage.RECORD, f"{len(cells)} cells under a header of {width}")
            return
        record = {key: self._value(key, cell.strip()) for key, cell in zip(self._header, cells, strict=False)}
        flat.read_tree(FlatRow(record), "", self._decoding)

    def _value(self, key: str, cell: str) -> Any:
        if cell in _NULLS:
            return None
        if key in self._times:
            return self._plain_number(cell)
        if key not in self._attributes:
            return cell
        plain = self._plain_number(cell)
        return int(plain) if _INTEGER.fullmatch(plain) else float(plain) if _DECIMAL.fullmatch(plain) else cell

    def _plain_number(self, cell: str) -> str:
        """Undoes a spreadsheet's formatting. Those that separate cells with semicolons write 1.250,5."""
        cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
        if self._delimiter != ";":
            return cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell
        if _AMBIGUOUS.fullmatch(cell):
            self._decoding.note(
                "Read numbers like 1.250 as having a decimal point; save without digit grouping if not."
            )
            return cell
        return re.sub(r"[.\s]", "", cell).replace(",", ".") if _CONTINENTAL.fullmatch(cell) else cell


def _end_of_last_row(data: bytearray) -> int:
    """After the last line break that is outside quotes."""
    end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end)
    while quotes % 2:
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes -= data.count(b'"', previous, end)
        end = previous
    return end
