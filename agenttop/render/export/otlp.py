"""OTLP with the analysis on its spans, so that a backend's dashboards can rank by critical time."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any

from msgspec.structs import replace

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Gap
from agenttop.analysis.trajectory.follow import IN_LOOP_KEY, LOOPING_KEY
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import GAP_MARKER, Span, SpanKind
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import ms, with_escapes
from agenttop.render.export.facts import SpanFacts, span_facts

_SPANS_PER_LINE = 5000


def otlp_lines(analyses: Iterable[Analysis]) -> Iterator[str]:
    """One OTLP/JSON document, or JSON lines once there are too many spans for one request."""
    spans = annotated_spans(analyses)
    while batch := list(islice(spans, _SPANS_PER_LINE)):
        yield with_escapes(encode_otlp_json(batch).decode()) + "\n"


def annotated_spans(analyses: Iterable[Analysis]) -> Iterator[Span]:
    for analysis in analyses:
        spans = [_annotated(analysis, facts) for facts in span_facts(analysis)]
        yield from spans
        yield from (_gap_span(analysis, gap, spans) for gap in analysis.gaps)


def _annotated(analysis: Analysis, facts: SpanFacts) -> Span:
    index, cost = facts.index, analysis.costs.by_span.get(facts.index)
    # Its gaps are spans of their own now: a sum over all spans must still be the wall time.
    critical_ms = 0.0 if facts.phase is Phase.UNACCOUNTED else facts.critical_ms
    added: dict[str, Any] = {
        "critical_path_ms": critical_ms,
        "slack_ms": facts.slack_ms,
        "agenttop.saving_ms": facts.saving_ms,
        "agenttop.kind": analysis.kind(index).value,
        "agenttop.phase": facts.phase.value,
        "agenttop.cost_usd": cost and cost.usd,
        "agenttop.cost_complete": False if cost and (cost.usd is None or cost.unpriced) else None,
        IN_LOOP_KEY: facts.in_loop or None,
    }
    if call := analysis.model_call_at.get(index):
        added |= {"agenttop.split": call.split.value, "agenttop.re_prefill": call.after_tool}
        added |= {"agenttop.prefill_ms": ms(call.prefill_ns), "agenttop.decode_ms": ms(call.decode_ns)}
    if index == (0 if analysis.timeline.virtual else analysis.timeline.root):
        added |= {LOOPING_KEY: analysis.trajectory.looping, "loop_score": analysis.trajectory.loop_score}
    known = {key: value for key, value in added.items() if value is not None}
    return replace(facts.span, attributes={**facts.span.attributes, **known})


def _gap_span(analysis: Analysis, gap: Gap, spans: list[Span]) -> Span:
    virtual = analysis.is_virtual(gap.span)
    beside = spans[0 if virtual else gap.span]
    # Derived from the gap itself, so that exporting again gives the same id.
    span_id = blake2b(f"{beside.trace_id} {gap.start_ns}".encode(errors="replace"), digest_size=8).hexdigest()
    attributes = {GAP_MARKER: True, "critical_path_ms": ms(gap.duration_ns), "slack_ms": 0.0}
    phases = {"agenttop.phase": Phase.UNACCOUNTED.value} | ({"agenttop.likely": gap.likely.value} if gap.likely else {})
    return Span(
        beside.trace_id,
        span_id,
        beside.parent_id if virtual else beside.span_id,
        Phase.UNACCOUNTED.value,
        gap.start_ns,
        gap.start_ns + gap.duration_ns,
        attributes | phases,
        beside.origin,
        SpanKind.INTERNAL,
    )
