"""Lets a view follow the filter while it is being typed."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agenttop.runs.filters import Filters
from agenttop.tui.shell.background import Cancelled, in_background
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.view import ViewScreen


class FilterPreview:
    """One query runs at a time, for the latest line. A line that matches nothing leaves the view as it was.

    Such a line is usually a key or a value that is not finished yet.
    """

    def __init__(
        self, view: ViewScreen[Any], visit: Visit, show: Callable[[ViewScreen[Any], Visit], Awaitable[None]]
    ) -> None:
        self._view, self._visit, self._show = view, visit, show
        self._asked = self._wanted = visit.location.filters
        self._progress: Progress | None = None
        self._is_open = True
        self.has_shown = False

    def follow(self, filters: Filters) -> None:
        self._wanted = filters
        if self._progress is not None:
            self._progress.cancel()
        elif self._is_open and filters != self._asked:
            self._asked, self._progress = filters, Progress("")
            visit = Visit(replace(self._visit.location, filters=filters), self._visit.position)
            in_background(
                self._view, partial(self._load, visit, self._progress), self._finish, lambda _: self._finish(None)
            )

    def close(self) -> None:
        self._is_open = False
        if self._progress is not None:
            self._progress.cancel()

    def _load(self, visit: Visit, progress: Progress) -> Visit | None:
        context = replace(self._view.context, filters=visit.location.filters, runs=None)
        try:
            visit.result = loaded = self._view.load(context, visit, progress)
        except Cancelled:
            return None
        return None if loaded.result is None else visit

    async def _finish(self, visit: Visit | None) -> None:
        self._progress = None
        if visit is not None and self._is_open:
            self.has_shown = True
            await self._show(self._view, visit)
        self.follow(self._wanted)
