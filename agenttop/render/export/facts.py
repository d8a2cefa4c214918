"""What the exports say about each span."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.model.span import Span
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import ms
from agenttop.semantics.redaction import redact, redacted_name


class SpanFacts(Struct, frozen=True):
    index: int
    # As its source recorded it, less its content when redacting.
    span: Span
    # The phase of most of its own time.
    phase: Phase
    critical_ms: float
    slack_ms: float | None
    saving_ms: float
    in_loop: bool


def span_facts(analysis: Analysis, redacted: bool) -> Iterator[SpanFacts]:
    dag, timeline = analysis.dag, analysis.timeline
    looping = {step.call.span for agent in analysis.trajectory.agents for step in agent.steps if step.in_loop}
    for index, span in enumerate(analysis.trace.as_recorded()):
        pieces = analysis.phase_map.pieces(index, timeline.starts[index], timeline.ends[index])
        phase = max(pieces, key=lambda piece: piece[2] - piece[1])[0] if pieces else Phase.LLM_UNSPLIT
        critical, slack, saving = analysis.critical_ns[index], dag.slack_ns(index), dag.saving_ns(index)
        yield SpanFacts(
            index, redact(span) if redacted else span, phase, ms(critical), ms(slack), ms(saving), index in looping
        )


def shown_name(analysis: Analysis, span: int, redacted: bool) -> str:
    """A name can quote a prompt, or be filled in from one."""
    return (
        redacted_name(analysis.trace.spans[span])
        if redacted and not analysis.is_virtual(span)
        else analysis.span_name(span)
    )


def caption(analysis: Analysis, redacted: bool) -> str:
    name = shown_name(analysis, analysis.timeline.root, redacted) if redacted else analysis.name
    return f"{name} ({analysis.trace.trace_id})"
