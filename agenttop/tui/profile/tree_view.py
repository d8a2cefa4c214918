"""The hierarchy, whose rows fold."""

from msgspec.structs import replace
from textual.binding import Binding

from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import walk
from agenttop.render.core.figures import Figure
from agenttop.render.core.sheet import Entry
from agenttop.render.profile.operations import hierarchy_sheet
from agenttop.tui.widgets.sheet_view import SheetView

FOLDED = "▸"


class TreeView(SheetView):
    BINDINGS = [
        Binding("space", "fold", "fold", tooltip="Fold or unfold the row"),
        Binding("minus", "fold_all", "fold all", tooltip="Fold every row, or unfold them all", show=False),
    ]

    def __init__(self, profile: Profile) -> None:
        super().__init__(hierarchy_sheet(profile))
        rows = list(walk(profile.hierarchy))
        self._depths = [depth for depth, _ in rows]
        self._parents = {index for index, (_, row) in enumerate(rows) if row.children}
        self._folded: set[int] = set()
        self._shown = list(range(len(rows)))

    def action_fold(self) -> None:
        self._refold(self._folded ^ (self._parents & {self._shown[self.table.cursor]}))

    def action_fold_all(self) -> None:
        self._refold(set() if self._folded else set(self._parents))

    def _refold(self, folded: set[int]) -> None:
        selected, hidden_below = self._shown[self.table.cursor], None
        self._folded, self._shown = folded, []
        for index, depth in enumerate(self._depths):
            if hidden_below is None or depth <= hidden_below:
                self._shown.append(index)
                hidden_below = depth if index in folded else None
        self.table.set_rows(map(self._entry, self._shown))
        self.table.move_to(sum(index <= selected for index in self._shown) - 1)

    def _entry(self, index: int) -> Entry:
        entry = self.sheet.entries[index]
        return (
            replace(entry, cells=(Figure(FOLDED, tint="accent"), *entry.cells[1:])) if index in self._folded else entry
        )
