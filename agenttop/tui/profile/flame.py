"""The merged critical paths as a flame graph, above the list of its frames."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.strip import Strip

from agenttop.fleet.profile.result import Profile
from agenttop.model.units import percent
from agenttop.render.profile.operations import Frame, flame_frames, flame_sheet
from agenttop.tui.widgets.cells import Cell, Line, fit
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.painting import paint, palette_of
from agenttop.tui.widgets.sheet_view import SheetView

_NARROWEST_LABEL = 3


class Boxes(Lines):
    """Draws its text in reverse, so that each ink fills a box."""

    DEFAULT_CSS = "Boxes { margin: 0 1 1 1; max-height: 40%; }"

    def render_line(self, y: int) -> Strip:
        lines, palette = self._lines(self.size.width), palette_of(self)
        cells = lines[y] if y < len(lines) else []
        return paint(self, (Segment(text, palette[ink] + Style(reverse=ink != "plain")) for text, ink in cells))


class FlameView(SheetView):
    BINDINGS = [Binding("z", "zoom", "zoom", tooltip="Zoom to the selected frame, or back out")]

    def __init__(self, profile: Profile) -> None:
        self._profile, self._frames = profile, flame_frames(profile)
        super().__init__(flame_sheet(profile, self._frames))
        self._zoomed: Frame | None = None
        # For each level, the columns of each frame that is wide enough to show, with its index.
        self._boxes: list[list[tuple[range, int]]] = []

    def pictures(self) -> Iterable[Lines]:
        return [Boxes(self._draw)]

    def action_zoom(self) -> None:
        frame = self._frames[self.table.cursor] if self._frames else None
        self._zoomed = None if frame is self._zoomed else frame
        self.query_one(Boxes).redraw()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self.query_one(Boxes))
        if isinstance(event.widget, Boxes) and at is not None and at.y < len(self._boxes):
            for columns, index in self._boxes[at.y]:
                if at.x in columns:
                    self.table.move_to(index)

    def _draw(self, width: int) -> list[Line]:
        zoomed = self._zoomed
        left, length = (zoomed.start_ns, zoomed.critical_ns) if zoomed else (0, self._profile.total_ns)
        self._boxes = [[] for _ in range(max((frame.depth + 1 for frame in self._frames), default=0))]
        for index, frame in enumerate(self._frames):
            edges = (frame.start_ns - left, frame.start_ns + frame.critical_ns - left)
            if columns := range(*(min(max(round(edge / length * width), 0), width) for edge in edges)):
                self._boxes[frame.depth].append((columns, index))
        return list(map(self._level, self._boxes))

    def _level(self, boxes: list[tuple[range, int]]) -> Line:
        line, reached = [], 0
        for columns, index in boxes:
            frame, size = self._frames[index], len(columns) - 1
            with_share = f"{frame.name} {percent(self._profile.share(frame.critical_ns))}"
            label = "" if size < _NARROWEST_LABEL else with_share if len(with_share) <= size else frame.name
            selected = index == self.table.cursor
            text = fit("▶" * selected + label, size) + "▕"
            line += [
                Cell(" " * (columns.start - reached)),
                Cell(text, "strong" if selected else frame.phase or "quiet"),
            ]
            reached = columns.stop
        return line
