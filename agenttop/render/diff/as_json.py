"""`diff --json`. Fields may be added, and never renamed or dropped."""

from collections.abc import Sequence
from typing import Any

from agenttop.fleet.diff.caveats import list_assumptions, list_warnings
from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.diff.gate import COST, TOKENS, Gate
from agenttop.fleet.diff.intervals import Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.diff.sample import Sample
from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.render.core.json_text import SCHEMA, encode, ms
from agenttop.render.diff.blocks import headline_text, moved_text, regression_text
from agenttop.render.why.as_json import cause_fields
from agenttop.render.why.sentences import difference_title, mechanism_details


def diff_json(comparison: Comparison, labels: tuple[str, str], gate: Gate | None, notices: Sequence[str]) -> str:
    tools = [operation for operation in comparison.operations if operation.kind is Kind.TOOL]
    return encode(
        {
            "schema": SCHEMA,
            "base": _side(labels[0], comparison.base),
            "new": _side(labels[1], comparison.new),
            "summary": headline_text(comparison, gate),
            "gate": None if gate is None else _gate(comparison, gate),
            "causes": comparison.causes
            and [
                cause_fields(each, " ".join([difference_title(each), *mechanism_details(each, comparison.causes)]))
                for each in comparison.causes
            ],
            "moved": [
                {"name": each.name, "kind": each.kind, "message": moved_text(comparison, each)}
                for each in comparison.moved
            ],
            "wall_ms": {
                name: _movement(comparison.wall_ns[name], NS_PER_MS) if name in comparison.wall_ns else None
                for name in ("p50", "p95", "p99", "mean")
            },
            "cost_usd": _movement(comparison.usd),
            "input_tokens": _movement(comparison.input_tokens),
            "output_tokens": _movement(comparison.output_tokens),
            "steps": _movement(comparison.steps),
            "tool_calls_per_turn": _movement(comparison.tool_calls_per_turn),
            "success_rate": _movement(comparison.success_rate),
            "phases": {
                phase.value: {"critical_ms": _movement(time, NS_PER_MS), "estimated": comparison.is_estimated(phase)}
                for phase, time in comparison.phases.items()
            },
            "operations": list(map(_operation, comparison.operations)),
            "tools_appeared": [tool.name for tool in tools if tool.base is None],
            "tools_vanished": [tool.name for tool in tools if tool.new is None],
            "warnings": [*notices, *list_warnings(comparison)],
            "assumptions": list_assumptions(comparison),
        }
    )


def _side(label: str, side: Sample) -> dict[str, Any]:
    return {"name": label, "trace_count": side.size, "start_unix_ms": ms(side.start_ns), "end_unix_ms": ms(side.end_ns)}


def _movement(movement: Movement, unit: int = 1) -> dict[str, Any]:
    figures = {"base": movement.base, "new": movement.new, "change": movement.change}
    return {
        **{name: None if figure is None else figure / unit for name, figure in figures.items()},
        "relative": movement.relative,
        "interval": movement.interval and [bound / unit for bound in movement.interval],
        "direction": movement.direction,
        "lower_bound": movement.at_least,
    }


def _operation(operation: OperationChange) -> dict[str, Any]:
    return {
        "name": operation.name,
        "kind": operation.kind,
        "status": operation.status,
        "critical_ms": _movement(operation.critical_ns, NS_PER_MS),
        "call_ms": _movement(operation.call_ns, NS_PER_MS),
        "calls": _movement(operation.calls),
        "tokens": _movement(operation.tokens),
        "cost_usd": _movement(operation.usd),
    }


def _gate(comparison: Comparison, gate: Gate) -> dict[str, Any]:
    regressions = [
        {
            "metric": each.metric,
            **_movement(each.movement, 1 if each.metric in (COST, TOKENS) else NS_PER_MS),
            "cause": each.cause.operation.name if each.cause else None,
            "message": regression_text(comparison, [each]),
        }
        for each in gate.regressions
    ]
    return {
        "threshold": gate.threshold,
        "passed": gate.passed,
        "regressions": regressions,
        "inconclusive": list(gate.inconclusive),
        "unchecked": gate.unchecked,
    }
