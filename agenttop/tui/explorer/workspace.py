"""The waterfall or the flame view, with the detail beside or below it."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Container

from agenttop.tui.explorer.chart.base import Chart
from agenttop.tui.explorer.chart.flame import Flame
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.waterfall import Waterfall
from agenttop.tui.explorer.detail.pane import DetailPane


class Workspace(Container):
    DEFAULT_CSS = """
    Workspace { height: 1fr; layout: vertical; }
    Workspace Flame { display: none; }
    Workspace Chart { height: 7fr; }
    Workspace DetailPane { height: 14fr; }
    Workspace DetailPane:focus-within { height: 35fr; }
    Workspace.wide { layout: horizontal; }
    Workspace.wide Chart { width: 1fr; height: 100%; }
    Workspace.wide DetailPane, Workspace.wide DetailPane:focus-within { width: 40%; height: 100%; }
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
