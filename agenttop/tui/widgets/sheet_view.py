"""A sheet on a screen: its lead, its table, and a word on the selected row."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.model.text import one_line
from agenttop.render.core.columns import Column
from agenttop.render.core.figures import Figure, Ink, Value, text_of
from agenttop.render.core.sheet import Entry, Sheet
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, wrapped
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.table import RowTable

_NARROWEST_NAME = 22
_WIDEST_NAME = 48
_NARROWEST_BAR = 10
# From each end. A profile can have a group for every one of 100,000 sessions.
_MEASURED_ROWS = 300
# A shorter view gives all its room to the table, unless that has few rows.
_ROOMY = 24


class SheetTable(RowTable[Entry]):
    def __init__(self, sheet: Sheet, screen_width: int, sortable: bool) -> None:
        columns = [_measured(column, sheet.entries, screen_width, sortable) for column in sheet.entry_columns]
        super().__init__(columns, key=id)
        self._entries = sheet.entries

    def on_mount(self) -> None:
        self.set_rows(self._entries)

    def ink_of(self, row: Entry, column: Column[Entry]) -> Ink:
        return "plain"


def _measured(column: Column[Entry], entries: Sequence[Entry], screen_width: int, sortable: bool) -> Column[Entry]:
    """As wide as its cells, and sorted by the values of its figures."""
    if column.align == "b":
        return replace(column, width=_NARROWEST_BAR, grow=1)
    cells = list(map(column.cell, (*entries[:_MEASURED_ROWS], *entries[-_MEASURED_ROWS:])))
    width = max(cell_len(one_line(text)) for text in (column.title, *map(text_of, cells)))
    if column.align == "l":
        width = min(width, max(_NARROWEST_NAME, min(screen_width // 3, _WIDEST_NAME)))
    has_values = sortable and any(_value_of(cell) is not None for cell in cells)
    return replace(column, width=width, value=(lambda entry: _value_of(column.cell(entry))) if has_values else None)


def _value_of(cell: Value) -> float | None:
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
