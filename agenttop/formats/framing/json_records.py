"""Splits text into JSON records: one document, one a line, or one after another with log lines between them."""

import re
from json import JSONDecodeError

from agenttop.formats.decoding import Damage, Decoding
from agenttop.formats.documents import read_document
from agenttop.formats.framing import node_console
from agenttop.formats.framing.json_ends import end_of_value, is_cut_off, likely_end
from agenttop.formats.framing.json_text import close_cut_off, parse_json
from agenttop.formats.framing.log_prefixes import PrefixedLines
from agenttop.formats.otlp import json_reader as otlp_json
from agenttop.model.patterns import lazy_pattern

# What may stand between records: white space, an array's punctuation, RFC 7464's separator, a byte-order mark.
_BETWEEN = lazy_pattern(rb"(?:[\s,\]\x1e\0]++|\xef\xbb\xbf)*+")
_NODE_OBJECT = lazy_pattern(rb"\{\s++\w++: ")
_OPENING = lazy_pattern(rb'\{(?:[ \t\r]*+\n|\s*+(?:["}]|\Z))|\[\s*+(?:[\[\]{"]|\Z)')
_FIRST_MEMBER = lazy_pattern(rb'\n(?:[ \t]*+"[^"\n]*+":|[ \t]++\w++: )')
_OTLP_OPENINGS = (b'{"resourceSpans":', b'{"resourceLogs":')
_ARRAY_OF_RECORDS = lazy_pattern(rb"\[\s*+\{")
_UNINDENTED_TEXT = lazy_pattern(rb"\n[^\s\]}][^\n]*")


class JsonRecords:
    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        self._line = 1
        self._line_end = -1
        self._opened_array_on = 0
        self._prefixed = PrefixedLines()

    def consume(self, data: bytearray, final: bool) -> int:
        """Reads the complete records, and returns how many bytes they took."""
        position, self._line_end = 0, -1
        while True:
            start = _end_of(_BETWEEN.match(data, position), position)
            self._line += data.count(b"\n", position, start)
            self._decoding.place = f"line {self._line:,}"
            if start == len(data) or (end := self._read_one(data, start, final)) is None:
                self._read_prefixed(final)
                return start
            if end > self._line_end:
                self._line += data.count(b"\n", self._line_end, end)
            position = end

    def _read_one(self, data: bytearray, start: int, final: bool) -> int | None:
        """Where the record at `start` ends, or None if more of it is to come."""
        # One line may hold very many records, so its end is found only once.
        if self._line_end < start:
            newline = data.find(b"\n", start)
            self._line_end = len(data) if newline < 0 else newline
        line_end = self._line_end
        whole_line = final or line_end < len(data)
        if not _OPENING.match(data, start):
            return self._read_text(data, start, line_end, final) if whole_line else None
        with memoryview(data) as view:
            if whole_line and otlp_json.read_well_formed(view[start:line_end], self._decoding):
                return line_end
            try:
                end = end_of_value(data, start, line_end, final)
            except EOFError:
                if not final:
                    return None
            except (ValueError, RecursionError):
                pass
            else:
                return self._done(self._read_record(view[start:end]), end)
        return self._read_irregular(data, start, line_end, final) if whole_line else None

    def _read_irregular(self, data: bytearray, start: int, line_end: int, final: bool) -> int | None:
        """A record that is not strict JSON: it may hold NaN, have a log line in its midst, or be cut off."""
        if (end := likely_end(data, start, line_end)) is None:
            if not final:
                return None
            end = len(data)
        record = bytes(data[start:end]).rstrip(b", \t\r\n")
        fault = self._read_record(record)
        if not fault or (end > line_end and not self._read_record(_from_console(record))):
            return end
        if _ARRAY_OF_RECORDS.match(data, start) and self._opened_array_on != self._line:
            # Its items are read one by one from here, so the damage costs only one of them.
            self._opened_array_on = self._line
            return start + 1
        if final and _end_of(_BETWEEN.match(data, end), end) == len(data) and is_cut_off(record):
            if not self._decoding.recognised and (whole_part := close_cut_off(record)):
                self._read_record(whole_part)
            self._decoding.skip(Damage.CUT_OFF)
            return end
        # A Collector that restarts in mid-line appends its next record to the half that it left.
        if end == line_end and (restart := max(map(record.rfind, _OTLP_OPENINGS))) > 0:
            self._read_record(record[restart:])
        return self._done(fault, end)

    def _read_text(self, data: bytearray, start: int, end: int, final: bool) -> int | None:
        """A log line. It may hold a line of a record, end in a whole record, or end in the brace that opens one."""
        line = bytes(data[start:end]).rstrip()
        continued = self._prefixed.add(line)
        self._read_prefixed(final=False)
        if continued:
            self._decoding.check_record_size(continued.size)
            return end
        opening = line.find(b'{"')
        is_telemetry = b"span" in line.lower() or b"resourceLogs" in line
        if opening >= 0 and is_telemetry and not self._read_record(line[opening:]):
            return end
        opens = len(line) > 1 and line.endswith(b"{") and not line.startswith(b'"')
        if opens and not final and data.find(b"\n", end + 1) < 0:
            return None
        if opens and not _FIRST_MEMBER.match(data, end) and self._prefixed.open(line, self._line):
            return end
        self._decoding.skip(Damage.TEXT, repr(line[:40].decode(errors="replace")))
        # An agent that prints tokens as they come leaves its line unfinished when the exporter starts to write.
        return start + len(line) - 1 if opens else end

    def _read_prefixed(self, final: bool) -> None:
        line, place = self._line, self._decoding.place
        for record in self._prefixed.take_ended(final):
            self._line, self._decoding.place = record.first_line, f"line {record.first_line:,}"
            if record.is_whole:
                self._done(self._read_record(_from_console(b"\n".join(record.lines))), 0)
            elif len(record.lines) == 1:
                self._decoding.skip(Damage.TEXT)
            else:
                self._decoding.skip(Damage.RECORD, "it never ends")
        self._line, self._decoding.place = line, place

    def _read_record(self, record: bytes | memoryview) -> str | None:
        """None once it is read; otherwise, why it is not JSON."""
        if otlp_json.read_well_formed(record, self._decoding):
            return None
        try:
            document = parse_json(record)
        except JSONDecodeError as error:
            return f"{error.msg.removesuffix(' at')} at line {self._line + error.lineno - 1:,}, column {error.colno:,}"
        except ValueError:
            return "a number is too long"
        except RecursionError:
            self._decoding.skip(Damage.RECORD, self._decoding.too_deep)
        else:
            read_document(document, self._decoding)
        return None

    def _done(self, fault: str | None, end: int) -> int:
        if fault:
            self._decoding.skip(Damage.RECORD, f"not valid JSON: {fault}")
        return end


def _from_console(record: bytes) -> bytes:
    """A console exporter's record as JSON, without the log lines that other threads wrote into it."""
    record = _UNINDENTED_TEXT.sub(b"", record)
    return node_console.to_json(record) if _NODE_OBJECT.match(record) else record


def _end_of(match: re.Match[bytes] | None, otherwise: int) -> int:
    return match.end() if match else otherwise
