"""What the exports say about each span."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.follow import IN_LOOP_KEY
from agenttop.model.span import Span
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import ms


class SpanFacts(Struct, frozen=True):
    index: int
    # As its source recorded it.
    span: Span
    # The phase of most of its own time.
    phase: Phase
    critical_ms: float
    slack_ms: float | None
    saving_ms: float
    in_loop: bool


def span_facts(analysis: Analysis) -> Iterator[SpanFacts]:
    dag, timeline = analysis.dag, analysis.timeline
    looping = {step.call.span for agent in analysis.trajectory.agents for step in agent.steps if step.in_loop}
    for index, span in enumerate(analysis.trace.as_recorded()):
        pieces = analysis.phase_map.pieces(index, timeline.starts[index], timeline.ends[index])
        phase = max(pieces, key=lambda piece: piece[2] - piece[1])[0] if pieces else Phase.LLM_UNSPLIT
        critical, slack, saving = analysis.critical_ns[index], dag.slack_ns(index), dag.saving_ns(index)
        # In a redacted trace, only this mark is left of a loop.
        in_loop = index in looping or (not looping and span.attributes.get(IN_LOOP_KEY) is True)
        yield SpanFacts(index, span, phase, ms(critical), ms(slack), ms(saving), in_loop)


def caption(analysis: Analysis) -> str:
    return f"{analysis.name} ({analysis.trace.trace_id})"
