"""The table that draws a pane."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from agenttop.live.snapshot import Snapshot
from agenttop.render.core import columns
from agenttop.tui.top.panes import MODELS, RESOURCES, Pane
from agenttop.tui.widgets.cells import Cell
from agenttop.tui.widgets.palette import Ink
from agenttop.tui.widgets.table import Column, RowTable


class PaneTable(RowTable[Any]):
    """Until a row is picked, the cursor stays on the first, so that the worst is in view and not a run that sank."""

    def __init__(self, pane: Pane) -> None:
        super().__init__([screen_column(column, pane.ink) for column in pane.columns], pane.key, id=pane.name.lower())
        self.pane = pane
        self.picked = False
        self._shown: tuple[Sequence[Any], str] | None = None

    def show(self, snapshot: Snapshot, wanted: str) -> None:
        rows = self.pane.rows(snapshot)
        if self._shown == (rows, wanted):
            return
        self._shown = rows, wanted
        if words := wanted.casefold().split():
            rows = [row for row in rows if all(map(self.pane.words(row).casefold().__contains__, words))]
        self.empty_text = "Nothing matches the filter." if words else "None yet."
        self.set_rows(rows)

    def set_rows(self, rows: Iterable[Any]) -> None:
        if not self.picked:
            self.rows = []
        super().set_rows(rows)

    def move_to(self, index: int) -> None:
        self.picked = True
        super().move_to(index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.pane not in (MODELS, RESOURCES) if action == "choose" else True


def screen_column(column: columns.Column[Any], ink: Callable[[Any, str], Ink | None]) -> Column[Any]:
    def cell(row: Any) -> Cell:
        value = column.value(row)
        if value is None or (column.bad and not value):
            return Cell(column.text(row), "faint")
        return Cell(column.text(row), "warning" if column.bad else ink(row, column.title) or "plain")

    return Column(column.title, cell, column.width, column.grow, column.align == "r", column.value, column.spare)
