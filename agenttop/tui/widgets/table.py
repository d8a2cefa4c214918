"""Sortable tables of any number of rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic

from textual.binding import Binding

from agenttop.render.core.columns import Column, Row
from agenttop.render.core.document import bar
from agenttop.render.core.figures import Bar, Figure, Ink
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line
from agenttop.tui.widgets.line_list import LineList

_GUTTER = 2
_WIDEST_BAR = 80


def bar_line(figure: Bar, width: int) -> Line:
    """Parts take whole cells, but for the last, which ends to an eighth."""
    start = min(round((figure.offset or 0) * width), width - 1)
    line, used, reached = [Cell(" " * start)], 0, 0.0
    parts = [part for part in figure.parts if part[0] > 0]
    for position, (share, ink) in enumerate(parts, 1):
        reached += share
        cells = min(round(reached * width), width - start) - used
        if position == len(parts) and (left := min(reached * width, width - start) - used) > 0:
            line.append(Cell(bar(left / width, width).rstrip(), ink))
        elif cells > 0:
            line.append(Cell("█" * cells, ink))
            used += cells
    return line


class ColumnList(LineList, Generic[Row]):
    """Draws columns and takes the keys that sort. A subclass holds the rows, and puts them in order in `reorder`."""

    BINDINGS = [
        Binding("s", "sort_next", "sort", tooltip="Sort by the next column"),
        Binding("S", "sort_reverse", "reverse", tooltip="Reverse the order", show=False),
    ]
    header_height = 1

    def __init__(self, columns: Sequence[Column[Row]], empty_text: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.columns, self.empty_text = columns, empty_text
        # The title of the column, which outlasts a change of columns.
        self.sorted_by: str | None = None
        self.descending = False

    def row_at(self, index: int) -> Row | None:
        """None for a row that is still on its way."""
        raise NotImplementedError

    def reorder(self) -> None:
        raise NotImplementedError

    def ink_of(self, row: Row, column: Column[Row]) -> Ink:
        """For a cell that is bare text. What is unknown, or a count of trouble that is zero, recedes."""
        value = column.value(row) if column.value else ""
        return "faint" if value is None or (column.bad and not value) else "warning" if column.bad else "plain"

    def room_wanted_beside(self, column: Column[Row]) -> int:
        """A spare column stays only if it leaves this much for those that grow."""
        return 0

    @property
    def selected(self) -> Row | None:
        return self.row_at(self.cursor) if self.count else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not action.startswith("sort") or any(column.value for column in self.columns)

    def action_sort_next(self) -> None:
        """After the last column comes the order in which the rows were given."""
        choices = [column for column, _ in self._fitted(self.row_width) if column.value]
        following = next((at + 1 for at, column in enumerate(choices) if column.title == self.sorted_by), 0)
        self.sort_by(choices[following] if following < len(choices) else None)

    def action_sort_reverse(self) -> None:
        self.descending = not self.descending
        self.reorder()

    def sort_by(self, column: Column[Row] | None) -> None:
        """Numbers start with the largest."""
        self.sorted_by = column.title if column else None
        self.descending = column is not None and column.align == "r"
        self.reorder()

    def header_clicked(self, x: int) -> None:
        for column, width in self._fitted(self.row_width):
            if 0 <= x < width + _GUTTER and column.title == self.sorted_by:
                self.action_sort_reverse()
            elif 0 <= x < width + _GUTTER and column.value:
                self.sort_by(column)
            x -= width + _GUTTER

    def draw_header(self, y: int, width: int) -> Line:
        line: Line = []
        for column, size in self._fitted(width):
            right = column.align == "r"
            if column.title == self.sorted_by:
                # The arrow stands in the gutter, so that the title stays over its figures.
                title = fit(column.title, size, right) if right or len(column.title) > size else column.title
                line.append(Cell(fit(title + ("▼" if self.descending else "▲"), size + _GUTTER), "heading"))
            else:
                line.append(Cell(fit(column.title, size, right) + " " * _GUTTER, "quiet"))
        return line

    def draw_row(self, index: int, width: int) -> Line:
        if (row := self.row_at(index)) is None:
            return [Cell("…", "faint")]
        line: Line = []
        for column, size in self._fitted(width):
            line += (*fit_line(self._cell(row, column, size), size, column.align == "r"), Cell(" " * _GUTTER))
        return line

    def _cell(self, row: Row, column: Column[Row], width: int) -> Line:
        value = column.cell(row)
        if isinstance(value, Bar):
            return bar_line(value, width if value.offset is not None else min(width, _WIDEST_BAR))
        return [Cell(value.text, value.tint) if isinstance(value, Figure) else Cell(value, self.ink_of(row, column))]

    def _fitted(self, width: int) -> list[tuple[Column[Row], int]]:
        """The columns that there is room for, with their widths. The one that is sorted by always stays."""
        columns = list(self.columns)
        room = width + 1 - sum(column.width + _GUTTER for column in columns)
        dispensable = [column for column in columns if column.spare and column.title != self.sorted_by]
        for column in sorted(dispensable, key=lambda column: column.spare)[::-1]:
            if room < self.room_wanted_beside(column):
                columns.remove(column)
                room += column.width + _GUTTER
        shares = sum(column.grow for column in columns) or 1
        return [(column, max(column.width + room * column.grow // shares, 1)) for column in columns]


class RowTable(ColumnList[Row]):
    """Holds its rows in memory. The selection follows its row's `key` as rows come, go and move."""

    def __init__(
        self,
        columns: Sequence[Column[Row]],
        key: Callable[[Row], Hashable],
        empty_text: str = "",
        id: str | None = None,
    ) -> None:
        """Until the user sorts them, rows keep the order in which they are given."""
        super().__init__(columns, empty_text, id)
        self.rows: list[Row] = []
        self._key = key
        self._given: list[Row] = []

    def row_at(self, index: int) -> Row | None:
        return self.rows[index] if self.rows else None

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

    def reorder(self) -> None:
        self.set_rows(self._given)

    def _in_order(self) -> list[Row]:
        value = next((column.value for column in self.columns if column.title == self.sorted_by), None)
        if value is None:
            return self._given[::-1] if self.descending else self._given
        known = sorted((row for row in self._given if value(row) is not None), key=value, reverse=self.descending)
        return known + [row for row in self._given if value(row) is None]

    def _index_of(self, key: Hashable) -> int | None:
        return next((index for index, row in enumerate(self.rows) if self._key(row) == key), None)
