"""A log record, and the attributes by which one is tied to a span."""

import re
from typing import Any

from msgspec import Struct

from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import NS_PER_MS, Attributes, Origin

UNNAMED_LOG = "log"
# The name of a record that holds a user's prompt ends with this.
PROMPT_LOG = "user_prompt"
# Where a record's body is kept, unless it is a map, whose fields become attributes.
BODY_KEY = "log.body"
_NAME_KEY = "event.name"
_MILLISECONDS = lazy_pattern(r"\d{1,9}(\.\d{1,20})?", re.ASCII)

TOOL_CALL_ID_KEYS = (
    "gen_ai.tool.call.id",
    "gen_ai.tool.call_id",
    "tool.call_id",
    "tool_use_id",
    "tool_call_id",
    "call_id",
)
RESPONSE_ID_KEYS = ("gen_ai.response.id", "response_id", "request_id")
CONVERSATION_KEYS = ("gen_ai.conversation.id", "conversation.id", "session.id", "session_id")


class LogRecord(Struct, frozen=True, gc=False):
    """Ids are spelled as a span's are. They name the span that was current, if any."""

    name: str
    time_ns: int
    attributes: Attributes = {}
    trace_id: str | None = None
    span_id: str | None = None
    origin: Origin = Origin()


def named_fields(event_name: str, attributes: dict[str, Any], body: Any) -> tuple[str, dict[str, Any]]:
    """A record's name and attributes, with the body folded in.

    The attribute `event.name` beats OTLP's own field, which Rust's bridge fills with a file and line.
    """
    declared = attributes.get(_NAME_KEY)
    name = declared if isinstance(declared, str) and declared else event_name or UNNAMED_LOG
    if isinstance(body, dict):
        return name, body | attributes
    if isinstance(body, str) and f".{body}".endswith(f".{name}") and " " not in body:
        # Claude Code writes the full name as the body, and only its last part as the attribute.
        return body, attributes | {_NAME_KEY: body}
    return name, attributes if body in (None, "") else attributes | {BODY_KEY: body}


def logged_duration_ns(attributes: Attributes) -> int | None:
    """How long the work took that a record tells of. It ended when the record was written."""
    written = str(attributes.get("duration_ms"))
    return round(float(written) * NS_PER_MS) if _MILLISECONDS.fullmatch(written) else None


def values_of(attributes: Attributes, keys: tuple[str, ...]) -> list[str]:
    return [value for key in keys if type(value := attributes.get(key)) is str and value]


def conversations_of(attributes: Attributes, origin: Origin) -> list[str]:
    return values_of(attributes, CONVERSATION_KEYS) or values_of(origin.resource, CONVERSATION_KEYS)
