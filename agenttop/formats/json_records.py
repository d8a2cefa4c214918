"""Splits text into JSON records: one document, one a line, or one after another with log lines between them."""

import re

import msgspec

from agenttop.formats import otlp_json
from agenttop.formats.documents import read_document
from agenttop.formats.json_text import close_cut_off, parse_json
from agenttop.formats.reading import Damage, Reading

# What may stand between records: white space, an array's punctuation, RFC 7464's separator, a byte-order mark.
_BETWEEN = re.compile(rb"(?:[\s,\]\x1e\0]++|\xef\xbb\xbf)*+")
_OPENING = re.compile(rb'\{\s*+(?:["}]|\Z)|\[\s*+(?:[\[\]{"]|\Z)')
_RUNS_ON = re.compile(rb"[\[{,]\s*\Z")
# A record on several lines stops after a bracket in the first column, or before the next record.
_LAST_LINE = re.compile(rb"\n(?:[\]}]|(?=[\[{]\s))")
_UNINDENTED_TEXT = re.compile(rb"\n[^\s\]}][^\n]*")
_TRAILING_TEXT = re.compile(r"trailing characters \(byte (\d+)\)")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


class JsonRecords:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._line = 1

    def consume(self, data: bytearray, final: bool) -> int:
        """Reads the complete records, and returns how many bytes they took."""
        position = 0
        while True:
            start = _end_of(_BETWEEN.match(data, position), position)
            self._line += data.count(b"\n", position, start)
            self._reading.place = f"line {self._line:,}"
            if start == len(data) or (end := self._read_one(data, start, final)) is None:
                return start
            self._line += data.count(b"\n", start, end)
            position = end

    def _read_one(self, data: bytearray, start: int, final: bool) -> int | None:
        """Where the record at `start` ends, or None if more of it is to come."""
        newline = data.find(b"\n", start)
        line_end = len(data) if newline < 0 else newline
        whole_line = final or newline >= 0
        with memoryview(data) as view:
            if not _OPENING.match(data, start):
                return self._read_text(bytes(view[start:line_end]), line_end) if whole_line else None
            if whole_line and otlp_json.read_well_formed(view[start:line_end], self._reading):
                return line_end
            try:
                end = start + _measure(view[start:])
            except EOFError:
                if not final:
                    return None
            except (ValueError, RecursionError):
                pass
            else:
                return end if self._read_record(view[start:end]) else self._skip(Damage.RECORD, end)
        return self._read_irregular(data, start, line_end, final) if whole_line else None

    def _read_irregular(self, data: bytearray, start: int, line_end: int, final: bool) -> int | None:
        """A record that is not strict JSON: it may hold NaN, have a log line in its midst, or be cut off."""
        end = line_end
        if _RUNS_ON.search(data, max(start, line_end - 80), line_end) and not data.startswith(b"\n{", line_end):
            if (last_line := _LAST_LINE.search(data, line_end)) is None and not final:
                return None
            end = _end_of(last_line, len(data))
        record = bytes(data[start:end]).rstrip(b", \t\r\n")
        if self._read_record(record) or (end > line_end and self._read_record(_UNINDENTED_TEXT.sub(b"", record))):
            return end
        if record == b"[":
            return end  # an array with a record on each line, some of them damaged
        if not final or _end_of(_BETWEEN.match(data, end), end) < len(data) or not _is_cut_off(record):
            return self._skip(Damage.RECORD, end)
        if not self._reading.recognised:
            self._read_record(close_cut_off(record))
        return self._skip(Damage.CUT_OFF, end)

    def _read_text(self, line: bytes, end: int) -> int:
        """A log line, which may end in a record."""
        opening = line.find(b'{"')
        if opening < 0 or b"span" not in line.lower() or not self._read_record(line[opening:]):
            self._reading.skip(Damage.TEXT, repr(line[:40].decode(errors="replace").strip()))
        return end

    def _read_record(self, record: bytes | memoryview) -> bool:
        """False when it is not JSON."""
        if otlp_json.read_well_formed(record, self._reading):
            return True
        try:
            document = parse_json(record)
        except ValueError:
            return False
        except RecursionError:
            self._reading.skip(Damage.RECORD, self._reading.too_deep)
        else:
            read_document(document, self._reading)
        return True

    def _skip(self, damage: Damage, end: int) -> int:
        self._reading.skip(damage, "not valid JSON" if damage is Damage.RECORD else "")
        return end


def _end_of(match: re.Match[bytes] | None, otherwise: int) -> int:
    return match.end() if match else otherwise


def _measure(data: bytes | memoryview) -> int:
    """The length of the JSON value that `data` starts with, found without building it. EOFError if it is cut off."""
    try:
        _check_syntax(data)
    except msgspec.DecodeError as error:
        if trailing := _TRAILING_TEXT.search(str(error)):
            return int(trailing[1]) - 1
        raise (EOFError if "truncated" in str(error) else ValueError)(error) from None
    return len(data)


def _is_cut_off(record: bytes) -> bool:
    try:
        _measure(record)
    except EOFError:
        return True
    except (ValueError, RecursionError):
        pass
    return False
