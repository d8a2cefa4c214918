"""`profile --json`. Fields may be added, and never renamed or dropped."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from agenttop.fleet.profile.caveats import forecast_assumptions, list_assumptions, list_warnings
from agenttop.fleet.profile.diagnosis import Bound, judge
from agenttop.fleet.profile.distribution import Bucket, Spread
from agenttop.fleet.profile.forecast import Demand, Forecast
from agenttop.fleet.profile.groups import Group
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Row
from agenttop.fleet.profile.tail import Band
from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import SCHEMA, encode, ms
from agenttop.render.why.as_json import where_fields


def profile_json(profile: Profile, notices: Sequence[str]) -> str:
    return encode(
        {
            "schema": SCHEMA,
            "trace_count": len(profile.runs),
            "span_count": profile.span_count,
            "start_unix_ms": ms(profile.period[0]),
            "end_unix_ms": ms(profile.period[1]),
            "wall_ms": _spread(profile.wall) | {"total": ms(profile.total_ns)},
            "cost_usd": profile.usd.figure,
            "cost_complete": profile.usd.exact is not None,
            "input_tokens": profile.input_tokens.figure,
            "output_tokens": profile.output_tokens.figure,
            "verdict": _verdict(profile),
            "parallelism": _parallelism(profile),
            "phases": {phase.value: _phase(profile, phase) for phase in Phase},
            "operations": [_row(profile, row) for row in profile.operations],
            "hierarchy": [_branch(profile, row) for row in profile.hierarchy],
            "tail": _tail(profile),
            "histogram": [_bucket(profile, bucket, "from_ms", "to_ms") for bucket in profile.histogram],
            "over_time": [_bucket(profile, bucket, "start_unix_ms", "end_unix_ms") for bucket in profile.over_time],
            "group_by": profile.group_keys,
            "groups": [_group(profile, group) for group in profile.groups],
            "waste": _waste(profile),
            "what_if": [
                {
                    "changes": [{"name": change.name, "factor": change.factor} for change in scenario.changes],
                    "wall_ms": _spread(scenario.wall) if scenario.wall else None,
                    "changed_traces": scenario.changed_runs if scenario.wall else None,
                    "lower_bound": bool(scenario.unsplit_share),
                    "estimated": scenario.estimated,
                }
                for scenario in profile.scenarios
            ],
            "forecast": _forecast(profile.forecast) if profile.forecast else None,
            "speeds": profile.speeds,
            "warnings": [*notices, *list_warnings(profile)],
            "assumptions": list_assumptions(profile),
        }
    )


def _spread(spread: Spread) -> dict[str, float]:
    times = {"p50": spread.p50, "p95": spread.p95, "p99": spread.p99, "mean": spread.mean}
    return {name: ms(ns) for name, ns in (times | {"min": spread.least, "max": spread.most}).items()}


def _verdict(profile: Profile) -> dict[str, Any]:
    verdict = judge(profile)
    return {
        "bound": verdict.bound,
        "shares": {bound.name.lower(): verdict.shares[bound] for bound in Bound},
        "levers": [{"evidence": lever.evidence, "lever": lever.advice} for lever in verdict.levers],
    }


def _parallelism(profile: Profile) -> dict[str, Any]:
    overlap = profile.overlap
    return {
        "verdict": overlap.verdict,
        "batches": overlap.batches,
        "serialised_batches": overlap.serialised,
        "overlap": overlap.achieved,
        "lost_ms": ms(overlap.lost_ns),
    }


def _phase(profile: Profile, phase: Phase) -> dict[str, Any]:
    ns = profile.phases[phase]
    return {"critical_ms": ms(ns), "share": profile.share(ns), "estimated": phase in profile.estimated}


def _row(profile: Profile, row: Row) -> dict[str, Any]:
    spread = row.durations
    return {
        "name": row.name,
        "kind": row.kind,
        "count": row.count,
        "critical_ms": ms(row.critical_ns),
        "share": profile.share(row.critical_ns),
        "vital": row.vital,
        "total_ms": ms(row.total_ns) if spread else None,
        "p50_ms": ms(spread.p50) if spread else None,
        "p95_ms": ms(spread.p95) if spread else None,
        "p99_ms": ms(spread.p99) if spread else None,
        "variance_ms2": spread.variance / NS_PER_MS**2 if spread and spread.variance is not None else None,
        "errors": row.errors,
        "tokens": row.tokens.value,
        "cost_usd": row.usd.value,
        "cost_complete": not row.usd.missing,
        "payload_bytes": row.payload,
        "own_ms": {phase.value: ms(ns) for phase, ns in row.phases.items()},
        "example_trace_id": profile.trace_ids[row.example.run],
    }


def _branch(profile: Profile, row: Row) -> dict[str, Any]:
    return _row(profile, row) | {"children": [_branch(profile, child) for child in row.children]}


def _tail(profile: Profile) -> dict[str, Any]:
    def band(runs: Band) -> dict[str, Any]:
        return {
            "trace_count": runs.size,
            "wall_ms": ms(runs.wall_ns),
            "phases_ms": {phase.value: ms(ns) for phase, ns in runs.phases.items()},
            "example_trace_id": profile.trace_ids[runs.example],
        }

    causes = [
        {
            "name": cause.name,
            "kind": cause.kind,
            "median_ms": ms(cause.median_ns),
            "slow_ms": ms(cause.tail_ns),
            "median_calls": cause.median_calls,
            "slow_calls": cause.tail_calls,
        }
        for cause in profile.tail.causes
    ]
    tail = profile.tail
    set_apart = tail.slice and asdict(tail.slice) | {"where": where_fields(tail.slice.where)}
    return {"median": band(tail.median), "slow": band(tail.slow), "causes": causes, "set_apart": set_apart}


def _bucket(profile: Profile, bucket: Bucket, low: str, high: str) -> dict[str, Any]:
    return {
        low: ms(bucket.low_ns),
        high: ms(bucket.high_ns),
        "count": bucket.count,
        "failed": bucket.failed,
        "wall_ms": _spread(bucket.wall) if bucket.wall else None,
        "example_trace_id": None if bucket.example is None else profile.trace_ids[bucket.example],
    }


def _group(profile: Profile, group: Group) -> dict[str, Any]:
    return {
        "name": group.name,
        "trace_count": group.size,
        "wall_ms": _spread(group.wall),
        "steps": group.steps,
        "tokens": group.tokens.figure,
        "tool_calls_per_turn": group.tool_calls_per_turn,
        "efficiency": group.efficiency,
        "success_rate": group.success_rate,
        "cost_per_run_usd": group.usd.figure,
        "cost_per_success_usd": None if group.usd_per_success is None else group.usd_per_success.figure,
        "cost_usd": group.total_usd.figure,
        "share_of_spend": group.share_of_spend,
        "cache_hit_rate": group.cache_hit_rate,
        "failure_rate": group.failure_rate,
        "cost_complete": group.usd.exact is not None,
        "example_trace_id": profile.trace_ids[group.example],
    }


def _waste(profile: Profile) -> dict[str, Any]:
    waste = profile.waste
    items = [
        {
            "kind": entry.kind,
            "name": entry.name,
            "calls": entry.calls,
            "trace_count": entry.runs,
            "time_ms": None if entry.estimated else ms(entry.time_ns),
            "tokens": entry.tokens.value,
            "cost_usd": entry.usd.value,
            "estimated": entry.estimated,
            "example_trace_id": profile.trace_ids[entry.example.run],
        }
        for entry in waste.entries
    ]
    return {
        "wasted_ms": ms(waste.useless_ns),
        "wasted_tokens": waste.useless_tokens.value,
        "wasted_usd": waste.useless_usd.value,
        "looping_traces": waste.looping_runs,
        "items": items,
    }


def _forecast(forecast: Forecast) -> dict[str, Any]:
    return {
        "scale": forecast.scale,
        "window_ms": ms(forecast.window_ns),
        "tokens": forecast.tokens.figure,
        "cost_usd": forecast.usd.figure,
        "runs": _demand(forecast.runs),
        "resources": [{"name": each.name, "kind": each.kind, **_demand(each)} for each in forecast.resources],
        "assumptions": forecast_assumptions(forecast.window_ns),
    }


def _demand(demand: Demand) -> dict[str, Any]:
    return {
        "calls_per_minute": demand.calls_per_minute,
        "tokens_per_minute": demand.tokens_per_minute.figure,
        "cost_per_hour_usd": demand.usd_per_hour.figure,
        "mean_concurrency": demand.mean_concurrency,
        "peak_concurrency": demand.peak_concurrency,
    }
