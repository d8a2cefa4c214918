"""What to bear in mind when reading a trace's figures."""

from collections.abc import Iterator

from agenttop.analysis.result import Analysis
from agenttop.render.document import Block, Heading, Item, Items, Paragraph


def caveat_blocks(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Warnings")
    warnings = [Item(warning) for warning in analysis.warnings]
    yield Items(warnings, tone="warning") if warnings else Paragraph("None.", "quiet")
    yield Heading("Assumptions")
    inferred = "Spans do not say what waited for what, so the critical path, slack and savings are inferred from times."
    yield Items([Item(text) for text in (inferred, *analysis.assumptions)])
