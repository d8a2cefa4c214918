"""The latest failures of one tool."""

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.analysis.health.tools import ToolHealth
from agenttop.live.service import LiveService
from agenttop.render.top.blocks import FAILURE_COLUMNS
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.top.growing import open_growing_run
from agenttop.tui.widgets.cells import Cell, Line, fit_line, wrapped
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.table import RowTable


class FailuresScreen(BaseScreen):
    DEFAULT_CSS = "FailuresScreen RowTable { height: 1fr; } FailuresScreen #error { height: 3; }"
    BINDINGS = [Binding("escape", "app.back", "back", tooltip="Back to the fleet")]

    def __init__(self, service: LiveService, tool: ToolHealth) -> None:
        super().__init__()
        self._service, self._tool = service, tool
        self._table = RowTable(FAILURE_COLUMNS, id, empty_text="No call has failed.")
        self._error = Lines(self._error_lines, id="error", classes="band")

    def compose(self) -> ComposeResult:
        yield Lines(self._title, classes="band")
        yield self._table
        yield self._error
        yield KeyBar()

    def on_mount(self) -> None:
        self._table.set_rows(self._tool.failures)

    def on_line_list_moved(self) -> None:
        self._error.redraw()

    def on_line_list_chosen(self) -> None:
        if failure := self._table.selected:
            self.app.push_screen(open_growing_run(self._service, failure.trace_id, failure.span_id))

    def _title(self, width: int) -> list[Line]:
        tool = self._tool
        shown = f", the latest {len(tool.failures)} listed" if len(tool.failures) < tool.errors else ""
        summary = Cell(f"  {tool.errors:,} of {tool.calls:,} calls failed{shown}")
        return [fit_line([Cell(f" {tool.name}", "heading"), summary], width)]

    def _error_lines(self, width: int) -> list[Line]:
        error = self._table.selected.error if self._table.selected else None
        return wrapped(error or "", width)[:3]
