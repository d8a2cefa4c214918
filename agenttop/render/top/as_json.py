"""`top --once --json`. Scripts rely on it: fields may be added, never renamed or dropped."""

from typing import Any

from agenttop.live.rows import RunRow
from agenttop.live.snapshot import Snapshot, UnitCost, remaining
from agenttop.render.core.json_text import SCHEMA, ms
from agenttop.render.signals.as_json import tables_json


def snapshot_json(snapshot: Snapshot) -> dict[str, Any]:
    source = snapshot.source
    return {
        "schema": SCHEMA,
        "time_unix_ms": ms(snapshot.now_ns),
        "source": {"name": source.name, "lag_seconds": source.lag_seconds, "skipped": source.skipped},
        "span_count": snapshot.span_count,
        "run_count": snapshot.run_count,
        "left_out_runs": snapshot.left_out_runs,
        "evicted_spans": snapshot.evicted_spans,
        "evicted_runs": snapshot.evicted_runs,
        "budget": _budget(snapshot),
        "runs": [
            _run(run) for run in sorted(snapshot.roster.runs, key=lambda run: (run.summary.start_ns, run.trace_id))
        ],
        **tables_json(snapshot.signals),
        "alert_count": snapshot.alert_count,
        "alerts": [entry.alert.as_document() for entry in reversed(snapshot.alerts)],
        "warnings": snapshot.problems + snapshot.warnings,
    }


def _budget(snapshot: Snapshot) -> dict[str, Any]:
    roster, rates = snapshot.roster, snapshot.rates
    return {
        "cost_usd": snapshot.usd.figure,
        "cost_complete": snapshot.usd.exact is not None,
        "tokens": snapshot.tokens.figure,
        "usd_remaining": remaining(snapshot.budget.fleet_usd, snapshot.usd),
        "tokens_remaining": remaining(snapshot.budget.fleet_tokens, snapshot.tokens),
        "usd_per_minute": rates.usd.per_minute.figure,
        "tokens_per_minute": rates.tokens.per_minute.figure,
        "rates_extrapolated": rates.usd.brief,
        **_unit_cost("run", roster.per_run),
        **_unit_cost("useful_step", roster.per_useful_step),
        **_unit_cost("successful_run", roster.per_success),
    }


def _unit_cost(unit: str, cost: UnitCost) -> dict[str, float | None]:
    return {f"usd_per_{unit}": cost.usd.figure, f"tokens_per_{unit}": cost.tokens.figure}


def _run(run: RunRow) -> dict[str, Any]:
    summary, totals = run.summary, run.totals
    return {
        "trace_id": run.trace_id,
        "agent": run.agent,
        "service": summary.service,
        "session": summary.session,
        "user": summary.user,
        "version": summary.version,
        "state": run.state,
        "verdict": run.halt.verdict if run.halt else "continue",
        "start_unix_ms": ms(summary.start_ns),
        "wall_ms": ms(run.elapsed_ns),
        "silent_ms": None if run.finished else ms(run.silent_ns),
        "waiting_on": run.pending_tools,
        "span_count": summary.span_count,
        "cost_usd": summary.usd.figure,
        "cost_complete": summary.usd.exact is not None,
        "tokens": summary.tokens.figure,
        "usd_per_minute": run.usd_per_minute.figure,
        "usd_remaining": run.usd_remaining,
        "steps": totals.steps,
        "reasoning_depth": totals.model_calls,
        "tool_depth": run.tool_depth,
        "failed_calls": totals.failed_calls,
        "retries": totals.retries,
        "backtracks": totals.backtracks,
        "replans": run.replans,
        "efficiency": summary.efficiency,
        "looping": summary.looping,
        "loop_score": run.loop_score,
        "loop": _loop(run),
        "error": run.error,
    }


def _loop(run: RunRow) -> dict[str, Any] | None:
    if run.repetition is None:
        return None
    return {
        "agent": run.repetition.agent,
        "tools": run.repetition.tools,
        "evidence": run.repetition.evidence,
        "calls": run.totals.loop_calls,
        "wasted_ms": ms(run.totals.loop_ns),
        "wasted_usd": run.totals.loop_usd.figure,
    }
