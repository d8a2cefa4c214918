"""Right-aligned columns at the end of a list's rows."""

from collections.abc import Sequence
from typing import TypeAlias

from agenttop.tui.widgets.cells import Cell, Line, fit, rule

# Each column's title and width.
Figures: TypeAlias = Sequence[tuple[str, int]]


def width_of_figures(figures: Figures) -> int:
    return sum(size for _, size in figures)


def figures_heading(title: Line, figures: Figures, width: int) -> Line:
    titles = " " + "".join(fit(name, size, True) for name, size in figures).lstrip()
    return [*rule(title, width - len(titles) - 1), Cell(titles, "quiet")]


def figure_cells(cells: Sequence[Cell], figures: Figures) -> Line:
    """Cells beyond the last column are left out."""
    return [Cell(fit(cell.text, size, True), cell.ink) for cell, (_, size) in zip(cells, figures, strict=False)]
