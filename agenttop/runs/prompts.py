"""Checksums that show when a model call's system prompt or tool list changed, without keeping either."""

from collections.abc import Iterable
from hashlib import blake2b

from agenttop.model.span import Span
from agenttop.semantics.attributes import as_text, dig, first_value, keys_of, structured
from agenttop.semantics.messages import input_messages, prompt_may_hold

_SYSTEM_ROLES = ("system", "developer")
_FLAT_TOOL_PREFIXES = ("llm.tools.", "llm.request.functions.", "ai.prompt.tools")


def prompt_hash(spans: Iterable[Span]) -> int | None:
    """`spans` are the records of one call. None when none holds a system prompt."""
    for span in spans:
        keys = keys_of(span.attributes)
        if prompt := first_value(span.attributes, keys.system_prompt):
            return checksum(prompt)
        messages = input_messages(span) if prompt_may_hold(span, keys, _SYSTEM_ROLES) else ()
        if prompt := [message.text for message in messages if message.role in _SYSTEM_ROLES]:
            return checksum(prompt)
    return None


def tools_hash(spans: Iterable[Span]) -> int | None:
    for span in spans:
        attributes = span.attributes
        tools = structured(first_value(attributes, keys_of(attributes).tool_definitions))
        # Some emitters record the tools as one field of the whole answer.
        tools = dig(tools, "tools") if isinstance(tools, dict) else tools
        if tools := tools or [attributes[key] for key in attributes if key.startswith(_FLAT_TOOL_PREFIXES)]:
            return checksum(tools)
    return None


def checksum(value: object) -> int:
    """48 bits, which a float also holds exactly."""
    return int.from_bytes(blake2b(as_text(value).encode(errors="replace"), digest_size=6).digest())
