"""Opens a trace in the explorer, behind a progress bar."""

from collections.abc import Callable

from agenttop.tui.explorer.prepared import Prepared, prepare_in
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
