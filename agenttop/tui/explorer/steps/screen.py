"""The screen of a run's steps, above its health."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.analysis.health.signals import Signals, signals_of
from agenttop.analysis.result import Analysis
from agenttop.render.core.terminal import lay_out
from agenttop.render.report.health import health_blocks
from agenttop.render.report.summary import caveat_blocks
from agenttop.tui.explorer.steps.step_list import StepList
from agenttop.tui.explorer.summary.header import header_lines
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.document import DocumentScreen
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.pager import Pager


class StepsScreen(BaseScreen):
    DEFAULT_CSS = """
    StepsScreen StepList { height: auto; max-height: 55%; }
    StepsScreen.reading StepList { max-height: 20%; }
    StepsScreen Pager { height: 1fr; padding-left: 1; }
    StepsScreen Pager:focus { padding-left: 0; border-left: outer $primary; }
    """
    BINDINGS = [
        Binding("tab", "app.focus_next", "health", tooltip="Move between the steps and the health"),
        Binding("escape,s", "app.back", "back", tooltip="Back to the waterfall"),
        Binding("w", "warnings", tooltip="Warnings and assumptions", show=False),
    ]

    def __init__(self, analysis: Analysis, start_at: int, go_to: Callable[[int], None]) -> None:
        super().__init__()
        self._analysis, self._start_at, self._go_to = analysis, start_at, go_to
        self._header = Lines(lambda width: header_lines(self._analysis, width, roomy=False), classes="band")
        self._steps, self._health = StepList(analysis), Pager()
        self._selection = Lines(self._steps.selection_lines)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._steps, self._selection, self._health, KeyBar())

    def on_mount(self) -> None:
        self._show_health(self._analysis, None)
        self.update(self._analysis)

    def update(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._header.redraw()
        self._steps.show(analysis, self._start_at)
        self._selection.redraw()
        self._steps.styles.height = 1 + max(self._steps.count, 1)
        in_background(
            self, lambda: signals_of(analysis), lambda found: self._show_health(analysis, found), self.base_app.fail
        )

    def on_descendant_focus(self) -> None:
        self.set_class(self._health.has_focus and self._health.max_scroll_y > 0, "reading")

    def on_line_list_moved(self) -> None:
        self._selection.redraw()

    def on_line_list_chosen(self) -> None:
        if (span := self._steps.rows[self._steps.cursor].span) is not None:
            self.app.pop_screen()
            self._go_to(span)

    def action_warnings(self) -> None:
        self.app.push_screen(DocumentScreen(caveat_blocks(self._analysis)))

    def _show_health(self, analysis: Analysis, found: Signals | None) -> None:
        self._health.show(lambda width: lay_out(health_blocks(analysis, found, width), width), keep_place=True)
