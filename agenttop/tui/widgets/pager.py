"""Text that scrolls, laid out anew for each width."""

from collections.abc import Callable, Iterable

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from agenttop.render.document import Block
from agenttop.render.terminal import lay_out
from agenttop.tui.cells import Line, segments
from agenttop.tui.widgets.painting import paint, palette_of


class Pager(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = """
    Pager { overflow-x: hidden; overflow-y: auto; scrollbar-size-vertical: 1; background: $background; }
    """
    BINDINGS = [
        Binding("up,k", "by(-1)", "up", tooltip="Scroll up", show=False, system=True),
        Binding("down,j", "by(1)", "down", tooltip="Scroll down", show=False, system=True),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "page up", tooltip="A page up", show=False, system=True),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "page down", tooltip="A page down", show=False, system=True),
        Binding("home,g", "end(0)", "top", tooltip="To the top", show=False, system=True),
        Binding("end,G", "end(1)", "bottom", tooltip="To the bottom", show=False, system=True),
    ]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw: Callable[[int], Iterable[Line | Text]] = lambda width: ()
        self._lines: list[Line | Text] = []
        self._width = 0

    def show(self, draw: Callable[[int], Iterable[Line | Text]], keep_place: bool = False) -> None:
        """`draw(width)` is not called while the pager is hidden."""
        self._draw, self._width = draw, 0
        if not keep_place:
            self.scroll_target_y = self.scroll_y = 0
        self._lay_out()

    def show_blocks(self, blocks: Iterable[Block], keep_place: bool = False) -> None:
        listed = list(blocks)
        self.show(lambda width: lay_out(listed, width), keep_place)

    def action_by(self, lines: int) -> None:
        self.scroll_target_y = self.scroll_y = max(min(self.scroll_y + lines, self.max_scroll_y), 0)

    def action_page(self, step: int) -> None:
        self.action_by(step * max(self.size.height - 1, 1))

    def action_end(self, bottom: int) -> None:
        self.action_by(len(self._lines) * (1 if bottom else -1))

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
