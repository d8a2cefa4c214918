"""`report --json`. Scripts rely on it: fields may be added, never renamed or dropped."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.ranking import looks_healthy, rank_findings
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import SCHEMA, encode, ms
from agenttop.render.report.json_rows import row_lists
from agenttop.render.signals.as_json import signals_json

_ROWS_AT_ONCE = 1000


def report_json(analyses: Iterable[Analysis]) -> Iterator[str]:
    """The document in pieces, so that the long lists of a huge trace are never all in memory."""
    yield f'{{"schema":{SCHEMA},"traces":['
    for position, analysis in enumerate(analyses):
        yield ("," if position else "") + encode(_summary(analysis)).removesuffix("}")
        for name, rows in row_lists(analysis).items():
            separator = ""
            yield f',"{name}":['
            while piece := list(islice(rows, _ROWS_AT_ONCE)):
                yield separator + encode(piece)[1:-1]
                separator = ","
            yield "]"
        yield "}"
    yield "]}\n"


def trace_json(analysis: Analysis) -> dict[str, Any]:
    return _summary(analysis) | {name: list(rows) for name, rows in row_lists(analysis).items()}


def _summary(analysis: Analysis) -> dict[str, Any]:
    costs, origin = analysis.costs, analysis.start_ns
    findings, whose = rank_findings(analysis), analysis.identity
    return {
        "trace_id": analysis.trace.trace_id,
        "joined_trace_ids": list(analysis.trace.joined_ids),
        "url": analysis.trace.url,
        "name": analysis.name,
        "start_unix_ms": ms(origin),
        "wall_ms": ms(analysis.wall_ns),
        "open_ended": analysis.open_ended,
        "span_count": len(analysis.trace.spans),
        "complete": analysis.trace.complete,
        "agent": whose.agent,
        "service": whose.service,
        "version": whose.version,
        "user": whose.user,
        "session": whose.session,
        "cost_usd": costs.usd.figure,
        "cost_complete": costs.usd.exact is not None,
        "input_tokens": costs.input_tokens.figure,
        "output_tokens": costs.output_tokens.figure,
        "warnings": analysis.warnings,
        "assumptions": analysis.assumptions,
        "healthy": looks_healthy(analysis, findings),
        "findings": [_finding(analysis, finding) for finding in findings],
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
        "class": "defect" if finding.defect else "ordinary",
        "title": finding.title,
        "evidence": finding.evidence,
        "lever": finding.lever,
        "saving_ms": ms(finding.saving_ns),
        "cost_usd": finding.usd,
        "phase": finding.phase,
        "span_id": analysis.span_id(finding.span),
        "estimated": finding.estimated,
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
                "pattern": loop.pattern,
                "period": loop.period,
                "first_step": loop.first_step,
                "evidence": loop.evidence,
                "wasted_ms": ms(loop.wasted_ns),
                "wasted_usd": loop.wasted_usd.value,
                "ongoing": loop.ongoing,
                "harmless": loop.harmless,
                "was_stuck": loop.halted,
            }
            for loop in trajectory.loops
        ],
    }
