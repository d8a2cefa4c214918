"""Joins the three records of a tool call: the model's request, the tool's span, and the result in the next prompt."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from agenttop.semantics.calls.call_ids import normal_call_id
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.messages import Message
from agenttop.semantics.transcript.entries import TranscriptEntry

# What spans hold in place of a result that they did not record.
_NO_RESULT = (None, "", "{}")


class _Open(Struct, eq=False):
    entry: TranscriptEntry
    call_id: str | None


class OpenCalls:
    """The tool calls of one agent that its model has not yet heard back from. They may span several traces."""

    def __init__(self) -> None:
        self._calls: list[_Open] = []
        # Those that no span has been found for.
        self._waiting: list[_Open] = []

    def ask(self, entry: TranscriptEntry, call_id: str | None) -> None:
        self._calls.append(asked := _Open(entry, normal_call_id(call_id)))
        self._waiting.append(asked)

    def run(self, entry: TranscriptEntry, call: ToolCall) -> TranscriptEntry | None:
        """Returns the entry of the request, if there was one, whose place this entry takes."""
        if (asked := next(self._candidates(entry, call), None)) is None:
            self._calls.append(_Open(entry, call.call_id))
            return None
        self._waiting.remove(asked)
        request, asked.entry = asked.entry, entry
        # A span may wrap the arguments in its framework's envelope, and the request has them as the model wrote them.
        entry.arguments = request.arguments or entry.arguments
        return request

    def close(self, prompt: Sequence[Message]) -> list[TranscriptEntry]:
        """Fills in the results that only this prompt has: by call id, or else by their order at its end."""
        calls, self._calls, self._waiting = self._calls, [], []
        if any(call.entry.text in _NO_RESULT for call in calls):
            by_id = {normal_call_id(message.call_id): message for message in prompt if message.kind == "tool_result"}
            last = list(takewhile(lambda message: message.role == "tool", reversed(prompt)))[::-1]
            for position, call in enumerate(calls):
                in_order = last[position] if len(last) == len(calls) else None
                result = (by_id.get(call.call_id) if call.call_id else None) or in_order
                if result and call.entry.text in _NO_RESULT:
                    _fill(call.entry, result)
        return [call.entry for call in calls]

    def _candidates(self, entry: TranscriptEntry, call: ToolCall) -> Iterator[_Open]:
        """The requests that this call may answer, the likeliest first. A span may put a prefix before the name."""
        if call.call_id:
            yield from (asked for asked in self._waiting if asked.call_id == call.call_id)
        for needs_arguments in (True, False):
            named = (asked for asked in self._waiting if call.name.endswith(asked.entry.tool or ""))
            yield from (asked for asked in named if not needs_arguments or asked.entry.arguments == entry.arguments)


def requested(request: Message, span: int) -> TranscriptEntry:
    arguments = unwrap_arguments(request.text or None)
    return TranscriptEntry(
        "tool", span, tool=request.tool, arguments=arguments, error="invalid call" if request.failed else None
    )


def executed(call: ToolCall, span: int) -> TranscriptEntry:
    result = unwrap_result(call.result)
    return TranscriptEntry(
        "tool", span, result.text if result else None, call.name, unwrap_arguments(call.arguments), call.error
    )


def _fill(entry: TranscriptEntry, result: Message) -> None:
    payload = unwrap_result(result.text)
    entry.text = payload.text if payload else entry.text
    if entry.error is None and (result.failed or (payload and payload.failed)):
        entry.error = entry.text or "failed"
