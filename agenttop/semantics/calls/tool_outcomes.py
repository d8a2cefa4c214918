"""Whether a tool call failed, and whether its arguments were to blame."""

from functools import cached_property
from typing import Any

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.attributes import first_value, structured
from agenttop.semantics.calls.failures import LONGEST_ERROR
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import INVALID_ARGUMENT_FLAGS
from agenttop.semantics.reading import Reading

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_SCHEMA_FIELDS = ("parameters", "input_schema", "inputSchema")


class Schemas:
    """A tool's parameters, from its own span or else from the tools that the model was offered."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def of(self, span: int, name: str) -> Any:
        own = first_value(self._reading.trace.spans[span].attributes, self._reading.keys[span].tool_schema)
        return structured(own) or self._offered.get(name)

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
    return phrases.INVALID_ARGUMENTS.search(error.lower()) is not None


def error_in_result(recorded: Any) -> str | None:
    """A failure that the framework caught and handed to the model, leaving the span's status unset."""
    if recorded is None or (type(recorded) is str and "rror" not in recorded):
        return None
    result = unwrap_result(recorded)
    failed = result is not None and (result.failed or result.text.startswith(phrases.FRAMEWORK_FAILURES))
    return (result.text[:LONGEST_ERROR] or "failed") if result and failed else None


def explain_failure(call: ToolCall, span: Span, schema: Any) -> None:
    result = unwrap_result(call.result)
    told = result.text[:LONGEST_ERROR] if result else ""
    if told and (call.error == "failed" or (told.startswith(phrases.FRAMEWORK_FAILURES) and "Error: " in told)):
        call.error = told.rpartition("try again. Error: ")[2]
    types = " ".join(str(event.attributes.get("exception.type", "")) for event in span.events)
    invalid = (
        any(str(span.attributes.get(key)) == value for key, value in INVALID_ARGUMENT_FLAGS.items())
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
