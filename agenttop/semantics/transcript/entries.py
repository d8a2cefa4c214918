"""What a transcript is made of."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from agenttop.semantics.calls.payloads import Payload

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]

_REDACTED = "(redacted)"


class TranscriptEntry(Struct, eq=False, gc=False):
    """One message of a transcript. A tool call and its result are one entry. Spans are those of its turn's trace."""

    role: Role
    # The tool's span, or else the span that recorded the message.
    span: int
    # What was said, or the tool's result. None when it was not recorded.
    text: str | None = None
    tool: str | None = None
    arguments: Payload | None = None
    # Why the tool or the model call failed.
    error: str | None = None
    # The first entry that a model call wrote names that call, and holds what the model thought.
    model_call: int | None = None
    thinking: str | None = None
    agent: str | None = None
    # How many tool calls lie above it: 0, except in a sub-agent.
    depth: int = 0
    # Known only from the history in a prompt: it was said in a turn that is not at hand.
    earlier: bool = False

    @property
    def is_blank(self) -> bool:
        """It only marks the place of an answer that was not recorded."""
        return self.role == "assistant" and self.text is None and self.error is None and self.thinking is None

    def without_content(self) -> "TranscriptEntry":
        """Only who spoke, which tool ran, and whether it failed."""
        text = None if self.text is None else _REDACTED
        arguments = self.arguments and Payload(_REDACTED, _REDACTED)
        error = None if self.error is None else "failed"
        return replace(self, text=text, arguments=arguments, error=error, thinking=None, agent=None)
