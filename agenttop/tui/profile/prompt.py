"""One line of typing, at the foot of the screen."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from agenttop.fleet.profile.result import Question
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.tui.widgets.cells import Line, wrapped
from agenttop.tui.widgets.lines import Lines


class QuestionPrompt(ModalScreen[Question]):
    """Stays open, and says why, while `parse` refuses the text."""

    DEFAULT_CSS = """
    QuestionPrompt { background: transparent; }
    QuestionPrompt Vertical { dock: bottom; height: auto; }
    """
    BINDINGS = [Binding("escape", "dismiss"), Binding("ctrl+c", "app.quit", priority=True)]

    def __init__(self, hint: str, text: str, parse: Callable[[str], Question]) -> None:
        super().__init__()
        self._hint, self._text, self._parse = hint, text, parse
        self._problem: str | None = None

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Lines(self._lines, classes="band")
            yield Input(one_line(self._text, 1000))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.dismiss(self._parse(event.value.strip()))
        except InputError as error:
            self._problem = str(error)
            self.query_one(Lines).redraw()

    def _lines(self, width: int) -> list[Line]:
        return wrapped(self._problem, width, "alarm") if self._problem else wrapped(self._hint, width, "heading")
