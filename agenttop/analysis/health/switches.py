"""What to turn on for a fact that a trace lacks. A switch that is already on, or does not exist, is never named."""

from agenttop.semantics.calls.payloads import is_redacted
from agenttop.semantics.dialects.capture import Emitter, emitter_of
from agenttop.semantics.dialects.events import topic_of
from agenttop.semantics.messages import input_messages
from agenttop.semantics.reading import Reading

_ATTRIBUTES = {"arguments": "arguments", "results": "result"}


class Switches:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        spans = reading.trace.spans
        tools = [tool.span for tool in reading.tool_calls if tool.span is not None]
        calls = [span for call in reading.model_calls for span in call.spans]
        self.emitter = emitter_of(spans[span].origin.scope for span in (*tools, *calls, 0))

    @property
    def program(self) -> Emitter | None:
        """The coding agent that emitted the trace, if one did."""
        return self.emitter if self.emitter and self.emitter.is_program else None

    def fix_for(self, check: str, in_own_code: str) -> str:
        """`in_own_code` is the advice for those who can change the instrumentation."""
        if self.program is None:
            return in_own_code
        return self._ask_for_logs(self.program, check) or f"{self.program.name} has no setting that records it."

    def fix_for_content(self, side: str, recorded_for_some: bool) -> str:
        """`side` is "arguments" or "results"."""
        emitter, own = self.emitter, f"To detect loops, set gen_ai.tool.call.{_ATTRIBUTES[side]} on tool spans."
        switch = emitter and (emitter.arguments if side == "arguments" else emitter.results)
        is_on = recorded_for_some or (self._names_files(side) if self.program else self._has_messages())
        if emitter is None or not switch or is_on:
            return self.fix_for(f"tool {side}", own)
        return f"In {emitter.name}, {switch}." if emitter.is_program else f"{own} Or, in {emitter.name}, {switch}."

    def _ask_for_logs(self, program: Emitter, check: str) -> str | None:
        if check not in program.in_logs or self._has_logs():
            return None
        return f"{program.name} puts it in log records: {program.logs}."

    def _has_logs(self) -> bool:
        """Codex's span events repeat its log records without their content, but are named after lines of source."""
        return any(topic_of(event.name) for span in self._reading.trace.spans for event in span.events)

    def _names_files(self, side: str) -> bool:
        """Claude Code's switch for arguments puts only a file's path on the span."""
        return side == "arguments" and any(keys.tool_file for keys in self._reading.keys)

    def _has_messages(self) -> bool:
        """The switch for tools' content is the one for the models' messages."""
        spans = self._reading.trace.spans
        calls = [spans[span] for call in self._reading.model_calls[:1] for span in call.spans]
        own = (span for span in calls if emitter_of([span.origin.scope]) == self.emitter)
        return any(
            not is_redacted(message.text) and message.text != "{}" for span in own for message in input_messages(span)
        )
