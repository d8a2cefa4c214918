"""Which of several traces to explore."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.analysis.result import Analysis
from agenttop.fleet.listing import Listing
from agenttop.model.units import plural
from agenttop.render.listing import row_notes
from agenttop.runs.summary import RunSummary
from agenttop.tui.explorer.opening import open_trace
from agenttop.tui.runs.trace_table import TraceTable
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.widgets.cells import Cell, Line, fit_line
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.prompt import Prompt


class PickerScreen(BaseScreen):
    """`analysis_of` takes a trace id, and runs in a thread."""

    AUTO_FOCUS = "TraceTable"
    BINDINGS = [
        Binding("slash", "filter", "filter", tooltip="Filter by name, id, session, service or note"),
        Binding("escape", "clear", "all", tooltip="Drop the filter"),
        Binding("y,I", "copy_id", "copy id", tooltip="Copy the trace id"),
    ]

    def __init__(self, source: str, rows: list[RunSummary], analysis_of: Callable[[str], Analysis]) -> None:
        super().__init__()
        self._source, self._rows, self._analysis_of = source, rows, analysis_of
        self._texts = [_text_of(row).casefold() for row in rows]
        self._header, self._table = Lines(self._title, classes="band"), TraceTable()
        self._prompt = Prompt(placeholder="Filter by name, id, session, service, or a note such as loop")
        self._table.empty_text = "No trace matches. Esc shows them all."

    def compose(self) -> ComposeResult:
        yield from (self._header, self._table, self._prompt, KeyBar())

    def on_mount(self) -> None:
        self.on_input_changed()
        self._table.select(max(self._rows, key=lambda row: row.wall_ns).trace_id)

    def on_input_changed(self) -> None:
        wanted = self._prompt.value.strip().casefold()
        rows = [row for row, text in zip(self._rows, self._texts, strict=True) if wanted in text]
        sessions = {row.session for row in self._rows}
        self._table.show(Listing.of(rows, sessions.pop() if len(sessions) == 1 and not wanted else None, []))
        self._header.redraw()

    def on_input_submitted(self) -> None:
        self._prompt.display = False
        self.set_focus(self._table)

    def on_prompt_cancelled(self) -> None:
        self.action_clear()

    def on_line_list_chosen(self) -> None:
        if (row := self._table.selected) is not None:
            self.app.push_screen(open_trace(f"Analysing {row.trace_id}", lambda: self._analysis_of(row.trace_id)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or bool(self._prompt.value)

    def action_filter(self) -> None:
        self._prompt.open()

    def action_clear(self) -> None:
        self._prompt.value = ""
        self.on_input_submitted()
        self.refresh_bindings()

    def action_copy_id(self) -> None:
        if (row := self._table.selected) is not None:
            self.base_app.copy_trace_id(row.trace_id)

    def _title(self, width: int) -> list[Line]:
        traces, wanted = plural(len(self._rows), "trace"), self._prompt.value.strip()
        shown = f"{self._table.count:,} of {traces} match “{wanted}”" if wanted else traces
        return [fit_line([Cell(f" {shown}", "strong"), Cell(f"  in {self._source}", "quiet")], width)]


def _text_of(row: RunSummary) -> str:
    return "\n".join((row.trace_id, row.name, row.agent or "", row.session or "", *row.services, row_notes(row)))
