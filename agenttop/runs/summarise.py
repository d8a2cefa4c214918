"""The one place where a run's summary is made."""

from collections.abc import Sequence
from itertools import repeat

from msgspec.structs import replace

from agenttop.analysis.cost.costs import Costs, price_calls
from agenttop.analysis.result import Analysis
from agenttop.analysis.root import run_name
from agenttop.analysis.timing.timeline import Timeline, build_timeline
from agenttop.analysis.trajectory.follow import Trajectory, follow_trajectory
from agenttop.config.settings import Settings
from agenttop.model.text import one_line
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.attributes import bounded_attributes
from agenttop.runs.calls import list_calls
from agenttop.runs.names import general_name
from agenttop.runs.operations import place_spans
from agenttop.runs.summary import Call, RunSummary, retried_error
from agenttop.runs.waste import find_waste, tool_batches
from agenttop.semantics.extent import is_open_ended
from agenttop.semantics.identity import UNNAMED, agents_of, identify, services_of, sessions_of
from agenttop.semantics.reading import Reading

_MOST_ERRORS = 16


def summarise(analysis: Analysis) -> RunSummary:
    return summarise_each([analysis])[0]


def summarise_each(analyses: Sequence[Analysis]) -> list[RunSummary]:
    """Part by part, for the reason that `interpret_each` gives."""
    readings, timelines = [each.reading for each in analyses], [each.timeline for each in analyses]
    costs, trajectories = [each.costs for each in analyses], [each.trajectory for each in analyses]
    placements = list(map(place_spans, analyses))
    parts = zip(
        list(map(summarise_briefly, readings, timelines, costs, trajectories)),
        list(map(find_waste, analyses, placements)),
        list(map(tool_batches, readings)),
        list(map(list_calls, analyses, placements)),
        list(map(bounded_attributes, readings, timelines)),
        strict=True,
    )
    return [
        replace(run, phases=_phases(calls), waste=waste, batches=batches, calls=calls, attributes=attributes)
        for run, waste, batches, calls, attributes in parts
    ]


def _phases(calls: Sequence[Call]) -> dict[Phase, int]:
    phases: dict[Phase, int] = {}
    for call in calls:
        if call.critical_ns:
            for phase, ns in call.phases.items():
                phases[phase] = phases.get(phase, 0) + ns
    return phases


def summarise_for_listing(readings: Sequence[Reading], settings: Settings, with_attributes: bool) -> list[RunSummary]:
    """Brief summaries of traces that have not been analysed."""
    timelines = list(map(build_timeline, readings))
    costs = [price_calls(reading, settings.prices) for reading in readings]
    trajectories = list(map(follow_trajectory, readings, costs, repeat(settings)))
    runs = list(map(summarise_briefly, readings, timelines, costs, trajectories))
    if not with_attributes:
        return runs
    found = map(bounded_attributes, readings, timelines)
    return [replace(run, attributes=attributes) for run, attributes in zip(runs, found, strict=True)]


def summarise_briefly(reading: Reading, timeline: Timeline, costs: Costs, trajectory: Trajectory) -> RunSummary:
    """Without phases, calls, waste and attributes: cheap enough to repeat whenever a live run grows."""
    trace, models, tools, root = reading.trace, reading.model_calls, reading.tool_calls, timeline.root
    identity, name = identify(reading), run_name(reading, timeline)
    failures = [call.error for call in models if call.error is not None]
    failures += [call.error for call in tools if call.error is not None]
    retried = [retried_error(why) for call in models for why in call.failed_attempts]
    messages = list(dict.fromkeys([*failures, *retried, *reading.errors.values()]))[:_MOST_ERRORS]
    cached = [cost.call.usage.cached for cost in costs.by_span.values() if cost.call.usage.cached is not None]
    asked = dict.fromkeys(filter(None, [call.request_model or call.model for call in models]))
    aliases = dict.fromkeys([call.model for call in models] + [general_name(model, Kind.LLM) for model in asked])
    kind = Kind.WORKFLOW if timeline.virtual else reading.labels[root].kind
    return RunSummary(
        trace_id=trace.trace_id,
        name=name,
        workflow=general_name(_root_call(reading, root) or reading.agent_names.get(root) or name or UNNAMED, kind),
        agent=identity.agent,
        service=identity.service,
        session=identity.session,
        user=identity.user,
        version=identity.version,
        agents=agents_of(reading, identity),
        services=services_of(reading),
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


def _root_call(reading: Reading, root: int) -> str | None:
    """The model's or the tool's name, when the whole run is one call."""
    if reading.model_calls and (call := reading.model_calls[0]).span == root:
        return call.request_model or call.model
    return next((tool.name for tool in reading.tool_calls[:1] if tool.span == root), None)
