"""A sortable table of any number of rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual.binding import Binding

from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line
from agenttop.tui.widgets.line_list import LineList

Row = TypeVar("Row")
_GUTTER = 2


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    cell: Callable[[Row], str | Cell | Line]
    # The least it needs. Spare room is shared out by `grow`.
    width: int
    grow: int = 0
    right: bool = False
    # Rows whose key is None come last in both directions. Right-aligned columns start with the largest.
    sort: Callable[[Row], Any] | None = None
    # On a narrow screen the highest number goes first. 0 always stays.
    expendable: int = 0


class RowTable(LineList, Generic[Row]):
    """The selection follows its row's `key` as rows come, go and move. Posts `Moved` and `Chosen`."""

    BINDINGS = [
        Binding("s", "sort_next", "sort", tooltip="Sort by the next column"),
        Binding("S", "sort_reverse", "reverse", tooltip="Reverse the order", show=False),
    ]
    header_height = 1

    def __init__(
        self,
        columns: Sequence[Column[Row]],
        key: Callable[[Row], Hashable],
        empty_text: str = "",
        id: str | None = None,
    ) -> None:
        """Until the user sorts them, rows keep the order in which they are given."""
        super().__init__(id=id)
        self.rows: list[Row] = []
        self.empty_text = empty_text
        self._columns, self._key = columns, key
        self._given: list[Row] = []
        self._sorted_by: Column[Row] | None = None
        self._descending = False

    @property
    def selected(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def set_rows(self, rows: Iterable[Row]) -> None:
        before = self._key(self.rows[self.cursor]) if self.rows else None
        self._given = list(rows)
        self.rows = self._in_order()
        found = self._index_of(before)
        self.set_count(len(self.rows), self.cursor if found is None else found)
        if found is None:
            self.post_message(self.Moved(self))

    def select(self, key: Hashable) -> None:
        if (index := self._index_of(key)) is not None:
            self.move_to(index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not action.startswith("sort") or any(column.sort for column in self._columns)

    def action_sort_next(self) -> None:
        choices = [*(column for column, _ in self._fitted(self.row_width) if column.sort), None]
        following = choices.index(self._sorted_by) + 1 if self._sorted_by in choices else 0
        self._sort(choices[following % len(choices)])

    def action_sort_reverse(self) -> None:
        self._descending = not self._descending
        self.set_rows(self._given)

    def header_clicked(self, x: int) -> None:
        for column, width in self._fitted(self.row_width):
            if 0 <= x < width + _GUTTER and column is self._sorted_by:
                self.action_sort_reverse()
            elif 0 <= x < width + _GUTTER and column.sort:
                self._sort(column)
            x -= width + _GUTTER

    def draw_header(self, y: int, width: int) -> Line:
        line: Line = []
        for column, size in self._fitted(width):
            if column is self._sorted_by:
                # The arrow stands in the gutter, so that the title stays over its figures.
                title = fit(column.title, size, True) if column.right else column.title
                line.append(Cell(fit(title + ("▼" if self._descending else "▲"), size + _GUTTER), "heading"))
            else:
                line.append(Cell(fit(column.title, size, column.right) + " " * _GUTTER, "quiet"))
        return line

    def draw_row(self, index: int, width: int) -> Line:
        line: Line = []
        for column, size in self._fitted(width):
            cell = column.cell(self.rows[index])
            pieces = [Cell(cell)] if isinstance(cell, str) else [cell] if isinstance(cell, Cell) else cell
            line += (*fit_line(pieces, size, column.right), Cell(" " * _GUTTER))
        return line

    def _sort(self, column: Column[Row] | None) -> None:
        self._sorted_by, self._descending = column, bool(column and column.right)
        self.set_rows(self._given)

    def _in_order(self) -> list[Row]:
        if self._sorted_by is None or (sort := self._sorted_by.sort) is None:
            return self._given[::-1] if self._descending else self._given
        known = sorted((row for row in self._given if sort(row) is not None), key=sort, reverse=self._descending)
        return known + [row for row in self._given if sort(row) is None]

    def _index_of(self, key: Hashable) -> int | None:
        return next((index for index, row in enumerate(self.rows) if self._key(row) == key), None)

    def _fitted(self, width: int) -> list[tuple[Column[Row], int]]:
        columns = list(self._columns)
        while (spare := width + 1 - sum(column.width + _GUTTER for column in columns)) < 0:
            least_needed = max(reversed(columns), key=lambda column: column.expendable)
            if not least_needed.expendable:
                break
            columns.remove(least_needed)
        shares = sum(column.grow for column in columns) or 1
        return [(column, max(column.width + spare * column.grow // shares, 1)) for column in columns]
