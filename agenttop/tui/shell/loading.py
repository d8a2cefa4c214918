"""The screen that shows while something slow is read."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from agenttop.model.errors import AgenttopError
from agenttop.model.units import percent
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import Cancelled, in_background
from agenttop.tui.widgets.cells import Cell, Line, fit, spread
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines

FRAME_SECONDS = 0.1


class Progress:
    """Written by the thread that works and read by the one that draws. Call it with what is done, and the total."""

    def __init__(self, stage: str) -> None:
        self.label, self.cancelled = stage, False
        self.share: float | None = None
        self._began, self._is_first_stage = monotonic(), True
        self._successor: Progress | None = None

    @property
    def seconds(self) -> float:
        return monotonic() - self._began

    def __call__(self, done: float, total: float | None) -> None:
        if self._successor is not None:
            self._successor(done, total)
        elif self.cancelled:
            raise Cancelled
        self.share = min(done / total, 1) if total else None

    def stage(self, label: str) -> None:
        self._successor, self._is_first_stage = None, False
        self(0, None)
        self.label = label

    def cancel(self, successor: "Progress | None" = None) -> None:
        """The first stage goes on for a `successor` that needs the same done, such as the reading of a file."""
        self._successor, self.cancelled = successor if self._is_first_stage else None, True

    def lines(self, width: int) -> list[Line]:
        figures = ("" if self.share is None else f"  {percent(self.share)}") + f"  {int(self.seconds)} s"
        return [self._bar(width), spread([Cell(self.label)], [Cell(figures, "quiet")], width)]

    def _bar(self, width: int) -> Line:
        """With no known total, a short piece runs to and fro."""
        start, length = 0, round((self.share or 0) * width)
        if self.share is None:
            length = width // 6
            start = abs(int(monotonic() / FRAME_SECONDS) * 2 % (2 * (width - length) or 1) - (width - length))
        return [Cell("─" * start, "faint"), Cell("━" * length, "accent"), Cell("─" * (width - start - length), "faint")]


class LoadingScreen(BaseScreen):
    """Runs `work` in a thread, then gives way to the screen that `then` makes of its result, if any.

    If the work fails and there is no screen to go back to, the app ends with that error.
    """

    DEFAULT_CSS = """
    LoadingScreen { align: center middle; }
    LoadingScreen #progress { width: 100%; max-width: 64; padding: 0 2; }
    """
    BINDINGS = [Binding("escape", "app.back", "cancel", tooltip="Stop loading")]

    def __init__(self, label: str, work: Callable[[Progress], Any], then: Callable[[Any], Screen[Any] | None]) -> None:
        super().__init__()
        self._progress, self._work, self._then = Progress(label), work, then
        self._finish: Callable[[], object] | None = None

    @property
    def is_working(self) -> bool:
        return True

    def compose(self) -> ComposeResult:
        yield Lines(self._lines, id="progress")
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_interval(FRAME_SECONDS, self._tick)
        # After the first frame, which would otherwise compete with the work for the interpreter.
        self.call_after_refresh(in_background, self, lambda: self._work(self._progress), self._done, self._failed)

    def on_unmount(self) -> None:
        self._progress.cancel()

    def _done(self, result: object) -> None:
        self._finish = lambda: self._give_way(self._then(result))
        self._tick()

    def _failed(self, error: AgenttopError) -> None:
        self._finish = lambda: self.base_app.back_with_error(error)
        self._tick()

    def _give_way(self, screen: Screen[Any] | None) -> None:
        if screen is not None:
            self.app.switch_screen(screen)

    def _tick(self) -> None:
        # An overlay may be open above this screen, and must not be the one that is replaced.
        if self._finish is not None and self.app.screen is self:
            finish, self._finish = self._finish, None
            finish()
        self.query_one("#progress", Lines).redraw()

    def _lines(self, width: int) -> list[Line]:
        return [[Cell(fit("agenttop", width), "heading")], [], *self._progress.lines(width)]
