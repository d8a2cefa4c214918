"""The prompt behind `:`, which finds a view or a command by name."""

from collections.abc import Sequence

from agenttop.model.errors import InputError
from agenttop.tui.shell.dialog import InputDialog, Suggestion
from agenttop.tui.shell.keys import Shortcut


def command_dialog(shortcuts: Sequence[Shortcut]) -> InputDialog[Shortcut]:
    """Enter runs the best match. Of two commands with the same description, the first counts."""
    usable = [each for each in shortcuts if each.enabled and not each.binding.system]
    commands = {each.binding.tooltip: each for each in reversed(usable) if each.binding.action != "commands"}

    def matches(text: str) -> list[Shortcut]:
        typed = text.strip().casefold()
        found = [each for each in usable if commands.get(each.binding.tooltip) is each and _holds(each, typed)]
        return sorted(found, key=lambda each: not any(name.startswith(typed) for name in _names(each)))

    def best(text: str) -> Shortcut:
        if not (found := matches(text)):
            raise InputError("No command has these words.")
        return found[0]

    def suggest(text: str) -> list[Suggestion]:
        return [Suggestion(each.binding.tooltip, each.binding.tooltip, _key_note(each)) for each in matches(text)]

    return InputDialog("Command", "Type a part of its name. Enter runs the first.", best, suggest=suggest, sign=":")


def _names(shortcut: Shortcut) -> tuple[str, str]:
    return shortcut.binding.tooltip.casefold(), shortcut.binding.description.casefold()


def _holds(shortcut: Shortcut, typed: str) -> bool:
    return all(word in " ".join(_names(shortcut)) for word in typed.split())


def _key_note(shortcut: Shortcut) -> str:
    return f"key: {shortcut.label}" if shortcut.keys else ""
