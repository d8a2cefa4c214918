"""The pane that shows the selection's detail."""

from typing import cast

from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.model.span import Span
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.outline import Node, Outline
from agenttop.tui.explorer.detail.content import Detail
from agenttop.tui.explorer.detail.conversation import (
    Conversation,
    is_slow_to_read,
    read_conversation,
    spans_with_messages,
)
from agenttop.tui.explorer.detail.values import BRIEF, LONG
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.background import in_background
from agenttop.tui.widgets.cells import Cell, Line, rule
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.pager import Pager

_COPIED_WIDTH = 120


class DetailPane(Vertical):
    DEFAULT_CSS = """
    DetailPane { display: none; padding-left: 1; }
    DetailPane Pager { height: 1fr; }
    """

    def __init__(self, navigator: Navigator) -> None:
        super().__init__()
        self.pager, self._heading = Pager(), Lines(self._title)
        self._navigator, self._allowance = navigator, BRIEF
        self._shown: tuple[Outline, Node] | None = None
        # The last long conversation that a thread read, with its spans.
        self._last_read: tuple[list[Span], Conversation] | None = None
        self._reading = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.pager)

    def sync(self, keep_place: bool = False) -> None:
        navigator = self._navigator
        if not self.display:
            return
        self._heading.redraw()
        if self._shown == (shown := (navigator.outline, navigator.node)):
            return
        if not keep_place:
            self._allowance = BRIEF
        prepared, allowance, self._shown = navigator.prepared, self._allowance, shown
        conversation = self._conversation(spans_with_messages(prepared.analysis, navigator.node))
        self.pager.show(lambda width: Detail(prepared, width, allowance).lines(*shown, conversation), keep_place)

    def toggle_length(self) -> None:
        self._allowance = LONG if self._allowance is BRIEF else BRIEF
        self._redraw()

    def as_text(self) -> str:
        outline, node = self._navigator.outline, self._navigator.node
        spans = spans_with_messages(outline.analysis, node)
        conversation = self._already_read(spans) or read_conversation(spans)
        lines = Detail(self._navigator.prepared, _COPIED_WIDTH, self._allowance).lines(outline, node, conversation)
        texts = ("".join(cell.text for cell in line).rstrip("─ ") for line in lines)
        return "\n".join((wording.node_name(outline, node), *texts)) + "\n"

    def _already_read(self, spans: list[Span]) -> Conversation | None:
        return self._last_read[1] if self._last_read and self._last_read[0] == spans else None

    def _conversation(self, spans: list[Span]) -> Conversation | None:
        """A long one is read in a thread, one at a time. The pane then catches up with whatever is selected."""
        if not is_slow_to_read(spans):
            return read_conversation(spans)

        def done(conversation: Conversation) -> None:
            self._reading, self._last_read = False, (spans, conversation)
            self._redraw()

        if (found := self._already_read(spans)) is None and not self._reading:
            self._reading = True
            # After the next frame, which would otherwise compete with it for the interpreter.
            fail = cast(BaseApp, self.app).fail
            self.call_after_refresh(in_background, self, lambda: read_conversation(spans), done, fail)
        return found

    def _redraw(self) -> None:
        self._shown = None
        self.sync(keep_place=True)

    def _title(self, width: int) -> list[Line]:
        outline, node, focused = self._navigator.outline, self._navigator.node, self.pager.has_focus
        icon = symbols.GAP if node < 0 else symbols.icon(outline.analysis, node)
        name = Cell(f" {wording.node_name(outline, node)}", "heading" if focused else "strong")
        return [rule([icon, name], width, [Cell("↑ ↓ scroll" if focused else "enter to read on", "quiet")])]
