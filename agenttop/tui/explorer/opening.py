"""Opens a trace in the explorer, behind a progress bar."""

from collections.abc import Callable

from agenttop.analysis.result import Analysis
from agenttop.model.memory import collector_paused
from agenttop.tui.explorer.prepared import Prepared, prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.loading import LoadingScreen, Progress


def open_trace(label: str, get: Callable[[], Analysis]) -> LoadingScreen:
    """`get` runs in a thread, and may fetch the trace."""

    def work(_: Progress) -> Prepared:
        with collector_paused():
            return prepare(get())

    return LoadingScreen(label, work, ExplorerScreen)
