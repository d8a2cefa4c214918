"""Lines built from pieces of text. Whatever passes through here is text: never markup, never an escape code."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment

from agenttop.model.text import one_line
from agenttop.render.core.terminal import wrap as wrap
from agenttop.tui.widgets.palette import Ink, Palette

_LONGEST_PIECE = 2000


class Cell(NamedTuple):
    text: str
    ink: Ink = "plain"


Line: TypeAlias = list[Cell]


def fit(text: str, width: int, right: bool = False) -> str:
    """Exactly `width` columns: padded, or cut with an ellipsis."""
    if width <= 0:
        return ""
    text = one_line(text, _LONGEST_PIECE)
    spare = width - cell_len(text)
    if spare < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * spare + text if right else text + " " * spare


def width_of(line: Iterable[Cell]) -> int:
    return sum(cell_len(one_line(cell.text, _LONGEST_PIECE)) for cell in line)


def fit_line(line: Line, width: int, right: bool = False) -> Line:
    """`fit`, for a line of several pieces."""
    spare = width - width_of(line)
    if spare >= 0:
        return [Cell(" " * spare), *line] if right else [*line, Cell(" " * spare)]
    kept: Line = []
    for cell in line:
        size = width_of([cell])
        if size >= width:
            return [*kept, Cell(fit(cell.text + "  ", width), cell.ink)]
        kept.append(cell)
        width -= size
    return kept


def spread(left: Line, right: Line, width: int) -> Line:
    """One part at each end. The left one is cut to make room."""
    return fit_line([*fit_line(left, max(width - width_of(right), 0)), *right], width)


def rule(title: Line, width: int, aside: Line | None = None) -> Line:
    """A title on a thin line, with an aside at its far end if there is room."""
    end = [Cell(" "), *aside, Cell(" ")] if aside and width_of(title) + width_of(aside) + 6 <= width else []
    length = max(width - width_of(title) - width_of(end) - 1, 0)
    return fit_line([*title, Cell(" " + "─" * length, "faint"), *end], width)


def wrapped(text: str, width: int, ink: Ink = "plain", indent: int = 1) -> list[Line]:
    """A paragraph, with one column free at its right."""
    return [[Cell(" " * indent + line, ink)] for line in wrap(text, width - indent - 1)]


def joined(parts: Iterable[Cell], separator: str = " · ") -> Line:
    """Empty parts are left out."""
    return [cell for part in parts if part.text for cell in (Cell(separator, "faint"), part)][1:]


def fitting(parts: Iterable[Cell], width: int) -> Line:
    """`joined`, without the parts for which there is no room. Earlier ones have the first claim."""
    kept: list[Cell] = []
    for part in parts:
        if width_of(joined([*kept, part])) <= width:
            kept.append(part)
    return joined(kept)


def segments(line: Iterable[Cell], palette: Palette) -> list[Segment]:
    return [Segment(one_line(cell.text, _LONGEST_PIECE), palette[cell.ink]) for cell in line if cell.text]
