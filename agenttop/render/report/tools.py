"""The report's table of tools: their place on the path, and their health."""

from collections.abc import Iterator, Sequence

from agenttop.analysis.health.signals import tools_of
from agenttop.analysis.health.tools import ToolHealth
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import NOTHING, UNKNOWN, dollars, duration
from agenttop.render.core.document import Block, Heading, Paragraph, Table, left_out
from agenttop.render.signals.blocks import commonest_error, names
from agenttop.semantics.calls.records import ToolCall

_MOST_ROWS = 6
_MOST_ERRORS = 3
_HEADERS = ("tool", "calls", "failed", "ran", "p50", "p95", "on path", "slack", "$/success")


def tool_blocks(analysis: Analysis) -> Iterator[Block]:
    calls = analysis.calls_by_tool
    if not calls:
        return
    on_path = {name: analysis.dag.total_path_ns([call.span for call in calls[name]]) for name in calls}
    health = tools_of(analysis)
    ranked = sorted(health, key=lambda tool: (-on_path[tool.name], -(tool.p95_ns or 0)))
    rows = [_row(analysis, tool, calls[tool.name], on_path[tool.name]) for tool in ranked[:_MOST_ROWS]]
    yield Heading("Tools")
    yield Table(_HEADERS, "lrrkrrrrr", rows)
    yield from left_out(len(ranked) - _MOST_ROWS, "other tool")
    for failing in sorted((tool for tool in health if tool.errors), key=lambda tool: -tool.errors)[:_MOST_ERRORS]:
        yield Paragraph(_failures(failing), "quiet")


def _row(analysis: Analysis, tool: ToolHealth, calls: list[ToolCall], on_path: int) -> Sequence[str]:
    spans, parallel = [call.span for call in calls if call.span is not None], sum([call.parallel for call in calls])
    slacks = () if on_path else [slack for slack in map(analysis.dag.slack_ns, spans) if slack is not None]
    return (
        tool.name,
        f"{tool.calls:,}",
        f"{tool.errors:,}",
        "no span" if not spans else "parallel" if parallel == len(calls) else "mixed" if parallel else "serial",
        duration(tool.p50_ns),
        duration(tool.p95_ns),
        duration(on_path) if on_path else "no" if spans else UNKNOWN,
        duration(min(slacks)) if slacks else NOTHING,
        dollars(tool.usd_per_success),
    )


def _failures(tool: ToolHealth) -> str:
    facts = (
        f"{tool.invalid_args:,} with invalid arguments" if tool.invalid_args else "",
        f"{tool.retries:,} retried" if tool.retries else "",
        f"MCP server {names(tool.mcp_servers)}" if tool.mcp_servers else "",
    )
    aside = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
    return f"✗ {one_line(tool.name, 40)}{aside}: {commonest_error(tool)}"
