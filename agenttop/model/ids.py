"""One spelling for each id: padded lower-case hex, or as written when it is not a number in any known form."""

import re
from base64 import b64decode
from hashlib import blake2b

from agenttop.model.patterns import lazy_pattern

TRACE_DIGITS = 32
SPAN_DIGITS = 16

_HEX = lazy_pattern(r"(?:0[xX]|\\x)?([0-9a-fA-F]+)")
_DECIMAL = lazy_pattern(r"-?[0-9]{1,39}")
_UUID = lazy_pattern(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_BASE64 = lazy_pattern(r"[\w+/-]{11}=|[\w+/-]{22}==", re.ASCII)
_NO_PARENT = frozenset(
    {"", "0" * SPAN_DIGITS, "0" * TRACE_DIGITS, "00000000-0000-0000-0000-000000000000"}
    | {"null", "NULL", "None", "none", "nil", "undefined", "NaN", "nan", r"\N"}
)


def normal_trace_id(raw: object) -> str:
    """Empty when `raw` is no id at all."""
    written = _normal(raw, TRACE_DIGITS)
    return written.replace("-", "").lower() if "-" in written and _UUID.fullmatch(written) else written


def normal_span_id(raw: object) -> str:
    """Empty when `raw` is no id at all."""
    return _normal(raw, SPAN_DIGITS)


def normal_parent_id(raw: object) -> str | None:
    written = _normal(raw, SPAN_DIGITS)
    return None if written in _NO_PARENT else written


def derived_id(seed: str, digits: int) -> str:
    """An id for something that has none, or none in hex. The same seed always gives the same id."""
    return blake2b(seed.encode(errors="replace"), digest_size=digits // 2).hexdigest()


def _normal(raw: object, digits: int) -> str:
    if isinstance(raw, str):
        return _from_text(raw.strip(" \t\r\n\0"), digits)
    if isinstance(raw, bytes):
        return raw.hex().zfill(digits) if raw else ""
    if isinstance(raw, float) and raw.is_integer():
        raw = int(raw)
    if isinstance(raw, int) and not isinstance(raw, bool) and -(2**63) <= raw < 2**128:
        # Java and SQL keep 64-bit ids signed.
        return f"{raw + 2**64 if raw < 0 else raw:0{digits}x}"
    return ""


def _from_text(text: str, digits: int) -> str:
    if len(text) == digits and not text.strip("0123456789abcdef"):
        return text
    # Digits alone are hex, unless there are too many of them for that.
    if len(text) > digits and text[0] != "0" and _DECIMAL.fullmatch(text) and -(2**63) <= int(text) < 16**digits:
        return _normal(int(text), digits)
    if match := _HEX.fullmatch(text):
        return match[1].lower().lstrip("0").zfill(digits)
    if _BASE64.fullmatch(text):
        return _normal(b64decode(text, altchars=b"-_" if "-" in text or "_" in text else None), digits)
    return text
