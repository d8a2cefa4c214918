"""What `doctor` found."""

from collections.abc import Iterator
from typing import Any

from agenttop.analysis.health.instrumentation import Check
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, Title, bullets


def checks_blocks(analysis: Analysis, checks: list[Check]) -> Iterator[Block]:
    yield Title(f"{one_line(analysis.name, 80)} · trace {analysis.trace.trace_id}")
    if present := [check.name for check in checks if not check.problem]:
        yield Paragraph(f"✓ {', '.join(present)}")
    lacking = [
        Item(f"{check.name.capitalize()}: {check.problem}.", [f"→ {check.fix}"]) for check in checks if check.problem
    ]
    if lacking:
        yield Heading("What the instrumentation lacks")
        yield Items(lacking)
    else:
        yield Paragraph("The instrumentation lacks nothing that agenttop uses.")
    yield from bullets(analysis.warnings, "warning")


def checks_json(analysis: Analysis, checks: list[Check]) -> dict[str, Any]:
    return {
        "trace_id": analysis.trace.trace_id,
        "checks": [
            {"name": check.name, "ok": not check.problem, "problem": check.problem or None, "fix": check.fix or None}
            for check in checks
        ],
        "warnings": analysis.warnings,
    }
