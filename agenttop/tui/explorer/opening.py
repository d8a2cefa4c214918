"""Opens a trace in the explorer, behind a progress bar."""

from collections.abc import Callable

from agenttop.analysis.analyse import analyse
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.fleet.profile.shelf import Shelf
from agenttop.model.memory import collector_paused
from agenttop.tui.explorer.prepared import Prepared, prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.loading import LoadingScreen, Progress


def open_trace(label: str, get: Callable[[], Analysis], span: int | None = None) -> LoadingScreen:
    """`get` runs in a thread, and may fetch the trace. With `span`, it opens on that span's detail."""

    def work(_: Progress) -> Prepared:
        with collector_paused():
            return prepare(get())

    return LoadingScreen(label, work, lambda prepared: ExplorerScreen(prepared, span))


def open_example(shelf: Shelf, trace_id: str, span: int | None, settings: Settings, speeds: Speeds) -> LoadingScreen:
    return open_trace(f"Opening {trace_id}", lambda: analyse(shelf.take(trace_id), settings, speeds), span)
