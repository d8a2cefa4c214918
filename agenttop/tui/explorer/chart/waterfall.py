"""The tree of spans, each with its bar."""

from collections.abc import Callable

from rich.segment import Segment
from textual.cache import LRUCache
from textual.strip import Strip

from agenttop.model.units import dollars
from agenttop.model.vocabulary import Phase, Split
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.bars import draw_bar
from agenttop.tui.explorer.chart.base import Chart
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.outline import Node, Outline
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line, rule, segments
from agenttop.tui.widgets.painting import palette_of
from agenttop.tui.widgets.palette import Ink

_TIME_WIDTH = 8
_COST_WIDTH = 10
_WIDTH_WITH_COST = 110
_ROOM_FOR_A_NAME = 18
_MEASURED_ROWS = 500


class Waterfall(Chart):
    def __init__(self, navigator: Navigator, changed: Callable[[], None]) -> None:
        super().__init__(navigator, changed)
        self._names_need: tuple[Outline, int] | None = None
        # Lines stay as they are while only the cursor moves, and are kept for scrolling.
        self._strips: LRUCache[tuple[int, int], Strip] = LRUCache(500)
        self._drawn_for: tuple[object, ...] = ()

    def sync(self) -> None:
        navigator, folding = self.navigator, self.navigator.folding
        line, count = folding.line_of(navigator.row), len(folding.lines)
        marked = navigator.node if navigator.shows_dependencies else None
        if self._drawn_for != (drawn_for := (folding, count, navigator.viewport, navigator.query, marked)):
            self._drawn_for = drawn_for
            self._strips.clear()
            self.refresh()
        if count != self.count:
            self.set_count(count, line)
        super().move_to(line)

    def cursor_moved(self, before: int) -> None:
        self.refresh_line(before + self.header_height)
        self.refresh_line(self.cursor + self.header_height)

    def render_line(self, y: int) -> Strip:
        if y < self.header_height or self.index_at(y) == self.cursor:
            return super().render_line(y)
        if (key := (self.index_at(y), self.size.width)) not in self._strips:
            self._strips[key] = super().render_line(y)
        return self._strips[key]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def move_to(self, index: int) -> None:
        self.navigator.select(self.navigator.folding.lines[max(min(index, self.count - 1), 0)])
        self.changed()

    def row_clicked(self, index: int, x: int) -> None:
        self.move_to(index)
        if abs(x - len(self._guides(self.navigator.row, self._name_width(self.row_width)))) <= 1:
            self.navigator.toggle_fold()
            self.changed()

    def sideways(self, step: int) -> None:
        (self.navigator.fold_or_climb if step < 0 else self.navigator.unfold_or_descend)()
        self.changed()

    def track_start(self, width: int) -> int:
        return self._name_width(width) + _TIME_WIDTH + self._usual_width + self._cost_width(width) + 2

    def draw_header(self, y: int, width: int) -> Line:
        outline, start = self.navigator.outline, self.track_start(width)
        name = "Critical path" if outline.scope.critical_only else "Waterfall"
        title = [Cell("Dependencies" if self.navigator.shows_dependencies else name, "heading")]
        if outline.left_out:
            title.append(Cell(f" {outline.left_out:,} hidden ({'o' if outline.scope.critical_only else 'p'})", "quiet"))
        columns = (
            fit("time", _TIME_WIDTH - 2, True)
            + fit("usually", self._usual_width, True)
            + fit("cost", self._cost_width(width), True)
        )
        heading = [*rule(title, self._name_width(width) + 2), Cell(columns + "  ", "quiet")]
        return [*heading, *self.axis(width - start)]

    def row_segments(self, index: int, width: int) -> list[Segment]:
        navigator, palette = self.navigator, palette_of(self)
        outline, row = navigator.outline, navigator.folding.lines[index]
        node, name_width = outline.nodes[row], self._name_width(width)
        on_path, bill = outline.on_path(node), outline.analysis.bills.get(node)
        fold = "▸" if row in navigator.folding.folded else "▾" if outline.has_children(row) else "─" if row else " "
        tree = [Cell(self._guides(row, name_width), "faint"), Cell(fold, "faint" if fold == "─" else "accent")]
        usual = wording.usual_time(navigator.prepared, node)
        time_ink: Ink = "warning" if usual.ink == "warning" else "plain" if on_path else "quiet"
        line = [
            *fit_line([*tree, *self._name_of(node, row)], name_width),
            Cell(fit(wording.node_time(outline, node), _TIME_WIDTH, True), time_ink),
            Cell(fit(usual.text, self._usual_width, True), "quiet"),
            Cell(fit(dollars(bill[1]) if bill else "", self._cost_width(width), True), "money"),
            self._dependency_mark(node),
            symbols.ON_PATH if on_path else symbols.OFF_PATH,
        ]
        return segments(line, palette) + draw_bar(navigator, node, width - self.track_start(width), palette).segments()

    def _dependency_mark(self, node: Node) -> Cell:
        awaited, waiting = self.navigator.dependencies
        return symbols.AWAITED if node in awaited else symbols.WAITING if node in waiting else Cell(" ")

    def _name_of(self, node: Node, row: int) -> Line:
        navigator, outline = self.navigator, self.navigator.outline
        name = wording.node_name(outline, node)
        if node < 0:
            return [symbols.GAP, Cell(f" {name}", Phase.UNACCOUNTED)]
        analysis, step = outline.analysis, navigator.prepared.step_at.get(node)
        ink: Ink = "plain" if outline.on_path(node) else "quiet"
        if navigator.shows_dependencies and node != navigator.node:
            mark = self._dependency_mark(node)
            ink = "quiet" if mark.ink == "plain" else mark.ink
        line = [symbols.icon(analysis, node), Cell(" ")]
        if node in analysis.reading.errors:
            line.append(Cell(f"{symbols.FAILED} ", ink := "alarm"))
        if step is not None and step.in_loop:
            line.append(Cell(f"{symbols.LOOP} ", "warning"))
        line.append(Cell(f"»{name}", "heading") if node in navigator.matches else Cell(name, ink))
        if (call := analysis.model_call_at.get(node)) is not None and call.split is Split.ESTIMATED:
            line.insert(2, Cell("~", "warning"))
        if row in navigator.folding.folded:
            line.append(Cell(f" +{outline.ends[row] - row - 1:,}", "accent"))
        return line

    def _guides(self, row: int, name_width: int) -> str:
        """The lines of the tree, tighter in a deep trace. Beyond what fits, the depth stands in for them."""
        outline, room = self.navigator.outline, max(name_width - _ROOM_FOR_A_NAME, 4)
        if not row:
            return ""
        branch = "└" if outline.is_last_child(row) else "├"
        if outline.depths[row] > room:
            return f"{outline.depths[row]}{branch}".rjust(room + 1, "┈")
        spacing, guides = " " if 2 * outline.deepest <= room + 2 else "", ""
        while row := outline.parents[row]:
            guides = (" " if outline.is_last_child(row) else "│") + spacing + guides
        return f" {guides}{branch}"

    def _name_width(self, width: int) -> int:
        outline = self.navigator.outline
        if self._names_need is None or self._names_need[0] is not outline:
            rows = zip(outline.nodes[:_MEASURED_ROWS], outline.depths, strict=False)
            self._names_need = outline, max(2 * depth + len(wording.node_name(outline, node)) for node, depth in rows)
        return min(max(min(self._names_need[1] + 6, width * 3 // 10), 30), 56, width // 2)

    @property
    def _usual_width(self) -> int:
        return _TIME_WIDTH if self.navigator.prepared.usual else 0

    def _cost_width(self, width: int) -> int:
        return _COST_WIDTH if width >= _WIDTH_WITH_COST and self.navigator.outline.analysis.bills else 0
