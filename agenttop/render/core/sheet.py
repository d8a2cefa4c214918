"""A table whose figures keep their values, so that a page can print it and a screen can sort and colour it."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from agenttop.fleet.profile.rows import Example
from agenttop.model.total import Total
from agenttop.model.units import count, dollars, duration, plural
from agenttop.model.vocabulary import Phase
from agenttop.render.core.document import Block, Heading, Paragraph, Table, bar

Tint: TypeAlias = Literal["plain", "strong", "quiet", "accent", "good", "warning", "alarm"] | Phase
_BAR_WIDTH = 20


class Figure(Struct, frozen=True):
    text: str
    value: float | None = None
    tint: Tint = "plain"


class Bar(Struct, frozen=True):
    """Its parts, and the `offset` at which it starts, are shares of the column's width."""

    parts: Sequence[tuple[float, Tint]]
    offset: float | None = None

    def text(self, width: int) -> str:
        share = sum(part for part, _ in self.parts)
        if self.offset is None:
            return bar(share, width)
        start = min(round(self.offset * width), width - 1)
        length = round((self.offset + share) * width) - start
        return ("·" * start + ("█" * length if length > 0 else "▏")).ljust(width, "·")


Value: TypeAlias = str | Figure | Bar


class Header(Struct, frozen=True):
    """`align` is as in a document's table, or `b` for bars. A narrow screen drops the most `expendable` first."""

    title: str
    align: str = "r"
    expendable: int = 0
    # False for a column that only a screen has room for.
    printed: bool = True


class Entry(Struct, frozen=True):
    cells: Sequence[Value]
    example: Example | None = None
    # What a screen says of the selected row.
    detail: str = ""
    # The operation or phase that it is about.
    subject: str | None = None
    # In a comparison, `example` is one of the new runs, and this one of the base.
    base_example: Example | None = None


class Sheet(Struct, frozen=True):
    title: str
    headers: Sequence[Header]
    entries: Sequence[Entry]
    # Sentences to go above the table, and below it.
    lead: Sequence[str] = ()
    notes: Sequence[str] = ()


def time_figure(ns: float | None, estimated: bool = False) -> Figure:
    return Figure("~" * estimated + duration(ns), ns)


def cost_figure(usd: Total, estimated: bool = False) -> Figure:
    return Figure("~" * (estimated and bool(usd.known)) + dollars(usd), usd.figure)


def count_figure(number: Total, estimated: bool = False) -> Figure:
    return Figure("~" * (estimated and bool(number.known)) + count(number), number.figure)


def text_of(cell: Value, bar_width: int = _BAR_WIDTH) -> str:
    return cell if isinstance(cell, str) else cell.text if isinstance(cell, Figure) else cell.text(bar_width)


def sheet_blocks(sheet: Sheet, shown: Sequence[Entry] | None = None, bar_width: int = _BAR_WIDTH) -> Iterator[Block]:
    """With `shown`, only those entries, and a word on how many that leaves out."""
    entries = sheet.entries if shown is None else shown
    yield Heading(sheet.title)
    yield from map(Paragraph, sheet.lead)
    if entries:
        printed = [(at, header) for at, header in enumerate(sheet.headers) if header.printed]
        yield Table(
            [header.title for _, header in printed],
            "".join(header.align for _, header in printed).replace("b", "k"),
            [[text_of(entry.cells[at], bar_width) for at, _ in printed] for entry in entries],
        )
    if left_out := len(sheet.entries) - len(entries):
        yield Paragraph(f"… and {plural(left_out, 'smaller row')}, on the screen and in --json.", "quiet")
    yield from (Paragraph(note, "quiet") for note in sheet.notes)
