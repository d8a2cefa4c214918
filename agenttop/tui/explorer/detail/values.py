"""Recorded values of any size, as lines that a person can read."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from agenttop.model.units import count
from agenttop.semantics.attributes import as_text, structured
from agenttop.tui.widgets.cells import Cell, Line, wrap


class DetailLimits(NamedTuple):
    """How much is laid out, so that no span can freeze the screen."""

    lines_of_text: int
    lines_of_attribute: int
    messages: int
    events: int
    attributes: int
    lines_in_all: int
    hint: str


BRIEF = DetailLimits(
    lines_of_text=12, lines_of_attribute=3, messages=12, events=20, attributes=60, lines_in_all=600, hint="v shows more"
)
LONG = DetailLimits(
    lines_of_text=5_000,
    lines_of_attribute=5_000,
    messages=400,
    events=700,
    attributes=2_000,
    lines_in_all=20_000,
    hint="the rest is in the trace",
)
# Indenting JSON costs a parse, and is no help when only the start of it shows.
_LONGEST_INDENTED = 2_000_000


def readable(value: Any, width: int) -> str:
    """JSON is indented, unless it fits on a line."""
    text = as_text(value)
    if len(text) <= width or len(text) > _LONGEST_INDENTED:
        return text
    decoded = structured(value)
    if not isinstance(decoded, dict | list):
        return as_text(decoded)
    try:
        return msgspec.json.format(msgspec.json.encode(decoded), indent=2).decode()
    except (TypeError, ValueError, RecursionError):
        return text


def first_lines(text: str, width: int, most: int) -> tuple[list[str], bool]:
    """The text wrapped, and whether it was cut to `most` lines. One line more is no reason to cut it."""
    start = text[: (most + 2) * (width + 2)]
    lines = list(islice(wrap(start, width), most + 2))
    is_cut = len(lines) > most + 1 or len(start) < len(text)
    return lines[:most] if is_cut else lines, is_cut


def text_lines(text: str, width: int, most: int, hint: str, indent: int = 0) -> Iterator[Line]:
    margin = Cell(" " * indent)
    lines, is_cut = first_lines(text, max(width - indent, 2), most)
    yield from ([margin, Cell(line)] for line in lines)
    if is_cut:
        yield [margin, Cell(f"… {count(len(text))} characters; {hint}", "accent")]
