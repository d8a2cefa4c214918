"""`report --json`. Scripts rely on it: fields may be added, never renamed or dropped."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory import Trajectory
from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Phase
from agenttop.render.json_text import SCHEMA, encode, ms
from agenttop.render.signals_json import signals_json
from agenttop.semantics.calls import ModelCall

_ROWS_AT_ONCE = 1000


def report_json(analyses: Iterable[Analysis]) -> Iterator[str]:
    """The document in pieces, so that the long lists of a huge trace are never all in memory."""
    yield f'{{"schema":{SCHEMA},"traces":['
    for position, analysis in enumerate(analyses):
        yield ("," if position else "") + encode(_summary(analysis)).removesuffix("}")
        for name, rows in _lists(analysis).items():
            separator = ""
            yield f',"{name}":['
            while piece := list(islice(rows, _ROWS_AT_ONCE)):
                yield separator + encode(piece)[1:-1]
                separator = ","
            yield "]"
        yield "}"
    yield "]}\n"


def trace_json(analysis: Analysis) -> dict[str, Any]:
    return _summary(analysis) | {name: list(rows) for name, rows in _lists(analysis).items()}


def _summary(analysis: Analysis) -> dict[str, Any]:
    costs, origin = analysis.costs, analysis.start_ns
    return {
        "trace_id": analysis.trace.trace_id,
        "name": analysis.name,
        "start_unix_ms": ms(origin),
        "wall_ms": ms(analysis.wall_ns),
        "span_count": len(analysis.trace.spans),
        "complete": analysis.trace.complete,
        "session": analysis.session,
        "cost_usd": costs.usd.figure,
        "cost_complete": not (costs.usd.missing or costs.usd.empty),
        "input_tokens": costs.input_tokens.figure,
        "output_tokens": costs.output_tokens.figure,
        "warnings": analysis.warnings,
        "assumptions": analysis.assumptions,
        "findings": [_finding(analysis, finding) for finding in analysis.findings],
        "phases": {phase.value: _phase(analysis, phase) for phase in Phase},
        "agents": [
            {
                "name": agent.name,
                "critical_ms": ms(agent.critical_ns),
                "llm_calls": agent.model_calls,
                "tool_calls": agent.tool_calls,
                "tokens": agent.tokens.figure,
                "cost_usd": agent.usd.figure,
            }
            for agent in analysis.agents
        ],
        "trajectory": _trajectory(analysis, analysis.trajectory),
        **signals_json(analysis),
    }


def _lists(analysis: Analysis) -> dict[str, Iterator[dict[str, Any]]]:
    return {
        "spans": _spans(analysis),
        "gaps": _gaps(analysis),
        "llm_calls": _model_calls(analysis),
        "tool_calls": _tool_calls(analysis),
    }


def _phase(analysis: Analysis, phase: Phase) -> dict[str, Any]:
    total = analysis.phases[phase]
    return {
        "critical_ms": ms(total.critical_ns),
        "tokens": total.tokens.value,
        "cost_usd": total.usd.value,
        "cost_complete": not total.usd.missing,
        "estimated": total.estimated,
    }


def _finding(analysis: Analysis, finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "title": finding.title,
        "evidence": finding.evidence,
        "lever": finding.lever,
        "saving_ms": ms(finding.saving_ns),
        "cost_usd": finding.usd,
        "phase": finding.phase,
        "span_id": analysis.span_id(finding.span),
        "estimated": finding.estimated,
    }


def _spans(analysis: Analysis) -> Iterator[dict[str, Any]]:
    reading, dag, origin, critical = analysis.reading, analysis.dag, analysis.start_ns, analysis.critical_ns
    for index, span in enumerate(analysis.trace.spans):
        yield {
            "span_id": span.span_id,
            "parent_id": span.parent_id,
            "name": span.name,
            "kind": reading.labels[index].kind,
            "start_ms": (span.start_ns - origin) / NS_PER_MS,
            "duration_ms": (reading.ends[index] - span.start_ns) / NS_PER_MS,
            "critical_ms": critical[index] / NS_PER_MS,
            "slack_ms": ms(dag.slack_ns(index)),
            "error": index in reading.errors,
        }


def _gaps(analysis: Analysis) -> Iterator[dict[str, Any]]:
    origin = analysis.start_ns
    for gap in analysis.gaps:
        yield {
            "span_id": analysis.span_id(gap.span),
            "start_ms": (gap.start_ns - origin) / NS_PER_MS,
            "duration_ms": gap.duration_ns / NS_PER_MS,
            "likely": gap.likely,
        }


def _model_calls(analysis: Analysis) -> Iterator[dict[str, Any]]:
    totals = {total.span: total for total in analysis.reading.usage_totals}
    calls = sorted([*analysis.model_calls, *totals.values()], key=lambda call: call.span)
    return (_model_call(analysis, call, call.span in totals) for call in calls)


def _model_call(analysis: Analysis, call: ModelCall, aggregate: bool) -> dict[str, Any]:
    usage, cost = call.usage, analysis.costs.by_span.get(call.span)
    return {
        "span_id": analysis.trace.spans[call.span].span_id,
        "model": call.model,
        "agent": analysis.reading.agents[call.agent].name,
        "start_ms": ms(call.start_ns - analysis.start_ns),
        "duration_ms": None if aggregate or call.span in analysis.trace.unfinished else ms(call.duration_ns),
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cached_tokens": usage.cached,
        "cache_write_tokens": usage.cache_write,
        "reasoning_tokens": usage.reasoning,
        "split": call.split,
        "prefill_ms": ms(call.prefill_ns),
        "decode_ms": ms(call.decode_ns),
        "queue_ms": ms(call.queue_ns),
        "ms_per_output_token": ms(call.ns_per_output_token),
        "re_prefill": call.after_tool,
        "cost_usd": cost and cost.usd,
        "error": call.error,
        "aggregate": aggregate,
    }


def _tool_calls(analysis: Analysis) -> Iterator[dict[str, Any]]:
    spans, agents, dag, origin = analysis.trace.spans, analysis.reading.agents, analysis.dag, analysis.start_ns
    unfinished = analysis.trace.unfinished
    for tool in analysis.tool_calls:
        span = tool.span
        yield {
            "span_id": None if span is None else spans[span].span_id,
            "name": tool.name,
            "agent": agents[tool.agent].name,
            "start_ms": (tool.start_ns - origin) / NS_PER_MS,
            "duration_ms": None if span is None or span in unfinished else (tool.end_ns - tool.start_ns) / NS_PER_MS,
            "outcome": tool.outcome,
            "error": tool.error,
            "parallel": tool.parallel,
            "on_critical_path": span is not None and dag.on_path[span],
            "slack_ms": None if span is None else ms(dag.slack_ns(span)),
            "saving_ms": None if span is None else dag.saving_ns(span) / NS_PER_MS,
            "mcp_server": tool.mcp_server,
        }


def _trajectory(analysis: Analysis, trajectory: Trajectory) -> dict[str, Any]:
    decided = trajectory.useful_steps is not None
    return {
        "steps": trajectory.steps,
        "reasoning_depth": trajectory.reasoning_depth,
        "tool_depth": trajectory.tool_depth,
        "looping": trajectory.looping,
        "stuck": None if trajectory.looping is None else trajectory.stuck,
        "loop_score": trajectory.loop_score,
        "retries": trajectory.retries,
        "backtracks": trajectory.backtracks,
        "replans": trajectory.replans,
        "useful_steps": trajectory.useful_steps,
        "efficiency": trajectory.efficiency,
        "wasted_ms": ms(trajectory.wasted_ns) if decided else None,
        "wasted_tokens": trajectory.wasted_tokens.value if decided else None,
        "wasted_usd": trajectory.wasted_usd.value if decided else None,
        "successful": trajectory.successful,
        "loops": [
            {
                "agent": loop.agent,
                "tools": loop.tools,
                "calls": len(loop.calls),
                "span_ids": [analysis.span_id(call.span) for call in loop.calls],
                "evidence": loop.evidence,
                "wasted_ms": ms(loop.wasted_ns),
                "wasted_usd": loop.wasted_usd.value,
                "ongoing": loop.ongoing,
                "harmless": loop.harmless,
            }
            for loop in trajectory.loops
        ],
    }
