"""The table that draws a pane."""

from collections.abc import Iterable, Sequence
from typing import Any

from agenttop.live.snapshot import Snapshot
from agenttop.render.core.columns import Column
from agenttop.tui.top.panes import MODELS, RESOURCES, Pane
from agenttop.tui.widgets.palette import Ink
from agenttop.tui.widgets.table import RowTable


class PaneTable(RowTable[Any]):
    """Until a row is picked, the cursor stays on the first, so that the worst is in view and not a run that sank."""

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane.columns, pane.key, id=pane.name.lower())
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

    def ink_of(self, row: Any, column: Column[Any]) -> Ink:
        usual = super().ink_of(row, column)
        return self.pane.ink(row, column.title) or usual if usual == "plain" else usual
