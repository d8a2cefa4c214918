"""What a cell of a table holds: text, a figure that keeps its value and its colour, or a bar."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from agenttop.model.total import Total
from agenttop.model.units import count, dollars, duration
from agenttop.model.vocabulary import Phase
from agenttop.render.core.document import bar

# A colour, named by its meaning.
Ink: TypeAlias = (
    Literal["plain", "strong", "quiet", "faint", "heading", "accent", "good", "warning", "alarm", "money", "match"]
    | Phase
)
BAR_WIDTH = 20


class Figure(Struct, frozen=True):
    text: str
    value: float | None = None
    tint: Ink = "plain"


class Bar(Struct, frozen=True):
    """Its parts, and the `offset` at which it starts, are shares of the column's width."""

    parts: Sequence[tuple[float, Ink]]
    offset: float | None = None

    def text(self, width: int) -> str:
        share = sum(part for part, _ in self.parts)
        if self.offset is None:
            return bar(share, width)
        start = min(round(self.offset * width), width - 1)
        length = round((self.offset + share) * width) - start
        return ("·" * start + ("█" * length if length > 0 else "▏")).ljust(width, "·")


Value: TypeAlias = str | Figure | Bar


def time_figure(ns: float | None, estimated: bool = False) -> Figure:
    return Figure("~" * estimated + duration(ns), ns)


def cost_figure(usd: Total, estimated: bool = False) -> Figure:
    return Figure("~" * (estimated and bool(usd.known)) + dollars(usd), usd.figure)


def count_figure(number: Total, estimated: bool = False) -> Figure:
    return Figure("~" * (estimated and bool(number.known)) + count(number), number.figure)


def text_of(cell: Value, bar_width: int = BAR_WIDTH) -> str:
    return cell if isinstance(cell, str) else cell.text if isinstance(cell, Figure) else cell.text(bar_width)
