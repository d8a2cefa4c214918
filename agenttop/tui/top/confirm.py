"""A question that only `y` says yes to."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from agenttop.tui.widgets.cells import Cell, Line, wrap
from agenttop.tui.widgets.lines import Lines


class ConfirmScreen(ModalScreen[bool]):
    DEFAULT_CSS = """
    ConfirmScreen { align: center middle; }
    ConfirmScreen Lines { width: 72; max-width: 100%; padding: 0 2; border: round $error; background: $panel; }
    """
    BINDINGS = [Binding("y,Y", "dismiss(True)"), Binding("n,N,escape,q,enter", "dismiss(False)")]

    def __init__(self, question: str, notes: list[Cell]) -> None:
        super().__init__()
        self._paragraphs = [Cell(question, "strong"), *notes]

    def compose(self) -> ComposeResult:
        yield Lines(self._lines)

    def _lines(self, width: int) -> list[Line]:
        lines = [[Cell(piece, cell.ink)] for cell in self._paragraphs for piece in wrap(cell.text, width)]
        return [*lines, [], [Cell("y", "heading"), Cell(" yes   "), Cell("n", "heading"), Cell(" no")]]
