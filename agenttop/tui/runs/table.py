"""The table of runs, which takes the same time for a key whether it has a hundred rows or a million."""

from functools import partial
from typing import cast

from textual.binding import Binding
from textual.message import Message

from agenttop.model.errors import AgenttopError
from agenttop.render.core.columns import Column
from agenttop.runs.run_set import ListedRun
from agenttop.tui.runs.columns import MINOR, SORTS, run_columns
from agenttop.tui.runs.pages import RunPages
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.background import in_background
from agenttop.tui.widgets.table import ColumnList

_ROOM_FOR_NOTES = 10


class RunList(ColumnList[ListedRun]):
    DEFAULT_CSS = "RunList { height: 1fr; }"
    BINDINGS = [Binding("enter", "choose", "explore", tooltip="Open this run in the explorer")]

    class Resorted(Message):
        """The user chose another order. The owner answers with `show`."""

    def __init__(self) -> None:
        super().__init__(())
        self.pages: RunPages | None = None
        self._is_fetching = False

    def show(self, pages: RunPages, trace_id: str | None) -> None:
        """With the cursor on this run, which `pages` must have located, or else on the first."""
        self.pages, self.columns, self._is_fetching = pages, run_columns(pages), False
        titles = (column.title for column in self.columns if SORTS.get(column.title, column.title) == pages.order.sort)
        self.sorted_by, self.descending = next(titles, None), pages.order.descending
        self.set_count(len(pages.runs), self.cursor)
        self.move_to((trace_id and pages.index_of(trace_id)) or 0)
        self.post_message(self.Moved(self))

    def row_at(self, index: int) -> ListedRun | None:
        if self.pages is None:
            return None
        if not self._is_fetching and (missing := self.pages.missing_around(index)):
            self._is_fetching = True
            in_background(self, partial(self.pages.fetch, missing), self._fetched, self._failed)
        return self.pages.row_at(index)

    def cursor_moved(self, before: int) -> None:
        self.refresh_line(before + self.header_height)
        self.refresh_line(self.cursor + self.header_height)

    def room_wanted_beside(self, column: Column[ListedRun]) -> int:
        return _ROOM_FOR_NOTES if column.spare >= MINOR else 0

    def sort_by(self, column: Column[ListedRun] | None) -> None:
        """The newest and the most troubled come first, like the largest."""
        column = column or self.columns[0]
        self.sorted_by, self.descending = column.title, column.align != "l" or column.title == "notes"
        self.reorder()

    def reorder(self) -> None:
        self.refresh()
        self.post_message(self.Resorted())

    def _fetched(self, _: None) -> None:
        self._is_fetching = False
        self.refresh()
        self.post_message(self.Moved(self))

    def _failed(self, error: AgenttopError) -> None:
        """No page is asked for again, since drawing would then ask without end."""
        cast(BaseApp, self.app).tell(str(error), alarm=True)
