"""The messages of a span, which can take most of a second to read."""

from collections.abc import Sized
from typing import NamedTuple

from agenttop.analysis.result import Analysis
from agenttop.model.span import Span
from agenttop.semantics.messages import Message, input_messages, output_messages

# Reading this much takes about a frame.
_LONG_CHARACTERS, _LONG_ITEMS = 100_000, 2_000


class Conversation(NamedTuple):
    output: list[Message]
    input: list[Message]


def spans_with_messages(analysis: Analysis, node: int) -> list[Span]:
    """A call that nested spans record may have its messages on any of them."""
    if node < 0 or analysis.is_virtual(node) or node in analysis.tool_call_at:
        return []
    call = analysis.model_call_at.get(node)
    return [analysis.trace.spans[part] for part in (call.spans if call else (node,))]


def read_conversation(spans: list[Span]) -> Conversation:
    return Conversation(*(next(filter(None, map(read, spans)), []) for read in (output_messages, input_messages)))


def is_slow_to_read(spans: list[Span]) -> bool:
    items = sum(len(span.attributes) + len(span.events) for span in spans)
    if items > _LONG_ITEMS:
        return True
    holders = [span.attributes for span in spans] + [event.attributes for span in spans for event in span.events]
    values = [value for attributes in holders for value in attributes.values() if isinstance(value, Sized)]
    return any(len(value) > (_LONG_CHARACTERS if isinstance(value, str) else _LONG_ITEMS) for value in values)
