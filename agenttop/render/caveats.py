"""What to bear in mind when reading a trace's figures."""

from collections.abc import Iterator

from agenttop.analysis.result import Analysis
from agenttop.render.document import Block, Heading, Item, Items, Paragraph, bullets


def caveat_blocks(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Warnings")
    yield from bullets(analysis.warnings, "warning") or [Paragraph("None.", "quiet")]
    yield Heading("Assumptions")
    inferred = "Spans do not say what waited for what, so the critical path, slack and savings are inferred from times."
    yield Items([Item(text) for text in (inferred, *analysis.assumptions)])
