"""A document as Markdown, for an incident channel or a ticket."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from urllib import parse

from agenttop.model.text import one_line, printable
from agenttop.render.core.document import Block, Heading, Hyperlink, Items, Paragraph, Quote, Table, Title

_LONGEST_TEXT = 2000
# An underscore between two letters is never emphasis, and tool names are full of them.
# A dollar sign before a figure cannot close a formula.
_ACTIVE = re.compile(r"\$(?![\d/])|[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])|!(?=\[)|^[-+=]")
_LIST_START = re.compile(r"^(\d+)([.)]) ")
# Chat tools turn these into links and pings however they are escaped. A zero-width space stops that.
_LIVE = re.compile(r"@(?=\w)|:(?=//)|\bwww(?=\.)")


def escape(text: str) -> str:
    """Text from a trace, made inert."""
    escaped = _ACTIVE.sub(r"\\\g<0>", one_line(text, _LONGEST_TEXT).strip())
    return _LIVE.sub("\\g<0>\u200b", _LIST_START.sub(r"\1\\\2 ", escaped))


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"


def _lines(block: Block) -> Iterator[str]:
    if isinstance(block, Title | Heading):
        yield f"{'##' if isinstance(block, Title) else '###'} {escape(block.text)}"
    elif isinstance(block, Paragraph):
        yield f"**{escape(block.text)}**" if block.tone == "alarm" else escape(block.text)
    elif isinstance(block, Items):
        for number, item in enumerate(block.items, 1):
            marker = f"{number}. " if block.numbered else "- "
            text = f"**{escape(item.text)}**" if item.details else escape(item.text)
            yield marker + ("⚠ " if block.tone == "warning" else "") + text
            yield from (f"{' ' * len(marker)}- {escape(detail)}" for detail in item.details)
    elif isinstance(block, Hyperlink):
        yield f"[{escape(block.text)}]({parse.quote(block.url, safe=':/?&=%#@+,;')})"
    elif isinstance(block, Quote):
        yield from _quote(block)
    else:
        yield from _table(block)


def _quote(quote: Quote) -> Iterator[str]:
    if quote.label:
        yield " · ".join(filter(None, ("↳ " * quote.indent + f"**{escape(quote.label)}**", escape(quote.aside))))
    text = printable(quote.text)
    if quote.literal:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        yield from (fence, text, fence)
    else:
        lines = (part for line in text.split("\n") for part in textwrap.wrap(line, _LONGEST_TEXT) or [""])
        yield "  \n".join(f"> {'⚠ ' * (quote.tone == 'warning')}{escape(line)}" for line in lines)


def _table(table: Table) -> Iterator[str]:
    yield _row(table.headers)
    yield "|" + "|".join("--:" if align == "r" else "---" for align in table.align) + "|"
    yield from map(_row, table.rows)


def _row(cells: Iterable[str]) -> str:
    # Markdown drops the spaces that indent a sub-row.
    indented = (
        "&emsp;" * ((len(cell) - len(cell.lstrip(" "))) // 2 if cell.strip() else 0) + escape(cell) for cell in cells
    )
    return f"| {' | '.join(indented)} |"
