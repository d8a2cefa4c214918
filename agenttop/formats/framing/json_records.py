"""Splits text into JSON records: one document, one a line, or one after another with log lines between them."""

import re
from json import JSONDecodeError

import msgspec

from agenttop.formats.decoding import Damage, Decoding
from agenttop.formats.documents import read_document
from agenttop.formats.framing import node_console
from agenttop.formats.framing.json_text import close_cut_off, parse_json
from agenttop.formats.otlp import json_reader as otlp_json

# What may stand between records: white space, an array's punctuation, RFC 7464's separator, a byte-order mark.
_BETWEEN = re.compile(rb"(?:[\s,\]\x1e\0]++|\xef\xbb\xbf)*+")
_NODE_OBJECT = re.compile(rb"\{\s++\w++: ")
_OPENING = re.compile(rb'\{(?:\r?\n|\s*+(?:["}]|\Z))|\[\s*+(?:[\[\]{"]|\Z)')
_CONTAINER_OPENING = re.compile(rb"([\w.-]++ ++\| )\{")
_RUNS_ON = re.compile(rb"[\[{,]\s*\Z")
_INDENT = re.compile(rb"\n[ \t]{0,80}")
_ARRAY_OF_RECORDS = re.compile(rb"\[\s*+\{")
_UNINDENTED_TEXT = re.compile(rb"\n[^\s\]}][^\n]*")
_TRAILING_TEXT = re.compile(r"trailing characters \(byte (\d+)\)")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


class JsonRecords:
    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        self._line = 1
        self._line_end = -1
        self._opened_array_on = 0

    def consume(self, data: bytearray, final: bool) -> int:
        """Reads the complete records, and returns how many bytes they took."""
        position, self._line_end = 0, -1
        while True:
            start = _end_of(_BETWEEN.match(data, position), position)
            self._line += data.count(b"\n", position, start)
            self._decoding.place = f"line {self._line:,}"
            if start == len(data) or (end := self._read_one(data, start, final)) is None:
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
                end = start + _measure(view[start:])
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
        end = line_end
        if _RUNS_ON.search(data, max(start, line_end - 80), line_end) and not data.startswith(b"\n{", line_end):
            if (last_line := _find_last_line(data, line_end)) is None and not final:
                return None
            end = _end_of(last_line, len(data))
        record = bytes(data[start:end]).rstrip(b", \t\r\n")
        fault = self._read_record(record)
        if not fault or (end > line_end and not self._read_record(_from_console(record))):
            return end
        if _ARRAY_OF_RECORDS.match(data, start) and self._opened_array_on != self._line:
            # Its items are read one by one from here, so the damage costs only one of them.
            self._opened_array_on = self._line
            return start + 1
        if final and _end_of(_BETWEEN.match(data, end), end) == len(data) and _is_cut_off(record):
            if not self._decoding.recognised and (whole_part := close_cut_off(record)):
                self._read_record(whole_part)
            self._decoding.skip(Damage.CUT_OFF)
            return end
        # A Collector that restarts in mid-line appends its next record to the half that it left.
        if end == line_end and (restart := record.rfind(b'{"resourceSpans":')) > 0:
            self._read_record(record[restart:])
        return self._done(fault, end)

    def _read_text(self, data: bytearray, start: int, end: int, final: bool) -> int | None:
        """A log line, which may end in a record or in the brace that opens one."""
        line = bytes(data[start:end]).rstrip()
        if labelled := _CONTAINER_OPENING.fullmatch(line):
            return self._read_labelled(data, end, labelled[1], final)
        opening = line.find(b'{"')
        if opening >= 0 and b"span" in line.lower() and not self._read_record(line[opening:]):
            return end
        self._decoding.skip(Damage.TEXT, repr(line[:40].decode(errors="replace")))
        # An agent that prints tokens as they come leaves its line unfinished when the exporter starts to write.
        return start + len(line) - 1 if len(line) > 1 and line.endswith(b"{") and not line.startswith(b'"') else end

    def _read_labelled(self, data: bytearray, first_line_end: int, label: bytes, final: bool) -> int | None:
        """A console exporter's record with a container's name before each line."""
        closing = data.find(b"\n" + label + b"}", first_line_end)
        if closing < 0:
            return self._done("it never ends", len(data)) if final else None
        end = closing + len(label) + 2
        record = b"{" + bytes(data[first_line_end:end]).replace(b"\n" + label, b"\n")
        return self._done(self._read_record(_from_console(record)), end)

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


def _find_last_line(data: bytearray, first_line_end: int) -> re.Match[bytes] | None:
    """An indented record stops after a bracket to the left of its second line, or before the next record."""
    indent = _end_of(_INDENT.match(data, first_line_end), first_line_end) - first_line_end - 1
    return re.compile(rb"\n[ \t]{0,%d}(?:[\]}]|(?=[\[{]\s))" % max(indent - 1, 0)).search(data, first_line_end)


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
