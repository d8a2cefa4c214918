"""The overlay behind `?`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from agenttop.tui.shell.keys import Shortcut
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line, width_of
from agenttop.tui.widgets.pager import Pager

_COLUMN_GAP = 3


class HelpScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    HelpScreen { align: center middle; background: $background 70%; }
    HelpScreen Pager {
        width: 100%; max-width: 132; height: auto; max-height: 100%; padding: 0 0 0 1; border: round $primary;
    }
    """
    BINDINGS = [Binding("escape,question_mark,q,enter", "dismiss")]

    def __init__(self, shortcuts: Sequence[Shortcut], legend: Sequence[Line]) -> None:
        super().__init__()
        # Everyone knows how to move, so those keys come last.
        self._shortcuts = sorted(shortcuts, key=lambda key: key.binding.system and not key.binding.show)
        self._legend = legend

    def compose(self) -> ComposeResult:
        pager = Pager()
        pager.border_title, pager.border_subtitle = "Help", "↑ ↓ scroll · esc close"
        pager.show(self._lines)
        yield pager

    def _lines(self, width: int) -> Iterator[Line]:
        if self._legend:
            yield [Cell("Legend", "strong")]
            yield from _in_columns(self._legend, width)
            yield []
        yield [Cell("Keys", "strong")]
        size = max((len(shortcut.label) for shortcut in self._shortcuts), default=0) + 2
        keys = [[Cell(fit(key.label, size), "heading"), Cell(key.binding.tooltip)] for key in self._shortcuts]
        yield from _in_columns(keys, width)


def symbol_lines(meanings: Mapping[str, str]) -> list[Line]:
    """For a legend."""
    return [[Cell(f"{symbol:<4}", "accent"), Cell(meaning)] for symbol, meaning in meanings.items()]


def _in_columns(lines: Sequence[Line], width: int) -> Iterator[Line]:
    half = (width + _COLUMN_GAP) // 2
    if max(map(width_of, lines), default=0) + _COLUMN_GAP > half:
        yield from (fit_line(line, width) for line in lines)
        return
    middle = (len(lines) + 1) // 2
    for left, right in zip_longest(lines[:middle], lines[middle:]):
        yield [*fit_line(left, half), *(right or ())]
