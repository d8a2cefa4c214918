"""A tool's arguments and result without the framework's envelope, so that equal calls compare equal."""

from typing import Any

from msgspec import Struct

from agenttop.semantics.attributes import as_text, structured
from agenttop.semantics.calls.failed_results import exit_code_in, says_failed
from agenttop.semantics.dialects import phrases

# Fields that differ between two otherwise equal calls.
_BOOKKEEPING = frozenset({"tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "_meta"})
# In a result with one of these ids, an API also stamps the answer with times that say nothing of its content.
_REQUEST_IDS = frozenset({"request_id", "requestId"})
_STAMPS = _REQUEST_IDS | {"timestamp", "response_time"}
# An envelope's payload field, and the only fields that may stand beside it.
_ARGUMENT_ENVELOPES = {
    "inputs": {"input_str", "tags", "metadata", "kwargs"},
    "input_str": {"tags", "metadata", "kwargs", "inputs"},
    "kwargs": {"args", "sanitize_inputs_outputs"},
    "args": {"name", "id", "type"},
    "arguments": {"name", "id", "type", "call_id"},
}
_RESULT_ENVELOPES = {
    "output": {"kwargs"},
    "kwargs": {"lc", "type", "id"},
    "data": {"type"},
    "content": {
        *("type", "name", "id", "status", "artifact", "additional_kwargs", "response_metadata", "role"),
        *("isError", "is_error", "structuredContent", "meta", "tool_name", "raw_input", "raw_output"),
    },
    "raw_output": {"blocks", "content", "tool_name", "raw_input", "is_error"},
    "result": set(),
    "response": {"id", "name", "type"},
    "text": {"type", "annotations", "meta"},
    "value": {"type", "status"},
}
_FRAMEWORK_FIELDS = _BOOKKEEPING.union(_ARGUMENT_ENVELOPES)
_DEEPEST_ENVELOPE = 8
_LONGEST_REDACTION = 60
_NOTES_ON_COMMAND = ("description", "justification", "explanation")
# Where SDKs and backends commonly cut a value, in bytes or characters.
_CUT_LENGTHS = frozenset(
    {128, 255, 256, 512, 1000, 1024, 2000, 2048, 4000, 4095, 4096, 8192, 10000, 16384, 32768, 65536}
)
_SHORTEST_CUT = min(_CUT_LENGTHS) // 4


class Payload(Struct, frozen=True, gc=False):
    value: Any
    # Equal for equal values, whatever the order of their keys.
    text: str
    # Cut short in transit: it proves no equality.
    cut: bool = False
    # The envelope or the value itself says that the call failed.
    failed: bool = False


def unwrap_arguments(recorded: Any) -> Payload | None:
    return _unwrap(recorded, _ARGUMENT_ENVELOPES, False)


def argument_value(recorded: Any) -> Any:
    """The `value` of `unwrap_arguments`, for a caller that does not compare calls. None if there is none."""
    value = structured(recorded)
    if type(value) is dict and _FRAMEWORK_FIELDS.isdisjoint(value):
        return value
    return payload.value if (payload := unwrap_arguments(recorded)) else None


def is_bare_text(recorded: Any) -> bool:
    """Text with no field in it is no object, no repr and no shell's report, so there is nothing to unwrap."""
    if type(recorded) is not str or ":" in recorded or "=" in recorded or recorded[:1] in '{["':
        return False
    return len(recorded) >= _LONGEST_REDACTION or not is_redacted(recorded)


def unwrap_result(recorded: Any) -> Payload | None:
    if is_bare_text(recorded):
        return Payload(recorded, recorded, _was_cut(recorded))
    return _unwrap(recorded, _RESULT_ENVELOPES, True)


def _unwrap(recorded: Any, envelopes: dict[str, set[str]], is_result: bool) -> Payload | None:
    if recorded is None:
        return None
    value, failed = structured(recorded), False
    if type(value) is str:
        if is_result and "tool_call_id=" in value and (message := phrases.TOOL_MESSAGE_REPR.match(value)):
            return Payload(message["content"], message["content"], failed="status='error'" in value[message.end() :])
        return _payload(value, is_result, cut=value is recorded and _was_cut(value))
    for _ in range(_DEEPEST_ENVELOPE):
        if type(value) is list and is_result and len(value) == 1 and type(value[0]) is dict:
            value = value[0]
        if type(value) is not dict:
            break
        if not _BOOKKEEPING.isdisjoint(value):
            value = {name: field for name, field in value.items() if name not in _BOOKKEEPING}
        if is_result and not _REQUEST_IDS.isdisjoint(value):
            value = {name: field for name, field in value.items() if name not in _STAMPS} or value
        failed = failed or (is_result and says_failed(value))
        if (name := _payload_field(value, envelopes)) is None:
            break
        value = structured(value[name])
    return _payload(value, is_result, failed=failed)


def _payload(value: Any, is_result: bool, *, cut: bool = False, failed: bool = False) -> Payload | None:
    if type(value) is not str:
        return Payload(value, as_text(_without_asides(value, is_result) if type(value) is dict else value), cut, failed)
    if is_redacted(value):
        return None
    stamped = is_result and ": " in value and any(word in value for word in phrases.SHELL_STAMP_WORDS)
    return Payload(value, phrases.SHELL_STAMPS.sub("", value) if stamped else value, cut, failed)


def _without_asides(value: dict[str, Any], is_result: bool) -> dict[str, Any]:
    """A model words its note on a command anew each time, and a shell tool says how long the command took."""
    if not is_result and ("command" in value or "cmd" in value):
        return {name: field for name, field in value.items() if name not in _NOTES_ON_COMMAND}
    if is_result and (code := exit_code_in(value.get("metadata"))) is not None:
        return value | {"metadata": code, "title": None}
    return value


def is_redacted(text: str) -> bool:
    return len(text) < _LONGEST_REDACTION and phrases.REDACTED.fullmatch(text) is not None


def _payload_field(value: dict[str, Any], envelopes: dict[str, set[str]]) -> str | None:
    for name, companions in () if envelopes.keys().isdisjoint(value) else envelopes.items():
        if value.get(name) is not None and companions.issuperset(value.keys() - {name}) and _is_envelope(value, name):
            return name
    return None


def _is_envelope(value: dict[str, Any], name: str) -> bool:
    """A tool's own fields can have an envelope's names, and must then be kept."""
    if name == "kwargs":
        return not value.get("args")
    if name in ("args", "arguments"):
        return isinstance(structured(value[name]), dict)
    if name in ("content", "value") and value.get("status", "success") not in ("success", "error"):
        return False
    return name != "content" or "id" not in value or "tool" in (value.get("type"), value.get("role"))


def _was_cut(text: str) -> bool:
    if text[:1] in "{[" and text.startswith(('{"', "{'", '[{"', '["', "{\n")):
        return True  # It began as JSON and did not parse.
    if (length := len(text)) < _SHORTEST_CUT:
        return False
    if length in _CUT_LENGTHS or ("truncated" in (tail := text[-50:].lower()) and phrases.TRUNCATED.search(tail)):
        return True
    return not text.isascii() and (text[-1] == "\ufffd" or len(text.encode(errors="replace")) in _CUT_LENGTHS)
