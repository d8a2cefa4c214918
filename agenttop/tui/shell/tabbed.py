"""A view that has tabs, under a few lines of its own."""

from collections.abc import Callable, Iterable, Mapping

from textual import events
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from agenttop.render.core.sheet import Entry
from agenttop.tui.shell.view import Result, ViewScreen
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.sheet_view import SheetTable
from agenttop.tui.widgets.tab_strip import TAB_KEYS, TabStrip

Tabs = Mapping[str, Callable[[], Widget]]


class TabbedScreen(ViewScreen[Result]):
    """A tab is built when it is first shown. The view's position is the name of the tab."""

    DEFAULT_CSS = "TabbedScreen #tabs { height: 1fr; }"
    BINDINGS = [
        Binding("tab,right,l", "turn(1)", "next tab", tooltip="The next tab"),
        Binding("shift+tab,left,h", "turn(-1)", "previous tab", tooltip="The tab before", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._tabs: Tabs = {}
        self._built: dict[str, Widget] = {}
        self._title = Lines(lambda width: self.title_lines(width) if self.has_result else [])
        self._strip, self._pages = TabStrip(self._turn_to), Container(id="tabs")

    def title_lines(self, width: int) -> list[Line]:
        raise NotImplementedError

    @property
    def position(self) -> str:
        return list(self._tabs)[self._strip.current]

    @property
    def tab(self) -> Widget:
        return self._built[self.position]

    @property
    def selected(self) -> Entry | None:
        return next((table.selected for table in self.tab.query(SheetTable)), None)

    def compose_body(self) -> Iterable[Widget]:
        return self._title, self._strip, self._pages

    async def show_tabs(self, tabs: Tabs, first: str | None) -> None:
        """The tabs that are there already stay as they were left."""
        self._strip.current = list(tabs).index(first) if first and first in tabs else 0
        if tabs is not self._tabs:
            self._tabs, self._built, self._strip.names = tabs, {}, list(tabs)
            await self._pages.remove_children()
        self._title.redraw()
        await self._bring_up()

    async def on_key(self, event: events.Key) -> None:
        if self.has_result and event.key in TAB_KEYS[: len(self._tabs)]:
            await self._turn_to(TAB_KEYS.index(event.key))

    async def action_turn(self, step: int) -> None:
        await self._turn_to((self._strip.current + step) % len(self._tabs))

    async def _turn_to(self, index: int) -> None:
        self._strip.current = index
        await self._bring_up()

    async def _bring_up(self) -> None:
        self._strip.redraw()
        if (name := self.position) not in self._built:
            self._built[name] = self._tabs[name]()
            await self._pages.mount(self._built[name])
        for other, tab in self._built.items():
            tab.display = other == self.position
        self.set_focus(next((each for each in self.tab.walk_children(Widget, with_self=True) if each.can_focus), None))
        self.refresh_bindings()
