"""The one description of a table's column, which serves both the printed page and the screen."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from agenttop.model.total import Total
from agenttop.model.units import count
from agenttop.render.core.document import Block, Heading, Table, left_out
from agenttop.render.core.figures import BAR_WIDTH, Value, text_of

Row = TypeVar("Row")


def _itself(row: Any) -> Any:
    return row


class Column(Struct, Generic[Row], frozen=True):
    title: str
    cell: Callable[[Row], Value] = _itself
    # What a screen sorts it by. Rows that give None, for unknown, come last in both directions.
    value: Callable[[Row], Any] | None = None
    # On a screen: the least that it needs, and its share of what is left.
    width: int = 0
    grow: int = 0
    # As in a document's table, or `b` for bars.
    align: str = "r"
    # Where room is short, the highest is dropped first. 0 always stays.
    spare: int = 0
    # Anything above zero is trouble.
    bad: bool = False
    # False for a column that only a screen has room for.
    printed: bool = True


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


def table(
    columns: Sequence[Column[Row]], rows: Sequence[Row], spare: int | None = None, bar_width: int = BAR_WIDTH
) -> Table:
    """With `spare`, it drops the columns whose own `spare` is higher."""
    kept = [column for column in columns if column.printed and (spare is None or column.spare <= spare)]
    cells = [[text_of(column.cell(row), bar_width) for column in kept] for row in rows]
    return Table([column.title for column in kept], "".join(column.align for column in kept).replace("b", "k"), cells)


def titled_table(heading: str, columns: Sequence[Column[Row]], rows: Sequence[Row], most: int) -> Iterator[Block]:
    """The first rows, with the columns that fit a page. Nothing for no rows."""
    if rows:
        yield Heading(heading)
        yield table(columns, rows[:most], spare=1)
        yield from left_out(len(rows) - most, "other")
