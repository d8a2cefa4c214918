"""The bottom line: the most useful keys that fit."""

from textual import events

from agenttop.tui.shell.keys import Shortcut, key_name, shortcuts
from agenttop.tui.widgets.cells import Cell, Line, spread, width_of
from agenttop.tui.widgets.lines import Lines

_ALWAYS = ("help", "quit")


class KeyBar(Lines):
    """Shows each binding that has a tooltip and `show`. Help and quit stay at the right, whatever else is dropped."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; background: $panel; }"

    def __init__(self) -> None:
        super().__init__(self._hints)
        self._targets: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def on_click(self, event: events.Click) -> None:
        for columns, key in self._targets:
            if event.x in columns:
                self.app.simulate_key(key)

    def _hints(self, width: int) -> list[Line]:
        shown = [shortcut for shortcut in shortcuts(self.screen) if shortcut.binding.show and shortcut.enabled]
        always = [shortcut for shortcut in shown if shortcut.binding.action in _ALWAYS]
        room = width - sum(width_of(_hint(shortcut)) for shortcut in always)
        self._targets = []
        left = self._place([shortcut for shortcut in shown if shortcut not in always], 0, room)
        return [spread(left, self._place(always, room, width), width)]

    def _place(self, candidates: list[Shortcut], x: int, end: int) -> Line:
        line: Line = []
        for shortcut in candidates:
            size = width_of(hint := _hint(shortcut))
            if x + size > end:
                break
            self._targets.append((range(x, x + size), shortcut.keys[0]))
            line, x = line + hint, x + size
        return line


def _hint(shortcut: Shortcut) -> Line:
    key = shortcut.binding.key_display or key_name(shortcut.keys[0])
    return [Cell(f" {key}", "heading"), Cell(f" {shortcut.binding.description} ", "quiet")]
