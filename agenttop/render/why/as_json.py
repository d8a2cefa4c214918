"""`why --json`. Fields may be added, and never renamed or dropped."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from agenttop.fleet.why.result import (
    Cause,
    ErrorGroup,
    Evidence,
    Explanation,
    Measure,
    Metric,
    Release,
    SideChange,
    Where,
)
from agenttop.model.span import NS_PER_MS
from agenttop.render.core.json_text import SCHEMA, encode, ms
from agenttop.render.why.context import list_warnings
from agenttop.render.why.sentences import cause_details, cause_title, headline

_TIMES = (Measure.FIRST_TOKEN_TIME, Measure.DECODE_TIME, Measure.CALL_TIME, Measure.UNTRACED_TIME)


def why_json(explanation: Explanation, notices: Sequence[str]) -> str:
    def causes(listed: list[Cause]) -> list[dict[str, Any]]:
        return [
            cause_fields(each, " ".join([cause_title(each, explanation), *cause_details(each, explanation)]))
            | _over_time(each)
            for each in listed
        ]

    return encode(
        {
            "schema": SCHEMA,
            "trace_count": explanation.trace_count,
            "searched_count": explanation.searched_runs,
            "start_unix_ms": ms(explanation.start_ns),
            "end_unix_ms": ms(explanation.end_ns),
            "metrics": explanation.metrics,
            "summary": headline(explanation),
            "causes": causes(explanation.causes),
            "standing": causes(explanation.standing),
            "harmless": list(map(_side_change, explanation.harmless)),
            "unproven": list(map(_side_change, explanation.unproven)),
            "releases": list(map(_release, explanation.releases)),
            "cost_split": explanation.cost_split,
            "top_users": explanation.top_users,
            "top_sessions": explanation.top_sessions,
            "growing_contexts": explanation.growing_contexts,
            "errors": list(map(_errors, explanation.errors)),
            "looped": _stuck(explanation, looped=True),
            "unfinished": _stuck(explanation, looped=False),
            "warnings": [*notices, *list_warnings(explanation)],
        }
    )


def cause_fields(cause: Cause, message: str) -> dict[str, Any]:
    """Those that `diff` has too. Here, cost is for a run."""
    unit = NS_PER_MS if cause.metric is Metric.LATENCY else 1
    return {
        "metric": cause.metric,
        "where": where_fields(cause.where),
        "operation": cause.operation,
        "mechanism": cause.mechanism,
        "before": cause.before / unit,
        "after": cause.after / unit,
        "share": cause.share,
        "runs": cause.runs,
        "share_of_runs": cause.share_of_runs,
        "message": message,
        "example_trace_id": cause.example_trace_id,
        "normal_trace_id": cause.normal_trace_id,
        "evidence": list(map(_evidence, cause.evidence)),
        "prompt_changed": cause.prompt_changed,
        "tools_changed": cause.tools_changed,
        "errors": list(map(_errors, cause.errors)),
    }


def _over_time(cause: Cause) -> dict[str, Any]:
    fields = {
        "runaway": cause.is_runaway,
        "started_unix_ms": ms(cause.started_ns),
        "ended_unix_ms": ms(cause.ended_ns),
        "release": cause.release and _release(cause.release),
        "cleared": list(map(_release, cause.cleared)),
        "not_cleared": list(map(_release, cause.not_cleared)),
    }
    if cause.metric is Metric.COST and cause.run_rates:
        return fields | {"before": cause.before * cause.run_rates[0], "after": cause.after * cause.run_rates[1]}
    return fields


def where_fields(where: Where) -> dict[str, Any]:
    return {key: values if values[1:] else values[0] for key, values in where.items()}


def _evidence(evidence: Evidence) -> dict[str, Any]:
    unit = NS_PER_MS if evidence.measure in _TIMES else 1
    return asdict(evidence) | {"before": evidence.before / unit, "after": evidence.after / unit}


def _side_change(change: SideChange) -> dict[str, Any]:
    return {
        "where": where_fields(change.where),
        "started_unix_ms": ms(change.started_ns),
        "runs": change.runs,
        "example_trace_id": change.example_trace_id,
    } | _evidence(change.evidence)


def _stuck(explanation: Explanation, looped: bool) -> dict[str, Any] | None:
    found = (each for each in explanation.stuck if each.looped is looped)
    return next(({"runs": each.runs, "example_trace_id": each.example_trace_id} for each in found), None)


def _release(release: Release) -> dict[str, Any]:
    return {"key": release.key, "value": release.value, "first_seen_unix_ms": ms(release.first_seen_ns)}


def _errors(group: ErrorGroup) -> dict[str, Any]:
    fields = asdict(group)
    del fields["words"]
    return {"backoff_ms": ms(fields.pop("backoff_ns"))} | fields
