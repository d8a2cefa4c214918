"""One line of the time axis, drawn to an eighth of a cell."""

from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from agenttop.tui.explorer.chart.viewport import Viewport
from agenttop.tui.widgets.cells import fit
from agenttop.tui.widgets.palette import Ink, Palette

_LEFT_EIGHTHS = " ▏▎▍▌▋▊▉█"
_COVERAGE = {"▓": 0.75, "░": 0.4}
_REVERSE = Style(reverse=True)
# Without colour, the cursor's row is in reverse video, which would turn the space around a bar into a bar.
_NEVER_REVERSED = Style(reverse=False)


class Track:
    """Draw from left to right. `first` and `last` are the columns that bound what has been drawn."""

    def __init__(self, viewport: Viewport, width: int, palette: Palette) -> None:
        self._viewport, self.width, self._palette = viewport, max(width, 0), palette
        self._cells: list[tuple[str, Style]] = [(" ", _NEVER_REVERSED)] * self.width
        self.first, self.last = self.width, -1
        self._reached = 0

    def bar(self, start_ns: int, end_ns: int, fill: str, ink: Ink, fade: float = 0) -> None:
        """Never thinner than an eighth."""
        # Part of a cell can only be solid, so it is made as light as the fill looks.
        style = self._palette.faded(ink, 1 - (1 - fade) * _COVERAGE.get(fill, 1))
        eighths = 8 * self.width
        start, end = self._viewport.place(start_ns, eighths), self._viewport.place(end_ns, eighths)
        if end < 0 or start > eighths or not eighths:
            return
        if not self._palette.coloured and fill != "█" and min(end, eighths) - max(start, 0) > 4:
            # Only the fill tells this bar from others, and it comes in whole cells.
            half_cell = self._viewport.length * 4 // eighths
            self.stroke(start_ns + half_cell, end_ns - half_cell, fill, style)
            self._reached = 8 * (self.last + 1)
            return
        if self._reached and end <= self._reached:
            return
        start = min(max(start, self._reached), eighths - 1)
        end = max(min(end, eighths), start + 1)
        (first, lead), (last, tail) = divmod(start, 8), divmod(end, 8)
        if first == self.last and lead and self._reached == start:
            self._share(first, style, min(end - start, 8 - lead), lead)
        elif first == last:
            if first > self.last:
                self._cells[first] = self._sliver(tail - lead, lead > 8 - tail, style)
        elif lead:
            self._cells[first] = self._sliver(8 - lead, True, style)
        whole = first + (lead > 0)
        self._cells[whole:last] = [(fill, self._palette.faded(ink, fade))] * (last - whole)
        if tail and last > first:
            self._cells[last] = self._sliver(tail, False, style)
        self.first, self.last, self._reached = min(self.first, first), (end - 1) // 8, end

    def stroke(self, start_ns: int, end_ns: int, glyph: str, style: Style, cap: str = "") -> None:
        """Whole cells of one glyph, in the columns that are still free. `cap` marks the end if it is in view."""
        start, end = self._viewport.place(start_ns, self.width), self._viewport.place(end_ns - 1, self.width)
        first, last = max(start, self.last + 1), min(max(end, start), self.width - 1)
        if first <= last:
            self._cells[first : last + 1] = [(glyph, style + _NEVER_REVERSED)] * (last + 1 - first)
            if cap and last == end:
                self._cells[last] = (cap, style + _NEVER_REVERSED)
            self.first, self.last = min(self.first, first), last

    def write(self, column: int, text: str, style: Style) -> None:
        """The text must be printable, fit the track, and not be written over."""
        size = cell_len(text)
        if size and 0 <= column <= self.width - size:
            self._cells[column : column + size] = [(text, style), *[("", style)] * (size - 1)]

    def annotate(self, text: str, style: Style) -> None:
        """Beside what is drawn: after it if there is room, or else on the side with more."""
        size, after, before = cell_len(text), self.width - self.last - 2, self.first - 1
        if after >= min(size, before) and after >= min(size, 12):
            self.write(self.last + 2, fit(text, min(size, after)), style + _NEVER_REVERSED)
        elif before >= min(size, 12):
            self.write(before - min(size, before), fit(text, min(size, before)), style + _NEVER_REVERSED)

    def segments(self) -> list[Segment]:
        runs = (list(run) for _, run in groupby(self._cells, key=lambda cell: id(cell[1])))
        return [Segment("".join([glyph for glyph, _ in run]), run[0][1]) for run in runs]

    def _sliver(self, eighths: int, at_right: bool, style: Style) -> tuple[str, Style]:
        if not at_right:
            return _LEFT_EIGHTHS[eighths], style
        # Fonts have only two blocks that lean right. The rest are the left-leaning ones in reverse video.
        if self._palette.coloured and eighths not in (1, 4):
            return _LEFT_EIGHTHS[8 - eighths], style + _REVERSE
        return "▕" if eighths < 3 else "▐" if eighths < 7 else "█", style

    def _share(self, column: int, style: Style, eighths: int, lead: int) -> None:
        """A cell in which one bar ends and the next begins."""
        glyph, before = self._cells[column]
        if eighths + lead < 8:
            if glyph == _LEFT_EIGHTHS[lead] and not before.reverse:
                self._cells[column] = (_LEFT_EIGHTHS[lead + eighths], style if eighths > lead else before)
        elif glyph != _LEFT_EIGHTHS[lead] or before.reverse:
            self._cells[column] = self._sliver(eighths, True, style)
        elif self._palette.coloured:
            self._cells[column] = (glyph, before + Style(bgcolor=style.color))
        else:
            self._cells[column] = ("█", style)
