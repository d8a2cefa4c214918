"""A cursor over the lines of a conversation."""

import re

from textual.binding import Binding

from agenttop.tui.conversation.layout import ConversationLayout, Section
from agenttop.tui.widgets.cells import Cell, Line
from agenttop.tui.widgets.line_list import LineList


class MessageList(LineList):
    # A scroll bar that came and went with folds would change every line break.
    DEFAULT_CSS = "MessageList { height: 1fr; overflow-y: scroll; }"
    BINDINGS = [Binding("enter", "choose", "span", tooltip="Open this message's span in the explorer")]

    def __init__(self, lines: ConversationLayout, start_at: int) -> None:
        super().__init__()
        self.lines = lines
        self._start_at: int | None = start_at
        self._sought: re.Pattern[str] | None = None

    @property
    def at(self) -> int:
        """The section under the cursor."""
        return self.lines.section_at(self.cursor) if self._start_at is None else self._start_at

    @property
    def selected(self) -> Section:
        return self.lines.sections[self.at]

    def on_resize(self) -> None:
        at, is_first = self.at, self._start_at is not None
        self._start_at = None
        self.lines.resize(self.row_width)
        self._follow(at)
        if is_first:
            self.go_to(at)

    def draw_row(self, index: int, width: int) -> Line:
        line = self.lines.line(index)
        return line if self._sought is None else [part for cell in line for part in _marked(cell, self._sought)]

    def go_to(self, at: int) -> None:
        """Shows as much of the section's turn as fits, from its heading."""
        self.lines.reveal(at)
        self._follow(at)
        turn, entry = self.lines.sections[at]
        heading = self.lines.heading_of(at)
        last = heading + len(turn.entries)
        top, end = self.lines.start_of(heading), self.lines.start_of(last) + len(self.lines.lines_of(last))
        if not self.scroll_offset.y <= top < end <= self.scroll_offset.y + self.page_height:
            fits = entry is None or self.cursor < top + self.page_height - 2
            self._scroll_top(top if fits else self.cursor - self.page_height // 2)

    def go_to_match(self, at: int) -> None:
        """Unfolds the message if that hides the match."""
        self.lines.reveal(at)
        if self._matching_line(at) is None:
            self.lines.set_open(at, True)
        self._follow(at)
        self.move_to(self.cursor + (self._matching_line(at) or 0))

    def highlight(self, sought: re.Pattern[str] | None) -> None:
        self._sought = sought
        self.refresh()

    def set_open(self, at: int, wanted: bool) -> None:
        self.lines.set_open(at, wanted)
        self._follow(at)

    def toggle_all_turns(self) -> None:
        heading = self.lines.heading_of(self.at)
        self.lines.toggle_all_turns()
        self._follow(heading)

    def _follow(self, at: int) -> None:
        self.set_count(self.lines.line_count, self.lines.start_of(at))

    def _matching_line(self, at: int) -> int | None:
        texts = ("".join(cell.text for cell in line) for line in self.lines.lines_of(at))
        return next((offset for offset, text in enumerate(texts) if self._sought and self._sought.search(text)), None)


def _marked(cell: Cell, sought: re.Pattern[str]) -> Line:
    """The pattern has one group, so every second piece is a match."""
    return [Cell(text, "match" if odd % 2 else cell.ink) for odd, text in enumerate(sought.split(cell.text))]
