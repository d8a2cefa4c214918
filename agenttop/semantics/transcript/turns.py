"""Which traces of a session make one turn. Some agents start a new trace for every call."""

from collections.abc import Sequence

from agenttop.semantics.reading import Reading
from agenttop.semantics.related import is_fragment
from agenttop.semantics.transcript.entries import TranscriptEntry


def group_turns(readings: Sequence[Reading], entries: Sequence[list[TranscriptEntry]]) -> list[list[Reading]]:
    """`entries` are those that each trace adds. A trace in which no agent worked is left out, unless all are such."""
    turns: list[list[Reading]] = []
    busy_until, last = 0, None
    for reading, added in zip(readings, entries, strict=True):
        if not (added or reading.agents):
            continue
        # A gateway or a tool server may record its part of a call in a trace of its own.
        is_during = max(reading.ends) <= busy_until
        if turns and is_fragment(reading) and (is_during or _continues(last, added)):
            turns[-1].append(reading)
        else:
            turns.append([reading])
        if not is_during:
            busy_until, last = max(reading.ends), added[-1] if added else None
    return turns or [[reading] for reading in readings]


def _continues(last: TranscriptEntry | None, added: list[TranscriptEntry]) -> bool:
    """Nobody has asked anything new, and the turn so far ends in no answer."""
    if any(entry.role == "user" and not entry.earlier for entry in added):
        return False
    return last is None or last.role != "assistant" or last.error is not None
