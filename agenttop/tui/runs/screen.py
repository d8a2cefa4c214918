"""The Runs view: the runs that match, and the way into each."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.binding import Binding
from textual.widget import Widget

from agenttop.model.errors import AgenttopError
from agenttop.model.units import count, plural
from agenttop.runs.conditions import Condition
from agenttop.runs.filters import Filters
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import RunSummary
from agenttop.tui.conversation.opening import open_conversation
from agenttop.tui.runs.columns import SORTS
from agenttop.tui.runs.opening import open_at_culprit
from agenttop.tui.runs.pages import RunPages
from agenttop.tui.runs.table import RunList
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.help import symbol_lines
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.view import ViewScreen
from agenttop.tui.shell.views import Order, RunsPosition, View
from agenttop.tui.widgets.cells import Cell, Line, fit_line, joined
from agenttop.tui.widgets.lines import Lines


class RunsScreen(ViewScreen[RunPages]):
    VIEW = View.RUNS
    FOLLOWS_TYPING = True
    BINDINGS = [
        Binding("t", "conversation", "conversation", tooltip="Read this run's conversation, turn by turn"),
        Binding("plus,equals_sign", "app.columns", "columns", tooltip="Show more columns, from any key"),
        Binding("u", "same('user')", "user's runs", tooltip="List the runs of this run's user"),
        Binding("c", "same('session')", "turns", tooltip="List the turns of this run's conversation"),
        Binding("y,I", "copy_id", "copy id", tooltip="Copy the trace id"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._table, self._detail = RunList(), Lines(self._detail_lines, classes="band")
        self._order: Order | None = None
        # Stands for the latest change of order or columns, while its rows are fetched.
        self._rearranging: object | None = None

    def compose_body(self) -> Iterable[Widget]:
        return self._table, self._detail

    def analyse(self, context: Context, runs: RunSet, visit: Visit, progress: Progress) -> RunPages:
        return _pages(runs, visit.position or RunsPosition(None), context.columns)

    async def show(self, result: RunPages, position: RunsPosition | None) -> None:
        position = position or RunsPosition(None)
        if position.on_slowest:
            position = RunsPosition(result.slowest)
        self._order, self._rearranging = position.order, None
        self._table.show(result, position.trace_id)
        self.set_focus(self._table)
        is_elsewhere = position.trace_id is not None and result.index_of(position.trace_id) is None
        if is_elsewhere or (result.order, result.keys) != (_order_of(result.runs, position), self.context.columns):
            self._rearrange(position)

    @property
    def position(self) -> RunsPosition:
        return RunsPosition(self._run.trace_id if self._run else None, self._order)

    def lasting_options(self, options: Any) -> None:
        return None

    def status(self) -> Line:
        return [Cell("sorting… ", "quiet")] * (self._rearranging is not None) + super().status()

    def legend(self) -> list[Line]:
        meanings = {"≥": "at least: a part is unknown", "?": "unknown", "–": "not recorded for this run"}
        return [*symbol_lines(meanings), *super().legend()]

    def on_line_list_moved(self) -> None:
        self._detail.redraw()

    def on_line_list_chosen(self) -> None:
        if self._run is not None and self.has_result:
            self.app.push_screen(open_at_culprit(self.context, self.result.runs, self._run.trace_id, self.options))

    def on_run_list_resorted(self) -> None:
        title = self._table.sorted_by or "start"
        self._order = Order(SORTS.get(title, title), self._table.descending)
        self._rearrange(self.position)

    def action_conversation(self) -> None:
        if self._run is not None:
            self.app.push_screen(open_conversation(self.context, self._run.trace_id))

    async def action_same(self, key: str) -> None:
        """In place of the filter, which may have picked this run for being slow or failed."""
        if (run := self._run) is None:
            return
        if (value := getattr(run, key)) is None:
            self.base_app.tell(f"This run has no {key} id")
            return
        filters = self.context.filters
        window = Filters() if filters.began_in_window else Filters(filters.since_ns, filters.until_ns)
        await self.list_runs(window.narrowed(Condition.equal(key, value)), run.trace_id)

    def action_copy_id(self) -> None:
        if self._run is not None:
            self.base_app.copy_trace_id(self._run.trace_id)

    @property
    def _run(self) -> RunSummary | None:
        return row.summary if (row := self._table.selected) else None

    def _rearrange(self, position: RunsPosition) -> None:
        def done(pages: RunPages | None) -> None:
            if self._rearranging is work:
                self._rearranging = None
                self.header.redraw()
                if pages is not None and self.has_result and pages.runs is self.result.runs:
                    self._table.show(pages, position.trace_id)

        def failed(error: AgenttopError) -> None:
            self.base_app.tell(str(error), alarm=True)
            done(None)

        self._rearranging = work = partial(_pages, self.result.runs, position, self.context.columns)
        self.header.redraw()
        in_background(self, work, done, failed)

    def _detail_lines(self, width: int) -> list[Line]:
        if (run := self._run) is None:
            return [[], []]
        owner = {"user": run.user, "session": run.session, "version": run.version}
        facts = [
            Cell(run.trace_id, "strong"),
            Cell(run.agent or run.name),
            Cell(f"{count(run.tokens)} tokens", "quiet"),
        ]
        facts.append(Cell(plural(run.span_count, "span"), "quiet"))
        more = [Cell(f"{name} {value}", "quiet") for name, value in owner.items() if value]
        error = Cell(run.error or next(iter(run.errors), ""), "alarm")
        return [fit_line([Cell(" "), *joined(cells)], width) for cells in (facts, [error, *more])]


def _order_of(runs: RunSet, position: RunsPosition) -> Order:
    return position.order or Order("start", descending=runs.filters.session_asked is None)


def _pages(runs: RunSet, position: RunsPosition, keys: tuple[str, ...]) -> RunPages:
    return RunPages(runs, _order_of(runs, position), keys).locate(position.trace_id)
