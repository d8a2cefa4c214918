"""The body of the Live view: the meters, the panes that fit, and two lines on the selected row."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.runs.filters import Filters
from agenttop.sources.receiver import Receiver
from agenttop.tui.top import header
from agenttop.tui.top.filtering import FilteredSnapshot
from agenttop.tui.top.pane_table import PaneTable
from agenttop.tui.top.panes import ALERTS, PANES, RUNS, TOOLS, Pane, alert_columns, run_columns, share_height
from agenttop.tui.top.welcome import welcome
from agenttop.tui.widgets.cells import Cell, Line, fit_line, joined, rule
from agenttop.tui.widgets.lines import Lines

# The meters and the details.
_FIXED_ROWS = 6
_SHORTEST_SPLIT = 9


class PaneStack(Vertical):
    DEFAULT_CSS = "PaneStack #details { height: 2; }"

    def __init__(self) -> None:
        super().__init__()
        self.current, self.zoomed = RUNS, False
        # The pane other than the runs that the user went to last.
        self._chosen: Pane | None = None
        self._shown: FilteredSnapshot | None = None
        self._receiver: Receiver | None = None
        self._height = 0
        self._heights: dict[Pane, int] = {}
        self._tables = {pane: PaneTable(pane) for pane in PANES}
        self._titles = {pane: Lines(partial(self._pane_title, pane)) for pane in PANES}
        self._welcome = Lines(self._welcome_lines)
        self._details = Lines(self._detail_lines, id="details", classes="band")

    def compose(self) -> ComposeResult:
        yield from (Lines(self._meter_lines), self._welcome)
        for pane in PANES:
            yield from (self._titles[pane], self._tables[pane])
        yield self._details

    def show(self, shown: FilteredSnapshot, receiver: Receiver | None, keys: Sequence[str], height: int) -> None:
        """`keys` are those of the extra columns."""
        self._shown, self._receiver, self._height = shown, receiver, height
        self._tables[RUNS].columns = run_columns(shown.rows[RUNS], keys)
        self._tables[ALERTS].columns = alert_columns(shown.rows[ALERTS])
        for pane, table in self._tables.items():
            table.show(shown.rows[pane], is_filtered=shown.filters != Filters())
        self._tables[RUNS].refresh()
        self._lay_out()

    def go_to(self, pane: Pane) -> None:
        self.current = pane
        if pane is not RUNS:
            self._chosen = pane
        self._lay_out()
        self.screen.set_focus(self._tables[pane] if self._heights else None)
        self.screen.refresh_bindings()

    def shows(self, pane: Pane) -> bool:
        return pane in self._heights

    def pick(self) -> Any:
        """The selected row, on which the cursor now stays as the rows move."""
        self._tables[self.current].picked = True
        return self._tables[self.current].selected

    def on_descendant_focus(self) -> None:
        if isinstance(table := self.screen.focused, PaneTable) and table.pane is not self.current:
            self.go_to(table.pane)

    def on_line_list_moved(self) -> None:
        self._details.redraw()

    @property
    def _favourite(self) -> Pane:
        """The pane that gets room first after the runs."""
        return self._chosen or (ALERTS if self._tables[ALERTS].rows else TOOLS)

    def _lay_out(self) -> None:
        if self._shown is None:
            return
        snapshot = self._shown.snapshot
        waiting = not snapshot.span_count
        height = max(self._height - _FIXED_ROWS - len(header.banners(snapshot, self.app.size.width)), 3)
        rows = {
            pane: table.count
            for pane, table in self._tables.items()
            if pane in (RUNS, self._favourite) or not table.rows or any(map(pane.informative, table.rows))
        }
        alone = self.zoomed or height < _SHORTEST_SPLIT
        heights = {} if waiting else {self.current: height} if alone else share_height(height, rows, self._favourite)
        self._welcome.display, self._details.display = waiting, not waiting
        for pane, table in self._tables.items():
            table.display = self._titles[pane].display = pane in heights
            if pane in heights:
                table.styles.height = heights[pane] - 1
        self._heights = heights
        if heights and self.screen.focused is None:
            self.screen.set_focus(self._tables[self.current])
        for lines in self.query(Lines):
            lines.redraw()

    def _meter_lines(self, width: int) -> list[Line]:
        snapshot = self._shown and self._shown.snapshot
        return header.meters(snapshot, width) + header.banners(snapshot, width) if snapshot else []

    def _welcome_lines(self, width: int) -> list[Line]:
        return welcome(self._shown.snapshot, self._receiver) if self._shown else []

    def _pane_title(self, pane: Pane, width: int) -> list[Line]:
        if (shown := self._shown) is None:
            return []
        count, whole = len(shown.rows[pane]), len(pane.rows(shown.snapshot))
        title = [
            Cell(f" {PANES.index(pane) + 1} ", "quiet"),
            Cell(pane.name, "heading" if pane is self.current else "strong"),
            Cell(f" {count:,}", "quiet") if count == whole else Cell(f" {count:,} of {whole:,}", "warning"),
            Cell(" over all runs" * shown.covers_all_runs(pane), "warning"),
        ]
        is_first = pane is next(iter(self._heights), None)
        hidden = [other for other in PANES if other not in self._heights] if is_first else []
        return [rule(title, width, joined(map(self._hidden_title, hidden), "  "))]

    def _hidden_title(self, pane: Pane) -> Cell:
        troubled = any(map(pane.troubled, self._tables[pane].rows))
        return Cell(f"{PANES.index(pane) + 1} {pane.name}{'!' if troubled else ''}", "warning" if troubled else "quiet")

    def _detail_lines(self, width: int) -> list[Line]:
        row = self._tables[self.current].selected
        lines = [[], []] if row is None else self.current.details(row, width)
        return [fit_line([Cell(" "), *line], width) for line in lines]
