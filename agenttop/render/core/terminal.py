"""A document as terminal text."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from rich.cells import cell_len, set_cell_size

from agenttop.model.text import one_line, printable
from agenttop.render.core.document import Block, Heading, Hyperlink, Items, Paragraph, Quote, Table, Title

if TYPE_CHECKING:
    from rich.text import Text

# Pieces of text, each with its style. Plain output needs no more, and so need not wait for Rich's `Text` to load.
_Line: TypeAlias = list[tuple[str, str]]

_STYLES = {"plain": "", "quiet": "dim", "warning": "yellow", "alarm": "bold red"}
_PIPE_WIDTH = 100
_WIDEST = 120
_LONGEST_TEXT = 2000
_NARROWEST_COLUMN = 8
_LABEL_WIDTH, _ASIDE_WIDTH = 11, 18
_WORD = re.compile(r"\S+")


def print_document(blocks: Iterable[Block]) -> None:
    """To stdout: in colour and to the terminal's width, or plain for a pipe."""
    if sys.stdout.isatty():
        from rich.console import Console

        console = Console(soft_wrap=True)
        for line in lay_out(blocks, min(shutil.get_terminal_size().columns, _WIDEST)):
            console.print(line)
    else:
        sys.stdout.write(plain_text(blocks))


def plain_text(blocks: Iterable[Block], width: int = _PIPE_WIDTH) -> str:
    return "".join("".join([text for text, _ in line]).rstrip() + "\n" for line in _lines(blocks, width))


def lay_out(blocks: Iterable[Block], width: int) -> Iterator["Text"]:
    from rich.text import Text

    return (Text(*line[0]) if len(line) == 1 else Text.assemble(*line) for line in _lines(blocks, width))


def _lines(blocks: Iterable[Block], width: int) -> Iterator[_Line]:
    previous = None
    for block in blocks:
        opens_part = isinstance(block, Title | Heading) or (
            isinstance(block, Table) and not isinstance(previous, Heading)
        )
        if previous is not None and (opens_part or (isinstance(previous, Table | Items) and isinstance(block, Items))):
            yield []
        previous = block
        if isinstance(block, Title | Heading):
            yield from _wrapped(block.text, width, "bold" if isinstance(block, Title) else "bold cyan")
        elif isinstance(block, Paragraph):
            yield from _wrapped(block.text, width, _STYLES[block.tone])
        elif isinstance(block, Items):
            yield from _items(block, width)
        elif isinstance(block, Hyperlink):
            yield from _wrapped(f"{block.text}: {block.url}", width, _STYLES["quiet"])
        elif isinstance(block, Quote):
            yield from _quote(block, width)
        else:
            yield from _table(block, width)


def wrap(text: str, width: int) -> Iterator[str]:
    """Breaks at a space where there is one, and keeps line breaks and indents. Linear in the length of the text."""
    width = max(width, 2)
    for line in printable(text).split("\n"):
        at = min(len(line) - len(line.lstrip(" ")), width // 2 - 1)
        margin, room = " " * at, width - at
        while True:
            piece = line[at : at + room]
            while (excess := cell_len(piece) - room) > 0:
                piece = piece[: -((excess + 1) // 2)]
            if at + len(piece) >= len(line):
                yield margin + piece
                break
            space = line.rfind(" ", at, at + len(piece) + 1)
            # A long word, such as a setting to copy, moves down if that keeps it whole.
            fits_below = len(line) - space - 1 <= room or line.find(" ", space + 1, space + room + 2) > 0
            if space > at and (space >= at + len(piece) // 2 or fits_below):
                piece = line[at:space]
                at += 1
            yield margin + piece
            at += len(piece)


def _wrapped(text: str, width: int, style: str, marker: str = "") -> Iterator[_Line]:
    """Breaks only between words, so that an id or a path can be copied whole."""
    line, used = marker, cell_len(marker)
    for position, word in enumerate(_WORD.findall(one_line(text, _LONGEST_TEXT))):
        if position and used + 1 + cell_len(word) > width:
            yield [(line, style)]
            line, used = " " * len(marker), len(marker)
        elif position:
            line, used = line + " ", used + 1
        line, used = line + word, used + cell_len(word)
    yield [(line, style)]


def _items(block: Items, width: int) -> Iterator[_Line]:
    for number, item in enumerate(block.items, 1):
        marker = f"{number}. " if block.numbered else "! " if block.tone in ("warning", "alarm") else "- "
        yield from _wrapped(item.text, width, _STYLES[block.tone] or ("bold" if item.details else ""), marker)
        for detail in item.details:
            yield from _wrapped(detail, width, "", " " * len(marker))


def _quote(quote: Quote, width: int) -> Iterator[_Line]:
    """The label, the text and the aside are three columns."""
    indent, style = "│ " * min(quote.indent, 4), _STYLES[quote.tone]
    room = max(width - len(indent) - _LABEL_WIDTH - _ASIDE_WIDTH, _NARROWEST_COLUMN)
    label, aside = one_line(quote.label), one_line(quote.aside)
    for line in wrap(quote.text, room):
        margin = (_fit(label, _LABEL_WIDTH - 1, "l") + " ", style if quote.tone == "alarm" else "bold")
        figures = (" " * (room - cell_len(line)) + aside.rjust(_ASIDE_WIDTH) if aside else "", "dim")
        yield [(indent, "dim"), margin, (line, style), figures]
        label = aside = ""


def _table(table: Table, width: int) -> Iterator[_Line]:
    rows = [[one_line(cell) for cell in row] for row in (table.headers, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    flexible = [column for column, align in enumerate(table.align) if align == "l"]
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - width if flexible else 0):
        widest = max(flexible, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST_COLUMN
    for position, row in enumerate(rows):
        cells = (_fit(cell, size, align) for cell, size, align in zip(row, widths, table.align, strict=True))
        yield [("  ".join(cells).rstrip(), "" if position else "dim")]


def _fit(cell: str, width: int, align: str) -> str:
    spare = width - cell_len(cell)
    if spare < 0:
        return set_cell_size(cell, width - 1) + "…"
    return " " * spare + cell if align == "r" else cell + " " * spare
