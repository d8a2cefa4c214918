"""What the waterfall and the flame view have in common: a time axis, the mouse on it, and a navigator."""

from collections.abc import Callable

from textual import events
from textual.binding import Binding

from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.widgets.cells import Cell, Line
from agenttop.tui.widgets.line_list import LineList

_WHEEL_ZOOM = 1.5
_WHEEL_PAN = 0.1


class Chart(LineList):
    # A scroll bar that came and went with folds would cost a second layout each time.
    DEFAULT_CSS = "Chart { overflow-y: scroll; }"
    BINDINGS = [Binding("enter", "choose", "detail", tooltip="The detail; again to scroll it")]
    header_height = 1

    def __init__(self, navigator: Navigator, changed: Callable[[], None]) -> None:
        """It calls `changed` after moving the navigator. A message would arrive a frame too late."""
        super().__init__()
        self.navigator, self.changed = navigator, changed

    def sync(self) -> None:
        """Catches up with the navigator."""
        raise NotImplementedError

    def sideways(self, step: int) -> None:
        """Left or right was pressed."""
        raise NotImplementedError

    def track_start(self, width: int) -> int:
        return 0

    def axis(self, width: int) -> Line:
        line: Line = []
        used = 0
        for column, label in self.navigator.viewport.ticks(self.navigator.prepared.analysis.start_ns, max(width, 1)):
            if used <= column < width - len(label):
                line += (Cell("─" * (column - used) + "┬", "faint"), Cell(label, "quiet"))
                used = column + 1 + len(label)
        return [*line, Cell("─" * (width - used), "faint")]

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def _wheel(self, event: events.MouseEvent, step: int) -> None:
        """With Ctrl, or over the axis, it zooms around the pointer. With Shift it pans."""
        viewport, start = self.navigator.viewport, self.track_start(self.row_width)
        if event.shift:
            self.navigator.viewport = viewport.panned(step * _WHEEL_PAN)
        elif event.ctrl or event.y < self.header_height:
            pointer = viewport.time_at(event.x - 1 - start, self.row_width - start)
            self.navigator.viewport = viewport.zoomed(_WHEEL_ZOOM**-step, pointer)
        else:
            return
        event.prevent_default().stop()
        self.changed()
