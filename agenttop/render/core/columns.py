"""Columns that are defined once, and both printed and drawn on a screen."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from agenttop.model.total import Total
from agenttop.model.units import count
from agenttop.render.core.document import Block, Heading, Table, left_out

Row = TypeVar("Row")


class Column(Struct, Generic[Row], frozen=True):
    title: str
    text: Callable[[Row], str]
    # What it sorts by. None is unknown.
    value: Callable[[Row], Any]
    # On a screen: the least that it needs, and its share of what is left.
    width: int
    grow: int = 0
    # As in a document's table.
    align: str = "r"
    # Where room is short, the highest goes first.
    spare: int = 0
    # Anything above zero is trouble.
    bad: bool = False


def number(
    title: str,
    figure: Callable[[Row], Any],
    write: Callable[[Any], str] = count,
    *,
    width: int = 6,
    spare: int = 0,
    bad: bool = False,
) -> Column[Row]:
    def value(row: Row) -> Any:
        found = figure(row)
        return found.value if isinstance(found, Total) else found

    return Column(title, lambda row: write(figure(row)), value, max(width, len(title)), spare=spare, bad=bad)


def words(
    title: str, text: Callable[[Row], str], *, width: int = 0, grow: int = 0, spare: int = 0, align: str = "l"
) -> Column[Row]:
    return Column(title, text, lambda row: text(row).casefold(), max(width, len(title)), grow, align, spare)


def table(columns: Sequence[Column[Row]], rows: Sequence[Row], spare: int) -> Table:
    """With the columns that are no more spare than this."""
    kept = [column for column in columns if column.spare <= spare]
    cells = [[column.text(row) for column in kept] for row in rows]
    return Table([column.title for column in kept], "".join(column.align for column in kept), cells)


def titled_table(heading: str, columns: Sequence[Column[Row]], rows: Sequence[Row], most: int) -> Iterator[Block]:
    """The first rows, with the columns that fit a page. Nothing for no rows."""
    if rows:
        yield Heading(heading)
        yield table(columns, rows[:most], spare=1)
        yield from left_out(len(rows) - most, "other")
