"""Which rows of an outline are in sight."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from agenttop.tui.explorer.chart.outline import Outline


class Folding:
    """A fold moves a slice of `lines` aside and unfolding puts it back, so neither walks the rows that it covers."""

    def __init__(self, outline: Outline, folded: Iterable[int] = ()) -> None:
        self._outline = outline
        # The row on each line, in ascending order.
        self.lines = array("i", range(len(outline.nodes)))
        self.folded: dict[int, array[int]] = {}
        for row in sorted(folded, reverse=True):
            self.fold(row)

    def line_of(self, row: int) -> int:
        """Its line, or that of the fold that hides it."""
        return bisect_right(self.lines, row) - 1

    def fold(self, row: int) -> None:
        """The row must be in sight."""
        first, end = self.line_of(row) + 1, bisect_left(self.lines, self._outline.ends[row])
        if first < end:
            self.folded[row] = self.lines[first:end]
            del self.lines[first:end]

    def unfold(self, row: int) -> None:
        if row in self.folded:
            after = self.line_of(row) + 1
            self.lines[after:after] = self.folded.pop(row)

    def reveal(self, row: int) -> None:
        while (cover := self.lines[self.line_of(row)]) != row:
            self.unfold(cover)
