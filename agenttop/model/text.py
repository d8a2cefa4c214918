"""Text from a trace, made safe to show."""

from agenttop.model.patterns import lazy_pattern

# Control codes drive the terminal, direction marks reorder the line, and a lone surrogate cannot be encoded.
_UNSAFE = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = lazy_pattern(r"[\t\n\r]+")


def printable(text: str) -> str:
    """Keeps line breaks; everything that could move the cursor or reorder the screen becomes U+FFFD."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n").replace("\t", "    "))


def one_line(text: str, limit: int = 200) -> str:
    """Printable, without line breaks, and cut to `limit` characters. Quick on text of any length."""
    if len(text) > limit:
        text = text[: max(limit - 1, 0)] + "…"
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", _BREAKS.sub(" ", text))
