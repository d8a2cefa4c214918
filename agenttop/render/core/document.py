"""A report before it has a form. `terminal` and `markdown` write it, and keep its text as text."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from agenttop.model.units import plural

Tone: TypeAlias = Literal["plain", "quiet", "warning", "alarm"]


class Title(Struct, frozen=True):
    text: str


class Heading(Struct, frozen=True):
    text: str


class Paragraph(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


class Item(Struct, frozen=True):
    text: str
    details: Sequence[str] = ()


class Items(Struct, frozen=True):
    items: Sequence[Item]
    numbered: bool = False
    tone: Tone = "plain"


class Table(Struct, frozen=True):
    """`align` has a letter for each column: `r` for a number, `l` for text that may be shortened, `k` to keep whole."""

    headers: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]


class Quote(Struct, frozen=True):
    """Text of any number of lines, with who it is from and an aside. With no `label`, it continues the one before."""

    label: str
    text: str
    aside: str = ""
    tone: Tone = "plain"
    # Code or data, and not prose.
    literal: bool = False
    indent: int = 0


class Hyperlink(Struct, frozen=True):
    """Only for an address that the user configured. One from a trace stays text."""

    text: str
    url: str


Block: TypeAlias = Title | Heading | Paragraph | Items | Table | Quote | Hyperlink

_EIGHTHS = " ▏▎▍▌▋▊▉"


def bullets(texts: Iterable[str], tone: Tone) -> list[Block]:
    """No block for no texts."""
    items = [Item(text) for text in texts]
    return [Items(items, tone=tone)] if items else []


def note_blocks(warnings: Sequence[str], assumptions: Sequence[str]) -> list[Block]:
    notes = [*bullets(warnings, "warning"), *bullets(assumptions, "quiet")]
    return [Heading("Notes"), *notes] if notes else []


def left_out(number: int, noun: str, remedy: str = "--json has them all") -> list[Block]:
    return [Paragraph(f"{plural(number, noun)} left out; {remedy}.", "quiet")] if number > 0 else []


def bar(share: float, width: int) -> str:
    """A bar to an eighth of a cell, padded to `width`. Any share above zero shows."""
    cells, eighths = divmod(max(round(min(share, 1) * width * 8), int(share > 0)), 8)
    return ("█" * cells + _EIGHTHS[eighths].strip()).ljust(width)
