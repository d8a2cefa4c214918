"""Text that scrolls, laid out anew for each width."""

from collections.abc import Callable, Iterable

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from agenttop.tui.widgets.cells import Line, segments
from agenttop.tui.widgets.painting import paint, palette_of
from agenttop.tui.widgets.scroller import Scroller


class Pager(Scroller):
    def __init__(self) -> None:
        super().__init__()
        self._draw: Callable[[int], Iterable[Line | Text]] = lambda width: ()
        self._lines: list[Line | Text] = []
        self._width = 0

    def show(self, draw: Callable[[int], Iterable[Line | Text]], keep_place: bool = False) -> None:
        """`draw(width)` is not called while the pager is hidden."""
        self._draw, self._width = draw, 0
        if not keep_place:
            self.scroll_target_y = self.scroll_y = 0
        self._lay_out()

    def action_move(self, lines: int) -> None:
        self.scroll_target_y = self.scroll_y = max(min(self.scroll_y + lines, self.max_scroll_y), 0)

    def action_page(self, step: int) -> None:
        self.action_move(step * max(self.size.height - 1, 1))

    def action_first(self) -> None:
        self.action_move(-len(self._lines))

    def action_last(self) -> None:
        self.action_move(len(self._lines))

    def on_resize(self) -> None:
        self._lay_out()

    def on_show(self) -> None:
        self._lay_out()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        line = self._lines[index] if index < len(self._lines) else []
        if isinstance(line, Text):
            return paint(self, line.render(self.app.console), self.app.console.get_style(line.style))
        return paint(self, segments(line, palette_of(self)))

    def _lay_out(self) -> None:
        # One column is left for the scroll bar, so that its coming and going changes no line break.
        width = self.size.width - 1
        if width > 0 and width != self._width:
            self._width, self._lines = width, list(self._draw(width))
            self.virtual_size = Size(0, len(self._lines))
            self.refresh()
