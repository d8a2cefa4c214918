"""The few words that stand for a span or gap in a row."""

from collections.abc import Sequence

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Gap
from agenttop.model.text import one_line
from agenttop.model.units import UNKNOWN, count, duration
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import ModelCall
from agenttop.tui.explorer import symbols
from agenttop.tui.explorer.chart.outline import Node, Outline
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.widgets.cells import Cell


def node_name(outline: Outline, node: Node) -> str:
    if node in outline.series:
        return f"{len(outline.series[node].spans):,}× {one_line(outline.series[node].name)}"
    if node >= 0:
        return one_line(outline.analysis.label(node))
    gaps = outline.gaps_of(node)
    return "unaccounted" if len(gaps) == 1 else f"unaccounted ×{len(gaps)}"


def node_time(outline: Outline, node: Node) -> str:
    if node < 0:
        return duration(sum(gap.duration_ns for gap in outline.gaps_of(node)))
    return duration(outline.series[node].total_ns) if node in outline.series else span_time(outline.analysis, node)


def usual_time(prepared: Prepared, node: Node, prefix: str = "") -> Cell:
    if (usual := prepared.usual.get(node)) is None:
        return Cell("")
    return Cell(prefix + duration(usual.median_ns), "warning" if usual.exceeded else "quiet")


def span_time(analysis: Analysis, span: int) -> str:
    timeline = analysis.timeline
    return UNKNOWN if span in analysis.trace.unfinished else duration(timeline.ends[span] - timeline.starts[span])


def offset(analysis: Analysis, ns: int) -> str:
    return ("+" if ns >= analysis.start_ns else "") + duration(ns - analysis.start_ns)


def gap_guess(gaps: Sequence[Gap]) -> str:
    likely = max(gaps, key=lambda gap: gap.duration_ns).likely
    return "" if likely is None else f"likely {likely.label}"


def gap_place(analysis: Analysis, gap: Gap) -> str:
    before, after = (None if span is None else one_line(analysis.label(span), 60) for span in (gap.before, gap.after))
    if before and after:
        return f"between {before} and {after}"
    return f"after {before}" if before else f"before {after}" if after else f"in {one_line(analysis.label(gap.span))}"


def tokens_in_and_out(call: ModelCall) -> str:
    return f"{count(call.usage.input)} → {count(call.usage.output)} tok" if call.usage.known else ""


def bar_note(prepared: Prepared, span: int) -> Cell:
    """The one thing most worth saying beside its bar."""
    analysis, step = prepared.analysis, prepared.step_at.get(span)
    if (error := analysis.reading.errors.get(span)) is not None:
        return Cell(f"{symbols.FAILED} {one_line(error, 80)}", "alarm")
    if span in analysis.trace.unfinished:
        return Cell("no end recorded", "warning")
    if step is not None and step.in_loop and step.same_as is not None:
        return Cell(f"{symbols.LOOP} repeats step {step.same_as}", "warning")
    if (usual := prepared.usual.get(span)) is not None and usual.exceeded:
        took_ns = analysis.timeline.ends[span] - analysis.timeline.starts[span]
        return Cell(f"{took_ns / usual.median_ns:,.0f}x usual" if usual.median_ns else "", "warning")
    if span in analysis.timeline.background:
        return Cell("background", "quiet")
    if not analysis.dag.on_path[span] and (slack := analysis.dag.slack_ns(span)):
        return Cell(f"{duration(slack)} slack", "quiet")
    if (call := analysis.model_call_at.get(span)) is not None:
        estimated = "split estimated" if call.split is Split.ESTIMATED else ""
        return Cell(", ".join(filter(None, (tokens_in_and_out(call), estimated))), "quiet")
    return Cell("")
