"""Where the time went, phase by phase."""

from collections.abc import Sequence
from typing import TypeAlias

from textual.binding import Binding

from agenttop.model.units import NOTHING
from agenttop.render.core.document import bar
from agenttop.render.report.summary import PhaseRow
from agenttop.tui.widgets.cells import Cell, Line, fit, rule
from agenttop.tui.widgets.line_list import LineList

# The title and the width of each right-aligned column at the end of a list's rows.
Figures: TypeAlias = Sequence[tuple[str, int]]

_NEGLIGIBLE_SHARE = 0.01
_LABEL_WIDTH = 23
_FIGURES = (("time", 9), ("share", 6), ("tokens", 8), ("cost", 10))


class PhaseList(LineList):
    DEFAULT_CSS = "PhaseList { scrollbar-size-vertical: 0; }"
    BINDINGS = [Binding("enter", "choose", "its spans", tooltip="List this phase's spans by contribution")]
    header_height = 1
    empty_text, idle_mark = "The trace took no time.", " "

    def __init__(self) -> None:
        super().__init__()
        # Those that are listed, and all.
        self.phases: list[PhaseRow] = []
        self._all: list[PhaseRow] = []

    @property
    def lines_wanted(self) -> int:
        return 1 + max(len(self._all), 1)

    @property
    def lines_needed(self) -> int:
        return 1 + max(sum(row.likely is None and row.fraction >= _NEGLIGIBLE_SHARE for row in self._all), 1)

    def show(self, phases: list[PhaseRow]) -> None:
        self._all = phases
        self._list(phases)

    def fit_to(self, lines: int) -> None:
        """With too few lines, sub-rows are dropped. The shortest phases come last, and can be scrolled to."""
        phases = self._all if lines >= self.lines_wanted else [row for row in self._all if row.likely is None]
        if phases != self.phases:
            self._list(phases)

    def _list(self, phases: list[PhaseRow]) -> None:
        labels = [row.label for row in phases]
        selected = self.phases[self.cursor].label if self.phases else None
        self.phases = phases
        self.set_count(len(phases), labels.index(selected) if selected in labels else self.cursor)

    def draw_header(self, y: int, width: int) -> Line:
        below = self.count - self.page_height - self.scroll_offset.y
        title = [Cell("Where the time went", "heading"), Cell(f" {below} more ↓" if below > 0 else "", "quiet")]
        return figures_heading(title, _figures(width), width)

    def draw_row(self, index: int, width: int) -> Line:
        row, figures = self.phases[index], _figures(width)
        bar_width = max(width - _LABEL_WIDTH - width_of_figures(figures) - 2, 0)
        drawn = bar(row.fraction / (self.phases[0].fraction or 1), bar_width)[:bar_width]
        cells = (
            Cell(row.time, "quiet" if row.likely else "plain"),
            Cell(row.share, "quiet"),
            Cell(row.tokens, "faint" if row.tokens == NOTHING else "quiet"),
            Cell(row.usd, "faint" if row.usd == NOTHING else "money"),
        )
        return [
            Cell(fit(row.label, _LABEL_WIDTH) + " ", "quiet" if row.likely else row.phase),
            Cell(drawn, "faint" if row.likely else row.phase),
            *figure_cells(cells, figures),
        ]


def _figures(width: int) -> Figures:
    return _FIGURES if width >= 58 else _FIGURES[:2]


def width_of_figures(figures: Figures) -> int:
    return sum(size for _, size in figures)


def figures_heading(title: Line, figures: Figures, width: int) -> Line:
    titles = " " + "".join(fit(name, size, True) for name, size in figures).lstrip()
    return [*rule(title, width - len(titles) - 1), Cell(titles, "quiet")]


def figure_cells(cells: Sequence[Cell], figures: Figures) -> Line:
    """Cells beyond the last column are left out."""
    return [Cell(fit(cell.text, size, True), cell.ink) for cell, (_, size) in zip(cells, figures, strict=False)]
