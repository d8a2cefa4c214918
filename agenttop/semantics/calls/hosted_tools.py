"""Counts the tools that a provider ran inside a model call, for a fee, when its usage does not say."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from agenttop.semantics.attributes import dig, structured
from agenttop.semantics.dialects.usage_fields import HOSTED_TOOL_SIGNS, HOSTED_TOOLS

_GROUNDING_PATHS = (
    "candidates.groundingMetadata.webSearchQueries",
    "candidates.grounding_metadata.web_search_queries",
    "groundingMetadata.webSearchQueries",
    "grounding_metadata.web_search_queries",
)
# OpenAI charges for a search, and not for reading the pages that it found.
_FREE_ACTIONS = ("open_page", "find", "find_in_page")
_UNCOUNTED_STEPS = ("compaction", "advisor_message")


def hosted_tools_in_response(response: dict[str, Any]) -> dict[str, int]:
    """From the output items of OpenAI's Responses API, or the searches that grounded an answer of Gemini's."""
    if items := _objects(response.get("output")):
        return _count(item.get("type") for item in items if dig(item, "action.type") not in _FREE_ACTIONS)
    # Anthropic bills a compaction or an advisor's turn, and leaves it out of the call's counts.
    if steps := sum(step.get("type") in _UNCOUNTED_STEPS for step in _objects(dig(response, "usage.iterations"))):
        return {"other_hosted_tools": steps}
    for path in _GROUNDING_PATHS:
        if type(queries := dig(response, path)) is list:
            return {"web_searches": len({query for query in queries if query and type(query) is str})}
    return {}


def hosted_tools_in_messages(recorded: Any) -> dict[str, int]:
    """From recorded output messages, or a list of tool calls, in which those of the provider are marked."""
    if type(recorded) is str and not any(sign in recorded for sign in HOSTED_TOOL_SIGNS):
        return {}
    parts = (part for message in _objects(structured(recorded)) for part in _objects(message.get("parts", [message])))
    return _count(part.get("name") or part.get("toolName") for part in parts if _is_paid_hosted_call(part))


def _is_paid_hosted_call(part: dict[str, Any]) -> bool:
    kind = part.get("type", "tool_call")
    marked = (part.get("builtin") or part.get("providerExecuted")) and kind in ("tool_call", "tool-call")
    actions = (dig(part, "server_tool_call.action.type"), dig(part, "arguments.type"))
    return bool(marked or kind in ("server_tool_call", "server_tool_use")) and not any(
        action in _FREE_ACTIONS for action in actions
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def _count(names: Iterable[Any]) -> dict[str, int]:
    return Counter(field for name in names for tool, field in HOSTED_TOOLS.items() if str(name).startswith(tool))
