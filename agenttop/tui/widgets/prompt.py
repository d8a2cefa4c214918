"""One line in which to type a search."""

from textual.binding import Binding
from textual.message import Message
from textual.widgets import Input


class Prompt(Input):
    """Hidden until `open`. Posts `Input.Submitted` on Enter and `Prompt.Cancelled` on Esc; the owner then closes it."""

    DEFAULT_CSS = "Prompt { display: none; }"
    BINDINGS = [
        Binding("enter", "submit", "find", tooltip="Find it"),
        Binding("escape", "cancel", "cancel", tooltip="Stop searching"),
    ]

    class Cancelled(Message):
        pass

    def open(self) -> None:
        self.display, self.cursor_blink = True, False
        self.screen.set_focus(self)

    def action_cancel(self) -> None:
        self.post_message(self.Cancelled())
