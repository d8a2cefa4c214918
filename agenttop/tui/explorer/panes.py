"""The panes of the explorer, and how they share the screen."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from agenttop.analysis.result import Analysis
from agenttop.tui.explorer.chart.base import Chart
from agenttop.tui.explorer.chart.flame import Flame
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.waterfall import Waterfall
from agenttop.tui.explorer.detail.pane import DetailPane
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.explorer.status import dependency_lines, status_line
from agenttop.tui.explorer.summary.header import header_lines
from agenttop.tui.explorer.summary.panel import SummaryPanel
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.prompt import Prompt

_ROOMY_HEIGHT = 32
_WIDTH_FOR_SIDE_DETAIL = 140
_LEAST_HEIGHT_FOR_SUMMARY = 12


class Workspace(Container):
    """The waterfall or the flame view, with the detail beside or below it."""

    DEFAULT_CSS = """
    Workspace { height: 1fr; layout: vertical; }
    Workspace Flame { display: none; }
    Workspace Chart, Workspace DetailPane { height: 1fr; }
    Workspace.wide { layout: horizontal; }
    Workspace.wide Chart { width: 1fr; }
    Workspace.wide DetailPane { width: 40%; }
    """

    def __init__(self, navigator: Navigator, changed: Callable[[], None]) -> None:
        super().__init__()
        self.detail = DetailPane(navigator)
        self.chart: Chart = Waterfall(navigator, changed)
        self._other: Chart = Flame(navigator, changed)

    def compose(self) -> ComposeResult:
        yield from (self.chart, self._other, self.detail)

    def switch_chart(self) -> None:
        self.chart, self._other = self._other, self.chart
        self.chart.display, self._other.display = True, False


class ExplorerPanes(BaseScreen):
    """After moving the navigator, call `_focus` or `_sync` to draw the result."""

    AUTO_FOCUS = ""

    def __init__(self, prepared: Prepared) -> None:
        super().__init__()
        self.navigator = Navigator(prepared)
        self.summary, self.workspace = SummaryPanel(prepared), Workspace(self.navigator, self._sync)
        self._header = Lines(lambda width: header_lines(self.analysis, width, self._roomy), classes="band")
        self._status, self._edges = Lines(self._status_line), Lines(self._dependency_lines)
        self._prompt = Prompt(placeholder="Find a name, an error, an id, or text in any attribute")
        self._maximised = False
        self._news = ""

    @property
    def analysis(self) -> Analysis:
        return self.navigator.prepared.analysis

    @property
    def _roomy(self) -> bool:
        return self.app.size.height >= _ROOMY_HEIGHT

    @property
    def _has_room_for_all(self) -> bool:
        return self._roomy and self.app.size.width >= _WIDTH_FOR_SIDE_DETAIL

    def compose(self) -> ComposeResult:
        yield from (self._header, self.summary, self.workspace, self._edges, self._status, self._prompt, KeyBar())

    def on_resize(self) -> None:
        self._header.redraw()
        self._fit_panes()

    def on_descendant_focus(self) -> None:
        if self._prompt.display and not self._prompt.has_focus:
            self._prompt.display = False
        self.workspace.detail.sync()
        self._fit_panes()

    def _show_analysis(self) -> None:
        self._header.redraw()
        self.summary.show(self.navigator.prepared)
        self.workspace.detail.sync(keep_place=True)
        self._fit_panes()
        self._sync()

    def _focus(self, pane: Widget, news: str = "") -> None:
        self._fit_panes()
        self.set_focus(pane if self.summary.display or pane not in self.summary.children else self.workspace.chart)
        self._sync(news)
        self.refresh_bindings()

    def _sync(self, news: str = "") -> None:
        self._news = news
        self.workspace.chart.sync()
        self.workspace.detail.sync()
        self._edges.redraw()
        self._status.redraw()

    def _fit_panes(self) -> None:
        """On a small screen the detail takes the summary's place."""
        size, detail = self.app.size, self.workspace.detail
        side_by_side = size.width >= _WIDTH_FOR_SIDE_DETAIL
        crowded_out = detail.display and not self._has_room_for_all
        crowded_out |= self.navigator.shows_dependencies and not self._roomy
        self.summary.display = size.height >= _LEAST_HEIGHT_FOR_SUMMARY and not (self._maximised or crowded_out)
        self.summary.fit_to(
            size, size.height - len(self.navigator.outline.nodes) - 6, frame_lines=6 if self._roomy else 3
        )
        self.summary.set_class(self._roomy, "roomy")
        self.workspace.set_class(side_by_side, "wide")
        self.workspace.chart.styles.height = self._chart_height() if detail.display and not side_by_side else None
        in_summary = self.focused in (self.summary.findings, self.summary.phases)
        self._status.display = not self._prompt.display and (self._roomy or not in_summary)

    def _chart_height(self) -> int:
        """Above the detail: half the screen if its rows can fill that, and a strip while the detail is being read."""
        height, chart = self.app.size.height, self.workspace.chart
        if self.workspace.detail.has_focus_within:
            return max(height // 6, 2)
        rows = len(self.navigator.outline.nodes) + chart.header_height
        return min(height // 2, rows) if isinstance(chart, Waterfall) else height // 2

    def _dependency_lines(self, width: int) -> list[Line]:
        return dependency_lines(self.navigator, width) if self.navigator.shows_dependencies else []

    def _status_line(self, width: int) -> list[Line]:
        if self.workspace.detail.display and not (self._roomy or self._news or self.navigator.is_zoomed_in):
            return []
        cramped = self.summary.display and not self._roomy and self.workspace.chart.max_scroll_y > 0
        return [status_line(self.navigator, self._news, width, cramped)]
