"""Work that a key asks for, and that is slow on a large trace."""

from collections.abc import Callable

from agenttop.model.errors import AgenttopError
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import Result, in_background


class BackgroundTasks:
    """Runs such work in a thread if the trace is large. If several overlap, only the last result is used."""

    def __init__(self, screen: BaseScreen, navigator: Navigator) -> None:
        self._screen, self._navigator = screen, navigator
        self._awaited: object = None

    def run(
        self, notice: str, work: Callable[[], Result], done: Callable[[Result], object], always_slow: bool = False
    ) -> None:
        if not (always_slow or self._navigator.prepared.is_large):
            done(work())
            return
        app = self._screen.base_app

        def finish(result: Result) -> None:
            if self._awaited is work:
                app.clear_notifications()
                done(result)

        self._awaited = work
        app.tell(notice)
        in_background(self._screen, work, finish, self.report_error)

    def report_error(self, error: AgenttopError) -> None:
        self._screen.base_app.tell(str(error), alarm=True)

    def cancel(self) -> None:
        self._awaited = None
