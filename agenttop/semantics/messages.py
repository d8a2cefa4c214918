"""The messages of one span, out of the many shapes that providers and frameworks give them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import Span
from agenttop.semantics.attributes import as_text, dig, event_value, first_value, keys_of, structured
from agenttop.semantics.dialects.keys import (
    INPUT_EVENT_ROLES,
    OUTPUT_EVENT,
    START_EVENT,
    START_EVENT_PROMPT,
    Keys,
    Names,
)

_CONTAINERS = (
    *("messages", "message", "choices", "generations", "candidates", "contents", "parts", "content", "text"),
    *("message_content", "tool_calls", "tool_call", "kwargs", "output", "outputs", "input", "inputs", "prompt"),
    *("blocks", "replies"),
)
_REQUEST_TYPES = ("tool_call", "tool-call", "tool_use", "function_call", "function")
_REQUEST_WRAPPERS = ("toolUse", "function_call", "functionCall")
_RESPONSE_TYPES = ("tool_call_response", "tool-result", "tool-error", "tool_result", "function_call_output")
_RESPONSE_WRAPPERS = ("toolResult", "function_response", "functionResponse", "tool_call_result")
_ID_FIELDS = ("tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "call_id", "id")
_ROLE_ALIASES = {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "tool-call": "assistant",
    "tool-response": "tool",
    "developer": "system",
}
_NAME_FIELDS = ("name", "toolName", "tool_name")
_ROLES = ("system", "user", "assistant", "tool", "human", "ai", "model")
_MEDIA_TYPES = ("image", "image_url", "input_image", "file", "blob", "audio", "input_audio")
_THINKING_TYPES = ("reasoning", "thinking")
_THINKING_FIELDS = ("thinking", "text", "content", "summary")
# How OpenAI's client prints an argument that was not given.
_UNSET_ARGUMENTS = ("<openai.Omit ", "NOT_GIVEN")
_DEEPEST = 12
# The start of a JSON list of messages, alone or as a field of a request.
_LIST_START = lazy_pattern(
    r'(?:\{.*?"(?:messages|contents|input)": ?)?\[\s*(?=\{\s*"(?:role|parts|content)")', re.DOTALL
)
_SEPARATOR = lazy_pattern(r"[\s,]*")
# Haystack and LlamaIndex record a Python repr where a message cannot be written as JSON.
_MESSAGE_REPR = lazy_pattern(
    r"""ChatMessage\(_?role=<[\w.]+: '(\w+)'>(?:[^()]{0,80}\(?(?:block_type='text', )?"""
    r"""text=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"))?"""
)


class Message(Struct, frozen=True, gc=False):
    """One piece of a conversation. `text` is what was said or thought, a tool call's arguments, or its result.

    The kind `cut` stands for the unreadable end of a list of messages that a size limit cut short.
    """

    role: str
    text: str
    kind: Literal["text", "thinking", "tool_call", "tool_result", "cut"] = "text"
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False


def input_messages(span: Span) -> list[Message]:
    attributes, keys = span.attributes, keys_of(span.attributes)
    whole = first_value(attributes, keys.input_messages)
    # Only the whole request shows which tool results were errors.
    flat = () if type(whole) is str and '"is_error": true' in whole else keys.flat_input
    messages = (
        _read(_unflatten(span, flat), "user")
        or _read(_conversation(span, keys)[0], "user")
        or _read(whole or event_value(span, ((START_EVENT, START_EVENT_PROMPT),)), "user")
        or [
            message
            for event in span.events
            if event.name in INPUT_EVENT_ROLES
            for message in _read(_decoded_fields(event.attributes), INPUT_EVENT_ROLES[event.name])
        ]
    )
    if any(message.role == "system" for message in messages):
        return messages
    return _read(first_value(attributes, keys.system_prompt), "system") + messages


def prompt_may_hold(span: Span, keys: Keys, words: Names) -> bool:
    """False if the prompt is sure to have none of these words. That is much quicker to tell than to parse it."""
    if keys.flat_input or keys.conversation or span.events:
        return True
    whole = first_value(span.attributes, keys.input_messages)
    return any(map(whole.__contains__, words)) if type(whole) is str else whole is not None


def output_messages(span: Span) -> list[Message]:
    attributes, keys = span.attributes, keys_of(span.attributes)
    return (
        _read(_unflatten(span, keys.flat_output), "assistant")
        or _read(_conversation(span, keys)[1], "assistant")
        or _read(first_value(attributes, keys.output_messages), "assistant")
        or [message for key in keys.output_parts for message in _read(attributes[key], "assistant")]
        or [
            message
            for event in span.events
            if event.name == OUTPUT_EVENT
            for message in _read(event.attributes.get("message"), "assistant")
        ]
    )


def _conversation(span: Span, keys: Keys) -> tuple[list[Any], list[Any]]:
    """The prompt and the answer, where one list holds both."""
    entries = structured(first_value(span.attributes, keys.conversation))
    if not isinstance(entries, list):
        return [], []
    end = len(entries)
    while end and dig(entries[end - 1], "message.role") == "assistant":
        end -= 1
    if end == len(entries):
        while end and dig(entries[end - 1], "role") == "assistant":
            end -= 1
    return entries[:end], entries[end:]


def _read(value: Any, role: str) -> list[Message]:
    if not value:
        return []
    decoded = structured(value)
    if not decoded or decoded == "null":
        return []
    if type(decoded) is str:
        return _from_unparsed(decoded, role)
    # What has no known shape is still worth showing whole.
    return _without_repeated_calls(_messages(decoded, role, _DEEPEST)) or [Message(role, as_text(decoded))]


def _from_unparsed(text: str, role: str) -> list[Message]:
    """Plain text, a list of messages that was cut short, or the repr of one."""
    if start := _LIST_START.match(text):
        whole, rest = _whole_items(text, start.end())
        return [*_without_repeated_calls(_messages(whole, role, _DEEPEST)), Message(role, rest, "cut")]
    if text.startswith(("{", "[")) and (found := _MESSAGE_REPR.findall(text)):
        return [Message(said_by, _unquoted(quoted)) for said_by, quoted in found]
    return [Message(role, text)]


def _unquoted(literal: str) -> str:
    decoded = structured(f"['', {literal}]")
    return str(decoded[-1]) if isinstance(decoded, list) else literal


def _whole_items(text: str, position: int) -> tuple[list[Any], str]:
    """The JSON values that follow one another from this position, and the text after them."""
    items, decoder = list[Any](), json.JSONDecoder()
    while True:
        try:
            item, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            return items, text[position:]
        items.append(item)
        position += len(gap[0]) if (gap := _SEPARATOR.match(text, position)) else 0


def _without_repeated_calls(messages: Iterable[Message]) -> list[Message]:
    """Some libraries list a message's tool calls twice: as content, and as calls."""
    kept: list[Message] = []
    listed: set[Message] = set()
    for message in messages:
        if message.kind != "tool_call":
            listed.clear()
        elif message.call_id:
            if message in listed:
                continue
            listed.add(message)
        elif not message.tool:
            continue
        kept.append(message)
    return kept


def _messages(value: Any, role: str, depth: int) -> Iterator[Message]:
    if isinstance(value, str):
        if value and not value.startswith(_UNSET_ARGUMENTS):
            yield Message(role, value)
    elif depth and isinstance(value, list):
        if len(value) == 2 and value[0] in _ROLES:
            role, value = _ROLE_ALIASES.get(value[0], str(value[0])), value[1:]
        for item in value:
            yield from _messages(item, role, depth - 1)
    elif depth and isinstance(value, dict):
        yield from _from_object(value, role, depth - 1)


def _from_object(item: dict[str, Any], role: str, depth: int) -> Iterator[Message]:
    kind = item.get("type")
    said_by = item.get("role") or (kind if kind in _ROLES else None)
    if isinstance(said_by, str):
        role = _ROLE_ALIASES.get(said_by, said_by)
    if kind in _MEDIA_TYPES:
        yield Message(role, f"({kind})")
    elif kind in _THINKING_TYPES or item.get("thought") is True:
        thoughts = _messages(_pick(item, _THINKING_FIELDS), role, depth)
        yield Message("assistant", "\n".join(thought.text for thought in thoughts), "thinking")
    elif request := _wrapped(item, _REQUEST_WRAPPERS) or (item if _is_request(item) else None):
        yield _request(request)
    elif response := _wrapped(item, _RESPONSE_WRAPPERS) or (item if _is_response(item, role) else None):
        yield _response(response)
    else:
        if isinstance(system := item.get("system") or dig(item, "config.system_instruction"), str):
            yield Message("system", system)
        for name in _CONTAINERS:
            # LangChain gives a generation's text both beside its message and in it.
            if name in item and not (name == "text" and item.get("message")):
                yield from _messages(item[name], role, depth)
        if not item.get("tool_calls") and isinstance(item.get("additional_kwargs"), dict):
            yield from _messages(item["additional_kwargs"].get("tool_calls"), role, depth)


def _wrapped(item: dict[str, Any], wrappers: Names) -> dict[str, Any] | None:
    return next((item[name] for name in wrappers if isinstance(item.get(name), dict)), None)


def _is_request(item: dict[str, Any]) -> bool:
    described = item["function"] if isinstance(item.get("function"), dict) else item
    if "parameters" in described or "description" in described:
        return False  # A tool on offer, not a call to it.
    named = not item.keys().isdisjoint(_NAME_FIELDS)
    return (
        item.get("type") in _REQUEST_TYPES
        or isinstance(item.get("function"), dict)
        or (named and "role" not in item and ("arguments" in item or "args" in item))
        or (named and "toolCallId" in item and "input" in item and "type" not in item)
    )


def _is_response(item: dict[str, Any], role: str) -> bool:
    return item.get("type") in _RESPONSE_TYPES or (
        role == "tool" and bool(_result_id(item) or ("id" in item and "event.name" in item))
    )


def _result_id(item: dict[str, Any]) -> Any:
    return item.get("tool_call_id") or dig(item, "additional_kwargs.tool_call_id")


def _request(item: dict[str, Any]) -> Message:
    call = item["function"] if isinstance(item.get("function"), dict) else item
    arguments = _pick(call, ("arguments", "args", "input"))
    text = "" if arguments is None else as_text(arguments)
    name = _pick(call, _NAME_FIELDS)
    return Message("assistant", text, "tool_call", name and str(name), _call_id(item), item.get("invalid") is True)


def _response(item: dict[str, Any]) -> Message:
    result = _pick(item, ("response", "result", "output", "content", "parts", "error"))
    if result is None and "blocks" in item:
        result = "".join(part.text for part in _messages(item["blocks"], "tool", 2))
    failed = item.get("is_error") is True or item.get("isError") is True or item.get("status") == "error"
    if isinstance(result, dict) and result.keys() == {"type", "value"}:
        failed, result = failed or str(result["type"]).startswith("error"), result["value"]
    request = _wrapped(item, ("origin",)) or item
    name = _pick(request, _NAME_FIELDS)
    text = "" if result is None else as_text(result)
    return Message(
        "tool", text, "tool_result", name and str(name), _call_id(request), failed or bool(item.get("error"))
    )


def _call_id(item: dict[str, Any]) -> str | None:
    call_id = _pick(item, _ID_FIELDS) or _result_id(item)
    return str(call_id) if call_id else None


def _pick(item: dict[str, Any], names: Names) -> Any:
    return next((item[name] for name in names if item.get(name) is not None), None)


def _decoded_fields(attributes: Any) -> dict[str, Any]:
    return {name: structured(value) for name, value in attributes.items()}


def _unflatten(span: Span, keys: Names) -> list[Any]:
    """`llm.input_messages.0.message.role` and its like, as a list of messages."""
    tree: dict[str, Any] = {}
    for key in keys:
        *path, leaf = key.split(".")[2:][:_DEEPEST]
        node = tree
        for name in path:
            if not isinstance(node.get(name), dict):
                node[name] = {}
            node = node[name]
        node[leaf] = span.attributes[key]
    listed = _numbered_as_lists(tree)
    return listed if isinstance(listed, list) else []


def _numbered_as_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if numbers := sorted((name for name in node if name.isdigit()), key=lambda name: (len(name), name)):
        return [_numbered_as_lists(node[name]) for name in numbers]
    return {name: _numbered_as_lists(value) for name, value in node.items()}
