"""Wrapped text in passages, with a cursor that stops at those that lead somewhere."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from agenttop.render.core.figures import Ink
from agenttop.tui.widgets.cells import Cell, Line, rule, wrapped
from agenttop.tui.widgets.line_list import LineList

Target = TypeVar("Target")
_WIDEST = 140


class Passage(NamedTuple, Generic[Target]):
    lines: list[Line]
    target: Target | None = None


def heading(text: str, width: int) -> Line:
    return rule([Cell(text, "heading")], width)


def marked(marker: str, text: str, width: int, ink: Ink = "plain") -> list[Line]:
    """A paragraph that hangs from a bullet or a number."""
    first, *rest = wrapped(text, width, ink, len(marker) + 1)
    return [[Cell(marker + first[0].text[len(marker) :], ink)], *rest]


class PassageList(LineList, Generic[Target]):
    """A subclass gives the `passages` for a width."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[tuple[Line, Target | None]] = []
        # The lines of each passage that has a target.
        self._stops: list[range] = []
        # The number of the stop that the cursor is on, or last passed. It outlasts a change of width.
        self.stop = 0

    def passages(self, width: int) -> Iterable[Passage[Target]]:
        raise NotImplementedError

    @property
    def target(self) -> Target | None:
        return self._rows[self.cursor][1] if self._rows else None

    def lay_out(self, width: int) -> None:
        """`width` includes the columns of the cursor and the scroll bar."""
        self._rows, self._stops = [], []
        for lines, target in self.passages(min(width - 2, _WIDEST)):
            if target is not None:
                self._stops.append(range(len(self._rows), len(self._rows) + len(lines)))
            self._rows += [(line, target) for line in lines]
        self.stop = min(self.stop, max(len(self._stops) - 1, 0))
        self.set_count(len(self._rows), self._stops[self.stop].start if self._stops else 0)
        if self.stop == 0 and self.first_stop_end <= self.page_height:
            self._scroll_top(0)

    @property
    def first_stop_end(self) -> int:
        """How many lines it takes to show the first passage that has a target, with all before it."""
        return self._stops[0].stop if self._stops else self.count

    def on_resize(self) -> None:
        self.lay_out(self.size.width)

    def action_move(self, step: int) -> None:
        """From stop to stop, but line by line where that would skip text that has not been in view."""
        ahead = [stop for stop in self._stops[::step] if (stop.start - self.cursor) * step > 0]
        is_near = bool(ahead) and abs(ahead[0].start - self.cursor) <= self.page_height
        self.move_to(ahead[0].start if is_near else self.cursor + step)

    def cursor_moved(self, before: int) -> None:
        self.stop = max(sum(stop.start <= self.cursor for stop in self._stops) - 1, 0)
        if self._stops and self.cursor in (lines := self._stops[self.stop]):
            self._scroll_top(min(max(self.scroll_offset.y, lines.stop - self.page_height), self.cursor))
        self.refresh()

    def draw_row(self, index: int, width: int) -> Line:
        return self._rows[index][0]
