"""The long lists of `report --json`. Their rows are structs, which encode in a third of a dictionary's time."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.cost.charges import Unpriced
from agenttop.analysis.cost.costs import CostSource
from agenttop.analysis.result import Analysis
from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind, Outcome, Phase, Split
from agenttop.render.core.json_text import ms
from agenttop.semantics.calls.records import Ending, ModelCall


class _SpanRow(Struct, gc=False):
    span_id: str
    parent_id: str | None
    name: str
    kind: Kind
    start_ms: float
    duration_ms: float
    critical_ms: float
    slack_ms: float | None
    error: bool
    unfinished: bool


class _GapRow(Struct, gc=False):
    span_id: str | None
    start_ms: float
    duration_ms: float
    likely: Phase | None


class _ModelCallRow(Struct, gc=False):
    span_id: str
    model: str | None
    agent: str
    start_ms: float
    duration_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None
    split: Split
    prefill_ms: float | None
    decode_ms: float | None
    queue_ms: float | None
    ms_per_output_token: float | None
    re_prefill: bool
    cost_usd: float | None
    cost_source: CostSource | None
    unpriced: list[Unpriced]
    list_cost_usd: float | None
    service_tier: str | None
    error: str | None
    aggregate: bool
    ended_early: Ending | None


class _ToolCallRow(Struct, gc=False):
    span_id: str | None
    name: str
    agent: str
    start_ms: float
    duration_ms: float | None
    outcome: Outcome
    error: str | None
    parallel: bool
    on_critical_path: bool
    slack_ms: float | None
    saving_ms: float | None
    mcp_server: str | None


def row_lists(analysis: Analysis) -> dict[str, Iterator[Struct]]:
    return {
        "spans": _spans(analysis),
        "gaps": _gaps(analysis),
        "llm_calls": _model_calls(analysis),
        "tool_calls": _tool_calls(analysis),
    }


def _spans(analysis: Analysis) -> Iterator[_SpanRow]:
    reading, dag, origin, critical = analysis.reading, analysis.dag, analysis.start_ns, analysis.critical_ns
    unfinished = analysis.trace.unfinished
    for index, span in enumerate(analysis.trace.spans):
        yield _SpanRow(
            span_id=span.span_id,
            parent_id=span.parent_id,
            name=span.name,
            kind=reading.labels[index].kind,
            start_ms=(span.start_ns - origin) / NS_PER_MS,
            duration_ms=(reading.ends[index] - span.start_ns) / NS_PER_MS,
            critical_ms=critical[index] / NS_PER_MS,
            slack_ms=ms(dag.slack_ns(index)),
            error=index in reading.errors,
            unfinished=index in unfinished,
        )


def _gaps(analysis: Analysis) -> Iterator[_GapRow]:
    origin = analysis.start_ns
    for gap in analysis.gaps:
        yield _GapRow(
            span_id=analysis.span_id(gap.span),
            start_ms=(gap.start_ns - origin) / NS_PER_MS,
            duration_ms=gap.duration_ns / NS_PER_MS,
            likely=gap.likely,
        )


def _model_calls(analysis: Analysis) -> Iterator[_ModelCallRow]:
    totals = {total.span: total for total in analysis.reading.usage_totals}
    calls = sorted([*analysis.model_calls, *totals.values()], key=lambda call: call.span)
    return (_model_call(analysis, call, call.span in totals) for call in calls)


def _model_call(analysis: Analysis, call: ModelCall, aggregate: bool) -> _ModelCallRow:
    usage, cost = call.usage, analysis.costs.by_span.get(call.span)
    return _ModelCallRow(
        span_id=analysis.trace.spans[call.span].span_id,
        model=call.model,
        agent=analysis.reading.agents[call.agent].name,
        start_ms=ms(call.start_ns - analysis.start_ns),
        duration_ms=None if aggregate or call.span in analysis.trace.unfinished else ms(call.duration_ns),
        input_tokens=usage.input,
        output_tokens=usage.output,
        cached_tokens=usage.cached,
        cache_write_tokens=usage.cache_write,
        reasoning_tokens=usage.reasoning,
        split=call.split,
        prefill_ms=ms(call.prefill_ns),
        decode_ms=ms(call.decode_ns),
        queue_ms=ms(call.queue_ns),
        ms_per_output_token=ms(call.ns_per_output_token),
        re_prefill=call.after_tool,
        cost_usd=cost.usd if cost else None,
        cost_source=cost.source if cost else None,
        unpriced=list(cost.unpriced) if cost else [],
        list_cost_usd=cost.list_usd if cost else None,
        service_tier=usage.billing.tier,
        error=call.error,
        aggregate=aggregate,
        ended_early=call.ended_early,
    )


def _tool_calls(analysis: Analysis) -> Iterator[_ToolCallRow]:
    spans, agents, dag, origin = analysis.trace.spans, analysis.reading.agents, analysis.dag, analysis.start_ns
    unfinished = analysis.trace.unfinished
    for tool in analysis.tool_calls:
        span = tool.span
        yield _ToolCallRow(
            span_id=None if span is None else spans[span].span_id,
            name=tool.name,
            agent=agents[tool.agent].name,
            start_ms=(tool.start_ns - origin) / NS_PER_MS,
            duration_ms=None if span is None or span in unfinished else (tool.end_ns - tool.start_ns) / NS_PER_MS,
            outcome=tool.outcome,
            error=tool.error,
            parallel=tool.parallel,
            on_critical_path=span is not None and dag.on_path[span],
            slack_ms=None if span is None else ms(dag.slack_ns(span)),
            saving_ms=None if span is None else dag.saving_ns(span) / NS_PER_MS,
            mcp_server=tool.mcp_server,
        )
