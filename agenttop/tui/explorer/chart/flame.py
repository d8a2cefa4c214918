"""The same spans as the waterfall, stacked by depth along the same time axis."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agenttop.model.vocabulary import Phase
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.bars import is_group
from agenttop.tui.explorer.chart.base import Chart
from agenttop.tui.explorer.chart.lanes import Lane, Lanes
from agenttop.tui.explorer.chart.outline import Node
from agenttop.tui.widgets.cells import Cell, Line, fit, segments
from agenttop.tui.widgets.painting import palette_of
from agenttop.tui.widgets.palette import Ink, Palette

_MARGIN = 9
# A narrower block shows only the first letters of its name.
_NAMED_WIDTH = 4
_LEAST_ROOM_FOR_NAMES = 12


class Flame(Chart):
    _packed: Lanes | None = None

    @property
    def _lanes(self) -> Lanes:
        if self._packed is None or self._packed.outline is not self.navigator.outline:
            self._packed = Lanes(self.navigator.outline)
        return self._packed

    def sync(self) -> None:
        lane = self._lanes.places[self.navigator.row][0]
        if len(self._lanes.lanes) != self.count:
            self.set_count(len(self._lanes.lanes), lane)
        super().move_to(lane)

    def move_to(self, index: int) -> None:
        """To the span of that lane that is nearest to the middle of what shows of the selection."""
        if (index := max(min(index, self.count - 1), 0)) != self.cursor:
            self._select_near(index, self.navigator.middle_of_selection)

    def row_clicked(self, index: int, x: int) -> None:
        self._select_near(index, self.navigator.viewport.time_at(2 * (x - _MARGIN) + 1, 2 * (self.row_width - _MARGIN)))

    def sideways(self, step: int) -> None:
        lane, place = self._lanes.places[self.navigator.row]
        rows = self._lanes.lanes[lane].rows
        self.navigator.select(rows[max(min(place + step, len(rows) - 1), 0)])
        self.changed()

    def track_start(self, width: int) -> int:
        return _MARGIN

    def draw_header(self, y: int, width: int) -> Line:
        return [Cell(fit("Flame", _MARGIN), "heading"), *self.axis(width - _MARGIN)]

    def paint_row(self, row: list[Segment], selected: bool) -> Strip:
        """The selection is one block, not its whole lane."""
        return super().paint_row(row, selected=False)

    def row_segments(self, index: int, width: int) -> list[Segment]:
        lanes, palette = self._lanes.lanes, palette_of(self)
        lane = lanes[index]
        opens = index == self.scroll_offset.y or lanes[index - 1].on_path != lane.on_path
        caption = ("on path" if lane.on_path else "beside") if opens else ""
        margin = [Cell(fit(caption, _MARGIN - 1), "quiet"), symbols.ON_PATH if lane.on_path else symbols.OFF_PATH]
        blocks = list(self._blocks(lane, width - _MARGIN))
        before, after = self._names_beside(blocks, width - _MARGIN)
        pieces, used = segments([*margin, Cell(before, "quiet")], palette), cell_len(before)
        for row, first, end in blocks:
            pieces += (Segment(" " * (first - used)), *self._block(row, first, end, width - _MARGIN, palette))
            used = end
        return [*pieces, Segment(after, palette["quiet"])]

    def _names_beside(self, blocks: list[tuple[int, int, int]], width: int) -> tuple[str, str]:
        """The names of the narrow blocks, widest first: before the lane's blocks or after, where there is more room."""
        outline = self.navigator.outline
        narrow = sorted((first - end, row) for row, first, end in blocks if end - first < _NAMED_WIDTH)
        names = ", ".join(dict.fromkeys(wording.node_name(outline, outline.nodes[row]) for _, row in narrow))
        before, after = (blocks[0][1], width - blocks[-1][2]) if names else (0, 0)
        if max(before, after) < _LEAST_ROOM_FOR_NAMES:
            return "", ""
        if after >= min(before, cell_len(names) + 3):
            return "", f" ◂ {fit(names, after - 3)}"
        names = f"{fit(names, before - 3).rstrip()} ▸"
        return " " * (before - 1 - cell_len(names)) + names, ""

    def _select_near(self, index: int, ns: int) -> None:
        lane, outline = self._lanes.lanes[index], self.navigator.outline

        def distance(row: int) -> int:
            start, end = outline.extent(outline.nodes[row])
            return max(start - ns, ns - end)

        place = lane.place_at(ns)
        self.navigator.select(min(lane.rows[place : place + 2], key=distance))
        self.changed()

    def _blocks(self, lane: Lane, width: int) -> Iterator[tuple[int, int, int]]:
        """Rows with their first and end columns. Each column shows what ran at its middle, or else the selection."""
        navigator, viewport = self.navigator, self.navigator.viewport
        shown: list[int | None] = []
        for column in range(width):
            row = lane.rows[lane.place_at(middle := viewport.time_at(2 * column + 1, 2 * width))]
            start, end = navigator.outline.extent(navigator.outline.nodes[row])
            # A span too short to reach the middle of any column still gets one, if that is free.
            brief = start > middle - viewport.length // width
            shown.append(row if start <= middle and (middle < end or brief) else None)
        if self._lanes.lanes[self.cursor] is lane and navigator.row not in shown:
            column = viewport.place(navigator.outline.extent(navigator.node)[0], width)
            if 0 <= column < width:
                shown[column] = navigator.row
        first = 0
        for column, following in enumerate([*shown[1:], None], 1):
            if shown and following != (current := shown[first]):
                if current is not None:
                    yield current, first, column
                first = column

    def _block(self, row: int, first: int, end: int, width: int, palette: Palette) -> Iterator[Segment]:
        navigator, outline, size = self.navigator, self.navigator.outline, end - first
        node, selected = outline.nodes[row], row == navigator.row
        failed = node in outline.analysis.reading.errors
        name = ("? " if node < 0 else f"{symbols.FAILED} " if failed else "") + wording.node_name(outline, node)
        timed = f"{name} {wording.node_time(outline, node)}"
        label = ("▶" if selected else "▏") + (timed if cell_len(timed) < size else name)
        text = fit(label, size) if size >= _NAMED_WIDTH else set_cell_size(label, size)
        if selected or not palette.coloured:
            yield Segment(text, palette["strong"] + Style(reverse=True) if selected else Style(underline=True))
            return
        fade = 0 if outline.on_path(node) else symbols.OFF_PATH_FADE
        lettering = palette.page if outline.on_path(node) else palette["strong"].color
        inks = self._inks(node, failed)
        if inks[0][0] == "faint":
            lettering = palette["strong"].color
        cuts = [min(max(navigator.viewport.place(until, width) - first, 0), size) for _, until in inks[:-1]]
        for (ink, _), part in zip(inks, Segment.divide([Segment(text)], [*cuts, size]), strict=False):
            yield Segment(
                "".join(piece.text for piece in part), Style(color=lettering, bgcolor=palette.faded(ink, fade).color)
            )

    def _inks(self, node: Node, failed: bool) -> list[tuple[Ink, int]]:
        """The colours of a block, each with the time at which it ends."""
        start, end = self.navigator.outline.extent(node)
        if node < 0 or failed or is_group(self.navigator.prepared, node):
            return [(Phase.UNACCOUNTED if node < 0 else "alarm" if failed else "faint", end)]
        pieces = self.navigator.outline.analysis.phase_map.pieces(node, start, end)
        return [(phase, until) for phase, _, until in pieces] or [(Phase.LLM_UNSPLIT, end)]
