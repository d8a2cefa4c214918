"""A cursor over any number of one-line rows, of which only those on screen are ever drawn."""

from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from agenttop.tui.widgets.cells import Cell, Line, segments
from agenttop.tui.widgets.painting import paint, palette_of
from agenttop.tui.widgets.scroller import Scroller

_CONTEXT_ROWS = 2


class LineList(Scroller):
    """A subclass draws rows and header lines, and calls `set_count`. The first column belongs to the cursor."""

    BINDINGS = [Binding("enter", "choose", "open", tooltip="Open the selected row")]
    header_height = 0
    # Shown in place of the rows when there are none.
    empty_text = ""
    # Marks the cursor's row while another pane has the focus.
    idle_mark = "›"

    @dataclass
    class _Event(Message):
        rows: "LineList"

    class Moved(_Event):
        """The cursor went to another row."""

    class Overran(_Event):
        """Down was pressed on the last row."""

    class Chosen(_Event):
        """Enter or a double click on the cursor's row."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = self.count = 0

    def draw_row(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def row_segments(self, index: int, width: int) -> list[Segment]:
        """Override this in place of `draw_row` to mix styles that no ink stands for."""
        return segments(self.draw_row(index, width), palette_of(self))

    def draw_header(self, y: int, width: int) -> Line:
        return []

    def cursor_moved(self, before: int) -> None:
        self.refresh()

    def index_at(self, y: int) -> int:
        return self.scroll_offset.y + y - self.header_height

    def row_clicked(self, index: int, x: int) -> None:
        self.move_to(index)

    def header_clicked(self, x: int) -> None:
        """`x` counts from the first column after the cursor's."""

    @property
    def page_height(self) -> int:
        return max(self.size.height - self.header_height, 1)

    @property
    def row_width(self) -> int:
        return max(self.scrollable_content_region.width - 1, 0)

    def set_count(self, count: int, cursor: int) -> None:
        """The rows have changed. The cursor's row keeps its place on screen, unless the list was at its top."""
        cursor, top = max(min(cursor, count - 1), 0), self.scroll_offset.y
        shift = cursor - self.cursor if top else 0
        was_in_view = top <= self.cursor < top + self.page_height
        self.count, self.cursor = count, cursor
        self.virtual_size = Size(0, count + self.header_height)
        self._scroll_top(top + shift)
        if was_in_view:
            self._show_cursor(0)
        self.refresh()

    def move_to(self, index: int) -> None:
        index, before = max(min(index, self.count - 1), 0), self.cursor
        self.cursor = index
        self._show_cursor(self.page_height // 2 if abs(index - before) > self.page_height else _CONTEXT_ROWS)
        self.cursor_moved(before)
        if index != before:
            self.post_message(self.Moved(self))

    def action_move(self, step: int) -> None:
        if self.cursor + step >= self.count:
            self.post_message(self.Overran(self))
        self.move_to(self.cursor + step)

    def action_page(self, step: int) -> None:
        self._scroll_top(self.scroll_offset.y + step * self.page_height)
        self.move_to(self.cursor + step * self.page_height)

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(self.count - 1)

    def action_choose(self) -> None:
        if self.count:
            self.post_message(self.Chosen(self))

    def on_resize(self) -> None:
        self._show_cursor(_CONTEXT_ROWS)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        index = self.index_at(at.y)
        if at.y < self.header_height:
            self.header_clicked(at.x - 1)
        elif index == self.cursor and event.chain == 2:
            self.action_choose()
        elif index < self.count:
            self.row_clicked(index, at.x - 1)

    def render_line(self, y: int) -> Strip:
        palette, index = palette_of(self), self.scroll_offset.y + y - self.header_height
        if y < self.header_height:
            return paint(self, segments([Cell(" "), *self.draw_header(y, self.row_width)], palette))
        if index >= self.count:
            return paint(self, segments([Cell(f" {self.empty_text}", "quiet")] if index == 0 else [], palette))
        return self.paint_row(self.row_segments(index, self.row_width), index == self.cursor)

    def paint_row(self, row: list[Segment], selected: bool) -> Strip:
        palette = palette_of(self)
        if not selected:
            return paint(self, [Segment(" "), *row])
        if not self.has_focus:
            return paint(self, [Segment(self.idle_mark, palette["quiet"]), *row])
        return paint(self, [Segment("▌" if palette.coloured else "▶", palette["accent"]), *row], palette.selected)

    def _show_cursor(self, context: int) -> None:
        top, height = self.scroll_offset.y, self.page_height
        if not self.size.height:
            return
        margin = min(context, (height - 1) // 2)
        near = min(margin, _CONTEXT_ROWS)
        if self.cursor < top + near:
            self._scroll_top(self.cursor - margin)
        elif self.cursor >= top + height - near:
            self._scroll_top(self.cursor - height + 1 + margin)

    def _scroll_top(self, top: int) -> None:
        self.scroll_target_y = self.scroll_y = max(min(top, self.count - self.page_height), 0)
