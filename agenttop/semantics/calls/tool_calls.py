"""Tool spans to tool calls, each counted once and with its outcome."""

from typing import Any

from msgspec.structs import replace

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind, Outcome, Phase
from agenttop.semantics.attributes import dig, event_value, filled_name, first_text, first_value, structured
from agenttop.semantics.calls.call_ids import normal_call_id
from agenttop.semantics.calls.failures import LONGEST_ERROR, NO_REASON
from agenttop.semantics.calls.payloads import unwrap_arguments
from agenttop.semantics.calls.records import MOST_INNER_SPANS, ToolCall
from agenttop.semantics.calls.tool_outcomes import Schemas, error_around, error_in_result, explain_failure
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import ARGUMENT_EVENTS, RESULT_EVENTS, TOOL_CALL_IN_STEP, Keys
from agenttop.semantics.dialects.kinds import ASKING_TOOLS, Trait
from agenttop.semantics.messages import input_messages, output_messages
from agenttop.semantics.reading import Reading, Repair


def find_tool_calls(reading: Reading) -> None:
    schemas = Schemas(reading)
    calls = {span: _read_tool(reading, span, schemas) for span in reading.of_kind(Kind.TOOL)}
    if not calls.keys().isdisjoint(reading.children):
        _merge_nested(reading, calls)
    reading.errors.update({span: call.error for span, call in calls.items() if call.error is not None})
    reading.tool_calls = list(calls.values())
    _mark_questions(reading)


def _read_tool(reading: Reading, index: int, schemas: Schemas) -> ToolCall:
    span, keys = reading.trace.spans[index], reading.keys[index]
    attributes = span.attributes
    call = ToolCall(
        index,
        reading.starts[index],
        reading.ends[index],
        tool_name(span, keys),
        normal_call_id(first_text(attributes, keys.tool_call_id)) if keys.tool_call_id else None,
        first_value(attributes, keys.tool_arguments),
        first_value(attributes, keys.tool_result),
    )
    if call.arguments is None or call.result is None or call.result == "{}":
        _find_content(call, span, keys)
    if keys.mcp:
        call.mcp_server = first_text(attributes, keys.mcp_server)
    elif call.name.startswith("mcp__"):
        call.mcp_server = call.name.split("__")[1]
    call.error = reading.errors.get(index) or call.error or error_in_result(call.result)
    if call.error is None and (keys.exit_code or keys.decision or span.events or index in reading.children):
        call.error = error_around(reading, index)
    if call.error is not None:
        explain_failure(call, span, keys, schemas.of(index, call.name))
    return call


def tool_name(span: Span, keys: Keys) -> str:
    return first_text(span.attributes, keys.tool_name) or phrases.TOOL_NAME_AFFIX.sub("", filled_name(span))


def names_agree(outer: str, inner: str) -> bool:
    """A client may put its name for the server before the tool's own name."""
    return outer.replace("-", "_").endswith(inner.replace("-", "_")) or inner == "tools/call"


def _mark_questions(reading: Reading) -> None:
    asking = {
        name for name in {call.name for call in reading.tool_calls} if name.lower().replace("_", "") in ASKING_TOOLS
    }
    for call in reading.tool_calls if asking else ():
        if call.name in asking and call.span is not None:
            for span in (call.span, *call.inner_spans):
                reading.labels[span] = replace(reading.labels[span], phase=reading.labels[span].phase or Phase.WAITING)


def _find_content(call: ToolCall, span: Span, keys: Keys) -> None:
    if call.arguments == call.result == "{}":
        call.arguments = call.result = None  # Google ADK writes this for both when capture is off.
    if asked := keys.step_summary and TOOL_CALL_IN_STEP.match(first_text(span.attributes, keys.step_summary) or ""):
        call.name, call.arguments, call.call_id = asked["name"], asked["arguments"], asked["id"]
    if call.arguments is None:
        call.arguments = event_value(span, ARGUMENT_EVENTS)
    if call.arguments is None and keys.tool_schema:
        parameters = structured(first_value(span.attributes, keys.tool_schema))
        if isinstance(parameters, dict) and parameters and not _is_schema(parameters):
            call.arguments = parameters
    if call.result is None:
        call.result = event_value(span, RESULT_EVENTS)
    if keys.input_messages or keys.output_messages:
        _find_content_in_messages(call, span)
    # Edits of one file differ in what they write, so its path stands for the arguments only beside a result.
    if call.arguments is None and (main := keys.tool_command or (call.result is not None and keys.tool_file)):
        call.arguments = {"command" if keys.tool_command else "file_path": first_value(span.attributes, main)}


def _find_content_in_messages(call: ToolCall, span: Span) -> None:
    """Strands and Gemini CLI put a tool's arguments and result where a model's messages go."""
    if call.arguments is None:
        call.arguments = next((one.text for one in input_messages(span) if one.kind == "tool_call" and one.text), None)
    if call.result is not None:
        return
    report = structured(span.attributes.get("gen_ai.output.messages"))
    if isinstance(report, dict) and isinstance(response := report.get("response"), dict):
        call.result = dig(response, "responseParts.functionResponse.response") or response.get("resultDisplay")
        if report.get("status") in ("error", "cancelled"):
            told = (response.get("errorType"), response.get("resultDisplay"))
            call.error = ": ".join(part for part in told if type(part) is str)[:LONGEST_ERROR] or report["status"]
    elif answer := next((one for one in output_messages(span) if one.kind == "tool_result"), None):
        call.result, call.error = answer.text, answer.text[:LONGEST_ERROR] or NO_REASON if answer.failed else None


def _is_schema(parameters: dict[str, Any]) -> bool:
    described = all(isinstance(field, dict) and "type" in field for field in parameters.values())
    return described or "properties" in parameters or parameters.get("type") in ("object", "function")


def _merge_nested(reading: Reading, calls: dict[int, ToolCall]) -> None:
    """The agent's tool span, an MCP client span and the server's span can all record one call."""
    above = reading.nearest_above(Kind.TOOL, Kind.AGENT, Kind.LLM)
    tool_above = reading.nearest_above(Kind.TOOL)
    call_of = dict(calls)
    for span in reading.order:
        if span not in calls or tool_above[span] < 0:
            continue
        inner, outer = calls[span], call_of[tool_above[span]]
        directly_inside = above[span] == tool_above[span] and len(outer.inner_spans) < MOST_INNER_SPANS
        if directly_inside and _same_call(reading, outer, inner, span):
            _absorb(outer, calls.pop(span), span, reading.errors.get(outer.span if outer.span is not None else -1))
            if reading.keys[span].mcp and reading.trace.spans[span].kind.name == "SERVER":
                outer.mcp_server = reading.trace.spans[span].origin.service or outer.mcp_server
            call_of[span] = outer
            if reading.labels[span].trait is not Trait.TOOL_BODY:
                reading.note(Repair.REPEATED_CALL, span)
        else:
            inner.depth = outer.depth + 1


def _same_call(reading: Reading, outer: ToolCall, inner: ToolCall, span: int) -> bool:
    if reading.labels[span].trait is Trait.TOOL_BODY:
        return True
    if inner.call_id and outer.call_id:
        return inner.call_id == outer.call_id
    if reading.keys[span].mcp:
        return names_agree(outer.name, inner.name)
    spans = reading.trace.spans
    is_other_library = outer.span is not None and spans[outer.span].origin.scope != spans[span].origin.scope
    if is_other_library and names_agree(outer.name, inner.name) and inner.duration_ns >= 0.9 * outer.duration_ns:
        return True
    if outer.name.partition(".")[0] != inner.name.partition(".")[0] or not (
        outer.name == inner.name or outer.name.partition(".")[0].endswith("Tool")
    ):
        return False
    mine, theirs = unwrap_arguments(outer.arguments), unwrap_arguments(inner.arguments)
    return mine is None or theirs is None or mine.text == theirs.text or inner.duration_ns >= 0.9 * outer.duration_ns


def _absorb(outer: ToolCall, inner: ToolCall, span: int, outer_error: str | None) -> None:
    """Inner spans come in start order, so after a retry inside the call the last attempt decides."""
    outer.inner_spans += (span,)
    outer.mcp_server = outer.mcp_server or inner.mcp_server
    outer.arguments = inner.arguments if outer.arguments is None else outer.arguments
    outer.result = inner.result if outer.result is None else outer.result
    if outer.error is None or (outer_error is None and outer.inner_spans[1:] and not error_in_result(outer.result)):
        outer.error, outer.outcome = inner.error, inner.outcome
    elif inner.outcome is Outcome.INVALID_ARGS:
        outer.outcome = inner.outcome
