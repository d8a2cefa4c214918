"""The rows of an outline packed into the lanes of the flame view."""

from bisect import bisect_right
from heapq import heappop, heappush

from agenttop.tui.explorer.chart.outline import Outline


class Lane:
    """Rows in start order that hardly overlap."""

    def __init__(self, on_path: bool) -> None:
        self.on_path = on_path
        self.rows: list[int] = []
        self.starts: list[int] = []

    def place_at(self, ns: int) -> int:
        """That of the last row to start by then, or the first."""
        return max(bisect_right(self.starts, ns) - 1, 0)


class Lanes:
    """The critical path comes first, a lane for each depth. Below it, work that ran beside the path."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        by_level: dict[tuple[bool, int], list[tuple[int, int, int]]] = {}
        for row, node in enumerate(outline.nodes):
            by_level.setdefault((not outline.on_path(node), outline.depths[row]), []).append(
                (*outline.extent(node), row)
            )
        self.lanes: list[Lane] = []
        # Each row's lane, and its place there.
        self.places = [(0, 0)] * len(outline.nodes)
        for (aside, _), extents in sorted(by_level.items()):
            self._pack(sorted(extents), not aside)

    def _pack(self, extents: list[tuple[int, int, int]], on_path: bool) -> None:
        busy: list[tuple[int, int]] = []
        free: list[int] = []
        for start, end, row in extents:
            while busy and (on_path or busy[0][0] <= start):
                heappush(free, heappop(busy)[1])
            if not free:
                free.append(len(self.lanes))
                self.lanes.append(Lane(on_path))
            number = heappop(free)
            heappush(busy, (end, number))
            lane = self.lanes[number]
            self.places[row] = (number, len(lane.rows))
            lane.rows.append(row)
            lane.starts.append(start)
