"""`session --json`."""

from typing import Any

import msgspec

from agenttop.analysis.conversation import Conversation, SessionTurn
from agenttop.model.span import NS_PER_MS
from agenttop.render.conversation.wording import missing_content
from agenttop.render.core.json_text import SCHEMA, ms
from agenttop.semantics.calls.payloads import Payload
from agenttop.semantics.transcript.entries import TranscriptEntry


def conversation_json(conversation: Conversation) -> dict[str, Any]:
    identity, note = conversation.identity, missing_content(conversation)
    return {
        "schema": SCHEMA,
        "session": identity.session,
        "user": identity.user,
        "agent": identity.agent,
        "redacted": conversation.redacted,
        "turns": [_turn(turn) for turn in conversation.turns],
        "warnings": [*([note] if note else []), *conversation.notices],
    }


def _turn(turn: SessionTurn) -> dict[str, Any]:
    analysis = turn.analysis
    return {
        "trace_id": analysis.trace.trace_id,
        "trace_ids": turn.trace_ids,
        "start_unix_ms": analysis.start_ns / NS_PER_MS,
        "wall_ms": ms(analysis.wall_ns),
        "cost_usd": analysis.costs.usd.figure,
        "cost_complete": analysis.costs.usd.exact is not None,
        "failed": turn.failed,
        "messages": [_message(turn, entry) for entry in turn.entries if not entry.is_blank],
    }


def _message(turn: SessionTurn, entry: TranscriptEntry) -> dict[str, Any]:
    cost, is_call = turn.cost_of(entry), entry.role in ("assistant", "tool")
    return {
        "role": entry.role,
        "text": entry.error if entry.role == "tool" and entry.text is None else entry.text,
        "tool": entry.tool,
        "arguments": entry.arguments and _as_json(entry.arguments),
        "failed": entry.error is not None if is_call else None,
        "span_id": turn.analysis.span_id(entry.span),
        "error": entry.error,
        "thinking": entry.thinking,
        "agent": entry.agent,
        "depth": entry.depth,
        "earlier": entry.earlier,
        "duration_ms": ms(turn.duration_of(entry)),
        "cost_usd": cost and cost.value,
    }


def _as_json(arguments: Payload) -> Any:
    """A Python repr can hold values that JSON cannot, such as a tuple as a key. Those stay text."""
    try:
        return msgspec.json.decode(arguments.text) if not isinstance(arguments.value, str) else arguments.text
    except (ValueError, RecursionError):
        return arguments.text
