"""A document on a screen of its own."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.render.core.document import Block
from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import lay_out
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.pager import Pager


class DocumentScreen(BaseScreen):
    DEFAULT_CSS = "DocumentScreen Pager { height: 1fr; padding-left: 1; }"
    BINDINGS = [
        Binding("escape", "app.back", "back", tooltip="Go back"),
        Binding("y,Y", "copy", "copy", tooltip="Copy this as Markdown"),
    ]

    def __init__(self, blocks: Iterable[Block]) -> None:
        super().__init__()
        self._blocks = list(blocks)

    def compose(self) -> ComposeResult:
        pager = Pager()
        pager.show(lambda width: lay_out(self._blocks, width))
        yield from (pager, KeyBar())

    def action_copy(self) -> None:
        self.base_app.copy(markdown(self._blocks), "this page as Markdown")
