"""Tool spans to tool calls, each counted once and with its outcome."""

from typing import Any

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.attributes import first_text, first_value, structured
from agenttop.semantics.calls import ToolCall
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import ARGUMENT_EVENTS, INVALID_ARGUMENT_FLAGS, RESULT_EVENTS, Keys
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.failures import LONGEST_ERROR
from agenttop.semantics.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.reading import Reading, Repair

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def find_tool_calls(reading: Reading) -> None:
    calls = {span: _read_tool(reading, span) for span in reading.of_kind(Kind.TOOL)}
    if any(span in reading.children for span in calls):
        _merge_nested(reading, calls)
    for span, call in calls.items():
        if call.error is not None:
            reading.errors[span] = call.error
    reading.tool_calls = list(calls.values())


def _read_tool(reading: Reading, index: int) -> ToolCall:
    span, keys = reading.trace.spans[index], reading.keys[index]
    attributes = span.attributes
    call = ToolCall(
        index,
        span.start_ns,
        span.end_ns,
        first_text(attributes, keys.tool_name) or _name_without_attribute(span),
        first_text(attributes, keys.tool_call_id) if keys.tool_call_id else None,
        first_value(attributes, keys.tool_arguments),
        first_value(attributes, keys.tool_result),
    )
    if call.arguments is None or call.result is None or call.result == "{}":
        _find_content(call, span, keys)
    if keys.mcp:
        call.mcp_server = first_text(attributes, keys.mcp_server)
    elif call.name.startswith("mcp__"):
        call.mcp_server = call.name.split("__")[1]
    call.error = reading.errors.get(index) or _error_in_result(call.result)
    if call.error is not None:
        _explain_failure(call, span, keys)
    return call


def _name_without_attribute(span: Span) -> str:
    in_event = next((event.attributes["tool_name"] for event in span.events if "tool_name" in event.attributes), None)
    return str(in_event or phrases.TOOL_NAME_AFFIX.sub("", span.name))


def _find_content(call: ToolCall, span: Span, keys: Keys) -> None:
    if call.arguments == call.result == "{}":
        call.arguments = call.result = None  # Google ADK writes this for both when capture is off.
    if call.arguments is None:
        call.arguments = _from_events(span, ARGUMENT_EVENTS)
    if call.arguments is None and keys.tool_schema:
        parameters = structured(first_value(span.attributes, keys.tool_schema))
        if isinstance(parameters, dict) and parameters and not _is_schema(parameters):
            call.arguments = parameters
    if call.result is None:
        call.result = _from_events(span, RESULT_EVENTS)


def _from_events(span: Span, places: tuple[tuple[str, str], ...]) -> Any:
    return next(
        (event.attributes.get(key) for event in span.events for name, key in places if event.name == name), None
    )


def _is_schema(parameters: dict[str, Any]) -> bool:
    described = all(isinstance(field, dict) and "type" in field for field in parameters.values())
    return described or "properties" in parameters or parameters.get("type") in ("object", "function")


def _error_in_result(recorded: Any) -> str | None:
    """A failure that the framework caught and handed to the model, leaving the span's status unset."""
    if recorded is None or (type(recorded) is str and "rror" not in recorded):
        return None
    result = unwrap_result(recorded)
    failed = result is not None and (result.failed or result.text.startswith(phrases.FRAMEWORK_FAILURES))
    return (result.text[:LONGEST_ERROR] or "failed") if result and failed else None


def _explain_failure(call: ToolCall, span: Span, keys: Keys) -> None:
    result = unwrap_result(call.result)
    told = result.text[:LONGEST_ERROR] if result else ""
    if told and (call.error == "failed" or (told.startswith(phrases.FRAMEWORK_FAILURES) and "Error: " in told)):
        call.error = told.rpartition("try again. Error: ")[2]
    types = " ".join(str(event.attributes.get("exception.type", "")) for event in span.events)
    invalid = (
        any(str(span.attributes.get(key)) == value for key, value in INVALID_ARGUMENT_FLAGS.items())
        or phrases.INVALID_ARGUMENTS.search(f"{call.error} {types} {told[:300]}")
        or _breaks_schema(call.arguments, structured(first_value(span.attributes, keys.tool_schema)))
    )
    call.outcome = Outcome.INVALID_ARGS if invalid else Outcome.ERROR


def _breaks_schema(recorded: Any, schema: Any) -> bool:
    """Where the error text is redacted, a missing or mistyped top-level argument still tells the cause."""
    if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
        return False
    arguments = unwrap_arguments(recorded)
    if arguments is None or not isinstance(arguments.value, dict):
        return False
    required = schema.get("required")
    for name, field in schema["properties"].items():
        if not isinstance(field, dict):
            continue
        if name not in arguments.value:
            if isinstance(required, list) and name in required and "default" not in field:
                return True
        elif _mistyped(arguments.value[name], _JSON_TYPES.get(str(field.get("type")))):
            return True
    return False


def _mistyped(value: Any, allowed: tuple[type, ...] | None) -> bool:
    if allowed is None or type(value) in allowed:
        return False
    # Validators commonly accept "3" and 3.0 for a number.
    coercible = type(value) is float or (type(value) is str and value.lstrip("-").replace(".", "", 1).isdigit())
    return not (int in allowed and coercible)


def _merge_nested(reading: Reading, calls: dict[int, ToolCall]) -> None:
    """The agent's tool span, an MCP client span and the server's span can all record one call."""
    above = reading.nearest_above(Kind.TOOL, Kind.AGENT, Kind.LLM)
    tool_above = reading.nearest_above(Kind.TOOL)
    call_of = dict(calls)
    for span in reading.order:
        if span not in calls or tool_above[span] < 0:
            continue
        inner, outer = calls[span], call_of[tool_above[span]]
        if above[span] == tool_above[span] and _same_call(reading, outer, inner, span):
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
        return outer.name.endswith(inner.name) or inner.name == "tools/call"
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
    if outer_error is None and (inner.error is not None or _error_in_result(outer.result) is None):
        outer.error, outer.outcome = inner.error, inner.outcome
    elif inner.outcome is Outcome.INVALID_ARGS:
        outer.outcome = inner.outcome
