"""Events and log records that tell of a call, and which of their attributes mean what."""

import re
from enum import Enum, auto
from functools import lru_cache

from agenttop.model.logs import PROMPT_LOG
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import Event


class Topic(Enum):
    PROMPT = auto()
    MODEL = auto()
    # A tool call that has ended.
    TOOL = auto()
    # Whether a tool call may run.
    DECISION = auto()


DETAILS = "gen_ai.client.inference.operation.details"

# Each agent puts its own name before these endings: claude_code.api_request, gemini_cli.api_request.
_TOPICS = {
    PROMPT_LOG: Topic.PROMPT,
    "inference.operation.details": Topic.MODEL,
    "api_request": Topic.MODEL,
    "api_response": Topic.MODEL,
    "api_error": Topic.MODEL,
    "assistant_response": Topic.MODEL,
    "sse_event": Topic.MODEL,
    "websocket_event": Topic.MODEL,
    "tool_result": Topic.TOOL,
    "tool_call": Topic.TOOL,
    "tool.call": Topic.TOOL,
    "tool_decision": Topic.DECISION,
}
_ENDING = lazy_pattern(rf"(?:^|\.)({'|'.join(map(re.escape, _TOPICS))})$")


def name_of(event: Event) -> str:
    """Rust's bridge names an event after a line of source, and keeps the real name in an attribute."""
    name = event.attributes.get("event.name")
    return name if type(name) is str else event.name


@lru_cache(maxsize=1024)
def topic_of(name: str) -> Topic | None:
    found = _ENDING.search(name[-64:])
    return _TOPICS[found[1]] if found else None


# From the attribute of a span to the attributes of an event that can fill it, best first.
PROMPT_FIELDS = {"user_prompt": ("prompt", "prompt_text")}
MODEL_FIELDS = {
    "gen_ai.request.model": ("model",),
    "gen_ai.response.id": ("response_id",),
    "gen_ai.response.finish_reasons": ("finish_reasons", "stop_reason"),
    "request_status": ("request_status",),
    "gen_ai.prompt": ("request_text",),
    "gen_ai.completion": ("response_text", "response"),
}
TOOL_FIELDS = {
    "gen_ai.tool.name": ("gen_ai.tool.name", "tool_name", "function_name"),
    "gen_ai.tool.call.id": ("gen_ai.tool.call.id", "tool_use_id", "call_id", "tool_call_id"),
    "gen_ai.tool.call.arguments": (
        *("gen_ai.tool.call.arguments", "tool_input", "function_args", "arguments", "tool_parameters"),
    ),
    "gen_ai.tool.call.result": ("gen_ai.tool.call.result", "output", "tool_output", "result"),
    "mcp.server.name": ("mcp_server_name", "mcp_server"),
}
# These keep their own names on a model span: the standard ones, and whatever counts tokens or decides the price.
MODEL_KEY = lazy_pattern(r"^gen_ai\.(?!operation)|^(server|openai|anthropic)\.|token|^cost_|^cache_|^speed$|tier$")
MESSAGE_KEYS = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions")
ERROR_KEYS = ("error.message", "error")
ERROR_TYPE_KEYS = ("error.type", "error_type")
STATUS_KEYS = ("http.response.status_code", "http.status_code", "status_code")

# The values of `decision` and `source` that say a call was refused, and that a person was asked.
REFUSAL = lazy_pattern(r"reject|denied|deny|declin|abort", re.IGNORECASE)
BY_A_PERSON = lazy_pattern(r"user", re.IGNORECASE)
# Gemini CLI names no source, and says auto_accept when nobody was asked.
ANSWERS = ("accept", "modify", "reject")

# Claude Code marks the start of each attempt at a request.
ATTEMPT_STARTED = "gen_ai.request.attempt"
# Codex tells of each request when its headers arrive, and counts `ttft_ms` from there.
REQUEST_ANSWERED = "codex.api_request"
# An attempt has just failed, and the next comes after the delay.
ATTEMPT_FAILED = lazy_pattern(
    r"(?i)(retry(ing|[._ ]?(attempt|scheduled))?|attempt[._ ]?failed|backoff|rate[_ ]limited)$"
)
# The key of that delay. It is in milliseconds if it says so, and otherwise in seconds.
RETRY_DELAY_KEY = lazy_pattern(r"(?i)(delay|backoff|wait|sleep|retry[._-]?after)[._]?((?P<ms>ms)|s|secs?|seconds)?$")
