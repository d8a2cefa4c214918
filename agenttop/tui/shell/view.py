"""What the five views share: the header, loading in the background, and the key that filters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from agenttop.fleet.lookups import KnownValues, SetValues
from agenttop.model.errors import AgenttopError, SourceError
from agenttop.model.units import moment, plural
from agenttop.runs.filters import Filters
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.filter_line import filter_text, window_label
from agenttop.tui.shell.header import HeaderFacts, ViewHeader
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import FRAME_SECONDS, Progress
from agenttop.tui.shell.views import Culprit, RunsPosition, View
from agenttop.tui.widgets.cells import Cell, Line, fit_line, wrapped
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.lines import Lines

if TYPE_CHECKING:
    from agenttop.runs.run_set import RunSet
    from agenttop.tui.shell.navigation import ShellApp

Result = TypeVar("Result")
# Until then the previous result stays on the screen, so that a quick query does not flicker.
_BLANK_AFTER_SECONDS = 0.15
_MOST_NOTICE_LINES = 2
# The header and the key bar.
_FRAME_LINES = 3
_ALWAYS_ALLOWED = ("filter", "back", "refresh")


@dataclass(frozen=True)
class ViewContent(Generic[Result]):
    runs: "RunSet | None"
    # None when no run matches. A notice then says why.
    result: Result | None
    notices: Sequence[str] = ()
    # It is still true when the user comes back to it.
    is_lasting: bool = True


class ViewScreen(BaseScreen, Generic[Result]):
    """There is one screen for each view, and it shows whichever visit it is given.

    A subclass works out its result in `analyse`, on a thread, and draws it in `show`.
    """

    VIEW: ClassVar[View]
    # Leaves out traces with no agent work, which would dilute its figures.
    FLEET_ONLY = False
    # It is quick enough to follow the filter as that is typed.
    FOLLOWS_TYPING = False
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    ViewScreen { overflow: hidden; }
    ViewScreen #body { height: 1fr; }
    ViewScreen #waiting { height: 1fr; align: center middle; }
    ViewScreen #waiting Lines { width: 100%; max-width: 76; padding: 0 2; }
    """
    BINDINGS = [
        Binding("slash,f", "filter", "filter", tooltip="Filter the runs, in every view"),
        Binding("escape", "back", "back", tooltip="Stop loading, or go back one step"),
        Binding("r", "refresh", "reload", tooltip="Read the source again", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.header = ViewHeader(self.VIEW, self.header_facts)
        self.body = Container(id="body")
        self._message, self._notices = Lines(self._message_lines), Lines(self._notice_lines)
        self._waiting = Container(self._message, id="waiting")
        self._visit: Visit | None = None
        # At most one of these three is set.
        self._progress: Progress | None = None
        self._loaded: ViewContent[Result] | None = None
        self._problem = ""

    def load(self, context: Context, visit: Visit, progress: Progress) -> ViewContent[Result]:
        """Runs in a thread."""
        runs = context.repository.runs(context.filters, progress) if context.runs is None else context.runs
        if not len(runs):
            return ViewContent(runs, None, [*runs.notices, context.repository.why_nothing(context.filters)])
        chosen = runs.for_fleet if self.FLEET_ONLY else runs
        return ViewContent(runs, self.analyse(context, chosen, visit, progress), chosen.notices)

    def analyse(self, context: Context, runs: "RunSet", visit: Visit, progress: Progress) -> Result:
        raise NotImplementedError

    async def show(self, result: Result, position: Any) -> None:
        """`position` is None, or what the property of that name once gave."""
        raise NotImplementedError

    @property
    def position(self) -> Any:
        """What it takes to put the tab, the order and the cursor back as they are now."""
        return None

    def lasting_options(self, options: Any) -> Any:
        """The part of its options that the view keeps when the user comes back to it from another view."""
        return options

    def option_words(self) -> list[str]:
        """The flags that give the view's options."""
        return []

    def compose_body(self) -> Iterable[Widget]:
        return ()

    def status(self) -> Line:
        runs = self._loaded.runs if self._loaded else None
        return [] if runs is None else [Cell(plural(len(runs), "run"), "strong")]

    @property
    def shell(self) -> "ShellApp":
        return cast("ShellApp", self.app)

    @property
    def options(self) -> Any:
        return self._visit.location.options if self._visit else None

    @property
    def result(self) -> Result:
        """For the view's own keys, which are off while there is none."""
        assert self._loaded is not None and self._loaded.result is not None
        return self._loaded.result

    @property
    def notices(self) -> Sequence[str]:
        return self._loaded.notices if self._loaded else ()

    @property
    def is_working(self) -> bool:
        return self._progress is not None

    @property
    def has_result(self) -> bool:
        return self._loaded is not None and self._loaded.result is not None

    @property
    def body_height(self) -> int:
        """Known before the body has been laid out."""
        width, height = self.app.size
        return height - _FRAME_LINES - len(self._notice_lines(width))

    def command_words(self) -> list[str]:
        return [self.VIEW.value, *self.context.filters.words(), *self.option_words()]

    def legend(self) -> list[Line]:
        return [line for notice in self.notices for line in wrapped(f"! {notice}", 72, "warning", 0)]

    def known_values(self) -> Callable[[], KnownValues | None]:
        """Gives, in a thread, the keys and values that the prompts offer: those of all the runs in the window."""
        runs, filters = self.context.runs, self.context.filters
        window = Filters(filters.since_ns, filters.until_ns)
        return cache(lambda: None if runs is None else SetValues(runs if filters == window else runs.where(window)))

    def compose(self) -> ComposeResult:
        yield from (self.header, self._notices, self._waiting)
        with self.body:
            yield from self.compose_body()
        yield KeyBar()

    def on_mount(self) -> None:
        self._clock = self.set_interval(FRAME_SECONDS, self._redraw, pause=True)

    def on_unmount(self) -> None:
        self.stop()

    async def enter(self, visit: Visit, progress: Progress) -> None:
        self._visit, self._loaded, self._problem = visit, None, ""
        if visit.result is not None:
            await self._present(visit.result)
            return
        self._progress = progress
        self.set_focus(None)
        self._clock.resume()
        self._redraw()
        work = partial(self.load, self.context, visit, progress)
        in_background(self, work, partial(self._finish, progress), partial(self._fail, progress))

    def leave(self) -> None:
        if self._visit is not None and self.has_result:
            self._visit.position = self.position

    def stop(self, successor: Progress | None = None) -> None:
        if self._progress is not None:
            self._progress.cancel(successor)
            self._progress = None
            self._clock.pause()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "back":
            return self.base_app.can_go_back or self._progress is not None or None
        return self.has_result or action in _ALWAYS_ALLOWED

    async def list_runs(self, filters: Filters, select: str | None = None, culprit: Culprit | None = None) -> None:
        """Drills down: the Runs view with these filters, and the cursor on this trace."""
        await self.shell.go(View.RUNS, filters, culprit, RunsPosition(select))

    def action_filter(self) -> None:
        self.shell.ask_for_filter(self)

    async def action_refresh(self) -> None:
        await self.shell.reload()

    async def action_back(self) -> None:
        if self.base_app.can_go_back:
            await self.base_app.action_back()
        elif self._progress is not None:
            self.stop()
            self._problem = "Stopped."
            self._redraw()

    async def _finish(self, progress: Progress, loaded: ViewContent[Result]) -> None:
        if progress is self._progress and self._visit is not None:
            self.stop()
            self._visit.result = loaded if loaded.is_lasting else None
            await self._present(loaded)

    def _fail(self, progress: Progress, error: AgenttopError) -> None:
        """A mistake on the command line ends the app. A backend that is down can be tried again."""
        if progress is self._progress:
            self.stop()
            if not (self.shell.has_loaded or isinstance(error, SourceError)):
                self.base_app.fail(error)
            self._problem = str(error)
            self._redraw()

    async def _present(self, loaded: ViewContent[Result]) -> None:
        self._loaded = loaded
        self.shell.set_runs(loaded.runs, loaded.notices if self.has_result else ())
        with self.app.batch_update():
            self._redraw()
            if loaded.result is not None and self._visit is not None:
                await self.show(loaded.result, self._visit.position)
            else:
                self.set_focus(None)
        self.refresh_bindings()

    def _redraw(self) -> None:
        is_brief = self._progress is not None and self._progress.seconds < _BLANK_AFTER_SECONDS
        self.body.display = self.has_result or (is_brief and self.body.display)
        self._waiting.display = not self.body.display
        for lines in (self.header, self._notices, self._message):
            lines.redraw()
        self.refresh_bindings()

    def header_facts(self) -> HeaderFacts:
        context = self.context
        filters, runs = context.filters, self._loaded.runs if self._loaded else None
        period, asked = runs.period if runs else None, (filters.since_ns, filters.until_ns)
        ends = asked if any(asked) else period or asked
        unset = "default" if context.repository.is_remote else "all"
        window = Cell(window_label(*ends) or unset, "warning" if any(asked) else "quiet")
        days = {moment(ns).date() for ns in (*ends, *(period or ())) if ns is not None}
        short = window_label(*ends, dated=False) if len(days) == 1 else ""
        status = self.status() if self._progress is None else [Cell("loading…", "quiet")]
        in_force = filter_text(filters.narrowed(*context.repository.where))
        return HeaderFacts(context.repository.label, window, short, in_force, status)

    def _notice_lines(self, width: int) -> list[Line]:
        notices = self.notices if self.has_result else ()
        more = f" ({len(notices) - 1} more under ?)" * (len(notices) > 1)
        lines = wrapped(f"! {notices[0]}{more}", width, "warning") if notices else []
        if len(lines) <= _MOST_NOTICE_LINES:
            return lines
        *whole, cut = lines[:_MOST_NOTICE_LINES]
        rest = Cell(" (more under ?) ", "warning")
        return [*whole, [*fit_line([*cut, Cell(" …", "warning")], width - len(rest.text)), rest]]

    def _message_lines(self, width: int) -> list[Line]:
        if self._progress is not None:
            return self._progress.lines(width)
        problems = wrapped(self._problem, width, "alarm") if self._problem else [[Cell(" No runs", "strong")]]
        notices = [line for notice in self.notices for line in wrapped(notice, width)]
        keys = "/ changes the filter, W the window and @ the source; r reads it again."
        return [*problems, *notices, [], *wrapped(keys, width, "quiet")]
