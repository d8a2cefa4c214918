"""A sheet on a screen: its lead, its table, and a word on the selected row."""

from collections.abc import Iterable
from functools import partial

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.model.text import one_line
from agenttop.render.core.document import bar
from agenttop.render.core.sheet import Bar, Entry, Figure, Sheet, text_of
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, wrapped
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.table import Column, RowTable

_NARROWEST_NAME = 22
_WIDEST_NAME = 48
_NARROWEST_BAR = 10
_WIDEST_BAR = 80
# A shorter view gives all its room to the table, unless that has few rows.
_ROOMY = 24


def bar_line(figure: Bar, width: int) -> Line:
    """Parts take whole cells, but for the last, which ends to an eighth."""
    start = min(round((figure.offset or 0) * width), width - 1)
    line, used, reached = [Cell(" " * start)], 0, 0.0
    parts = [part for part in figure.parts if part[0] > 0]
    for position, (share, tint) in enumerate(parts, 1):
        reached += share
        cells = min(round(reached * width), width - start) - used
        if position == len(parts) and (left := min(reached * width, width - start) - used) > 0:
            line.append(Cell(bar(left / width, width).rstrip(), tint))
        elif cells > 0:
            line.append(Cell("█" * cells, tint))
            used += cells
    return line


class SheetTable(RowTable[Entry]):
    def __init__(self, sheet: Sheet, screen_width: int, sortable: bool) -> None:
        super().__init__([self._column(sheet, at, screen_width, sortable) for at in range(len(sheet.headers))], key=id)
        self._entries = sheet.entries

    def on_mount(self) -> None:
        self.set_rows(self._entries)

    def _column(self, sheet: Sheet, at: int, screen_width: int, sortable: bool) -> Column[Entry]:
        header, cells = sheet.headers[at], [entry.cells[at] for entry in sheet.entries]
        cell = partial(self._cell, at)
        if header.align == "b":
            return Column(header.title, cell, _NARROWEST_BAR, grow=1, expendable=header.expendable)
        width = max(cell_len(one_line(text)) for text in (header.title, *map(text_of, cells)))
        if header.align == "l":
            width = min(width, max(_NARROWEST_NAME, min(screen_width // 3, _WIDEST_NAME)))
        has_values = sortable and any(isinstance(each, Figure) and each.value is not None for each in cells)
        sort = partial(_value, at) if has_values else None
        return Column(header.title, cell, width, 0, header.align == "r", sort, header.expendable)

    def _cell(self, at: int, entry: Entry) -> str | Cell | Line:
        value = entry.cells[at]
        if isinstance(value, Bar):
            width = next(width for column, width in self._fitted(self.row_width) if column.grow)
            return bar_line(value, width if value.offset is not None else min(width, _WIDEST_BAR))
        return Cell(value.text, value.tint) if isinstance(value, Figure) else value


def _value(at: int, entry: Entry) -> float | None:
    cell = entry.cells[at]
    return cell.value if isinstance(cell, Figure) else None


class SheetView(Vertical):
    def __init__(self, sheet: Sheet, sortable: bool = False) -> None:
        super().__init__()
        self.sheet, self._sortable = sheet, sortable

    @property
    def table(self) -> SheetTable:
        return self.query_one(SheetTable)

    def compose(self) -> ComposeResult:
        yield Lines(self._head)
        yield from self.pictures()
        table = SheetTable(self.sheet, self.app.size.width, self._sortable)
        table.header_height = int(bool(self.sheet.entries))
        yield table
        yield Lines(self._foot, id="foot")

    def pictures(self) -> Iterable[Lines]:
        return ()

    def on_line_list_moved(self) -> None:
        for lines in self.query(Lines):
            lines.redraw()

    def on_resize(self) -> None:
        self.query_one("#foot", Lines).redraw()

    def _head(self, width: int) -> list[Line]:
        title = rule([Cell(f" {self.sheet.title}", "heading")], width - 1)
        return [title, *(line for text in self.sheet.lead for line in wrapped(text, width))]

    def _foot(self, width: int) -> list[Line]:
        notes = [line for note in self.sheet.notes for line in wrapped(note, width, "quiet")]
        if not any(entry.detail for entry in self.sheet.entries):
            return notes
        selected = self.table.selected
        detail = [Cell(fit(f" {selected.detail if selected else ''}", width))]
        needed = len(self._head(width)) + len(self.sheet.entries) + len(notes) + 2
        return [detail, *notes] if self.size.height >= min(needed, _ROOMY) else [detail]
