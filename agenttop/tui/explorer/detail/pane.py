"""The pane that shows the selection's detail."""

from typing import cast

from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.analysis.result import Analysis
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.outline import Node, Outline
from agenttop.tui.explorer.detail.content import SpanDetail
from agenttop.tui.explorer.detail.messages import SpanMessages, is_slow_to_read, read_messages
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
        self._navigator, self._limits = navigator, BRIEF
        self._shown: tuple[Outline, Node] | None = None
        # The last long messages that a thread read, with whose they are.
        self._last_read: tuple[tuple[str | None, int], SpanMessages] | None = None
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
            self._limits = BRIEF
        prepared, limits, self._shown = navigator.prepared, self._limits, shown
        messages = self._messages(prepared.analysis, navigator.node)
        self.pager.show(lambda width: SpanDetail(prepared, width, limits).lines(*shown, messages), keep_place)

    def toggle_length(self) -> None:
        self._limits = LONG if self._limits is BRIEF else BRIEF
        self._redraw()

    def as_text(self) -> str:
        outline, node = self._navigator.outline, self._navigator.node
        messages = self._already_read(outline.analysis, node) or read_messages(outline.analysis, node)
        lines = SpanDetail(self._navigator.prepared, _COPIED_WIDTH, self._limits).lines(outline, node, messages)
        texts = ("".join(cell.text for cell in line).rstrip("─ ") for line in lines)
        return "\n".join((wording.node_name(outline, node), *texts)) + "\n"

    def _already_read(self, analysis: Analysis, node: Node) -> SpanMessages | None:
        return self._last_read[1] if self._last_read and self._last_read[0] == _version(analysis, node) else None

    def _messages(self, analysis: Analysis, node: Node) -> SpanMessages | None:
        """Long ones are read in a thread, for one span at a time. The pane then catches up with the selection."""
        if not is_slow_to_read(analysis, node):
            return read_messages(analysis, node)

        def done(messages: SpanMessages) -> None:
            self._reading, self._last_read = False, (_version(analysis, node), messages)
            self._redraw()

        if (found := self._already_read(analysis, node)) is None and not self._reading:
            self._reading = True
            # After the next frame, which would otherwise compete with it for the interpreter.
            fail = cast(BaseApp, self.app).fail
            self.call_after_refresh(in_background, self, lambda: read_messages(analysis, node), done, fail)
        return found

    def _redraw(self) -> None:
        self._shown = None
        self.sync(keep_place=True)

    def _title(self, width: int) -> list[Line]:
        outline, node, focused = self._navigator.outline, self._navigator.node, self.pager.has_focus
        icon = symbols.GAP if node < 0 else symbols.icon(outline.analysis, node)
        name = Cell(f" {wording.node_name(outline, node)}", "heading" if focused else "strong")
        return [rule([icon, name], width, [Cell("↑ ↓ scroll" if focused else "enter to read on", "quiet")])]


def _version(analysis: Analysis, node: Node) -> tuple[str | None, int]:
    """Stays the same while a live run grows, unless the span's answer may have changed."""
    return analysis.span_id(max(node, 0)), 0 if node in analysis.model_call_at else len(analysis.model_calls)
