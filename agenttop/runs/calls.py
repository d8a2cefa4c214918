"""The rows of a summary: one for each call of an operation."""

from typing import TypeAlias

from agenttop.analysis.cost.costs import Cost
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.vocabulary import Kind, Phase, Split
from agenttop.runs.operations import Placement, Position, position_below
from agenttop.runs.prompts import checksum, prompt_hash, tools_hash
from agenttop.runs.summary import Call, CallType
from agenttop.semantics.attributes import recorded_size
from agenttop.semantics.calls.call_ids import call_records
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# By the span that stands for each call.
_Rows: TypeAlias = dict[int, Call]

_UNSPLIT, _ESTIMATED, _MODEL, _TOOL = Phase.LLM_UNSPLIT, Split.ESTIMATED, CallType.MODEL, CallType.TOOL


def list_calls(analysis: Analysis, placement: Placement) -> tuple[Call, ...]:
    """The run itself comes first."""
    reading, owners = analysis.reading, placement.owners
    rows = _timed_rows(analysis, placement)
    _add_path(rows, analysis, owners)
    for call in analysis.model_calls:
        _describe_model(rows[call.span], reading, call)
    repeats = {id(step.call) for run in analysis.trajectory.agents for step in run.steps if step.same_as is not None}
    spanless = [_spanless_agent(analysis, agent.steps, position) for agent, position in placement.spanless_agents]
    for tool in reading.tool_calls:
        if tool.span is None:
            spanless.append(row := _spanless_tool(analysis, placement.positions, tool))
        else:
            row = rows[tool.span]
        _describe_tool(row, tool, id(tool) in repeats)
    for span, error in reading.errors.items():
        if span in rows and rows[span].type is None:
            rows[span].error = one_line(error)
    for span, cost in analysis.costs.by_span.items():
        _add_bill(rows[owners[span]], cost)
    if len(rows) < len(owners):
        _count_requests(rows, analysis, owners)
    _add_hashes(rows, analysis)
    for span, record in call_records(reading).items():
        rows[span].shared_id, rows[span].emitter = checksum(record.id), checksum(record.emitter)
    return (*rows.values(), *spanless)


def _timed_rows(analysis: Analysis, placement: Placement) -> _Rows:
    starts, ends, positions = analysis.timeline.starts, analysis.timeline.ends, placement.positions
    rows: _Rows = {}
    began = analysis.start_ns
    for span in (analysis.timeline.root, *placement.owners):
        if span not in rows:
            position, start = positions[span], starts[span]
            rows[span] = Call(
                span, position.name, position.kind, position.parent, start - began, ends[span] - start, 0, {}
            )
    for span in analysis.trace.unfinished:
        if span in rows:
            rows[span].duration_ns = None
    return rows


def _add_path(rows: _Rows, analysis: Analysis, owners: list[int]) -> None:
    for segment in analysis.path:
        row, phase, ns = rows[owners[segment.span]], segment.phase, segment.end_ns - segment.start_ns
        row.critical_ns += ns
        if phase in row.phases:
            row.phases[phase] += ns
        else:
            row.phases[phase] = ns
        # A fit of the model's speed over many runs can split these later.
        if phase is _UNSPLIT and (call := analysis.model_call_at.get(segment.subject)):
            row = rows[call.span]
            row.unsplit = (*(row.unsplit or ()), (call.end_ns - segment.start_ns, call.end_ns - segment.end_ns))


def _spanless_agent(analysis: Analysis, steps: list[ModelCall | ToolCall], position: Position) -> Call:
    start, end = steps[0].start_ns, max(step.end_ns for step in steps)
    offset = start - analysis.start_ns
    return Call(steps[0].span or 0, position.name, position.kind, position.parent, offset, end - start, 0, {})


def _spanless_tool(analysis: Analysis, positions: list[Position], tool: ToolCall) -> Call:
    """Only the model's messages show it, so its time is unknown."""
    asker = analysis.timeline.root if tool.asked_by is None else tool.asked_by
    above = positions[asker] if tool.asked_by is None else positions[asker].above
    position = position_below(above, tool.name, Kind.TOOL)
    return Call(asker, position.name, position.kind, position.parent, None, None, 0, {})


def _describe_tool(row: Call, tool: ToolCall, repeat: bool) -> None:
    row.type, row.repeat, row.error = _TOOL, repeat, tool.error and one_line(tool.error)
    row.result_size = result = None if tool.result is None else recorded_size(tool.result)
    row.payload_size = recorded_size(tool.arguments) + (result or 0) or None


def _describe_model(row: Call, reading: Reading, call: ModelCall) -> None:
    keys, attributes, usage = reading.keys[call.span], reading.trace.spans[call.span].attributes, call.usage
    row.type, row.model, row.error = _MODEL, call.model, call.error and one_line(call.error)
    size = 0
    for key in (keys.input_messages[:1] or keys.flat_input) + (keys.output_messages[:1] or keys.flat_output):
        size += recorded_size(attributes.get(key))
    row.payload_size = size or None
    row.input_tokens, row.output_tokens = usage.input, usage.output
    row.cached_tokens, row.reasoning_tokens = usage.cached, usage.reasoning
    row.working_ns, row.prefill_ns = call.working_ns(call.start_ns, call.end_ns), call.prefill_ns
    row.estimated, row.after_tool = call.split is _ESTIMATED, call.after_tool
    if call.failed_attempts:
        row.failed_attempts, row.backoff_ns = tuple(map(str, call.failed_attempts)), call.backoff_ns


def _add_bill(row: Call, cost: Cost) -> None:
    if row.type is not _MODEL and row.tokens is None and row.unknown_tokens is None:
        usage = cost.call.usage  # Of an embedding, or a total that a grouping span reports.
        row.input_tokens, row.output_tokens, row.cached_tokens = usage.input, usage.output, usage.cached
    if cost.tokens is None:
        row.unknown_tokens = (row.unknown_tokens or 0) + 1
    else:
        row.tokens = (row.tokens or 0) + cost.tokens
    for part in cost.usd_parts:
        if part is None:
            row.unknown_usd = (row.unknown_usd or 0) + 1
        else:
            row.usd = (row.usd or 0) + part
    if cost.rates is not None:
        row.input_usd, row.input_rate, row.cached_rate = cost.input_usd, cost.rates.input, cost.rates.cache_read


def _count_requests(rows: _Rows, analysis: Analysis, owners: list[int]) -> None:
    children = analysis.timeline.children
    for span, owner in enumerate(owners):
        if owner != span and span not in children:
            rows[owner].requests = (rows[owner].requests or 0) + 1


def _add_hashes(rows: _Rows, analysis: Analysis) -> None:
    """Finding the system prompt can mean parsing the whole history, so each agent's first call stands for all."""
    first_calls = {call.agent: call for call in reversed(analysis.model_calls)}
    for call in first_calls.values():
        spans = [analysis.trace.spans[span] for span in call.spans]
        rows[call.span].prompt_hash, rows[call.span].tools_hash = prompt_hash(spans), tools_hash(spans)
