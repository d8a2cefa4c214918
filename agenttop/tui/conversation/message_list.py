"""A cursor over the lines of a conversation."""

import re
from functools import partial
from typing import cast

from textual.binding import Binding

from agenttop.tui.conversation.layout import ConversationLayout, TextSection
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.background import in_background
from agenttop.tui.widgets.cells import Cell, Line
from agenttop.tui.widgets.line_list import LineList

# Measuring this many takes about a frame.
_MANY_SECTIONS = 300
# Longer lines are hard to read, and put the figures far from their text.
_WIDEST = 130


class MessageList(LineList):
    # A scroll bar that came and went with folds would change every line break.
    DEFAULT_CSS = "MessageList { height: 1fr; overflow-y: scroll; }"
    BINDINGS = [Binding("enter", "choose", "span", tooltip="Open this message's span in the explorer")]
    empty_text = "Laying out the messages…"

    def __init__(self, lines: ConversationLayout, start_at: int) -> None:
        super().__init__()
        self.lines = lines
        # Where the cursor goes once there are lines.
        self._start_at = start_at
        self._is_measuring = False
        self._sought: re.Pattern[str] | None = None

    @property
    def at(self) -> int:
        """The section under the cursor."""
        return self.lines.section_at(self.cursor) if self.count else self._start_at

    @property
    def selected(self) -> TextSection:
        return self.lines.sections[self.at]

    def on_resize(self) -> None:
        """A long conversation is measured in a thread, for one width at a time, and keeps its lines until then."""
        width, lines = min(self.row_width, _WIDEST), self.lines
        if width == lines.width or self._is_measuring:
            return
        if len(lines.sections) < _MANY_SECTIONS:
            self._use_width(width, lines.measure(width))
        else:
            self._is_measuring = True
            fail = cast(BaseApp, self.app).fail
            in_background(self, partial(lines.measure, width), partial(self._use_width, width), fail)

    def draw_row(self, index: int, width: int) -> Line:
        line = self.lines.line(index)
        if self._sought is None or self.lines.sections[self.lines.section_at(index)].entry is None:
            return line
        return [part for cell in line for part in _marked(cell, self._sought)]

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

    def _use_width(self, width: int, heights: list[int]) -> None:
        at, is_first = self.at, not self.lines.width
        self.lines.resize(width, heights)
        (self.go_to if is_first else self._follow)(at)
        self._is_measuring = False
        self.on_resize()

    def _follow(self, at: int) -> None:
        self._start_at = at
        if self.lines.width:
            self.set_count(self.lines.line_count, self.lines.start_of(at))
            self.post_message(self.Moved(self))

    def _matching_line(self, at: int) -> int | None:
        texts = ("".join(cell.text for cell in line) for line in self.lines.lines_of(at))
        return next((offset for offset, text in enumerate(texts) if self._sought and self._sought.search(text)), None)


def _marked(cell: Cell, sought: re.Pattern[str]) -> Line:
    """The pattern has one group, so every second piece is a match."""
    return [Cell(text, "match" if odd % 2 else cell.ink) for odd, text in enumerate(sought.split(cell.text))]
