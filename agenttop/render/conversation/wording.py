"""The words for turns and messages, shared by the printed conversation and its screen."""

from collections.abc import Iterator
from typing import NamedTuple

from agenttop.analysis.conversation import Conversation, SessionTurn
from agenttop.model.text import one_line
from agenttop.model.units import dollars, duration, moment, plural
from agenttop.render.core.document import Tone
from agenttop.render.report.summary import wall_text
from agenttop.semantics.transcript.entries import TranscriptEntry

THINKING = "thinking"

_MISSING = {"user": "what the user said", "assistant": "the answers"}
_SHORT_ID = 8
_LONGEST_USER = 36


class MessagePart(NamedTuple):
    """One part of a message: a lead such as the tool's name, then text of any length."""

    lead: str
    text: str
    tone: Tone = "plain"
    # Data, and not prose.
    literal: bool = False
    # What stands in the margins. Empty where the passage continues the one before.
    speaker: str = ""
    time: str = ""
    cost: str = ""


def title(conversation: Conversation) -> list[str]:
    identity, first, usd = conversation.identity, conversation.turns[0].analysis, conversation.usd
    failing = sum(bool(turn.failed or turn.failed_tools) for turn in conversation.turns)
    parts = (
        f"Session {identity.session}" if identity.session else f"Trace {first.trace.trace_id[:_SHORT_ID]}",
        identity.user and f"user {one_line(identity.user, _LONGEST_USER)}",
        plural(len(conversation.turns), "turn") + (f", {failing:,} failing" if failing else ""),
        "cost unknown" if usd.figure is None else dollars(usd),
        identity.agent,
        f"{moment(first.start_ns):%Y-%m-%d} UTC",
    )
    return [one_line(part, 80) for part in parts if part]


def missing_content(conversation: Conversation) -> str | None:
    if not any(turn.entries for turn in conversation.turns):
        return "These spans hold no model call, no tool call and no message."
    if not (missing := conversation.missing_roles):
        return None
    if missing == ["assistant"] and not any(turn.answer for turn in conversation.turns):
        return "The agent gave no answer, or the spans do not record it."
    # Where the user's words are recorded, capture is on already.
    advice = f" {conversation.capture_advice}" if "user" in missing else ""
    return f"The spans do not record {' or '.join(_MISSING[role] for role in missing)}.{advice}"


def turn_title(turn: SessionTurn, conversation: Conversation) -> list[str]:
    began, first = moment(turn.analysis.start_ns), moment(conversation.turns[0].analysis.start_ns)
    when = f"{began:%H:%M:%S}" if began.date() == first.date() else f"{began:%m-%d %H:%M:%S}"
    return [f"Turn {turn.number:,}", when, one_line(turn.analysis.trace.trace_id[:_SHORT_ID])]


def turn_trouble(turn: SessionTurn) -> str:
    troubles = (
        "✗ failed" if turn.failed else turn.failed_tools and f"✗ {_failed_tools(turn)}",
        turn.analysis.trajectory.looping and "↻ loop",
    )
    return " ".join(trouble for trouble in troubles if trouble)


def turn_figures(turn: SessionTurn) -> tuple[str, str]:
    """Its time and its cost."""
    return wall_text(turn.analysis), dollars(None if turn.analysis.costs.usd.empty else turn.analysis.costs.usd)


def passages(turn: SessionTurn, entry: TranscriptEntry) -> Iterator[MessagePart]:
    """At least one."""
    if entry.thinking:
        yield MessagePart("", entry.thinking, "quiet", speaker=THINKING)
    first, *rest = _body(entry)
    time_ns, usd = turn.duration_of(entry), turn.cost_of(entry)
    time = "earlier" if entry.earlier else "" if time_ns is None else duration(time_ns)
    yield first._replace(speaker=_speaker(entry), time=time, cost="" if usd is None else dollars(usd))
    yield from rest
    if entry is turn.answer and entry.text is not None and turn.failed_tools:
        yield MessagePart("", f"Said after {_failed_tools(turn)}.", "warning")


def _speaker(entry: TranscriptEntry) -> str:
    """Inside a tool call, the user's role is that of the agent that called it."""
    role = "caller" if entry.depth and entry.role == "user" else entry.role
    return role if entry.error is None else f"✗ {'model' if role == 'assistant' else role}"


def _body(entry: TranscriptEntry) -> Iterator[MessagePart]:
    tone: Tone = "plain" if entry.error is None else "alarm"
    text = entry.text and entry.text.strip("\n")
    if entry.role == "tool":
        yield MessagePart(
            f"{one_line(entry.tool or '', 80)} ", entry.arguments.text if entry.arguments else "", tone, True
        )
        if text is not None:
            yield MessagePart("→ ", text or "(empty)", "quiet" if entry.error is None else tone, True)
        elif entry.error is None:
            yield MessagePart("→ ", "(no result recorded)", "quiet")
    elif text is not None:
        yield MessagePart("", text, "quiet" if entry.role == "system" or entry.earlier else "plain")
    elif entry.error is None:
        yield MessagePart("", "(not recorded)", "quiet")
    if entry.error is not None and not _is_told(entry.error, text):
        yield MessagePart("", entry.error, tone)


def _failed_tools(turn: SessionTurn) -> str:
    return f"{one_line(', '.join(turn.failed_tools), 60)} failed"


def _is_told(error: str, result: str | None) -> bool:
    """The result says what the error does, perhaps without the name of the exception."""
    return bool(result and (error.partition(": ")[2] or error) in result)
