"""The rows of a summary: one for each call of an operation."""

from collections import Counter
from typing import Any, TypeAlias

from agenttop.analysis.cost.costs import Cost
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.vocabulary import Kind, Phase, Split
from agenttop.runs.operations import Placement, Position, position_below
from agenttop.runs.prompts import checksum, prompt_hash, tools_hash
from agenttop.runs.summary import Call, CallType
from agenttop.semantics.attributes import recorded_size
from agenttop.semantics.calls.call_ids import call_record
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# Optional fields of a `Call`, by name.
_Fields: TypeAlias = dict[str, Any]

_UNSPLIT, _MODEL, _TOOL = Phase.LLM_UNSPLIT, CallType.MODEL, CallType.TOOL


def list_calls(analysis: Analysis, placement: Placement) -> tuple[Call, ...]:
    """The run itself comes first."""
    timeline, positions, owners = analysis.timeline, placement.positions, placement.owners
    phases: dict[int, dict[Phase, int]] = {owner: {} for owner in (timeline.root, *owners)}
    for segment in analysis.path:
        own = phases[owners[segment.span]]
        own[segment.phase] = own.get(segment.phase, 0) + segment.end_ns - segment.start_ns
    fields, start = _optional_fields(analysis, owners), analysis.start_ns
    starts, ends, unfinished = timeline.starts, timeline.ends, analysis.trace.unfinished
    calls = []
    for span, own in phases.items():
        duration = None if span in unfinished else ends[span] - starts[span]
        calls.append(_call(span, positions[span], starts[span] - start, duration, own, fields.get(span, {})))
    for agent, position in placement.spanless_agents:
        first, end = agent.steps[0], max(step.end_ns for step in agent.steps)
        calls.append(_call(first.span or 0, position, first.start_ns - start, end - first.start_ns, {}, {}))
    calls += [_spanless_tool(analysis, positions, tool) for tool in analysis.tool_calls if tool.span is None]
    return tuple(calls)


def _call(
    span: int, position: Position, offset: int | None, duration: int | None, phases: dict[Phase, int], fields: _Fields
) -> Call:
    critical = sum(phases.values())
    return Call(span, position.name, position.kind, position.parent, offset, duration, critical, phases, **fields)


def _spanless_tool(analysis: Analysis, positions: list[Position], tool: ToolCall) -> Call:
    """Only the model's messages show it, so its time is unknown."""
    asker = analysis.timeline.root if tool.asked_by is None else tool.asked_by
    above = positions[asker] if tool.asked_by is None else positions[asker].above
    steps = (step for agent in analysis.trajectory.agents for step in agent.steps) if analysis.trajectory.loops else ()
    repeat = any(step.call is tool and step.same_as is not None for step in steps)
    return _call(asker, position_below(above, tool.name, Kind.TOOL), None, None, {}, _of_tool(tool, repeat))


def _optional_fields(analysis: Analysis, owners: list[int]) -> dict[int, _Fields]:
    """By the span that stands for each call."""
    fields = {call.span: _of_model(analysis, call) for call in analysis.model_calls}
    repeats = {step.call.span for run in analysis.trajectory.agents for step in run.steps if step.same_as is not None}
    for tool in analysis.tool_calls:
        if tool.span is not None:
            fields[tool.span] = _of_tool(tool, tool.span in repeats)
    for span, error in analysis.reading.errors.items():
        if owners[span] == span and span not in fields:
            fields[span] = {"error": one_line(error)}
    for span, cost in analysis.costs.by_span.items():
        _add_bill(fields.setdefault(owners[span], {}), cost)
    children = analysis.timeline.children
    innermost = [owner for span, owner in enumerate(owners) if owner != span and span not in children]
    for owner, count in Counter(innermost).items() if innermost else ():
        fields.setdefault(owner, {})["requests"] = count
    _add_unsplit_stretches(analysis, fields)
    _add_hashes(analysis, fields)
    _add_shared_ids(analysis.reading, fields)
    return fields


def _of_tool(tool: ToolCall, repeat: bool) -> _Fields:
    result = recorded_size(tool.result)
    return {
        "type": _TOOL,
        "error": tool.error and one_line(tool.error),
        "payload_size": recorded_size(tool.arguments) + result or None,
        "result_size": None if tool.result is None else result,
        "repeat": repeat,
    }


def _of_model(analysis: Analysis, call: ModelCall) -> _Fields:
    keys, attributes, usage = analysis.reading.keys[call.span], analysis.trace.spans[call.span].attributes, call.usage
    payload = (keys.input_messages[:1] or keys.flat_input) + (keys.output_messages[:1] or keys.flat_output)
    fields: _Fields = {
        "type": _MODEL,
        "error": call.error and one_line(call.error),
        "payload_size": sum([recorded_size(attributes.get(key)) for key in payload]) or None,
        "model": call.model,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cached_tokens": usage.cached,
        "reasoning_tokens": usage.reasoning,
        "working_ns": call.working_ns(call.start_ns, call.end_ns),
        "prefill_ns": call.prefill_ns,
        "estimated": call.split is Split.ESTIMATED,
        "after_tool": call.after_tool,
    }
    if call.failed_attempts:
        fields |= {"failed_attempts": tuple(map(str, call.failed_attempts)), "backoff_ns": call.backoff_ns}
    return fields


def _add_bill(fields: _Fields, cost: Cost) -> None:
    if cost.tokens is None:
        fields["unknown_tokens"] = fields.get("unknown_tokens", 0) + 1
    else:
        fields["tokens"] = fields.get("tokens", 0) + cost.tokens
    for part in cost.usd_parts:
        if part is None:
            fields["unknown_usd"] = fields.get("unknown_usd", 0) + 1
        else:
            fields["usd"] = fields.get("usd", 0) + part
    if "input_tokens" not in fields:  # An embedding, or a total that a grouping span reports.
        usage = cost.call.usage
        fields |= {"input_tokens": usage.input, "output_tokens": usage.output, "cached_tokens": usage.cached}
    if cost.rates is not None:
        fields["input_usd"] = cost.input_usd
        fields["input_rate"], fields["cached_rate"] = cost.rates.input, cost.rates.cache_read


def _add_unsplit_stretches(analysis: Analysis, fields: dict[int, _Fields]) -> None:
    """A fit of the model's speed over many runs can split these later."""
    for segment in analysis.path:
        if segment.phase is _UNSPLIT and (call := analysis.model_call_at.get(segment.subject)):
            stretch = (call.end_ns - segment.start_ns, call.end_ns - segment.end_ns)
            fields[call.span]["unsplit"] = (*fields[call.span].get("unsplit", ()), stretch)


def _add_hashes(analysis: Analysis, fields: dict[int, _Fields]) -> None:
    """Finding the system prompt can mean parsing the whole history, so each agent's first call stands for all."""
    first_calls = {call.agent: call for call in reversed(analysis.model_calls)}
    for call in first_calls.values():
        spans = [analysis.trace.spans[span] for span in call.spans]
        fields[call.span] |= {"prompt_hash": prompt_hash(spans), "tools_hash": tools_hash(spans)}


def _add_shared_ids(reading: Reading, fields: dict[int, _Fields]) -> None:
    calls: list[ModelCall | ToolCall] = [*reading.model_calls, *reading.tool_calls]
    for call in calls:
        if call.span is not None and (record := call_record(reading, call)):
            fields[call.span] |= {"shared_id": checksum(record.id), "emitter": checksum(record.emitter)}
