"""Objects as Node prints them, which is how the JavaScript console exporter writes spans."""

import json
import re

from agenttop.model.patterns import lazy_pattern

_STRING = "|".join(rf"{quote}(?:[^{quote}\\\n]|\\.)*+{quote}" for quote in "'\"`")
_TOKEN = lazy_pattern(
    rf"(?P<text>(?:{_STRING})(?: \+\s+(?:{_STRING}))*+)(?:\.\.\. \d+ more characters?)?"
    r"|(?P<absent>\[(?:Object|Array|Circular \*\d+)\]|\.\.\. \d+ more items?|undefined\b(?!:))"
    r"|(?P<key>[A-Za-z_]\w*+)(?=:)"
    r"|(?P<class_name>[A-Z_]\w*+ (?=\{))"
    r"|\w++|['\"`].*+"
)
_ESCAPE = lazy_pattern(r"\\(?:x([0-9A-Fa-f]{2})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


def to_json(printed: bytes) -> bytes:
    return _TOKEN.sub(_convert, printed.decode(errors="replace")).encode()


def _convert(token: re.Match[str]) -> str:
    if token["text"]:
        # Node breaks a long string at each line end, and joins the parts with "+".
        return json.dumps("".join(_ESCAPE.sub(_unescape, part[1:-1]) for part in re.findall(_STRING, token["text"])))
    if token["key"]:
        return json.dumps(token["key"])
    return "null" if token["absent"] else "" if token["class_name"] else token[0]


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _ESCAPED.get(escape[2], escape[2])
