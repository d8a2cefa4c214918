"""Redacts a whole trace. What was concluded from its content is written down first, so that it still holds."""

from typing import Any

from msgspec.structs import replace

from agenttop.analysis.cost.costs import price_calls
from agenttop.analysis.redaction.attributes import AttributeFilter, name, word
from agenttop.analysis.redaction.names import safe_event_name, safe_span_name, task_in_name
from agenttop.analysis.trajectory.follow import IN_LOOP_KEY, LOOPING_KEY, follow_trajectory
from agenttop.config.settings import Settings
from agenttop.model.span import Event, Origin, Span, Status
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.attributes import first_text, keys_of
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import Failure, ModelCall, ToolCall
from agenttop.semantics.calls.usage import read_usage, settled_usage
from agenttop.semantics.dialects.events import name_of
from agenttop.semantics.identity import agent_named_by
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading, Repair

_REDACTED_KEY, _SCORE_KEY, _ERROR_TYPE = "agenttop.redacted", "loop_score", "error.type"
# So many ids are looked for in span names. A run has a user and a session, and a flood of ids would be slow.
_MOST_IDS = 50
_BILLED_KINDS = (Kind.LLM, Kind.EMBEDDING, Kind.RERANK)
_INVALID_ARGUMENTS = "invalid_arguments"


def redact_trace(trace: Trace, settings: Settings) -> Trace:
    """Its spans keep their places, beside any that log records stand for. Redacting it again changes nothing."""
    reading, keep = interpret(trace, settings.rules), AttributeFilter(settings)
    trace, notes = reading.trace, _notes(reading, settings)
    origins = {id(span.origin): span.origin for span in trace.spans}
    holders = (*(span.attributes for span in trace.spans), *(origin.resource for origin in origins.values()))
    ids = sorted({each for holder in holders for each in keep.ids_in(holder)}, key=lambda each: (-len(each), each))
    safe_origins = {key: _redacted_origin(origin, keep) for key, origin in origins.items()}
    tools = {tool.span: tool for tool in reading.tool_calls}
    models = {call.span: call for call in reading.model_calls}
    # A wrapper that makes no calls gets no name, since one in an attribute would come to name the run.
    agents = {agent.span: agent.name for agent in reading.agents}
    # It may take the messages to see that a span closed too soon or too late, so these keep their repaired ends.
    held_open = (span for call in reading.repairs.get(Repair.HELD_OPEN, ()) for span in models[call].spans)
    retimed = {*reading.repairs.get(Repair.RAN_ON, ()), *held_open}

    def redacted(index: int, span: Span) -> Span:
        span = _redacted_span(span, keep, ids[:_MOST_IDS], safe_origins[id(trace.spans[index].origin)])
        span = _with_facts(reading, index, span, tools.get(index) or models.get(index), agents.get(index))
        span = _with_outcome(span, reading.errors.get(index), tools.get(index))
        end_ns = reading.ends[index] if index in retimed else span.end_ns
        return replace(span, end_ns=end_ns, attributes={**span.attributes, **notes.get(index, {}), _REDACTED_KEY: True})

    spans = [redacted(index, span) for index, span in enumerate(trace.spans)]
    recorded = {index: redacted(index, span) for index, span in trace.recorded.items()}
    # A warning may quote a span's name.
    renamed = any(old.name != new.name for old, new in zip(trace.spans, spans, strict=True))
    warnings = ("The trace was damaged, and has been repaired.",) if renamed and trace.warnings else trace.warnings
    return replace(trace, spans=spans, recorded=recorded, warnings=warnings, url=None)


def _redacted_origin(origin: Origin, keep: AttributeFilter) -> Origin:
    resource = keep.apply(origin.resource)
    return Origin(name(origin.service) or "", resource, name(origin.scope) or "", word(origin.scope_version) or "")


def _redacted_span(span: Span, keep: AttributeFilter, ids: list[str], origin: Origin) -> Span:
    attributes = keep.apply(span.attributes)
    if task := task_in_name(span):
        attributes = {key: value for key, value in attributes.items() if task not in str(value)}
    events = (
        Event(safe_event_name(name_of(event)), event.time_ns, keep.apply(event.attributes)) for event in span.events
    )
    return replace(
        span,
        name=safe_span_name(span, attributes.values(), ids),
        attributes=attributes,
        status_message="",
        events=tuple(events),
        links=tuple(replace(link, attributes=keep.apply(link.attributes)) for link in span.links),
        origin=origin,
    )


def _with_facts(
    reading: Reading, index: int, redacted: Span, call: ModelCall | ToolCall | None, agent: str | None
) -> Span:
    """Some libraries keep a call's tokens, model, tool or agent only inside content."""
    span, keys, left = reading.trace.spans[index], reading.keys[index], keys_of(redacted.attributes)
    facts: dict[str, Any] = {}
    if not left.agent_name:
        facts["gen_ai.agent.name"] = name(agent_named_by(span.attributes, keys) or agent)
    if isinstance(call, ToolCall) and first_text(redacted.attributes, left.tool_name) != call.name:
        facts["gen_ai.tool.name"] = name(call.name)
    if isinstance(call, ModelCall) and not left.model:
        facts["gen_ai.response.model"] = word(call.model)
    counts_tokens = reading.labels[index].kind in _BILLED_KINDS or keys.input_tokens or keys.usage_object
    if counts_tokens and (usage := read_usage(span, keys)) != read_usage(redacted, left):
        facts |= {key: word(value) for key, value in settled_usage(usage).items() if not key.endswith("cache_key")}
        facts |= {"gen_ai.usage.input_tokens": usage.input, "gen_ai.usage.output_tokens": usage.output}
    task = task_in_name(span)
    known = {key: value for key, value in facts.items() if value is not None and not (task and task in str(value))}
    return replace(redacted, attributes={**redacted.attributes, **known}) if known else redacted


def _with_outcome(span: Span, error: str | None, tool: ToolCall | None) -> Span:
    """A failure keeps its class, and a pause for a person, which only its message tells from one, is still none."""
    error = error if tool is None else tool.error
    if error is None:
        return replace(span, status=Status.UNSET) if span.status is Status.ERROR else span
    failure = classify_failure(error)
    told = _INVALID_ARGUMENTS if tool and tool.outcome is Outcome.INVALID_ARGS else None
    told = told or (None if failure is Failure.OTHER else failure.value)
    return replace(span, status=Status.ERROR, attributes={**span.attributes, **({_ERROR_TYPE: told} if told else {})})


def _notes(reading: Reading, settings: Settings) -> dict[int, dict[str, Any]]:
    """The loop rule's findings, by span. Without arguments and results, a loop could no longer be told from success."""
    trajectory, spans = follow_trajectory(reading, price_calls(reading, settings.prices), settings), reading.trace.spans
    looped = (step.call.span for agent in trajectory.agents for step in agent.steps if step.in_loop)
    notes: dict[int, dict[str, Any]] = {span: {IN_LOOP_KEY: True} for span in looped if span is not None}
    root = min(reading.children[NO_PARENT], key=lambda top: spans[top].parent_id is not None)
    verdict = notes.setdefault(root, {})
    if trajectory.looping is not None:
        verdict[LOOPING_KEY] = trajectory.looping
    if trajectory.loop_score is not None and _SCORE_KEY not in spans[root].attributes:
        verdict[_SCORE_KEY] = trajectory.loop_score
    if trajectory.successful is False and not any(settings.outcome.attribute in span.attributes for span in spans):
        verdict[settings.outcome.attribute] = "failed"
    return notes
