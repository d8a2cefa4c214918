"""Tool health, model health and contention as JSON. Fields may be added, never renamed or dropped."""

from typing import Any

from agenttop.analysis.health.contention import Contention, Wait
from agenttop.analysis.health.models import ModelHealth
from agenttop.analysis.health.signals import Signals, signals_of
from agenttop.analysis.health.tools import ToolHealth, share_of
from agenttop.analysis.result import Analysis
from agenttop.render.core.json_text import ms


def signals_json(analysis: Analysis) -> dict[str, Any]:
    costs, useful = analysis.costs, analysis.trajectory.useful_steps
    budget = {
        "usd_per_useful_step": share_of(costs.usd, useful).figure,
        "tokens_per_useful_step": share_of(costs.tokens, useful).figure,
    }
    return {**tables_json(signals_of(analysis)), "budget": budget}


def tables_json(signals: Signals) -> dict[str, Any]:
    return {
        "tools": [_tool(tool) for tool in signals.tools],
        "models": [_model(model) for model in signals.models],
        "resources": [_resource(resource) for resource in signals.resources],
    }


def _tool(tool: ToolHealth) -> dict[str, Any]:
    return {
        "name": tool.name,
        "calls": tool.calls,
        "errors": tool.errors,
        "invalid_args": tool.invalid_args,
        "retries": tool.retries,
        "success_rate": tool.success_rate,
        "p50_ms": ms(tool.p50_ns),
        "p95_ms": ms(tool.p95_ns),
        "usd_per_success": tool.usd_per_success.figure,
        "cost_complete": not tool.usd.missing,
        "commonest_errors": _errors(tool.commonest_errors),
        "agents": tool.agents,
        "mcp_servers": tool.mcp_servers,
    }


def _model(model: ModelHealth) -> dict[str, Any]:
    return {
        "name": model.name,
        "calls": model.calls,
        "errors": model.errors,
        "rate_limits": model.rate_limits,
        "server_errors": model.server_errors,
        "timeouts": model.timeouts,
        "retries": model.retries,
        "backoff_ms": ms(model.backoff_ns),
        "first_token_p95_ms": ms(model.first_token_p95_ns),
        "first_token_estimated": model.first_token_estimated,
        "tokens": model.tokens.figure,
        "cost_usd": model.usd.figure,
        "cost_complete": not model.usd.missing,
        "commonest_errors": _errors(model.commonest_errors),
    }


def _errors(commonest: list[tuple[str, int]]) -> list[dict[str, Any]]:
    return [{"message": message, "count": times} for message, times in commonest]


def _resource(resource: Contention) -> dict[str, Any]:
    return {
        "name": resource.name,
        "kind": resource.kind,
        "calls": resource.calls,
        "agents": resource.agents,
        "in_flight": resource.in_flight,
        "queue_depth": resource.queue_depth,
        "queue_depth_inferred": resource.queue_depth_inferred,
        **_wait("queue", resource.queue_wait),
        **_wait("lock", resource.lock_wait),
        "conflicts": resource.conflicts,
        "commonest_conflict": resource.commonest_conflict,
    }


def _wait(name: str, wait: Wait | None) -> dict[str, float | None]:
    total_ns, p95_ns = (wait.total_ns, wait.p95_ns) if wait else (None, None)
    return {f"{name}_wait_ms": ms(total_ns), f"{name}_wait_p95_ms": ms(p95_ns)}
