"""The lines of a conversation at one width, with its folds. Only the lines that are asked for are built."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from textual.cache import LRUCache

from agenttop.analysis.conversation import Conversation, SessionTurn
from agenttop.model.text import one_line
from agenttop.model.units import count, plural
from agenttop.render.conversation import wording
from agenttop.render.conversation.wording import MessagePart
from agenttop.render.core.document import Tone
from agenttop.semantics.transcript.entries import Role, TranscriptEntry
from agenttop.tui.explorer.detail.values import first_lines, readable
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line, joined, rule, width_of
from agenttop.tui.widgets.palette import Ink

_SPEAKER_WIDTH, _TIME_WIDTH, _COST_WIDTH = 10, 8, 9
_NARROWEST_TEXT = 12
_DEEPEST_INDENT = 4
# The lines of each part of a message until it is unfolded, and afterwards.
_BRIEF_LINES: dict[Role, int] = {"system": 1, "tool": 3, "user": 12, "assistant": 12}
_BRIEF_THINKING_LINES = 1
_MOST_LINES = 5_000
_SPEAKER_INKS: dict[Role, Ink] = {"system": "quiet", "tool": "quiet", "user": "heading", "assistant": "good"}
_INKS: dict[Tone, Ink] = {"plain": "plain", "quiet": "quiet", "warning": "warning", "alarm": "alarm"}


class TextSection(NamedTuple):
    """The lines of one message, or with no `entry`, the heading of a turn."""

    turn: SessionTurn
    entry: TranscriptEntry | None


class ConversationLayout:
    """A section is known by its position in `sections`."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.sections = [TextSection(turn, entry) for turn in conversation.turns for entry in (None, *turn.entries)]
        self.headings = [at for at, section in enumerate(self.sections) if section.entry is None]
        turns = conversation.turns
        self._slowest = max(turns, key=lambda turn: turn.analysis.wall_ns) if turns[1:] else None
        self._folded: set[SessionTurn] = set()
        # The messages that are unfolded, and those that ever were.
        self._unfolded: set[int] = set()
        self._refolded: set[int] = set()
        self.width = 0
        # The height of each section while its turn is open, and the line on which each begins.
        self._heights = [1] * len(self.sections)
        self._starts = list(range(len(self.sections) + 1))
        self._drawn: LRUCache[int, list[Line]] = LRUCache(200)

    @property
    def line_count(self) -> int:
        return self._starts[-1]

    def measure(self, width: int) -> list[int]:
        """The height of each section at this width. It takes a while and changes nothing, so any thread may call it."""
        return [self._height(at, width) for at in range(len(self.sections))]

    def resize(self, width: int, heights: list[int]) -> None:
        """`heights` come from `measure`. Messages may have been folded since."""
        self.width, self._heights = width, heights
        for at in self._refolded:
            heights[at] = self._height(at, width)
        self._place_sections()

    def section_at(self, line: int) -> int:
        return bisect_right(self._starts, min(line, self.line_count - 1)) - 1

    def start_of(self, at: int) -> int:
        """For a message in a folded turn, the line of that turn."""
        section = self.sections[at]
        return self._starts[self.heading_of(at) if section.turn in self._folded else at]

    def heading_of(self, at: int) -> int:
        return self.headings[self.sections[at].turn.number - 1]

    def line(self, index: int) -> Line:
        at = self.section_at(index)
        return self.lines_of(at)[index - self._starts[at]]

    def lines_of(self, at: int) -> list[Line]:
        if at not in self._drawn:
            turn, entry = self.sections[at]
            self._drawn[at] = [self._heading(turn)] if entry is None else list(self._message(at, turn, entry))
        return self._drawn[at]

    def is_open(self, at: int) -> bool:
        turn, entry = self.sections[at]
        return turn not in self._folded if entry is None else at in self._unfolded

    def set_open(self, at: int, wanted: bool) -> None:
        """Shows or hides a turn's messages, or the whole of a long message."""
        turn, entry = self.sections[at]
        if entry is None:
            (self._folded.discard if wanted else self._folded.add)(turn)
        else:
            (self._unfolded.add if wanted else self._unfolded.discard)(at)
            self._refolded.add(at)
            self._heights[at] = self._height(at, self.width)
        self._place_sections()

    def reveal(self, at: int) -> None:
        if self.sections[at].entry is not None and not self.is_open(self.heading_of(at)):
            self.set_open(self.heading_of(at), True)

    def toggle_all_turns(self) -> None:
        self._folded = set() if self._folded else set(self.conversation.turns)
        self._place_sections()

    def _place_sections(self) -> None:
        heights = self._heights
        if folded := self._folded:
            shown = (entry is None or turn not in folded for turn, entry in self.sections)
            heights = [height * is_shown for height, is_shown in zip(heights, shown, strict=True)]
        self._starts = list(accumulate(heights, initial=0))
        self._drawn.clear()

    def _height(self, at: int, width: int) -> int:
        turn, entry = self.sections[at]
        if entry is None:
            return 1
        room, is_open = _room(entry, width), at in self._unfolded
        return sum(len(_wrapped(part, entry, room, is_open)[0]) for part in wording.passages(turn, entry))

    def _heading(self, turn: SessionTurn) -> Line:
        folded, (time, cost) = turn in self._folded, wording.turn_figures(turn)
        number, *rest = wording.turn_title(turn, self.conversation)
        parts = [Cell(f"{'▸' if folded else '▾'} {number}", "strong"), Cell(rest[0], "quiet")]
        trouble = Cell(wording.turn_trouble(turn), "alarm")
        slowest = Cell("slowest" if turn is self._slowest else "", "warning")
        if folded:
            gist = turn.question.text if turn.question else plural(len(turn.entries), "message")
            title = fit_line(joined([*parts, trouble, slowest, Cell(one_line(gist or ""))]), self._text_end)
        else:
            whole = joined([*parts, Cell(rest[1], "quiet"), trouble, slowest])
            # The status line has the trace id too.
            fits = width_of(whole) < self._text_end
            title = rule(whole if fits else joined([*parts, trouble, slowest]), self._text_end)
        return [*title, Cell(fit(time, _TIME_WIDTH, True), "strong"), Cell(fit(cost, _COST_WIDTH, True), "money")]

    @property
    def _text_end(self) -> int:
        return self.width - _TIME_WIDTH - _COST_WIDTH

    def _message(self, at: int, turn: SessionTurn, entry: TranscriptEntry) -> Iterator[Line]:
        indent = Cell("│ " * min(entry.depth, _DEEPEST_INDENT), "faint")
        for part in wording.passages(turn, entry):
            ink = _SPEAKER_INKS[entry.role] if entry.error is None else "alarm"
            speaker = Cell(fit(part.speaker, _SPEAKER_WIDTH), "quiet" if part.speaker == wording.THINKING else ink)
            time, cost = fit(part.time, _TIME_WIDTH, True), fit(part.cost, _COST_WIDTH, True)
            figures = [Cell(time, "quiet"), Cell(cost, "money")]
            for text in self._texts(part, entry, at in self._unfolded):
                yield [*fit_line([indent, speaker, *text], self._text_end), *figures]
                speaker, figures = Cell(" " * _SPEAKER_WIDTH), []

    def _texts(self, part: MessagePart, entry: TranscriptEntry, is_open: bool) -> list[Line]:
        room = _room(entry, self.width)
        texts, is_cut = _wrapped(part, entry, room, is_open)
        ink, named = _INKS[part.tone], len(part.lead) if part.tone == "plain" else 0
        lines = [[Cell(texts[0][:named], "strong"), Cell(texts[0][named:], ink)], *([Cell(t, ink)] for t in texts[1:])]
        if is_cut:
            more = Cell(f" ▸ {count(len(part.text))} chars", "accent")
            lines[-1] = [*fit_line([*lines[-1], Cell(" …", ink)], room - len(more.text)), more]
        return lines


def _room(entry: TranscriptEntry, width: int) -> int:
    margins = 2 * min(entry.depth, _DEEPEST_INDENT) + _SPEAKER_WIDTH + _TIME_WIDTH + _COST_WIDTH
    return max(width - margins, _NARROWEST_TEXT)


def _wrapped(part: MessagePart, entry: TranscriptEntry, room: int, is_open: bool) -> tuple[list[str], bool]:
    brief = _BRIEF_THINKING_LINES if part.speaker == wording.THINKING else _BRIEF_LINES[entry.role]
    text = readable(part.text, room - len(part.lead)) if is_open and part.literal else part.text
    return first_lines(part.lead + text, room, _MOST_LINES if is_open else brief)
