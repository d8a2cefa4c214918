"""Finds a trace on a backend. Results show as they are fetched."""

from textual.app import ComposeResult
from textual.binding import Binding

from agenttop.analysis.analyse import analyse
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.fleet.listing import Listing, row_of
from agenttop.fleet.search import Filters, search_backend, why_nothing
from agenttop.model.errors import AgenttopError
from agenttop.model.units import plural
from agenttop.runs.summary import RunSummary
from agenttop.sources.backends.backend import Backend
from agenttop.tui.explorer.opening import open_trace
from agenttop.tui.runs.search_form import SearchForm, with_field_names
from agenttop.tui.runs.trace_table import TraceTable
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.loading import Progress
from agenttop.tui.widgets.cells import Cell, Line, spread, wrapped
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines

_REFRESH_SECONDS = 0.2
_MOST_MESSAGE_LINES = 4


class _Search:
    """One search. Its thread appends, and the screen reads."""

    def __init__(self, filters: Filters) -> None:
        self.filters, self.progress = filters, Progress("Searching")
        self.rows: list[RunSummary] = []
        self.warnings: list[str] = []
        self.failure = ""
        self.running = True

    def run(self, backend: Backend, settings: Settings) -> None:
        for trace in search_backend(backend, self.filters, settings, self.warnings.append, self.progress):
            self.rows.append(row_of(trace, settings))
        if not self.rows:
            self.warnings.append(why_nothing(backend, self.filters))

    def stop(self) -> None:
        if self.running:
            self.running, self.progress.cancelled = False, True
            self.warnings.append("stopped, so the result is incomplete")


class SearchScreen(BaseScreen):
    AUTO_FOCUS = "TraceTable"
    BINDINGS = [
        Binding("slash,f", "edit", "filters", tooltip="Edit the filters; Enter there searches"),
        Binding("escape", "back", "back", tooltip="Leave the filters, stop the search, or leave a session"),
        Binding("t", "session", "session", tooltip="List the turns of this trace's session"),
        Binding("r", "search", "again", tooltip="Search again"),
        Binding("y,I", "copy_id", "copy id", tooltip="Copy the trace id"),
    ]

    def __init__(self, backend: Backend, settings: Settings, speeds: Speeds | None = None) -> None:
        super().__init__()
        self._backend, self._settings, self._speeds = backend, settings, speeds
        self._header, self._messages = Lines(self._title, classes="band"), Lines(self._message_lines)
        self._form, self._table = SearchForm(), TraceTable()
        self._search = _Search(Filters())
        # What the form held before `t` replaced it.
        self._before_session: dict[str, str] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._form, self._messages, self._table, KeyBar())

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, lambda: self._show() if self._search.running else None)
        self.action_search()

    def on_unmount(self) -> None:
        self._search.stop()

    def on_input_submitted(self) -> None:
        self._before_session = None
        self.action_search()

    def on_line_list_chosen(self) -> None:
        if (row := self._table.selected) is not None:
            self.app.push_screen(open_trace(f"Fetching {row.trace_id}", lambda: self._fetch(row.trace_id)))

    def action_edit(self) -> None:
        self.set_focus(self._form.query("Input").first())

    def action_search(self) -> None:
        try:
            filters = self._form.filters()
        except AgenttopError as error:
            self._search.failure = str(error)
        else:
            self._search.stop()
            self._search = search = _Search(filters)
            self._table.set_rows([])
            self.set_focus(self._table)
            in_background(
                self,
                lambda: search.run(self._backend, self._settings),
                lambda _: self._finish(search, ""),
                lambda error: self._finish(search, str(error)),
            )
        self._show()

    def action_session(self) -> None:
        if (row := self._table.selected) is None or not row.session:
            self.base_app.tell("This trace names no session.")
            return
        self._before_session = self._before_session or self._form.typed()
        older = row.start_ns < Filters(session=row.session).window()[0]
        window = {name: self._before_session[name] for name in ("since", "until")} if older else {}
        self._form.fill(session=row.session, **window)
        self.action_search()

    def action_back(self) -> None:
        if not self._table.has_focus:
            self.set_focus(self._table)
        elif self._search.running:
            self._search.stop()
            self._show()
        elif self._before_session is not None:
            self._form.fill(**self._before_session)
            self.on_input_submitted()

    def action_copy_id(self) -> None:
        if (row := self._table.selected) is not None:
            self.base_app.copy_trace_id(row.trace_id)

    def _fetch(self, trace_id: str) -> Analysis:
        trace = self._backend.fetch(trace_id).as_trace(self._settings.correct_skew)
        return analyse(trace, self._settings, self._speeds)

    def _finish(self, search: _Search, failure: str) -> None:
        search.running, search.failure = False, failure
        self._show()

    def _show(self) -> None:
        search = self._search
        if len(search.rows) != self._table.count:
            self._table.show(Listing.of(search.rows[:], search.filters.session, []), newest_first=True)
        self._header.redraw()
        self._messages.redraw()

    def _title(self, width: int) -> list[Line]:
        search, session = self._search, self._search.filters.session
        found = (
            f"Session {session}: {plural(self._table.count, 'turn')}" if session else plural(self._table.count, "trace")
        )
        title = [Cell(f" {found}", "strong"), Cell(f"  in {self._backend.name}", "quiet")]
        working = [Cell(" searching ", "quiet"), *search.progress.bar(width // 5), Cell(" ")]
        return [spread(title, working if search.running else [], width)]

    def _message_lines(self, width: int) -> list[Line]:
        search = self._search
        messages = [Cell(search.failure, "alarm"), *(Cell(text, "warning") for text in search.warnings[-2:])]
        lines = [line for text, ink in messages if text for line in wrapped(with_field_names(text), width, ink)]
        return lines[:_MOST_MESSAGE_LINES]
