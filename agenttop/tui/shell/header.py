"""The two lines above every view: the views, and the source, window and filter that they share."""

from collections.abc import Callable
from typing import NamedTuple

from textual import events

from agenttop.tui.shell.views import View
from agenttop.tui.widgets.cells import Cell, Line, fit_line, spread, width_of
from agenttop.tui.widgets.lines import Lines

_BRAND = " agenttop "
_SHORTEST_SOURCE = 14


class HeaderFacts(NamedTuple):
    source: str
    window: Cell
    # Without the day, for when the filter needs the room. Empty if the day matters.
    short_window: str
    filter: str
    # At the right: a count of runs, the progress of some work, or the state of a live source.
    status: Line


class ViewHeader(Lines):
    """A click on any part of it presses that part's key."""

    def __init__(self, view: View, describe: Callable[[], HeaderFacts]) -> None:
        super().__init__(self._both_lines, classes="band")
        self._view, self._describe = view, describe
        self._targets: list[tuple[int, range, str]] = []

    def on_click(self, event: events.Click) -> None:
        for y, columns, key in self._targets:
            if event.y == y and event.x in columns:
                self.app.simulate_key(key)

    def _both_lines(self, width: int) -> list[Line]:
        facts, self._targets = self._describe(), []
        status = [Cell(" "), *facts.status, Cell(" ")]
        tabs = [(self._tab(view), view.key) for view in View]
        if len(_BRAND) + width_of(cell for tab, _ in tabs for cell in tab) + width_of(status) <= width:
            tabs.insert(0, ([Cell(_BRAND, "strong")], "question_mark"))
        views = self._place(0, tabs)
        return [
            spread(views, fit_line(status, min(width_of(status), max(width - width_of(views), 0))), width),
            fit_line(self._place(1, self._fields(facts, width)), width),
        ]

    def _tab(self, view: View) -> Line:
        if view is self._view:
            return [Cell(f"[{view.label}]", "heading")]
        return [Cell(f" {view.key}", "accent"), Cell(f"{view.label[1:]} ", "quiet")]

    def _fields(self, facts: HeaderFacts, width: int) -> list[tuple[Line, str]]:
        """The source gives way to the filter, which changes more often."""
        window = [Cell("  W ", "accent"), facts.window]
        wanted = Cell(facts.filter, "warning") if facts.filter else Cell("no filter", "quiet")
        conditions = [Cell("  / ", "accent"), wanted]
        source = [Cell(" @ ", "accent"), Cell(facts.source)]
        if facts.short_window and width_of(window + conditions) + min(width_of(source), _SHORTEST_SOURCE) >= width:
            window[1] = Cell(facts.short_window, facts.window.ink)
        room = max(width - width_of(window + conditions) - 1, _SHORTEST_SOURCE)
        return [(fit_line(source, min(width_of(source), room)), "at"), (window, "W"), (conditions, "slash")]

    def _place(self, y: int, parts: list[tuple[Line, str]]) -> Line:
        line: Line = []
        for part, key in parts:
            self._targets.append((y, range(width_of(line), width_of(line + part)), key))
            line += part
        return line
