"""What every `--json` output shares."""

import json
import re
from typing import Any, overload

import msgspec

from agenttop.model.span import NS_PER_MS

SCHEMA = 1
# JSON lets these through as they are, and a terminal would act on them.
_ACTIVE = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def encode(document: Any) -> str:
    """One line of JSON that is safe to print."""
    try:
        return with_escapes(msgspec.json.encode(document).decode())
    except UnicodeEncodeError:  # A lone surrogate, which only an escape can carry.
        return json.dumps(msgspec.to_builtins(document), separators=(",", ":"))


def with_escapes(text: str) -> str:
    """The same JSON, with the characters escaped that a terminal would act on."""
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@overload
def ms(ns: float) -> float: ...
@overload
def ms(ns: None) -> None: ...
def ms(ns: float | None) -> float | None:
    return None if ns is None else ns / NS_PER_MS
