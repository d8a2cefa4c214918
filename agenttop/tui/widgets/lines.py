"""A few lines that do not scroll: a header, a banner, a title."""

from collections.abc import Callable, Sequence

from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from agenttop.tui.widgets.cells import Line, segments
from agenttop.tui.widgets.painting import paint, palette_of


class Lines(Widget):
    """As tall as the lines that `draw(width)` gives. Call `redraw` when they change. The class `band` shades it."""

    DEFAULT_CSS = """
    Lines { height: auto; }
    Lines.band { background: $panel; }
    """

    def __init__(self, draw: Callable[[int], Sequence[Line]], id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._draw = draw
        self._drawn: tuple[int, Sequence[Line]] | None = None

    def redraw(self) -> None:
        before, self._drawn = self._drawn, None
        if before is None:
            self.refresh(layout=True)
        elif (lines := self._lines(before[0])) != before[1]:
            self.refresh(layout=len(lines) != len(before[1]))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        lines = self._lines(self.size.width)
        return paint(self, segments(lines[y] if y < len(lines) else (), palette_of(self)))

    def _lines(self, width: int) -> Sequence[Line]:
        if self._drawn is None or self._drawn[0] != width:
            self._drawn = width, self._draw(width)
        return self._drawn[1]
