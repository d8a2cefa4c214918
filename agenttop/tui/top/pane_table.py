"""The table that draws a pane."""

from collections.abc import Iterable, Sequence
from typing import Any

from agenttop.render.core.columns import Column
from agenttop.tui.top.panes import Pane
from agenttop.tui.widgets.palette import Ink
from agenttop.tui.widgets.table import RowTable


class PaneTable(RowTable[Any]):
    """Until a row is picked, the cursor stays on the first, so that the worst is in view and not a run that sank."""

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane.columns, pane.key, id=pane.name.lower())
        self.pane = pane
        self.picked = False
        self._shown: tuple[Sequence[Any], bool] | None = None

    def show(self, rows: Sequence[Any], is_filtered: bool) -> None:
        if self._shown != (rows, is_filtered):
            self._shown = rows, is_filtered
            self.empty_text = "Nothing matches the filter." if is_filtered else "None yet."
            self.set_rows(rows)

    def set_rows(self, rows: Iterable[Any]) -> None:
        if not self.picked:
            self.rows = []
        super().set_rows(rows)

    def move_to(self, index: int) -> None:
        self.picked = True
        super().move_to(index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.pane.trace_id or self.pane.filter_key) if action == "choose" else True

    def ink_of(self, row: Any, column: Column[Any]) -> Ink:
        usual = super().ink_of(row, column)
        return self.pane.ink(row, column.title) or usual if usual == "plain" else usual
