"""Parsing JSON as programs really write it."""

import json
import re
from typing import Any

import msgspec

from agenttop.model.patterns import lazy_pattern

_SURROGATE = lazy_pattern(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)
_TOKEN = lazy_pattern(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]', re.DOTALL)
_ID_KEYS = frozenset({b'"spanId"', b'"spanID"', b'"span_id"', b'"SpanId"', b'"id"', b'"context"', b'"spanContext"'})


def parse_json(data: bytes | memoryview | str) -> Any:
    """Also takes NaN, raw control characters, invalid UTF-8 and lone surrogates; the last two become U+FFFD.

    Raises ValueError or RecursionError.
    """
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        text = data if isinstance(data, str) else str(data, "utf-8", "replace")
        return json.loads(_SURROGATE.sub(lambda match: "\ufffd" if match["lone"] else match[0], text), strict=False)


def embedded(value: Any) -> Any:
    """The object or array that a string holds as JSON; anything else as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(value)
        except (ValueError, RecursionError):
            pass
    return value


def close_cut_off(data: bytes) -> bytes:
    """A document that ends early, cut back to its last whole span and closed. Half a span would give wrong totals."""
    # For each container still open: its closing bracket, and where its last complete child ends.
    closers = bytearray()
    whole_until: list[int] = []
    # The depths of the open objects that are list items with an id of their own.
    span_depths: list[int] = []
    for token in _TOKEN.finditer(data):
        text = token[0]
        if text in b"[{":
            closers += b"]" if text == b"[" else b"}"
            whole_until.append(token.end())
        elif text in b"]}":
            if len(closers) < 2:
                return b""
            if span_depths and span_depths[-1] == len(closers):
                span_depths.pop()
            del closers[-1], whole_until[-1]
            whole_until[-1] = token.end()
        elif text in _ID_KEYS and closers.endswith(b"]}") and span_depths[-1:] != [len(closers)]:
            span_depths.append(len(closers))
    depth = span_depths[0] - 1 if span_depths else closers.rfind(b"]") + 1
    return data[: whole_until[depth - 1]] + closers[:depth][::-1] if depth else b""
