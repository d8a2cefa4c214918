"""The conversation's screen: turns keys into moves through its messages."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Input

from agenttop.analysis.conversation import Conversation
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.render.conversation import wording
from agenttop.render.conversation.blocks import conversation_blocks
from agenttop.render.core.markdown import markdown
from agenttop.tui.conversation.layout import ConversationLayout, TextSection
from agenttop.tui.conversation.message_list import MessageList
from agenttop.tui.explorer.chart.outline import following
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.widgets.cells import Cell, Line, fitting, joined, spread, wrapped
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.prompt import Prompt

# Makes the screen of a run, on the detail of one span or with None on its findings.
Explore: TypeAlias = Callable[[Analysis, int | None], Screen[None]]


class ConversationScreen(BaseScreen):
    """Opens on the turn of `trace_id`, at the message of `span_id`."""

    AUTO_FOCUS = "MessageList"
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="Clear the search, or go back"),
        Binding("right_square_bracket", "turn(1)", "next turn", tooltip="The next turn"),
        Binding("left_square_bracket", "turn(-1)", tooltip="The start of this turn, or the one before", show=False),
        Binding("slash", "search", "find", tooltip="Find text in messages, arguments and results"),
        Binding("n", "match(1)", "next", tooltip="The next match"),
        Binding("N", "match(-1)", tooltip="The previous match", show=False),
        Binding("space", "fold", "fold", tooltip="Fold or unfold the message or the turn"),
        Binding("left,h", "close", tooltip="Fold the message, then its turn", show=False),
        Binding("right,l", "open", tooltip="Unfold", show=False),
        Binding("e", "failure(1)", "failure", tooltip="The next failure"),
        Binding("E", "failure(-1)", tooltip="The previous failure", show=False),
        Binding("x", "fold_all", "turns", tooltip="Fold every turn to one line, or unfold them"),
        Binding("y", "copy_message", "copy", tooltip="Copy the message"),
        Binding("Y", "copy_all", tooltip="Copy the conversation as Markdown", show=False),
        Binding("I", "copy_trace_id", tooltip="Copy the turn's trace id", show=False),
    ]

    def __init__(
        self,
        conversation: Conversation,
        explore: Explore,
        trace_id: str | None = None,
        span_id: str | None = None,
    ) -> None:
        super().__init__()
        self.conversation, self._explore = conversation, explore
        self._lines = ConversationLayout(conversation)
        self._messages = MessageList(self._lines, self._section_of(trace_id, span_id))
        self._status = Lines(self._status_line, classes="band")
        self._prompt = Prompt(placeholder="Find text in messages, arguments and results")
        self._matches: list[int] = []
        self._news = ""

    def compose(self) -> ComposeResult:
        yield from (Lines(self._title, classes="band"), Lines(self._note), self._messages)
        yield from (self._status, self._prompt, KeyBar())

    def command_words(self) -> list[str]:
        """By a trace id, which also finds a session whose own id is redacted."""
        trace_id = self._messages.selected.turn.analysis.trace.trace_id
        return ["session", trace_id, *["--redact"] * self.conversation.redacted]

    def legend(self) -> Sequence[Line]:
        return [
            [Cell("→ ", "quiet"), Cell("A tool's result")],
            [Cell("✗ ", "alarm"), Cell("A failed tool or model call")],
            [Cell("│ ", "faint"), Cell("A sub-agent, inside the tool call above")],
            [Cell("▸ ", "accent"), Cell("Folded; space shows the rest")],
            [Cell("$ ", "money"), Cell("Cost of the model call that wrote it")],
        ]

    def show(self, trace_id: str, span_id: str | None) -> None:
        self._messages.go_to(self._section_of(trace_id, span_id))

    def on_line_list_moved(self) -> None:
        self._status.redraw()

    def on_line_list_chosen(self) -> None:
        turn, entry = self._messages.selected
        self.app.push_screen(self._explore(turn.analysis, entry.span if entry else None))

    def on_descendant_focus(self) -> None:
        self._prompt.display = self._prompt.has_focus
        self._status.display = not self._prompt.display

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not (words := event.value.strip()):
            self.on_prompt_cancelled()
            return
        sought, sections = re.compile(f"({re.escape(words)})", re.IGNORECASE), self._lines.sections

        def find() -> list[int]:
            return [at for at, section in enumerate(sections) if sought.search(_text_of(section))]

        def show(matches: list[int]) -> None:
            self._set_search(sought, matches)
            if matches:
                self._go_to_match(following(matches, self._messages.at - 1, 1))
            else:
                self._tell(f"no message has “{one_line(words, 40)}”")

        self.set_focus(self._messages)
        in_background(self, find, show, self.base_app.fail)

    def on_prompt_cancelled(self) -> None:
        self.set_focus(self._messages)
        self._set_search(None, [])
        self._tell("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        applies = {
            "back": self.base_app.can_go_back or bool(self._matches),
            "match": bool(self._matches),
            "failure": bool(self._failures),
            "turn": len(self.conversation.turns) > 1,
        }
        return applies.get(action, True) or None

    async def action_back(self) -> None:
        if self._matches:
            self.on_prompt_cancelled()
        else:
            await self.base_app.action_back()

    def action_turn(self, step: int) -> None:
        headings, at = self._lines.headings, self._messages.at
        if (at > 0) if step < 0 else (at < headings[-1]):
            self._messages.go_to(headings[following(headings, at, step)])
        self._tell("")

    def action_search(self) -> None:
        self._prompt.open()

    def action_match(self, step: int) -> None:
        self._go_to_match(following(self._matches, self._messages.at, step))

    def action_failure(self, step: int) -> None:
        place = following(self._failures, self._messages.at, step)
        self._messages.go_to(self._failures[place])
        self._tell(f"failure {place + 1:,} of {len(self._failures):,}")

    def action_fold(self) -> None:
        at = self._messages.at
        self._messages.set_open(at, not self._lines.is_open(at))

    def action_close(self) -> None:
        at = self._messages.at
        self._messages.set_open(at if self._lines.is_open(at) else self._lines.heading_of(at), False)

    def action_open(self) -> None:
        self._messages.set_open(self._messages.at, True)

    def action_fold_all(self) -> None:
        self._messages.toggle_all_turns()

    def action_copy_message(self) -> None:
        turn, entry = self._messages.selected
        if entry is None:
            texts = (f"{each.role}: {_text_of(TextSection(turn, each))}" for each in turn.entries)
            self.base_app.copy("\n".join(texts), f"turn {turn.number}")
        else:
            self.base_app.copy(_text_of(self._messages.selected), "the message")

    def action_copy_all(self) -> None:
        def copy(text: str) -> None:
            self.base_app.copy(text, "the conversation as Markdown")

        in_background(self, lambda: markdown(conversation_blocks(self.conversation)), copy, self.base_app.fail)

    def action_copy_trace_id(self) -> None:
        self.base_app.copy_trace_id(self._messages.selected.turn.analysis.trace.trace_id)

    @cached_property
    def _failures(self) -> list[int]:
        """Failed calls, and the headings of failed turns that have none."""
        return [
            at
            for at, (turn, entry) in enumerate(self._lines.sections)
            if (entry.error is not None if entry else turn.failed and all(each.error is None for each in turn.entries))
        ]

    def _section_of(self, trace_id: str | None, span_id: str | None) -> int:
        turn = next((turn for turn in self.conversation.turns if trace_id in turn.trace_ids), None)
        if turn is None:
            return 0
        heading, entry = self._lines.headings[turn.number - 1], turn.entry_of(span_id) if span_id else None
        return heading if entry is None else heading + 1 + turn.entries.index(entry)

    def _set_search(self, sought: re.Pattern[str] | None, matches: list[int]) -> None:
        self._matches = matches
        self._messages.highlight(sought)
        self.refresh_bindings()

    def _go_to_match(self, place: int) -> None:
        self._messages.go_to_match(self._matches[place])
        self._tell(f"match {place + 1:,} of {len(self._matches):,}")

    def _tell(self, news: str) -> None:
        self._news = news
        self._status.redraw()

    def _title(self, width: int) -> list[Line]:
        name, *rest = wording.title(self.conversation)
        return [[Cell(" "), *fitting([Cell(name, "strong"), *(Cell(part, "quiet") for part in rest)], width - 2)]]

    def _note(self, width: int) -> list[Line]:
        notes = filter(None, (wording.missing_content(self.conversation), *self.conversation.notices[:2]))
        return [line for note in notes for line in wrapped(note, width, "warning")]

    def _status_line(self, width: int) -> list[Line]:
        turn, entry = self._messages.selected
        place = Cell(f"turn {turn.number:,} of {len(self.conversation.turns):,}", "strong")
        parts = [place, Cell(turn.analysis.trace.trace_id, "quiet")]
        if entry is not None:
            model = turn.analysis.label(entry.model_call) if entry.model_call is not None else ""
            parts[1:] = Cell(entry.agent or "", "quiet"), Cell(model, "quiet")
        return [spread([Cell(" "), *joined(parts)], [Cell(f"  {self._news} ", "warning")], width)]


def _text_of(section: TextSection) -> str:
    turn, entry = section
    return "" if entry is None else "\n".join(part.lead + part.text for part in wording.passages(turn, entry))
