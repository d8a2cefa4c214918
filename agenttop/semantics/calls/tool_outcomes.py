"""Whether a tool call failed, and whether its arguments were to blame."""

from functools import cached_property
from typing import Any

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.attributes import first_text, first_value, structured
from agenttop.semantics.calls.failures import LONGEST_ERROR, NO_REASON, is_last_act
from agenttop.semantics.calls.payloads import Payload, unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.events import REFUSAL
from agenttop.semantics.dialects.keys import INVALID_ARGUMENT_FLAGS, Keys
from agenttop.semantics.reading import Reading

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
# What a framework or a shell says of a call, before its output or after it, is no longer than this.
_LONGEST_NOTE = 200
_MOST_WRAPPERS = 8
_OPENS_OBJECT = '{["'
_LONGEST_NAME = 64
_SCHEMA_FIELDS = ("parameters", "input_schema", "inputSchema")


class Schemas:
    """A tool's parameters, from its own span or else from the tools that the model was offered."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def of(self, span: int, name: str) -> Any:
        own = first_value(self._reading.trace.spans[span].attributes, self._reading.keys[span].tool_schema)
        are_offered = any(keys.tool_definitions for keys in self._reading.shapes)
        return structured(own) or (self._offered.get(name) if are_offered else None)

    @cached_property
    def _offered(self) -> dict[str, Any]:
        spans, keys = self._reading.trace.spans, self._reading.keys
        lists = (first_value(spans[at].attributes, keys[at].tool_definitions) for at in self._reading.of_kind(Kind.LLM))
        schemas: dict[str, Any] = {}
        for text in dict.fromkeys(listed for listed in lists if isinstance(listed, str)):
            offered = structured(text)
            offered = offered.get("tools") if isinstance(offered, dict) else offered
            for tool in offered if isinstance(offered, list) else ():
                described = tool.get("function", tool) if isinstance(tool, dict) else None
                if isinstance(described, dict):
                    schema = next((described[field] for field in _SCHEMA_FIELDS if field in described), None)
                    name = str(described.get("name"))
                    # Two agents may each have a tool of this name, and then neither schema can be trusted.
                    schemas[name] = schema if schemas.get(name, schema) == schema else None
        return schemas


def blames_arguments(error: str) -> bool:
    text = error.lower()
    return any(map(text.__contains__, phrases.INVALID_ARGUMENT_WORDS)) and bool(phrases.INVALID_ARGUMENTS.search(text))


def error_in_result(recorded: Any) -> str | None:
    """A failure that the framework caught and handed to the model, leaving the span's status unset."""
    if recorded is None or (type(recorded) is str and not _may_tell_of_failure(recorded)):
        return None
    if (result := unwrap_result(recorded)) is None or phrases.CONTROL_FLOW.match(result.text[:_LONGEST_NOTE]):
        return None
    if type(result.value) is str and (code := _stated_exit_code(result.value)) is not None:
        return exited_with(code) if code else None
    is_flagged = result.failed or result.text.rstrip(")").endswith(phrases.IS_ERROR_REPR)
    failed = is_flagged or _opens_with_failure(result)
    return (result.text[:LONGEST_ERROR] or NO_REASON) if failed else None


def _opens_with_failure(result: Payload) -> bool:
    """Of several blocks of text, the first decides."""
    first = result.value[0] if type(result.value) is list and result.value else None
    text = first["text"] if type(first) is dict and type(first.get("text")) is str else result.text
    return bool(phrases.FAILURE_OPENING.match(text, 0, _LONGEST_NOTE)) and not phrases.LOG_LINE.search(text)


def _may_tell_of_failure(text: str) -> bool:
    """Plain text tells it at its start or its end. An object or a repr has to be searched."""
    if " " not in text and ":" not in text and "=" not in text and "<" not in text:
        return False  # One word, such as an id.
    if text[:1] not in _OPENS_OBJECT and "=" not in text[:_LONGEST_NAME]:
        return bool(
            phrases.FAILURE_OPENING.match(text, 0, _LONGEST_NOTE)
            or "xit" in text
            or text.startswith(("<returncode>", "Return code"))
        )
    for word in phrases.FAILURE_WORDS:
        if word in text:
            return True
    return ("alse" in text or "ucce" in text or "stderr" in text) and phrases.NOT_OK.search(text) is not None


def _stated_exit_code(text: str) -> int | None:
    """The tool's own line comes first, if it has one there: the command's output may end with anything."""
    found = phrases.EXIT_CODE_BEFORE.match(text) or phrases.EXIT_CODE_AFTER.search(
        text, max(len(text) - _LONGEST_NOTE, 0)
    )
    return int(found[1]) if found else None


def exited_with(code: object) -> str:
    return f"exit code {code}"


def error_around(reading: Reading, index: int) -> str | None:
    """A failure that the tool's span does not admit: an exit code, a refusal, or an exception that ended its agent."""
    span, keys = reading.trace.spans[index], reading.keys[index]
    code = first_text(span.attributes, keys.exit_code)
    if code and phrases.WHOLE_NUMBER.fullmatch(code) and int(code):
        return exited_with(code)
    for part in (index, *reading.children.get(index, ())):
        decision = first_text(reading.trace.spans[part].attributes, reading.keys[part].decision)
        if decision and REFUSAL.match(decision) and (part == index or reading.labels[part].kind is Kind.WAIT):
            return "denied"
    raised = [event for event in span.events if event.name == "exception" and is_last_act(span, event)]
    return _failure_above(reading, index, str(raised[-1].attributes.get("exception.message") or "")) if raised else None


def _failure_above(reading: Reading, span: int, message: str) -> str | None:
    for _ in range(_MOST_WRAPPERS if message else 0):
        if (span := reading.parents[span]) < 0:
            break
        if message[:_LONGEST_NOTE] in reading.errors.get(span, ""):
            return reading.errors[span]
    return None


def explain_failure(call: ToolCall, span: Span, keys: Keys, schema: Any) -> None:
    result = unwrap_result(call.result)
    told = result.text[:LONGEST_ERROR] if result else ""
    if told and (call.error == NO_REASON or (told.startswith(phrases.FRAMEWORK_FAILURES) and "Error: " in told)):
        call.error = told.rpartition("try again. Error: ")[2]
    types = " ".join([str(event.attributes.get("exception.type", "")) for event in span.events])
    invalid = (
        any(str(span.attributes[key]) == INVALID_ARGUMENT_FLAGS[key] for key in keys.invalid_argument_flag)
        or blames_arguments(f"{call.error} {types} {told[:300]}")
        or _breaks_schema(call.arguments, schema)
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
