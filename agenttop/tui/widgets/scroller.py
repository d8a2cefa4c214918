"""The keys and the look of everything that scrolls."""

from textual.binding import Binding
from textual.scroll_view import ScrollView


class Scroller(ScrollView, can_focus=True, inherit_bindings=False):
    """A subclass defines the actions `move`, `page`, `first` and `last`."""

    DEFAULT_CSS = """
    Scroller { overflow-x: hidden; overflow-y: auto; scrollbar-size-vertical: 1; background: $background; }
    """
    BINDINGS = [
        Binding("up,k", "move(-1)", tooltip="Move up", show=False, system=True),
        Binding("down,j", "move(1)", tooltip="Move down", show=False, system=True),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", tooltip="A page up", show=False, system=True),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", tooltip="A page down", show=False, system=True),
        Binding("home,g", "first", tooltip="The first row", show=False, system=True),
        Binding("end,G", "last", tooltip="The last row", show=False, system=True),
    ]
