"""The messages of a call, which may be on any of the spans that record it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.dialects.phrases import REDACTED
from agenttop.semantics.messages import Message, input_messages, output_messages
from agenttop.semantics.reading import Reading

# An agent without native tool calls is handed each result in the user's role, often behind this word.
_OBSERVATION = "Observation:"
_CONTEXT_TAG = re.compile(r"\s*<([\w-]{0,30}(?:context|reminder|instructions))>")


def texts_of(reading: Reading) -> Iterator[str]:
    """All the text of a trace's messages, arguments and results, for searching. Some of it comes more than once."""
    spans = [span for call in reading.model_calls for span in call.spans]
    for span in (*spans, *reading.of_kind(Kind.AGENT, Kind.WORKFLOW)):
        recorded = reading.trace.spans[span]
        yield from (message.text for message in (*input_messages(recorded), *output_messages(recorded)))
    for tool in reading.tool_calls:
        yield from (part.text for part in (unwrap_arguments(tool.arguments), unwrap_result(tool.result)) if part)


def messages_of(reading: Reading, spans: Sequence[int], read: Callable[[Span], list[Message]]) -> list[Message]:
    """From the first of the spans that has any. A placeholder for hidden content is no message."""
    messages = next(filter(None, (read(reading.trace.spans[span]) for span in spans)), [])
    return [message for message in messages if message.kind != "text" or not REDACTED.fullmatch(message.text[:60])]


def prompt_of(reading: Reading, spans: Sequence[int]) -> list[Message]:
    return [_in_true_role(message) for message in messages_of(reading, spans, input_messages)]


def _in_true_role(message: Message) -> Message:
    """Frameworks put words of their own in the user's role."""
    if message.role != "assistant" and message.text.startswith(_OBSERVATION):
        return Message("tool", message.text.removeprefix(_OBSERVATION).strip())
    if message.role == "user" and (tag := _CONTEXT_TAG.match(message.text)):
        closing = f"</{tag[1]}>"
        if message.text.rstrip().endswith(closing) and message.text.count(closing) == 1:
            return Message("system", message.text)
    return message


def joined(messages: Iterable[Message]) -> str | None:
    return "\n".join(message.text for message in messages).strip() or None


def answer_in(output: list[Message]) -> str | None:
    """What the assistant says last. An agent's span may list its whole run as its output."""
    said = takewhile(lambda message: message.role == "assistant" and message.kind == "text", reversed(output))
    return joined(reversed(list(said)))
