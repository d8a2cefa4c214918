"""The report on one trace: about a page, whatever the trace's size."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.ranking import rank_findings
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent, plural, timestamp
from agenttop.model.vocabulary import Split
from agenttop.render.core.document import (
    Block,
    Heading,
    Hyperlink,
    Item,
    Items,
    Paragraph,
    Table,
    Title,
    bar,
    bullets,
    left_out,
)
from agenttop.render.report import summary
from agenttop.render.report.tools import tool_blocks
from agenttop.render.signals.blocks import signal_blocks, useful_step_text
from agenttop.semantics.calls.records import ModelCall

_MOST_ROWS = 6
_BAR_WIDTH = 20


def report(analysis: Analysis) -> list[Block]:
    return [
        *_headline(analysis),
        *_findings(analysis),
        *_phases(analysis),
        *_model_calls(analysis),
        *tool_blocks(analysis),
        *_agents(analysis),
        *signal_blocks(analysis),
        *bullets(analysis.warnings, "warning"),
        *bullets(analysis.assumptions, "quiet"),
    ]


def _headline(analysis: Analysis) -> Iterator[Block]:
    trace, trajectory = analysis.trace, analysis.trajectory
    yield Title(f"{one_line(analysis.name, 80)} · {summary.wall_text(analysis)} · {summary.cost_text(analysis)}")
    incomplete = "" if trace.complete else ", incomplete"
    spans = plural(len(trace.spans), "span")
    yield Paragraph(f"Trace {trace.trace_id} · {timestamp(analysis.start_ns)} · {spans}{incomplete}", "quiet")
    if whose := summary.identity_text(analysis):
        yield Paragraph(whose, "quiet")
    if trace.url:
        yield Hyperlink("Open in the backend", trace.url)
    yield Paragraph(f"{summary.calls_text(analysis)} · {summary.tokens_text(analysis)}")
    if trajectory.steps:
        per_step = useful_step_text(analysis) if trajectory.wasted_ns else ""
        yield Paragraph(
            " · ".join(filter(None, (summary.trajectory_text(trajectory), per_step))),
            "alarm" if trajectory.looping else "plain",
        )
    if doubt := summary.unseen_loop_text(analysis):
        yield Paragraph(doubt, "warning")
    if analysis.root_error:
        yield Paragraph(f"The run failed: {one_line(analysis.root_error)}", "alarm")


def _findings(analysis: Analysis) -> Iterator[Block]:
    if findings := rank_findings(analysis):
        yield Heading(summary.findings_heading(analysis, findings))
        items = [
            Item(
                f"{finding.title}.",
                (finding.evidence, f"→ {finding.lever} {_worth(finding)}".rstrip()),
            )
            for finding in findings
        ]
        yield Items(items, numbered=True)


def _worth(finding: Finding) -> str:
    if finding.saving_ns or finding.usd:
        return f"Saves up to {summary.saving_text(finding)}."
    return "" if finding.defect else "Alone it saves no wall time, since other work runs beside it."


def _phases(analysis: Analysis) -> Iterator[Block]:
    if rows := summary.phase_rows(analysis):
        yield Heading("Where the time went (critical path, inferred from span times)")
        cells = [(row.label, row.time, row.share, bar(row.fraction, _BAR_WIDTH), row.tokens, row.usd) for row in rows]
        yield Table(("phase", "time", "share", "", "tokens", "cost"), "krrlrr", cells)


def _model_calls(analysis: Analysis) -> Iterator[Block]:
    calls = analysis.model_calls
    if not calls:
        return
    shown = sorted(
        nlargest(_MOST_ROWS, calls, key=lambda call: call.end_ns - call.start_ns), key=lambda call: call.span
    )
    queued = any(call.queue_ns is not None for call in shown)
    reasoned = any(call.usage.reasoning for call in shown)
    columns = ("model", "at", "time", "queue", "prefill", "decode", "/token", "in", "cached", "out", "reas.", "cost")
    kept = [i for i, name in enumerate(columns) if (queued or name != "queue") and (reasoned or name != "reas.")]
    rows = [_model_row(analysis, call) for call in shown]
    yield Heading("Model calls")
    yield Table([columns[i] for i in kept], "l" + "r" * (len(kept) - 1), [[row[i] for i in kept] for row in rows])
    yield from left_out(len(calls) - len(shown), "shorter model call")


def _model_row(analysis: Analysis, call: ModelCall) -> Sequence[str]:
    usage, cost = call.usage, analysis.costs.by_span.get(call.span)
    mark = "~" if call.split is Split.ESTIMATED else ""
    split = (call.prefill_ns, call.decode_ns, call.ns_per_output_token)
    return (
        ("✗ " if call.error is not None else "") + analysis.label(call.span),
        duration(call.start_ns - analysis.start_ns),
        UNKNOWN if call.span in analysis.trace.unfinished else duration(call.duration_ns),
        duration(call.queue_ns),
        *(UNKNOWN if ns is None else mark + duration(ns) for ns in split),
        count(usage.input),
        percent(usage.cached_share),
        count(usage.output),
        percent(usage.reasoning_share),
        dollars(Total.of(cost.usd_parts)) if cost else NOTHING,
    )


def _agents(analysis: Analysis) -> Iterator[Block]:
    if len({agent.name for agent in analysis.reading.agents}) < 2:
        return
    rows = [
        (
            agent.name,
            duration(agent.critical_ns),
            f"{agent.model_calls:,}",
            f"{agent.tool_calls:,}",
            count(agent.tokens),
            dollars(agent.usd),
        )
        for agent in analysis.agents[:_MOST_ROWS]
    ]
    yield Heading("Agents (their own calls)")
    yield Table(("agent", "on path", "model calls", "tool calls", "tokens", "cost"), "lrrrrr", rows)
    yield from left_out(len(analysis.agents) - _MOST_ROWS, "other agent")


def other_traces(analyses: Sequence[Analysis]) -> Iterator[Block]:
    """A line each for the traces with no agent's work in them, which frameworks emit beside a run."""
    longest = nlargest(_MOST_ROWS, analyses, key=lambda analysis: analysis.wall_ns)
    yield Title(f"{plural(len(analyses), 'other trace')} with no model or tool call; add an id for its report")
    rows = [(each.trace.trace_id, each.name, summary.wall_text(each), f"{len(each.trace.spans):,}") for each in longest]
    yield Table(("trace", "name", "time", "spans"), "klrr", rows)
    yield from left_out(len(analyses) - len(longest), "shorter one")
