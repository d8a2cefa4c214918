"""The keys that work right now. The key bar, the help and the command palette all read them from the bindings."""

from typing import Any, NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import key_to_character
from textual.screen import Screen

_NAMES = {
    "slash": "/",
    "plus": "+",
    "minus": "-",
    "underscore": "_",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


class Shortcut(NamedTuple):
    keys: list[str]
    binding: Binding
    node: DOMNode
    enabled: bool

    @property
    def label(self) -> str:
        """All of its keys, as a person would write them."""
        return self.binding.key_display or " ".join(map(key_name, self.keys))


def key_name(key: str) -> str:
    modifier, _, rest = key.partition("+")
    if rest:
        return {"ctrl": "^", "shift": "⇧"}.get(modifier, f"{modifier}+") + key_name(rest)
    character = key_to_character(key)
    return character if character and character.isprintable() and character != " " else _NAMES.get(key, key)


def shortcuts(screen: Screen[Any]) -> list[Shortcut]:
    """A binding counts if it has a tooltip, which says what it does. The focused widget's come first.

    One whose `check_action` gives None is not enabled, and is listed in the help only.
    """
    found: dict[tuple[int, str], Shortcut] = {}
    for key, (node, binding, enabled, _) in screen.active_bindings.items():
        if binding.tooltip:
            found.setdefault((id(node), binding.action), Shortcut([], binding, node, enabled)).keys.append(key)
    return list(found.values())
