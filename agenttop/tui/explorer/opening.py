"""Opens a trace in the explorer, behind a progress bar."""

from collections.abc import Callable

from agenttop.analysis.analyse import analyse
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.fleet.profile.shelf import Shelf
from agenttop.model.memory import collector_paused
from agenttop.tui.explorer.prepared import Prepared, prepare, prepare_in
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import LoadingScreen, Progress


def open_run(
    context: Context, trace_id: str, span: int | str | Callable[[], int | None] | None = None
) -> LoadingScreen:
    """With `span` it opens on that span's detail. That is an index, an id, or a slow function that finds the index."""

    def work(_: Progress) -> tuple[Prepared, int | None]:
        prepared = prepare_in(context, context.repository.trace(trace_id))
        wanted, spans = span() if callable(span) else span, enumerate(prepared.analysis.trace.spans)
        return prepared, next((at for at, found in spans if wanted in (at, found.span_id)), None)

    return LoadingScreen(f"Opening {trace_id}", work, lambda ready: ExplorerScreen(*ready))


def open_trace(label: str, get: Callable[[], Analysis], span: int | None = None) -> LoadingScreen:
    """`get` runs in a thread, and may fetch the trace. With `span`, it opens on that span's detail."""

    def work(_: Progress) -> Prepared:
        with collector_paused():
            return prepare(get())

    return LoadingScreen(label, work, lambda prepared: ExplorerScreen(prepared, span))


def open_example(shelf: Shelf, trace_id: str, span: int | None, settings: Settings, speeds: Speeds) -> LoadingScreen:
    return open_trace(f"Opening {trace_id}", lambda: analyse(shelf.take(trace_id), settings, speeds), span)
