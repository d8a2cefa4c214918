"""The fleet, like htop."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.live.requests import GetSnapshot, GetStatus
from agenttop.live.service import LiveService
from agenttop.live.snapshot import Snapshot
from agenttop.model.text import one_line
from agenttop.sources.receiver import Receiver
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.top import header
from agenttop.tui.top.failures import FailuresScreen
from agenttop.tui.top.growing import open_run
from agenttop.tui.top.halting import HaltDialogue
from agenttop.tui.top.legend import LEGEND
from agenttop.tui.top.pacing import GLANCE_S, Pacer
from agenttop.tui.top.pane_table import PaneTable
from agenttop.tui.top.panes import ALERTS, PANES, RUNS, TOOLS, Pane, share_height
from agenttop.tui.top.welcome import welcome
from agenttop.tui.widgets.cells import Cell, Line, fit_line, joined, rule, wrap
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.prompt import Prompt

# The title, the meters, the details and the key bar.
_FIXED_ROWS = 8
_SHORTEST_SPLIT = 9


class TopScreen(BaseScreen):
    AUTO_FOCUS = "#runs"
    DEFAULT_CSS = """
    TopScreen { overflow: hidden; }
    TopScreen #details { height: 2; }
    """
    BINDINGS = [
        Binding("x", "halt", "halt/lift", tooltip="Halt the selected run, or lift its halt"),
        Binding("slash", "filter", "filter", tooltip="Show only the rows that hold these words"),
        Binding("p,space", "pause", "pause", tooltip="Freeze the screen; rules go on"),
        Binding("tab", "next_pane(1)", "pane", tooltip="The next table"),
        Binding("shift+tab", "next_pane(-1)", show=False),
        Binding("z", "zoom", "zoom", tooltip="Give this table the whole screen, or take it back"),
        Binding("y", "copy", "copy id", tooltip="Copy the trace id"),
        Binding("escape", "clear", "clear", tooltip="Clear the filter and the zoom", show=False),
        *(
            Binding(str(index + 1), f"pane({index})", pane.name, tooltip=f"Go to {pane.name.lower()}", show=False)
            for index, pane in enumerate(PANES)
        ),
    ]

    def __init__(
        self, service: LiveService, snapshot: Snapshot, receiver: Receiver | None = None, can_halt: bool = True
    ) -> None:
        super().__init__()
        self.snapshot = snapshot
        self._service, self._can_halt = service, can_halt
        self._tables = {pane: PaneTable(pane) for pane in PANES}
        self._titles = {pane: Lines(partial(self._pane_title, pane)) for pane in PANES}
        self._welcome = Lines(lambda _: welcome(snapshot.source.name, receiver))
        self._details = Lines(self._detail_lines, id="details", classes="band")
        self._filter = Prompt(placeholder="filter: an agent, tool, state or trace id")
        self._current, self._favourite = RUNS, TOOLS
        self._heights: dict[Pane, int] = {}
        self._paused = self._zoomed = False
        self._pacer = Pacer()

    def compose(self) -> ComposeResult:
        yield Lines(lambda width: [header.title(self.snapshot, self._paused, width)], classes="band")
        yield Lines(lambda width: header.meters(self.snapshot, width) + header.banners(self.snapshot, width))
        yield self._welcome
        for pane in PANES:
            yield self._titles[pane]
            yield self._tables[pane]
        yield self._details
        yield self._filter
        yield KeyBar()

    def legend(self) -> Sequence[Line]:
        notes = self.snapshot.problems + self.snapshot.warnings
        return [*LEGEND, *([Cell(piece, "warning")] for note in notes for piece in wrap(note, 70))]

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(GLANCE_S, self._refresh_if_due)

    def on_resize(self) -> None:
        self._draw()

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, PaneTable) and self.focused.pane is not self._current:
            self.action_pane(PANES.index(self.focused.pane))

    def on_line_list_moved(self) -> None:
        self._details.redraw()

    def on_line_list_chosen(self) -> None:
        table = self._tables[self._current]
        table.picked = True
        if table.selected is not None and self._current is TOOLS:
            self.app.push_screen(FailuresScreen(self._service, table.selected))
        elif trace_id := self._selected_id():
            self.app.push_screen(open_run(self._service, trace_id))

    def on_input_changed(self) -> None:
        self._draw()

    def on_input_submitted(self) -> None:
        self.action_pane(PANES.index(self._current))

    def on_prompt_cancelled(self) -> None:
        self.action_clear()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("halt", "copy"):
            return self._current.trace_id is not None and (action == "copy" or self._can_halt)
        return True

    def action_pane(self, index: int) -> None:
        self._current = PANES[index]
        if self._current is not RUNS:
            self._favourite = self._current
        self._filter.display = False
        self._draw()
        self.set_focus(self._tables[self._current] if self._heights else None)

    def action_next_pane(self, step: int) -> None:
        self.action_pane((PANES.index(self._current) + step) % len(PANES))

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._draw()

    def action_pause(self) -> None:
        self._paused = not self._paused
        self._pacer.hurry()
        self._draw()

    def action_filter(self) -> None:
        self._filter.open()
        self._draw()

    def action_clear(self) -> None:
        self._filter.value, self._zoomed = "", False
        self.action_pane(PANES.index(self._current))

    def action_copy(self) -> None:
        if trace_id := self._selected_id():
            self.base_app.copy_trace_id(trace_id)

    def action_halt(self) -> None:
        if trace_id := self._selected_id():
            self._tables[self._current].picked = True
            HaltDialogue(self, self._service, trace_id, self.snapshot.advisory).begin()

    def _selected_id(self) -> str | None:
        row, trace_id = self._tables[self._current].selected, self._current.trace_id
        return None if row is None or trace_id is None else trace_id(row)

    def _refresh_if_due(self) -> None:
        alerted = self._service.ask(GetStatus()).alert_count != self.snapshot.alert_count
        if not self._paused and self._pacer.is_due(alerted):
            self._pacer.asked()
            in_background(self, partial(self._service.ask, GetSnapshot()), self._show, self.base_app.fail)

    def _show(self, snapshot: Snapshot) -> None:
        self._pacer.answered()
        if self._paused:
            return
        alerted, self.snapshot = snapshot.alert_count > self.snapshot.alert_count, snapshot
        self._draw()
        if alerted and not (self.is_active and ALERTS in self._heights):
            alert = snapshot.alerts[0].alert
            self.base_app.tell(f"{alert.rule}, {alert.agent}: {alert.message}", alarm=True)

    def _draw(self) -> None:
        for table in self._tables.values():
            table.show(self.snapshot, self._filter.value)
        self._lay_out()
        for lines in self.query(Lines):
            lines.redraw()

    def _lay_out(self) -> None:
        waiting = not self.snapshot.span_count
        taken = _FIXED_ROWS + len(header.banners(self.snapshot, self.size.width)) + self._filter.display
        height = max(self.size.height - taken, 3)
        rows = {
            pane: table.count
            for pane, table in self._tables.items()
            if pane in (RUNS, self._favourite) or not table.rows or any(map(pane.informative, table.rows))
        }
        alone = self._zoomed or height < _SHORTEST_SPLIT
        heights = {} if waiting else {self._current: height} if alone else share_height(height, rows, self._favourite)
        self._welcome.display, self._details.display = waiting, not waiting
        for pane, table in self._tables.items():
            table.display = self._titles[pane].display = pane in heights
            if pane in heights:
                table.styles.height = heights[pane] - 1
        self._heights = heights
        if heights and self.focused is None:
            self._tables[self._current].focus()

    def _pane_title(self, pane: Pane, width: int) -> list[Line]:
        wanted = self._filter.value.strip()
        title = [
            Cell(f" {PANES.index(pane) + 1} ", "quiet"),
            Cell(pane.name, "heading" if pane is self._current else "strong"),
            Cell(f" {self._tables[pane].count:,}", "quiet"),
            Cell(f" matching {one_line(wanted, 20)}" if wanted else "", "warning"),
        ]
        hidden = (
            [other for other in PANES if other not in self._heights] if pane is next(iter(self._heights), None) else []
        )
        return [rule(title, width, joined(map(self._hidden_title, hidden), "  "))]

    def _hidden_title(self, pane: Pane) -> Cell:
        troubled = any(map(pane.troubled, self._tables[pane].rows))
        return Cell(f"{PANES.index(pane) + 1} {pane.name}{'!' if troubled else ''}", "warning" if troubled else "quiet")

    def _detail_lines(self, width: int) -> list[Line]:
        row = self._tables[self._current].selected
        lines = [[], []] if row is None else self._current.details(row)
        return [fit_line([Cell(" "), *line], width) for line in lines]
