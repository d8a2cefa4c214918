"""A titled table whose figures keep their values, so that a page can print it and a screen can sort and colour it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from agenttop.fleet.profile.rows import Example
from agenttop.model.units import plural
from agenttop.render.core.columns import Column, table
from agenttop.render.core.document import Block, Heading, Paragraph
from agenttop.render.core.figures import BAR_WIDTH, Value
from agenttop.runs.conditions import Condition

# The columns of a sheet need no `cell`: their place says which cell of an entry is theirs.
Columns: TypeAlias = Sequence[Column[Any]]


class Entry(Struct, frozen=True):
    """A row of a sheet, with one cell for each column."""

    cells: Sequence[Value]
    example: Example | None = None
    # What a screen says of the selected row.
    detail: str = ""
    # The operation or phase that it is about.
    subject: str | None = None
    # In a comparison, `example` is one of the new runs, and this one of the base.
    base_example: Example | None = None
    # What picks out its runs, when it stands for some of them: conditions, or the time in which they began.
    conditions: Sequence[Condition] = ()
    period_ns: tuple[int, int] | None = None


class Sheet(Struct, frozen=True):
    title: str
    columns: Columns
    entries: Sequence[Entry]
    # Sentences to go above the table, and below it.
    lead: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def entry_columns(self) -> list[Column[Entry]]:
        """The columns, each taking its cell from its place in an entry."""
        return [replace(column, cell=partial(_cell_at, at)) for at, column in enumerate(self.columns)]


def sheet_blocks(sheet: Sheet, shown: Sequence[Entry] | None = None, bar_width: int = BAR_WIDTH) -> Iterator[Block]:
    """With `shown`, only those entries, and a word on how many that leaves out."""
    entries = sheet.entries if shown is None else shown
    yield Heading(sheet.title)
    yield from map(Paragraph, sheet.lead)
    if entries:
        yield table(sheet.entry_columns, entries, bar_width=bar_width)
    if left_out := len(sheet.entries) - len(entries):
        yield Paragraph(f"… and {plural(left_out, 'smaller row')}, on the screen and in --json.", "quiet")
    yield from (Paragraph(note, "quiet") for note in sheet.notes)


def _cell_at(at: int, entry: Entry) -> Value:
    return entry.cells[at]
