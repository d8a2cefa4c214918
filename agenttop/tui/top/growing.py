"""A run in the explorer, where it keeps growing."""

from time import monotonic

from agenttop.analysis.analyse import analyse
from agenttop.live.repository import held_trace
from agenttop.live.requests import GetRun
from agenttop.live.service import LiveService
from agenttop.model.errors import AgenttopError, TraceNotFoundError
from agenttop.tui.explorer.prepared import Prepared, prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.loading import LoadingScreen

_REFRESH_S = 1
# A long run is analysed less often, so that it takes at most this share of the time.
_WORK_SHARE = 0.2


class _RunReader:
    def __init__(self, service: LiveService, trace_id: str) -> None:
        self._service, self._trace_id = service, trace_id
        self._span_count = 0
        self.rests_until = 0.0

    def read(self) -> Prepared:
        began = monotonic()
        run = self._service.ask(GetRun(self._trace_id))
        self._span_count = run.summary.span_count if run else 0
        if (trace := held_trace(self._service, self._trace_id)) is None:
            raise TraceNotFoundError("that run's spans have been evicted; --store or --record keeps them")
        prepared = prepare(analyse(trace, self._service.plan.settings))
        self.rests_until = began + (monotonic() - began) / _WORK_SHARE
        return prepared

    def read_if_grown(self) -> Prepared | None:
        run = self._service.ask(GetRun(self._trace_id))
        return self.read() if run and run.summary.span_count != self._span_count else None


class GrowingScreen(ExplorerScreen):
    def __init__(self, reader: _RunReader, prepared: Prepared, span_id: str | None) -> None:
        spans = prepared.analysis.trace.spans
        super().__init__(prepared, next((index for index, span in enumerate(spans) if span.span_id == span_id), None))
        self._reader = reader

    def on_mount(self) -> None:
        self._wait_for_growth()

    def _wait_for_growth(self, _: AgenttopError | None = None) -> None:
        self.set_timer(max(self._reader.rests_until - monotonic(), _REFRESH_S), self._look_for_growth)

    def _look_for_growth(self) -> None:
        in_background(self, self._reader.read_if_grown, self._show_growth, self._wait_for_growth)

    def _show_growth(self, prepared: Prepared | None) -> None:
        if prepared:
            self.update(prepared)
        self._wait_for_growth()


def open_growing_run(service: LiveService, trace_id: str, span_id: str | None = None) -> LoadingScreen:
    reader = _RunReader(service, trace_id)
    return LoadingScreen(
        "Analysing the run", lambda _: reader.read(), lambda first: GrowingScreen(reader, first, span_id)
    )
