"""The figures of a span or gap, as labelled lines for its detail."""

from collections.abc import Iterator
from typing import TypeAlias

from agenttop.analysis.findings.time import place_of_gap
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Gap
from agenttop.analysis.timing.phases import input_phase
from agenttop.analysis.timing.series import Series
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration, percent, plural, timestamp
from agenttop.model.vocabulary import Outcome, Split
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.tui.explorer import wording
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.widgets.cells import Cell

Fact: TypeAlias = tuple[str, Cell]


def gap_facts(analysis: Analysis, gaps: list[Gap]) -> Iterator[Fact]:
    total, largest = sum(gap.duration_ns for gap in gaps), max(gaps, key=lambda gap: gap.duration_ns)
    pieces = f", in {len(gaps):,} pieces between hidden spans" if len(gaps) > 1 else ""
    yield "time", Cell(f"{duration(total)} at {wording.offset(analysis, gaps[0].start_ns)}{pieces}")
    yield "path", Cell(f"on it: {percent(total / analysis.wall_ns)} of the wall time that no span explains", "accent")
    if largest.likely is not None:
        yield "likely", Cell(f"{largest.likely.label}, going by its place")
    yield "to do", Cell(f"Add a span {place_of_gap(analysis, largest)}.", "good")


def series_facts(analysis: Analysis, series: Series) -> Iterator[Fact]:
    times = sorted(analysis.timeline.ends[span] - analysis.timeline.starts[span] for span in series.spans)
    each = f"{duration(times[len(times) // 2])} each (median), the longest {duration(times[-1])}"
    yield "series", Cell(f"{len(times):,} in turn, {duration(series.total_ns)} in all: {each}", "warning")
    yield "", Cell("What follows is about one of them; p shows them all.", "quiet")


def span_facts(prepared: Prepared, span: int) -> Iterator[Fact]:
    analysis, timeline = prepared.analysis, prepared.analysis.timeline
    if (error := analysis.reading.errors.get(span)) is not None:
        yield "error", Cell(one_line(error, 600), "alarm")
    time = "no end recorded; began" if span in analysis.trace.unfinished else wording.span_time(analysis, span)
    phase = analysis.phase_map.phase_of(span)
    counted = f"; {'its own time ' if span in timeline.children else ''}counts as {phase.label}" if phase else ""
    yield "time", Cell(f"{time} at {wording.offset(analysis, timeline.starts[span])}{counted}")
    if (usual := prepared.usual.get(span)) is not None:
        others = f"{duration(usual.median_ns)}, the median of {plural(usual.other_calls, 'call')} in other runs"
        yield "usually", Cell(others, "warning" if usual.exceeded else "plain")
    yield from _path_facts(analysis, span)
    if span in analysis.model_call_at:
        yield from _model_facts(analysis, analysis.model_call_at[span])
    if span in analysis.bills:
        yield "cost", _bill(analysis, span)
    if span in analysis.tool_call_at:
        yield "tool", Cell(_tool_text(analysis.tool_call_at[span]))
    if (step := prepared.step_at.get(span)) is not None:
        agent, remark = analysis.reading.agents[step.call.agent].name, step.remark and f": {step.remark}"
        yield "step", Cell(f"{step.number} of {one_line(agent, 60)}{remark}", "warning" if remark else "plain")
    for repair in analysis.repairs.get(span, ()):
        yield "repair", Cell(repair.value, "warning")
    if not analysis.is_virtual(span):
        yield from _as_recorded(analysis, span)


def identity_facts(analysis: Analysis, index: int) -> Iterator[Fact]:
    span = analysis.trace.spans[index]
    known = (
        ("name", span.name),
        ("id", span.span_id),
        ("parent", span.parent_id),
        ("trace", span.trace_id),
        ("began", timestamp(span.start_ns)),
        ("service", span.origin.service),
        ("library", f"{span.origin.scope} {span.origin.scope_version}".strip()),
        ("dropped", span.dropped_attributes and plural(span.dropped_attributes, "attribute")),
        *(("link", f"span {link.span_id} of trace {link.trace_id}") for link in span.links[:20]),
    )
    yield from ((label, Cell(one_line(str(text), 600))) for label, text in known if text)


def _path_facts(analysis: Analysis, span: int) -> Iterator[Fact]:
    dag = analysis.dag
    if not dag.on_path[span]:
        slack = dag.slack_ns(span)
        yield "path", Cell("off it, so making it faster saves nothing")
        later = f"{duration(slack)}: it could end that much later at no cost"
        yield "slack", Cell("none to measure: nothing waits for it" if slack is None else later)
        return
    held, own = dag.path_ns(span), analysis.critical_ns[span]
    its_own = f", {duration(own)} of it its own" if own != held else ""
    share = percent(held / (analysis.wall_ns or 1))
    yield "path", Cell(f"holds it for {duration(held)} ({share}){its_own}; no slack", "accent")
    rival = dag.takes_over(span)
    limit = "" if rival is None else f"; then {one_line(analysis.label(rival), 60)} takes over"
    yield "saving", Cell(f"{duration(dag.saving_ns(span))} if it were instant{limit}", "good")


def _model_facts(analysis: Analysis, call: ModelCall) -> Iterator[Fact]:
    usage, mark = call.usage, "~" if call.split is Split.ESTIMATED else ""
    if call.prefill_ns is None or call.span in analysis.trace.unfinished:
        yield "split", Cell("unknown: no first-token time", "quiet")
    else:
        rate = "" if call.ns_per_output_token is None else f" ({mark}{duration(call.ns_per_output_token)} a token)"
        prefill = f"{input_phase(call).label} {mark}{duration(call.prefill_ns)}"
        yield "split", Cell(f"{prefill}, decode {mark}{duration(call.decode_ns)}{rate}; {call.split.value}")
    if call.queue_ns is not None:
        yield "queue", Cell(f"{duration(call.queue_ns)} at the server")
    if call.failed_attempts:
        yield (
            "retried",
            Cell(f"{plural(len(call.failed_attempts), 'time')}, {duration(call.backoff_ns)} lost", "warning"),
        )
    cached = "" if usage.cached_share is None else f" ({percent(usage.cached_share)} cached)"
    reasoning = f" ({percent(usage.reasoning_share)} reasoning)" if usage.reasoning_share else ""
    tokens = f"{count(usage.input)} in{cached}, {count(usage.output)} out{reasoning}"
    yield "tokens", Cell(tokens) if usage.known else Cell("not recorded", "quiet")


def _bill(analysis: Analysis, span: int) -> Cell:
    (tokens, usd), own = analysis.bills[span], analysis.costs.by_span.get(span)
    if usd.value is None:
        return Cell("unknown: " + ("no tokens recorded" if tokens.value is None else "no price for the model"), "quiet")
    if own is None or own.usd != usd.value:
        return Cell(f"{dollars(usd)} and {count(tokens)} tokens, with all below it", "money")
    parts = f"{dollars(own.input_usd)} in, {dollars(own.output_usd)} out" if own.rates else "as the trace reports"
    return Cell(f"{dollars(usd)} ({parts})", "money")


def _tool_text(tool: ToolCall) -> str:
    outcome = {Outcome.OK: "succeeded", Outcome.ERROR: "failed", Outcome.INVALID_ARGS: "invalid arguments"}
    server = f", on MCP server {one_line(tool.mcp_server, 60)}" if tool.mcp_server else ""
    return f"{outcome[tool.outcome]}, ran {'in parallel' if tool.parallel else 'serially'}{server}"


def _as_recorded(analysis: Analysis, index: int) -> Iterator[Fact]:
    span, timeline = analysis.trace.recorded.get(index, analysis.trace.spans[index]), analysis.timeline
    moved = (span.start_ns, span.end_ns) != (timeline.starts[index], timeline.ends[index])
    if moved and span.start_ns and span.end_ns:
        yield "as sent", Cell(f"{duration(span.duration_ns)} at {wording.offset(analysis, span.start_ns)}", "warning")
    if span.parent_id != analysis.trace.spans[index].parent_id:
        yield "as sent", Cell(f"its parent was {one_line(span.parent_id or 'none')}", "warning")
