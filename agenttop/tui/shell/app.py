"""The app that every screen runs in: themes, help, the command palette, copying, and a clean exit."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from rich.traceback import Traceback
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen

from agenttop.model.errors import AgenttopError
from agenttop.model.text import one_line, printable
from agenttop.model.units import size
from agenttop.tui.shell.commands import command_dialog
from agenttop.tui.shell.help import HelpScreen
from agenttop.tui.shell.keys import Shortcut, shortcuts
from agenttop.tui.shell.terminal import keyboard_and_screen
from agenttop.tui.shell.type_ahead import TypeAhead, Typed
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.palette import DARK, LIGHT, PALETTES, PLAIN

if TYPE_CHECKING:
    from agenttop.tui.shell.context import Context

# Terminals drop a longer OSC 52 sequence without a word.
_MOST_COPIED_BYTES = 74_000


class BaseScreen(Screen[None], inherit_bindings=False):
    """Give each binding a short description for the key bar, and a tooltip for the help and the command palette."""

    BINDINGS = [
        Binding("tab", "app.focus_next", "pane", tooltip="The next pane", show=False, system=True),
        Binding("shift+tab", "app.focus_previous", show=False, system=True),
    ]

    @property
    def base_app(self) -> "BaseApp":
        return cast(BaseApp, self.app)

    @property
    def context(self) -> "Context":
        return self.base_app.context

    @property
    def is_working(self) -> bool:
        """What it is to show has not loaded yet."""
        return False

    def command_words(self) -> list[str]:
        """The command that opens this screen, to which the app adds the source. Empty leaves it to the screen below."""
        return []

    def source_words(self) -> list[str]:
        return self.context.repository.words

    def legend(self) -> Sequence[Line]:
        """What this screen's symbols mean, for the help."""
        return ()


class BaseApp(App[None], inherit_bindings=False):
    TITLE = "agenttop"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Input, Input:focus { border: none; height: 1; padding: 0 1; background: $panel; background-tint: 0%; }
    Input:ansi { text-style: underline; }
    Toast { width: auto; max-width: 90%; padding: 0 1; }
    """
    BINDINGS = [
        Binding("question_mark", "help", "help", tooltip="Keys and legend"),
        Binding("colon,ctrl+p", "commands", "commands", tooltip="Find a view or a command by name", show=False),
        Binding("T", "switch_theme", "theme", tooltip="Dark or light theme", show=False),
        Binding("q", "quit", "quit", tooltip="Quit"),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    context: "Context"

    def __init__(self, first_screen: Callable[[], Screen[Any]] | None = None) -> None:
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self._first_screen = first_screen
        self._failure: AgenttopError | None = None
        self.type_ahead = TypeAhead(self, self._is_working)
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = DARK.terminal_theme(), LIGHT.terminal_theme()
        for palette in PALETTES.values():
            self.register_theme(palette.theme)
        self.theme = (PLAIN if self.ansi_color else LIGHT if _prefers_light() else DARK).theme.name

    def run_in_terminal(self) -> None:
        """Returns when the user quits. Raises the error that the app ended with, once the terminal is restored."""
        with keyboard_and_screen():
            self.run()
        if self._failure is not None:
            raise self._failure
        if self.return_code:
            raise SystemExit(self.return_code)

    def on_mount(self) -> None:
        if not self.is_headless and os.name == "posix":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        if self._first_screen is not None:
            self.push_screen(self._first_screen())

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, Typed) and not event.is_forwarded
        if not (is_typed and self.type_ahead.holds_back(cast(Typed, event))):
            await super().on_event(event)

    @property
    def can_go_back(self) -> bool:
        return len(self.screen_stack) > 2

    def fail(self, error: AgenttopError) -> None:
        self._failure = error
        self.exit()

    def back_with_error(self, error: AgenttopError) -> None:
        if self.can_go_back:
            self.pop_screen()
            self.tell(str(error), alarm=True)
        else:
            self.fail(error)

    def tell(self, message: str, alarm: bool = False) -> None:
        """A passing notice, which may hold text from a trace."""
        # Queued behind any notice still on its way, so that a burst of them cannot fill the screen.
        self.call_later(self.clear_notifications)
        self.notify(
            one_line(message, 400),
            severity="error" if alarm else "information",
            timeout=10 if alarm else 3,
            markup=False,
        )

    def copy(self, text: str, what: str) -> None:
        """Through the terminal (OSC 52), so that it reaches the clipboard at the near end of an SSH connection."""
        whole = printable(text[: _MOST_COPIED_BYTES + 1]).encode()
        self.copy_to_clipboard(whole[:_MOST_COPIED_BYTES].decode(errors="ignore"))
        cut = f"the first {size(_MOST_COPIED_BYTES)} of " if len(whole) > _MOST_COPIED_BYTES else ""
        self.tell(f"Copied {cut}{what}")

    def copy_trace_id(self, trace_id: str) -> None:
        self.copy(trace_id, f"trace id {trace_id}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"back": self.can_go_back, "switch_theme": not self.ansi_color}.get(action, True)

    def _is_working(self) -> bool:
        return any(isinstance(screen, BaseScreen) and screen.is_working for screen in self.screen_stack[-1:])

    def _fatal_error(self) -> None:
        """Textual's own traceback prints every local variable, and the settings may hold a token."""
        self.panic(Traceback())

    def action_help(self) -> None:
        if isinstance(screen := self.screen, BaseScreen):
            self.push_screen(HelpScreen(shortcuts(screen), screen.legend()))

    def action_switch_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).theme.name

    def action_commands(self) -> None:
        def run(shortcut: Shortcut | None) -> None:
            if shortcut is not None:
                self.call_later(self.run_action, shortcut.binding.action, shortcut.node)

        if isinstance(screen := self.screen, BaseScreen):
            self.push_screen(command_dialog([*self.more_commands(), *shortcuts(screen)]), run)

    def more_commands(self) -> list[Shortcut]:
        """Those that `:` offers even where a screen has taken their key."""
        return []


def _prefers_light() -> bool:
    """Some terminals give their background's colour number in COLORFGBG."""
    if chosen := os.environ.get("AGENTTOP_THEME"):
        return chosen.lower() == "light"
    return os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
