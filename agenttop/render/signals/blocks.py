"""Tool health, model health and contention in words, for one trace and for the fleet."""

from collections.abc import Callable, Iterator, Sequence

from agenttop.analysis.health.contention import Contention, Wait
from agenttop.analysis.health.models import ModelHealth
from agenttop.analysis.health.signals import models_of, resources_of
from agenttop.analysis.health.tools import ToolHealth, share_of
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent
from agenttop.render.core.columns import Column, number, titled_table, words
from agenttop.render.core.document import Block, Paragraph
from agenttop.semantics.calls.resources import records_contention

NOT_RECORDED = "not recorded"
_MOST_ROWS = 4


def names(listed: Sequence[str], most: int = 3) -> str:
    more = f" +{len(listed) - most}" if len(listed) > most else ""
    return ", ".join(one_line(name, 40) for name in listed[:most]) + more


def commonest_error(health: ToolHealth | ModelHealth) -> str:
    return next((f"{times}× {one_line(error, 75)}" for error, times in health.commonest_errors), "")


def _first_token(model: ModelHealth) -> str:
    return ("~" if model.first_token_estimated else "") + duration(model.first_token_p95_ns)


def _queue_depth(resource: Contention) -> str:
    return ("≥" if resource.queue_depth_inferred else "") + _recorded(resource.queue_depth)


def _recorded(figure: int | None) -> str:
    return NOT_RECORDED if figure is None else count(figure)


def _wait_column(title: str, wait: Callable[[Contention], Wait | None]) -> Column[Contention]:
    def p95_ns(resource: Contention) -> int | None:
        return waited.p95_ns if (waited := wait(resource)) else None

    return number(title, p95_ns, lambda ns: NOT_RECORDED if ns is None else duration(ns), width=12, bad=True)


def conflict_text(resource: Contention) -> str:
    conflict = resource.commonest_conflict
    return f"{conflict.key}: {' and '.join(conflict.agents)}" if conflict else ""


TOOL_COLUMNS: Sequence[Column[ToolHealth]] = (
    words("tool", lambda tool: tool.name, width=16, grow=1),
    number("calls", lambda tool: tool.calls),
    number("ok", lambda tool: tool.success_rate, percent, width=4),
    number("failed", lambda tool: tool.errors, bad=True),
    number("bad args", lambda tool: tool.invalid_args, bad=True),
    number("retries", lambda tool: tool.retries),
    number("p50", lambda tool: tool.p50_ns, duration, width=7, spare=1),
    number("p95", lambda tool: tool.p95_ns, duration, width=7),
    number("$/success", lambda tool: tool.usd_per_success, dollars, spare=1),
    words("MCP server", lambda tool: names(tool.mcp_servers) or NOTHING, width=12, spare=3),
    words("agents", lambda tool: names(tool.agents, 2), width=20, spare=3),
    words("commonest error", commonest_error, width=20, grow=4, spare=2),
)
MODEL_COLUMNS: Sequence[Column[ModelHealth]] = (
    words("model", lambda model: model.name, width=16, grow=1),
    number("calls", lambda model: model.calls),
    number("failed", lambda model: model.errors, bad=True),
    number("429s", lambda model: model.rate_limits, width=5, bad=True),
    number("5xx", lambda model: model.server_errors, width=4, bad=True),
    number("timeouts", lambda model: model.timeouts, bad=True),
    number("retries", lambda model: model.retries, spare=1),
    number("backoff", lambda model: model.backoff_ns, duration, bad=True),
    Column("TTFT p95", _first_token, lambda model: model.first_token_p95_ns, 8),
    number("tokens", lambda model: model.tokens, width=7, spare=2),
    number("cost", lambda model: model.usd, dollars, width=8, spare=1),
    words("commonest error", commonest_error, width=20, grow=4, spare=2),
)
RESOURCE_COLUMNS: Sequence[Column[Contention]] = (
    words("resource", lambda resource: resource.name, width=16, grow=1),
    words("kind", lambda resource: resource.kind.replace("_", " "), width=12, spare=2),
    number("calls", lambda resource: resource.calls, spare=1),
    number("in flight", lambda resource: resource.in_flight),
    Column("queue depth", _queue_depth, lambda resource: resource.queue_depth, 12, bad=True),
    _wait_column("queue p95", lambda resource: resource.queue_wait),
    _wait_column("lock p95", lambda resource: resource.lock_wait),
    number("conflicts", lambda resource: resource.conflicts, _recorded, width=12, bad=True),
    words("commonest conflict", conflict_text, width=20, grow=3, spare=3),
)


def signal_blocks(analysis: Analysis) -> Iterator[Block]:
    """The models and resources in trouble. A healthy trace gives nothing, and costs nothing to ask."""
    calls = (*analysis.model_calls, *analysis.reading.retrieval_calls)
    if any(call.error is not None or call.failed_attempts for call in calls):
        models = [model for model in models_of(analysis) if model.troubled]
        yield from titled_table("Failing models", MODEL_COLUMNS, models, _MOST_ROWS)
    if records_contention(analysis.reading):
        resources = [used for used in resources_of(analysis) if used.contended]
        yield from titled_table("Contention", RESOURCE_COLUMNS, resources, _MOST_ROWS)
        for resource in resources[:_MOST_ROWS]:
            if resource.conflicts:
                yield Paragraph(f"Overlapping writes to {conflict_text(resource)}.", "warning")


def useful_step_text(analysis: Analysis) -> str:
    """What a useful step cost. Empty when that cannot be told."""
    useful = analysis.trajectory.useful_steps
    usd, tokens = share_of(analysis.costs.usd, useful), share_of(analysis.costs.tokens, useful)
    known = [text for text in (dollars(usd), f"{count(tokens)} tokens") if not text.startswith((UNKNOWN, NOTHING))]
    return f"{' and '.join(known)} per useful step" if known else ""
