"""A screen of views, one at a time, under a header."""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from agenttop.render.core.sheet import Entry
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.sheet_view import SheetTable
from agenttop.tui.widgets.tab_strip import TAB_KEYS, TabStrip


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
        if event.key in TAB_KEYS[: len(self._makers)]:
            self.show_view(TAB_KEYS.index(event.key))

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
