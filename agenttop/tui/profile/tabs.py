"""A screen of views, one at a time, under a header. Enter on a row opens a trace that stands for it."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from agenttop.analysis.analyse import analyse
from agenttop.analysis.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.fleet.profile.shelf import Shelf
from agenttop.model.memory import collector_paused
from agenttop.render.sheet import Entry
from agenttop.tui.app import BaseScreen
from agenttop.tui.cells import Cell, Line, width_of
from agenttop.tui.explorer.prepared import Prepared, prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.loading import LoadingScreen, Progress
from agenttop.tui.profile.sheet_view import SheetTable
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines

_DIGITS = "123456789"


def open_example(shelf: Shelf, trace_id: str, span: int | None, settings: Settings, speeds: Speeds) -> LoadingScreen:
    def work(_: Progress) -> Prepared:
        with collector_paused():
            return prepare(analyse(shelf.take(trace_id), settings, speeds))

    return LoadingScreen(f"Opening {trace_id}", work, lambda prepared: ExplorerScreen(prepared, span))


class TabStrip(Lines):
    """When the names do not all fit, the first ones give way, so that the current one shows."""

    def __init__(self, names: Sequence[str], show: Callable[[int], object]) -> None:
        super().__init__(self._strip, classes="band")
        self.current = 0
        self._names, self._show = names, show
        self._targets: list[tuple[range, int]] = []

    def on_click(self, event: events.Click) -> None:
        for columns, index in self._targets:
            if event.x in columns:
                self._show(index)

    def _strip(self, width: int) -> list[Line]:
        tabs = [self._tab(index, name) for index, name in enumerate(self._names)]
        first = 0
        while first < self.current and sum(map(width_of, tabs[first : self.current + 1])) >= width:
            first += 1
        line, self._targets = [Cell("‹" * bool(first), "quiet")], []
        for index in range(first, len(tabs)):
            # The last tab needs no room for its trailing space, or for a mark that more follow.
            room = width + 1 if index == len(tabs) - 1 else width - 1
            if (end := width_of(line + tabs[index])) > room and index > self.current:
                return [[*line, Cell("›", "quiet")]]
            self._targets.append((range(width_of(line), end), index))
            line += tabs[index]
        return [line]

    def _tab(self, index: int, name: str) -> Line:
        key = _DIGITS[index : index + 1]
        if index == self.current:
            return [Cell(f"[{key}{' ' * bool(key)}{name}]", "heading")]
        return [Cell(f" {key}{' ' * bool(key)}", "faint"), Cell(f"{name} ", "quiet")]


class TabbedScreen(BaseScreen):
    """A view is built when it is first shown."""

    DEFAULT_CSS = "TabbedScreen #views { height: 1fr; }"
    BINDINGS = [
        Binding("tab,right,l", "turn(1)", "next view", tooltip="The next view"),
        Binding("shift+tab,left,h", "turn(-1)", "previous view", tooltip="The view before", show=False),
    ]

    def __init__(self, views: dict[str, Callable[[], Widget]], first: str | None = None) -> None:
        super().__init__()
        self._makers = list(views.values())
        self._views: dict[int, Widget] = {}
        self._first = list(views).index(first) if first in views else 0
        self._strip = TabStrip(list(views), self.show_view)

    @property
    def view(self) -> Widget:
        return self._views[self._strip.current]

    @property
    def selected(self) -> Entry | None:
        return next((table.selected for table in self.view.query(SheetTable)), None)

    def header(self, width: int) -> list[Line]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Lines(self.header, classes="band")
        yield self._strip
        yield Container(id="views")
        yield KeyBar()

    def on_mount(self) -> None:
        self.show_view(self._first)

    def on_key(self, event: events.Key) -> None:
        if event.key in _DIGITS[: len(self._makers)] and event.key.isdigit():
            self.show_view(int(event.key) - 1)

    def action_turn(self, step: int) -> None:
        self.show_view((self._strip.current + step) % len(self._makers))

    def show_view(self, index: int) -> None:
        self._strip.current = index
        self._strip.redraw()
        self.call_next(self._bring_up, index)

    async def _bring_up(self, index: int) -> None:
        if index not in self._views:
            self._views[index] = self._makers[index]()
            await self.query_one("#views").mount(self._views[index])
        for other, view in self._views.items():
            view.display = other == index
        self.set_focus(
            next(widget for widget in self._views[index].walk_children(Widget, with_self=True) if widget.can_focus)
        )
