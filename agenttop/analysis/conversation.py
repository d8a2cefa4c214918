"""The runs of one session, each with the messages that it added."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from agenttop.analysis.analyse import analyse_reading, fit_speeds
from agenttop.analysis.redaction.traces import redact_trace
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.model.assembly import in_start_order
from agenttop.model.total import Total, sum_totals
from agenttop.model.trace import Trace
from agenttop.semantics.dialects.capture import capture_advice
from agenttop.semantics.identity import Identity
from agenttop.semantics.interpret import interpret
from agenttop.semantics.related import join_traces
from agenttop.semantics.transcript.entries import TranscriptEntry
from agenttop.semantics.transcript.transcribe import transcribe
from agenttop.semantics.transcript.turns import group_turns


@dataclass(frozen=True, eq=False)
class SessionTurn:
    number: int
    analysis: Analysis
    entries: list[TranscriptEntry]

    @property
    def failed(self) -> bool:
        return self.analysis.timeline.root in self.analysis.reading.errors

    @cached_property
    def failed_tools(self) -> list[str]:
        """The tools whose last call in this turn failed."""
        last_calls = {entry.tool: entry for entry in self.entries if not (entry.earlier or entry.depth)}
        return [name for name, entry in last_calls.items() if name and entry.error is not None]

    @property
    def question(self) -> TranscriptEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.role == "user" and not entry.depth), None)

    @property
    def answer(self) -> TranscriptEntry | None:
        last = self.entries[-1] if self.entries else None
        return last if last and last.role == "assistant" and last.error is None and not last.depth else None

    @property
    def trace_ids(self) -> tuple[str, ...]:
        return self.analysis.trace.joined_ids or (self.analysis.trace.trace_id,)

    def entry_of(self, span_id: str) -> TranscriptEntry | None:
        """The message that this span wrote or ran, or else the one of its nearest ancestor that has one."""
        span = next((at for at, found in enumerate(self.analysis.trace.spans) if found.span_id == span_id), -1)
        entries = {entry.span: entry for entry in reversed(self.entries)}
        entries |= {entry.model_call: entry for entry in self.entries if entry.model_call is not None}
        while span >= 0 and span not in entries:
            span = self.analysis.timeline.parents[span]
        return entries.get(span)

    def duration_of(self, entry: TranscriptEntry) -> int | None:
        """How long the tool ran, or the model took to write the message. None for what has no span of its own."""
        calls = self.analysis.tool_call_at if entry.role == "tool" else self.analysis.model_call_at
        timed = entry.role in ("tool", "assistant") and not entry.earlier and entry.span in calls
        return calls[entry.span].duration_ns if timed and entry.span not in self.analysis.trace.unfinished else None

    def cost_of(self, entry: TranscriptEntry) -> Total | None:
        """The bill of a model call goes with the first message that it wrote."""
        cost = None if entry.model_call is None else self.analysis.costs.by_span.get(entry.model_call)
        return None if cost is None else Total.of(cost.usd_parts)


@dataclass(frozen=True, eq=False)
class Conversation:
    """It has at least one turn."""

    turns: list[SessionTurn]
    redacted: bool = False
    # Why turns may be missing.
    notices: Sequence[str] = ()

    @cached_property
    def identity(self) -> Identity:
        return self.turns[0].analysis.identity

    @cached_property
    def usd(self) -> Total:
        return sum_totals([turn.analysis.costs.usd for turn in self.turns])

    @cached_property
    def missing_roles(self) -> list[str]:
        """Of the user and the assistant, those whose words no span records."""
        recorded = {entry.role for turn in self.turns for entry in turn.entries if entry.text is not None}
        return [role for role in ("user", "assistant") if role not in recorded]

    @property
    def capture_advice(self) -> str:
        return capture_advice({span.origin.scope for turn in self.turns for span in turn.analysis.trace.spans})


def read_conversation(
    traces: Iterable[Trace],
    settings: Settings,
    speeds: Speeds | None = None,
    redacted: bool = False,
    notices: Sequence[str] = (),
) -> Conversation:
    """Needs at least one trace."""
    readings = [interpret(trace, settings.rules) for trace in in_start_order(traces)]
    entries = transcribe(readings)
    turns = group_turns(readings, entries)
    if len(turns) < len(readings):
        readings = [interpret(join_traces(turn), settings.rules) if turn[1:] else turn[0] for turn in turns]
        entries = transcribe(readings)
    if redacted:
        readings = [interpret(redact_trace(reading.trace, settings), settings.rules) for reading in readings]
        entries = [[entry.without_content() for entry in added] for added in entries]
    speeds = {**fit_speeds(readings), **(speeds or {})}
    analyses = (analyse_reading(reading, settings, speeds) for reading in readings)
    numbered = enumerate(zip(analyses, entries, strict=True), 1)
    return Conversation([SessionTurn(number, *turn) for number, turn in numbered], redacted, notices)
