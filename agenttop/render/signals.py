"""Tool health, model health and contention in words, for one trace and for the fleet."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from agenttop.analysis.contention import Contention, Wait
from agenttop.analysis.model_health import ModelHealth
from agenttop.analysis.result import Analysis
from agenttop.analysis.signals import signals_of
from agenttop.analysis.tool_health import ToolHealth, share_of
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent, plural
from agenttop.render.document import Block, Heading, Paragraph, Table

Row = TypeVar("Row")

NOT_RECORDED = "not recorded"
_MOST_ROWS = 4


class Column(Struct, Generic[Row], frozen=True):
    """`align` is as in a document's table. Where room is short, columns with a higher `spare` are left out first."""

    title: str
    align: str
    text: Callable[[Row], str]
    # Sorts the worst first.
    order: Callable[[Row], Any]
    spare: int = 0


def number_column(
    title: str, value: Callable[[Row], Any], write: Callable[[Any], str] = count, spare: int = 0
) -> Column[Row]:
    def order(row: Row) -> float:
        figure = value(row)
        figure = figure.value if isinstance(figure, Total) else figure
        return float("inf") if figure is None else -figure

    return Column(title, "r", lambda row: write(value(row)), order, spare)


def text_column(title: str, text: Callable[[Row], str], spare: int = 0, align: str = "l") -> Column[Row]:
    return Column(title, align, text, lambda row: text(row).casefold(), spare)


def table(columns: Sequence[Column[Row]], rows: Sequence[Row], spare: int) -> Table:
    """With the columns that are no more spare than this."""
    kept = [column for column in columns if column.spare <= spare]
    cells = [[column.text(row) for column in kept] for row in rows]
    return Table([column.title for column in kept], "".join(column.align for column in kept), cells)


def names(listed: Sequence[str], most: int = 3) -> str:
    more = f" +{len(listed) - most}" if len(listed) > most else ""
    return ", ".join(one_line(name, 40) for name in listed[:most]) + more


def _commonest_error(tool: ToolHealth) -> str:
    return next((f"{times}× {one_line(error, 75)}" for error, times in tool.commonest_errors), "")


def _first_token(model: ModelHealth) -> str:
    return ("~" if model.first_token_estimated else "") + duration(model.first_token_p95_ns)


def _queue_depth(resource: Contention) -> str:
    return ("≥" if resource.queue_depth_inferred else "") + _recorded(resource.queue_depth)


def _recorded(number: int | None) -> str:
    return NOT_RECORDED if number is None else count(number)


def _wait_column(title: str, wait: Callable[[Contention], Wait | None]) -> Column[Contention]:
    return number_column(
        title,
        lambda resource: waited.p95_ns if (waited := wait(resource)) else None,
        lambda ns: NOT_RECORDED if ns is None else duration(ns),
    )


def conflict_text(resource: Contention) -> str:
    conflict = resource.commonest_conflict
    return f"{conflict.key}: {' and '.join(conflict.agents)}" if conflict else ""


TOOL_COLUMNS: Sequence[Column[ToolHealth]] = (
    text_column("tool", lambda tool: tool.name),
    number_column("calls", lambda tool: tool.calls),
    Column("ok", "r", lambda tool: percent(tool.success_rate), lambda tool: tool.success_rate),
    number_column("failed", lambda tool: tool.errors),
    number_column("bad args", lambda tool: tool.invalid_args),
    number_column("retries", lambda tool: tool.retries),
    number_column("p50", lambda tool: tool.p50_ns, duration, 1),
    number_column("p95", lambda tool: tool.p95_ns, duration),
    number_column("$/success", lambda tool: tool.usd_per_success, dollars, 1),
    text_column("MCP server", lambda tool: names(tool.mcp_servers) or NOTHING, 3),
    text_column("agents", lambda tool: names(tool.agents, 2), 3),
    text_column("commonest error", _commonest_error, 2),
)
MODEL_COLUMNS: Sequence[Column[ModelHealth]] = (
    text_column("model", lambda model: model.name),
    number_column("calls", lambda model: model.calls),
    number_column("failed", lambda model: model.errors),
    number_column("429s", lambda model: model.rate_limits),
    number_column("time-outs", lambda model: model.timeouts),
    number_column("retries", lambda model: model.retries),
    number_column("backoff", lambda model: model.backoff_ns, duration),
    Column("TTFT p95", "r", _first_token, lambda model: -(model.first_token_p95_ns or 0)),
    number_column("tokens", lambda model: model.tokens, count, 2),
    number_column("cost", lambda model: model.usd, dollars, 1),
)
RESOURCE_COLUMNS: Sequence[Column[Contention]] = (
    text_column("resource", lambda resource: resource.name),
    text_column("kind", lambda resource: resource.kind.replace("_", " "), 2, "k"),
    number_column("calls", lambda resource: resource.calls, count, 1),
    number_column("in flight", lambda resource: resource.in_flight),
    Column("queue depth", "r", _queue_depth, lambda resource: -(resource.queue_depth or 0)),
    _wait_column("queue p95", lambda resource: resource.queue_wait),
    _wait_column("lock p95", lambda resource: resource.lock_wait),
    number_column("conflicts", lambda resource: resource.conflicts, _recorded),
    text_column("commonest conflict", conflict_text, 3),
)


def signal_blocks(analysis: Analysis) -> Iterator[Block]:
    """Only what went wrong, so a healthy trace gives nothing."""
    signals = signals_of(analysis)
    if tools := [tool for tool in signals.tools if tool.errors]:
        yield from _part("Failing tools", TOOL_COLUMNS, tools)
        for tool in tools[:_MOST_ROWS]:
            server = f" (MCP server {names(tool.mcp_servers)})" if tool.mcp_servers else ""
            yield Paragraph(f"{one_line(tool.name, 40)}{server}: {_commonest_error(tool)}", "quiet")
    if models := [model for model in signals.models if model.troubled]:
        yield from _part("Failing models", MODEL_COLUMNS, models)
    if resources := [resource for resource in signals.resources if resource.contended]:
        yield from _part("Contention", RESOURCE_COLUMNS, resources)
        for resource in resources[:_MOST_ROWS]:
            if resource.conflicts:
                yield Paragraph(f"Overlapping writes to {conflict_text(resource)}.", "warning")


def useful_step_text(analysis: Analysis) -> str:
    """What a useful step cost. Empty when that cannot be told."""
    useful = analysis.trajectory.useful_steps
    usd, tokens = share_of(analysis.costs.usd, useful), share_of(analysis.costs.tokens, useful)
    known = [text for text in (dollars(usd), f"{count(tokens)} tokens") if not text.startswith((UNKNOWN, NOTHING))]
    return f"{' and '.join(known)} per useful step" if known else ""


def _part(heading: str, columns: Sequence[Column[Row]], rows: Sequence[Row]) -> Iterator[Block]:
    yield Heading(heading)
    yield table(columns, rows[:_MOST_ROWS], spare=1)
    if len(rows) > _MOST_ROWS:
        yield Paragraph(f"{plural(len(rows) - _MOST_ROWS, 'other')} left out; --json has them all.", "quiet")
