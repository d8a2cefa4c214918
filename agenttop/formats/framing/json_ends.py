"""Finds where a JSON value ends, in text that goes on after it.

msgspec can only say whether a stretch is one whole value, which it does very fast. The standard library's parser says
where a value ends or goes wrong, so it decides whatever a guess at the end does not.
"""

import json
import re

import msgspec

from agenttop.model.patterns import lazy_pattern

_FIRST_WINDOW, _GROWTH = 1 << 13, 8
# Past this size, parsing a value again for each piece that arrives would double the time that a file takes.
_LARGE = 1 << 20
_RUNS_ON = lazy_pattern(rb"[\[{,]\s*\Z")
_INDENT = lazy_pattern(rb"\n[ \t]{0,80}")
# What is left from the place of the error when the text merely stops: nothing, or the start of one token.
_UNFINISHED_TOKEN = lazy_pattern(r'"(?:[^"\\\n]++|\\.)*+\\?|\\?[\w.+-]{0,12}+\s*+')
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode
# Objects are dropped as soon as they are parsed.
_parse_start = json.JSONDecoder(object_pairs_hook=len).raw_decode


def end_of_value(data: bytes | bytearray, start: int, line_end: int, final: bool) -> int:
    """Raises EOFError if the data ends first, and ValueError or RecursionError if it is not JSON."""
    if _is_value(data, start, line_end):
        return line_end
    size, guessed = _FIRST_WINDOW, False
    while True:
        if size > _LARGE and not guessed:
            guessed = True
            end = _guess_large_end(data, start, line_end)
            if end is None and not final:
                raise EOFError
            if end is not None and _is_value(data, start, end):
                return end
        # In Latin-1 a character is a byte, so the parser's positions are those of the data.
        text = data[start : start + size].decode("latin-1")
        try:
            return start + _parse_start(text)[1]
        except json.JSONDecodeError as error:
            if not _UNFINISHED_TOKEN.fullmatch(text, error.pos):
                raise
            if start + size >= len(data):
                raise EOFError from None
        size *= _GROWTH


def is_cut_off(record: bytes) -> bool:
    try:
        end_of_value(record, 0, len(record), final=True)
    except EOFError:
        return True
    except (ValueError, RecursionError):
        pass
    return False


def likely_end(data: bytes | bytearray, start: int, line_end: int) -> int | None:
    """Where a record ends by its layout alone. None if that line has not come.

    One that is indented stops after a bracket to the left of its second line, or before the next record.
    """
    if not _runs_on(data, start, line_end):
        return line_end
    second_line = _INDENT.match(data, line_end)
    indent = len(second_line[0]) - 1 if second_line else 0
    last_line = re.compile(rb"\n[ \t]{0,%d}(?:[\]}]|(?=[\[{]\s))" % max(indent - 1, 0)).search(data, line_end)
    return last_line.end() if last_line else None


def _guess_large_end(data: bytes | bytearray, start: int, line_end: int) -> int | None:
    """A quicker guess than `likely_end`: the first closing bracket that begins a line."""
    if not _runs_on(data, start, line_end):
        return line_end if line_end < len(data) else None
    last_line = data.find(b"\n}" if data[start] == ord("{") else b"\n]", line_end)
    return last_line + 2 if last_line >= 0 else None


def _runs_on(data: bytes | bytearray, start: int, line_end: int) -> bool:
    return bool(_RUNS_ON.search(data, max(start, line_end - 80), line_end)) and not data.startswith(b"\n{", line_end)


def _is_value(data: bytes | bytearray, start: int, end: int) -> bool:
    with memoryview(data) as view:
        try:
            _check_syntax(view[start:end])
        except (ValueError, RecursionError):
            return False
    return True
