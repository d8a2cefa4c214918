"""The app with its views: moving between them, going back, and changing what they share."""

import shlex
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from textual.binding import Binding
from textual.screen import ModalScreen, Screen

from agenttop.model.span import NS_PER_S
from agenttop.runs.filters import Filters
from agenttop.tui.shell import prompts
from agenttop.tui.shell.app import BaseApp, BaseScreen
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.history import Location, Visit, Visits
from agenttop.tui.shell.keys import Shortcut
from agenttop.tui.shell.loading import LoadingScreen, Progress
from agenttop.tui.shell.preview import FilterPreview
from agenttop.tui.shell.view import ViewScreen
from agenttop.tui.shell.views import View

if TYPE_CHECKING:
    from agenttop.runs.repository import Repository
    from agenttop.runs.run_set import RunSet

FirstScreen: TypeAlias = Callable[[Context], Screen[Any]]

_PURPOSES = {
    View.OVERVIEW: "what changed, since when, and why",
    View.RUNS: "the list of runs",
    View.LIVE: "runs as they happen, as in top",
    View.PROFILE: "where time and money go",
    View.COMPARE: "the diff of two sets of runs",
}
_VIEW_KEYS = [
    Binding(view.key, f"view('{view}')", view.value, tooltip=f"{view.label}: {_PURPOSES[view]}", show=False)
    for view in View
]


class ShellApp(BaseApp):
    """Textual's stack holds the current view and what is open on top of it. The steps before are in the history."""

    BINDINGS = [
        *_VIEW_KEYS,
        Binding("W", "window", "window", tooltip="Change the time window", show=False),
        Binding("at", "source", "source", tooltip="Change the source", show=False),
        Binding("dollar_sign", "copy_command", "copy command", tooltip="Copy the command line for this view"),
    ]

    def __init__(
        self,
        context: Context,
        first: View | FirstScreen,
        options: Hashable,
        make_view: Callable[[View], ViewScreen[Any]],
        open_source: "Callable[[list[str]], Repository]",
        command: Sequence[str] = (),
    ) -> None:
        """`command` makes the first source, for one that no flags can name, such as a demo."""
        super().__init__(None if isinstance(first, View) else lambda: first(context))
        self.context, self._make_view, self._open_source = context, make_view, open_source
        view = first if isinstance(first, View) else None
        self._history = Visits(Location(view, context.repository, context.filters, options))
        self._command = command
        self._views: dict[View, ViewScreen[Any]] = {}
        # When the last run that was seen in each source ended.
        self._ends_ns: dict[Repository, int] = {}
        self.has_loaded = view is None
        # What was wrong with the sources, to be printed when the app ends.
        self.notices: dict[str, None] = {}

    def on_mount(self) -> None:
        if self._history.current.location.view is not None:
            self.call_next(self._enter)

    @property
    def can_go_back(self) -> bool:
        return super().can_go_back or len(self._history) > 1

    @property
    def recording_end_ns(self) -> int | None:
        """For a source that has had no run for an hour, its end. "15m" then means the 15 minutes before that."""
        repository = self.context.repository
        end_ns = None if repository.is_remote else self._ends_ns.get(repository)
        return end_ns if end_ns and abs(time.time_ns() - end_ns) > 3600 * NS_PER_S else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("window", "source"):
            return isinstance(self.screen, ViewScreen)
        if action == "view":
            return not isinstance(self.screen, LoadingScreen)
        return super().check_action(action, parameters)

    def more_commands(self) -> list[Shortcut]:
        taken = self.screen.active_bindings
        keys = (binding for binding in _VIEW_KEYS if binding.key in taken)
        return [Shortcut([each.key] * (taken[each.key].node is self), each, self, True) for each in keys]

    async def go(self, view: View, filters: Filters, options: Hashable = None, position: Any = None) -> None:
        """One step, which Esc undoes."""
        await self._visit(Location(view, self.context.repository, filters, options), position)

    async def start_over(self, view: View, repository: "Repository", position: Any = None) -> None:
        """The first screen gives way to a view, with nothing to go back to."""
        self._history = Visits(Location(view, repository, self.context.filters))
        self._history.current.position = position
        await self._enter()

    async def reload(self) -> None:
        self._leave()
        self.forget_runs()
        await self._enter()

    def forget_runs(self) -> None:
        """The next view to be shown reads the source again."""
        self.context.repository.refresh()
        self._history.forget_results()
        self.context = replace(self.context, runs=None)

    def set_runs(self, runs: "RunSet | None", notices: Sequence[str]) -> None:
        self.context, self.has_loaded = replace(self.context, runs=runs), True
        self.notices |= dict.fromkeys(notices)
        if runs is not None and runs.period and not runs.filters.where:
            repository = self.context.repository
            self._ends_ns[repository] = max(self._ends_ns.get(repository, 0), runs.period[1])

    def ask_for_filter(self, view: ViewScreen[Any]) -> None:
        view.leave()
        follows = view.FOLLOWS_TYPING and view.has_result and not self.context.repository.is_remote
        preview = FilterPreview(view, self._history.current, self._show_preview) if follows else None

        async def closed(filters: Filters | None) -> None:
            if preview is not None:
                preview.close()
            if filters is not None:
                await self._apply_filters(filters)
            elif preview is not None and preview.has_shown:
                await self._enter()

        typed = preview.follow if preview else None
        self.push_screen(prompts.filter_dialog(self.context.filters, view.known_values(), typed), closed)

    async def action_back(self) -> None:
        if super().can_go_back:
            self.pop_screen()
        elif len(self._history) > 1:
            self._leave()
            self._history.back()
            await self._enter()

    async def action_view(self, name: str) -> None:
        """The view comes back as it was left, with the filter and the window that hold now."""
        view, context = View(name), self.context
        if view is self._history.current.location.view and self.screen is self._views.get(view):
            return
        self._leave()
        earlier = self._history.latest(view, context.repository)
        options = earlier and self._views[view].lasting_options(earlier.location.options)
        await self.go(view, context.filters, options, earlier and earlier.position)

    def action_window(self) -> None:
        self.push_screen(prompts.window_dialog(self.context.filters, self.recording_end_ns), self._apply_filters)

    def action_columns(self) -> None:
        async def apply(columns: tuple[str, ...] | None) -> None:
            if columns is not None:
                self._leave()
                self.context = replace(self.context, columns=columns)
                await self._enter()

        if isinstance(view := self.screen, ViewScreen):
            hint = "The keys to show as columns, such as tenant.id or arg.order_id. `columns` under [app] keeps them."
            self.push_screen(prompts.keys_dialog("Columns", hint, self.context.columns, view.known_values()), apply)

    def action_source(self) -> None:
        async def apply(repository: "Repository | None") -> None:
            if repository is not None:
                await self._visit(replace(self._history.current.location, repository=repository, options=None))

        self.push_screen(prompts.source_dialog(self.context, self._open_source), apply)

    def action_copy_command(self) -> None:
        screens = (screen for screen in reversed(self.screen_stack) if isinstance(screen, BaseScreen))
        if (screen := next((screen for screen in screens if screen.command_words()), None)) is not None:
            source = screen.source_words()
            is_unnamed = not source and self._command and self.context.repository is self._history.first.repository
            line = shlex.join(["agenttop", *(self._command if is_unnamed else [*screen.command_words(), *source])])
            self.copy(line, f"{line}, which opens the demo at its start" if is_unnamed else line)

    async def _apply_filters(self, filters: Filters | None) -> None:
        if filters is not None:
            self._leave()
            visit = self._history.current
            await self._visit(replace(visit.location, filters=filters), visit.position)

    async def _show_preview(self, view: ViewScreen[Any], visit: Visit) -> None:
        self.context = replace(self.context, filters=visit.location.filters)
        await view.enter(visit, Progress(""))

    async def _visit(self, location: Location, position: Any = None) -> None:
        self._leave()
        visit = self._history.current
        on_top = [screen for screen in self.screen_stack[1:] if not isinstance(screen, ViewScreen | ModalScreen)]
        if location == visit.location and not on_top:
            visit.position = visit.position if position is None else position
        else:
            visit.screens = on_top
            for screen in visit.screens:
                self.install_screen(screen, f"kept {id(screen)}")
            self._history.add(location, position)
        # What is being read from files or a store serves the next view too.
        await self._enter(
            reads_on=location.repository is visit.location.repository and not location.repository.is_remote
        )

    def _leave(self) -> None:
        if (view := self._history.current.location.view) in self._views:
            self._views[view].leave()

    async def _enter(self, reads_on: bool = False) -> None:
        visit = self._history.current
        location = visit.location
        progress = Progress(f"Reading {location.repository.label}")
        for screen in self._views.values():
            screen.stop(progress if reads_on else None)
        is_same = (location.repository, location.filters) == (self.context.repository, self.context.filters)
        runs = self.context.runs if is_same else None
        self.context = replace(
            self.context,
            settings=location.repository.settings,
            repository=location.repository,
            filters=location.filters,
            runs=runs,
        )
        view = None if location.view is None else self._view(location.view)
        with self.batch_update():
            while len(self.screen_stack) > 1 and self.screen is not view:
                self.pop_screen()
            if view is not None:
                if self.screen is not view:
                    await self.push_screen(view)
                await view.enter(visit, progress)
            self._restore(visit.screens)

    def _restore(self, screens: list[Screen[Any]]) -> None:
        while screens:
            screen = screens.pop(0)
            self.uninstall_screen(screen)
            self.push_screen(screen)

    def _view(self, view: View) -> ViewScreen[Any]:
        if view not in self._views:
            self._views[view] = self._make_view(view)
            self.install_screen(self._views[view], view.value)
        return self._views[view]
