"""The names of a view's tabs, on one line."""

from collections.abc import Awaitable, Callable, Sequence

from textual import events

from agenttop.tui.widgets.cells import Cell, Line, width_of
from agenttop.tui.widgets.lines import Lines

TAB_KEYS = tuple("123456789")


class TabStrip(Lines):
    """When the names do not all fit, the first ones give way, so that the current one shows."""

    def __init__(self, show: Callable[[int], Awaitable[None]]) -> None:
        super().__init__(self._strip)
        self.current = 0
        self.names: Sequence[str] = ()
        self._show = show
        self._targets: list[tuple[range, int]] = []

    def on_click(self, event: events.Click) -> None:
        for columns, index in self._targets:
            if event.x in columns:
                self.screen.call_later(self._show, index)

    def _strip(self, width: int) -> list[Line]:
        tabs = [self._tab(index, name) for index, name in enumerate(self.names)]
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
        key = f"{TAB_KEYS[index]} " if index < len(TAB_KEYS) else ""
        if index == self.current:
            return [Cell(f"[{key}{name}]", "heading")]
        return [Cell(f" {key}", "faint"), Cell(f"{name} ", "quiet")]
