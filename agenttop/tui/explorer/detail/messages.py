"""The messages in a span's detail, which can take most of a second to read."""

from collections.abc import Sized
from typing import NamedTuple

from agenttop.analysis.result import Analysis
from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind
from agenttop.semantics.messages import Message, input_messages, output_messages
from agenttop.semantics.transcript.exchange import Exchange, exchange_of, outer_calls
from agenttop.semantics.transcript.recorded import messages_of

# Reading this much takes about a frame.
_LONG_CHARACTERS, _LONG_ITEMS = 100_000, 2_000


class SpanMessages(NamedTuple):
    output: list[Message]
    input: list[Message]
    # Of an agent, or of the root above one.
    exchange: Exchange | None = None


def read_messages(analysis: Analysis, node: int) -> SpanMessages:
    if not (spans := _own_spans(analysis, node)):
        return SpanMessages([], [])
    reading = analysis.reading
    exchange = exchange_of(reading, node, outer_calls(reading, node)) if _has_exchange(analysis, node) else None
    return SpanMessages(
        messages_of(reading, spans, output_messages), messages_of(reading, spans, input_messages), exchange
    )


def is_slow_to_read(analysis: Analysis, node: int) -> bool:
    if (spans := _own_spans(analysis, node)) and _has_exchange(analysis, node):
        if len(analysis.trace.spans) > _LONG_ITEMS:
            return True
        spans += tuple(span for call in outer_calls(analysis.reading, node) for span in call.spans)
    return _are_long([analysis.trace.spans[span] for span in spans])


def _own_spans(analysis: Analysis, node: int) -> tuple[int, ...]:
    """A call that nested spans record may have its messages on any of them."""
    if node < 0 or analysis.is_virtual(node) or node in analysis.tool_call_at:
        return ()
    return analysis.model_call_at[node].spans if node in analysis.model_call_at else (node,)


def _has_exchange(analysis: Analysis, span: int) -> bool:
    is_root = span == analysis.timeline.root and span not in analysis.model_call_at
    return analysis.kind(span) is Kind.AGENT or (is_root and bool(analysis.model_calls))


def _are_long(spans: list[Span]) -> bool:
    items = sum(len(span.attributes) + len(span.events) for span in spans)
    if items > _LONG_ITEMS:
        return True
    holders = [span.attributes for span in spans] + [event.attributes for span in spans for event in span.events]
    values = [value for attributes in holders for value in attributes.values() if isinstance(value, Sized)]
    return any(len(value) > (_LONG_CHARACTERS if isinstance(value, str) else _LONG_ITEMS) for value in values)
