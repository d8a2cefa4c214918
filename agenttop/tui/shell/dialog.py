"""One line of typing at the foot of the screen, with suggestions above it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from agenttop.model.errors import AgenttopError
from agenttop.model.text import one_line
from agenttop.tui.shell.background import in_background
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, width_of, wrapped
from agenttop.tui.widgets.lines import Lines

Answer = TypeVar("Answer")
_MOST_SHOWN = 8
_LONGEST_LINE = 4000
_WIDEST_LABEL = 56


class Suggestion(NamedTuple):
    label: str
    # The whole line, once this is taken.
    line: str
    note: str = ""
    # False where more must be typed, as after a key and its operator.
    is_whole: bool = True


# Runs in a thread, so it may query the runs.
Suggest: TypeAlias = Callable[[str], Sequence[Suggestion]]


class InputDialog(ModalScreen[Answer]):
    """Gives what `parse` makes of the line. It stays open, and says why, while `parse` refuses the line.

    With `replace_text`, typing replaces the text that is offered; otherwise it adds to it.
    `typed` hears of every line that `parse` accepts on the way.
    """

    DEFAULT_CSS = """
    InputDialog { background: transparent; }
    InputDialog Vertical { dock: bottom; height: auto; background: $panel; }
    InputDialog Horizontal { height: 1; }
    InputDialog #sign { width: 2; }
    InputDialog Input { width: 1fr; }
    """
    BINDINGS = [
        Binding("escape", "dismiss"),
        Binding("ctrl+c", "app.quit", priority=True),
        Binding("tab", "complete", priority=True),
        Binding("down,ctrl+n", "move(1)", priority=True),
        Binding("up,shift+tab,ctrl+p", "move(-1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        hint: str,
        parse: Callable[[str], Answer],
        text: str = "",
        suggest: Suggest | None = None,
        sign: str = ">",
        replace_text: bool = False,
        typed: Callable[[Answer], object] | None = None,
    ) -> None:
        super().__init__()
        self._typed = typed
        self._title, self._hint, self._parse, self._suggest, self._sign = title, hint, parse, suggest, sign
        self._input = Input(one_line(text, _LONGEST_LINE), select_on_focus=replace_text)
        self._input.cursor_blink = False
        self._heading, self._list = Lines(self._heading_lines), Lines(self._list_lines)
        self._problem = ""
        self._suggestions: Sequence[Suggestion] = ()
        # The line that the suggestions are for.
        self._suggested_for: str | None = None
        self._is_suggesting = self._completes_on_arrival = False
        self._chosen: int | None = None

    def compose(self) -> ComposeResult:
        with Vertical():
            yield from (self._heading, self._list)
            with Horizontal():
                yield Lines(lambda _: [[Cell(f" {self._sign}", "heading")]], id="sign")
                yield self._input

    def on_mount(self) -> None:
        # A notice would cover what this says of a mistake.
        self.app.clear_notifications()
        self._ask_for_suggestions()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._problem, self._chosen = "", None
        if self._typed is not None:
            with suppress(AgenttopError):
                self._typed(self._parse(event.value.strip()))
        self._ask_for_suggestions()
        self._redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self._chosen is None or self._take(self._chosen).is_whole:
            self._submit()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self._list) if event.widget is self._list else None
        if at is not None and self._take(self._first_shown + at.y).is_whole:
            self._submit()

    def action_complete(self) -> None:
        if self._is_suggesting:
            self._completes_on_arrival = True
        elif self._suggestions:
            self._take(self._chosen or 0)

    def action_move(self, step: int) -> None:
        if self._suggestions:
            start = self._chosen if self._chosen is not None else -1 if step > 0 else 0
            self._chosen = (start + step) % len(self._suggestions)
            self._redraw()

    def _take(self, index: int) -> Suggestion:
        suggestion, self._chosen = self._suggestions[index], None
        self._input.value = one_line(suggestion.line, _LONGEST_LINE)
        self._input.action_end()
        return suggestion

    def _submit(self) -> None:
        if self.app.screen is not self:
            return
        try:
            self.dismiss(self._parse(self._input.value.strip()))
        except AgenttopError as error:
            self._problem = str(error)
            self._redraw()

    def _ask_for_suggestions(self) -> None:
        """One query at a time: what is typed meanwhile is looked up when it returns."""
        line = self._input.value
        if self._suggest is not None and not self._is_suggesting and line != self._suggested_for:
            self._is_suggesting = True
            show = partial(self._show_suggestions, line)
            in_background(self, partial(self._suggest, line), show, lambda _: show(()))

    def _show_suggestions(self, line: str, suggestions: Sequence[Suggestion]) -> None:
        self._is_suggesting, self._suggested_for, self._suggestions, self._chosen = False, line, suggestions, None
        self._ask_for_suggestions()
        if self._completes_on_arrival:
            self._completes_on_arrival = False
            self.action_complete()
        self._redraw()

    def _redraw(self) -> None:
        self._heading.redraw()
        self._list.redraw()

    @property
    def _room(self) -> int:
        return max(min(_MOST_SHOWN, self.app.size.height // 3), 1)

    @property
    def _first_shown(self) -> int:
        return max((self._chosen or 0) - self._room + 1, 0)

    def _heading_lines(self, width: int) -> list[Line]:
        keys = "tab completes · ↑ ↓ choose · " * bool(self._suggestions) + "esc cancels"
        more = f" {len(self._suggestions):,} choices" * (len(self._suggestions) > self._room)
        title = rule([Cell(f" {self._title}", "heading"), Cell(more, "quiet")], width, [Cell(keys, "quiet")])
        return [title, *wrapped(self._problem or self._hint, width, "alarm" if self._problem else "quiet")]

    def _list_lines(self, width: int) -> list[Line]:
        shown = list(enumerate(self._suggestions))[self._first_shown : self._first_shown + self._room]
        size = min(max((width_of([Cell(each.label)]) for _, each in shown), default=0), _WIDEST_LABEL)
        return [
            [
                Cell(" ▶ " if index == self._chosen else "   ", "accent"),
                Cell(fit(each.label, size + 2), "heading" if index == self._chosen else "plain"),
                Cell(each.note, "quiet"),
            ]
            for index, each in shown
        ]
