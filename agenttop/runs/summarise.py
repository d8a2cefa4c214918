"""The one place where a run's summary is made."""

from msgspec.structs import replace

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.result import Analysis
from agenttop.analysis.root import is_open_ended, run_name
from agenttop.analysis.timing.timeline import Timeline
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.attributes import bounded_attributes
from agenttop.runs.calls import list_calls
from agenttop.runs.names import general_name
from agenttop.runs.operations import place_spans
from agenttop.runs.summary import RunSummary
from agenttop.runs.waste import find_waste, tool_batches
from agenttop.semantics.identity import agents_of, identify, services_of, sessions_of
from agenttop.semantics.reading import Reading

_MOST_ERRORS = 16


def summarise(analysis: Analysis) -> RunSummary:
    placement = place_spans(analysis)
    calls = list_calls(analysis, placement)
    phases: dict[Phase, int] = {}
    for segment in analysis.path:
        phases[segment.phase] = phases.get(segment.phase, 0) + segment.end_ns - segment.start_ns
    return replace(
        summarise_briefly(analysis.reading, analysis.timeline, analysis.costs, analysis.trajectory),
        workflow=calls[0].name,
        phases=phases,
        waste=find_waste(analysis, placement),
        batches=tool_batches(analysis.reading),
        calls=calls,
        attributes=bounded_attributes(analysis.reading, analysis.timeline),
    )


def summarise_briefly(reading: Reading, timeline: Timeline, costs: Costs, trajectory: Trajectory) -> RunSummary:
    """Without phases, calls, waste and attributes: cheap enough to repeat whenever a live run grows."""
    trace, models, tools, root = reading.trace, reading.model_calls, reading.tool_calls, timeline.root
    identity, name = identify(reading), run_name(reading, timeline)
    failures = [call.error for call in models if call.error is not None]
    failures += [call.error for call in tools if call.error is not None]
    messages = list(dict.fromkeys([*failures, *reading.errors.values()]))[:_MOST_ERRORS]
    cached = [cost.call.usage.cached for cost in costs.by_span.values() if cost.call.usage.cached is not None]
    asked = dict.fromkeys(filter(None, [call.request_model or call.model for call in models]))
    aliases = dict.fromkeys([call.model for call in models] + [general_name(model, Kind.LLM) for model in asked])
    kind = Kind.WORKFLOW if timeline.virtual else reading.labels[root].kind
    return RunSummary(
        trace_id=trace.trace_id,
        name=name,
        workflow=general_name(reading.agent_names.get(root) or name or "(unnamed)", kind),
        agent=identity.agent,
        service=identity.service,
        session=identity.session,
        user=identity.user,
        version=identity.version,
        agents=agents_of(reading, identity),
        services=services_of(trace),
        sessions=sessions_of(reading) if identity.session else (),
        models=tuple(asked),
        model_aliases=tuple(alias for alias in aliases if alias and alias not in asked),
        tools=tuple(dict.fromkeys([call.name for call in tools])),
        start_ns=trace.spans[0].start_ns,
        end_ns=max(reading.ends),
        wall_ns=timeline.ends[root] - timeline.starts[root],
        open_ended=is_open_ended(reading),
        complete=trace.complete,
        warning=trace.warnings[0] if trace.warnings else timeline.warning,
        successful=trajectory.successful,
        looping=trajectory.looping,
        span_count=len(trace.spans),
        error_count=len(reading.errors),
        failed_calls=len(failures),
        error=next(
            (one_line(reading.errors[top]) for top in reading.children[NO_PARENT] if top in reading.errors), None
        ),
        errors=tuple(map(one_line, messages)),
        model_calls=len(models),
        tool_calls=len(tools),
        agent_work=bool(models or tools or costs.by_span or reading.of_kind(Kind.AGENT)),
        input_tokens=costs.input_tokens,
        output_tokens=costs.output_tokens,
        cached_tokens=sum(cached) if cached else None,
        usd=costs.usd,
        efficiency=trajectory.efficiency,
        wasted_ns=trajectory.wasted_ns,
        wasted_tokens=trajectory.wasted_tokens,
        wasted_usd=trajectory.wasted_usd,
    )
