"""A conversation as a document."""

from collections.abc import Iterator

from agenttop.analysis.conversation import Conversation, SessionTurn
from agenttop.model.units import count
from agenttop.render.conversation import wording
from agenttop.render.core.document import Block, Heading, Paragraph, Quote, Title
from agenttop.semantics.transcript.entries import TranscriptEntry

# How many characters are printed of each part of a message.
_LONGEST = {"system": 200, wording.THINKING: 200, "tool": 1_000, "user": 20_000, "assistant": 20_000}


def conversation_blocks(conversation: Conversation) -> Iterator[Block]:
    yield Title(" · ".join(wording.title(conversation)))
    if note := wording.missing_content(conversation):
        yield Paragraph(note, "warning")
    for turn in conversation.turns:
        parts = (*wording.turn_title(turn, conversation), *wording.turn_figures(turn), wording.turn_trouble(turn))
        yield Heading(" · ".join(filter(None, parts)))
        for entry in turn.entries:
            yield from _quotes(turn, entry)


def _quotes(turn: SessionTurn, entry: TranscriptEntry) -> Iterator[Quote]:
    for part in wording.passages(turn, entry):
        text, longest = part.text, _LONGEST[part.speaker if part.speaker == wording.THINKING else entry.role]
        if len(text) > longest:
            text = f"{text[:longest]}… ({count(len(text))} characters; --json has them all)"
        aside = f"{part.time} {part.cost:>9}" if part.time or part.cost else ""
        yield Quote(part.speaker, part.lead + text, aside, part.tone, part.literal, entry.depth)
