"""The Live view: the fleet as it runs, like htop."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from threading import Thread
from typing import Any, NamedTuple

from textual.binding import Binding
from textual.widget import Widget

from agenttop.fleet.lookups import KnownValues, SummaryValues
from agenttop.live.requests import GetStatus
from agenttop.model.span import NS_PER_S
from agenttop.model.units import duration
from agenttop.runs.conditions import Condition
from agenttop.runs.filters import Filters
from agenttop.tui.conversation.opening import open_conversation
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.header import HeaderFacts
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.view import ViewContent, ViewScreen
from agenttop.tui.shell.views import View
from agenttop.tui.top import header
from agenttop.tui.top.connection import LiveConnection, OwnFeed, watch_source
from agenttop.tui.top.failures import FailuresScreen
from agenttop.tui.top.filtering import FilteredSnapshot, SnapshotFilter
from agenttop.tui.top.growing import open_growing_run
from agenttop.tui.top.halting import HaltDialogue
from agenttop.tui.top.legend import LEGEND
from agenttop.tui.top.pacing import GLANCE_S, Pacer
from agenttop.tui.top.pane_stack import PaneStack
from agenttop.tui.top.panes import ALERTS, PANES, RUNS, TOOLS, Pane
from agenttop.tui.widgets.cells import Cell, Line, wrap


class _Watched(NamedTuple):
    connection: LiveConnection
    snapshots: SnapshotFilter
    first: FilteredSnapshot


class LiveScreen(ViewScreen[_Watched]):
    """Its position is the pane. While another view is open, it still announces alerts."""

    VIEW = View.LIVE
    FOLLOWS_TYPING = True
    BINDINGS = [
        Binding("x", "halt", "halt/lift", tooltip="Halt the selected run, or lift its halt"),
        Binding("e", "failures", "failures", tooltip="The latest failures of the selected tool"),
        Binding("p,space", "pause", "pause", tooltip="Freeze the screen; rules go on"),
        Binding("tab", "next_pane(1)", "pane", tooltip="The next table"),
        Binding("shift+tab", "next_pane(-1)", show=False),
        Binding("z", "zoom", "zoom", tooltip="Give this table the whole screen, or take it back"),
        Binding("t", "conversation", "conversation", tooltip="Read this run's conversation, turn by turn"),
        Binding("y", "copy", "copy id", tooltip="Copy the trace id"),
        Binding("plus,equals_sign", "app.columns", "columns", tooltip="Show more columns, from any key"),
        *(
            Binding(str(index + 1), f"pane({index})", pane.name, tooltip=f"Go to {pane.name.lower()}", show=False)
            for index, pane in enumerate(PANES)
        ),
    ]

    def __init__(self, own_feed: OwnFeed | None = None) -> None:
        super().__init__()
        self._own_feed, self._panes = own_feed, PaneStack()
        # The source, and for a finished one the window, that the connection is for.
        self._watched: tuple[object, LiveConnection] | None = None
        self._shown: FilteredSnapshot | None = None
        self._paused, self._pacer = False, Pacer()
        self._alerts_seen = 0

    def compose_body(self) -> Iterable[Widget]:
        return [self._panes]

    def load(self, context: Context, visit: Visit, progress: Progress) -> ViewContent[_Watched]:
        before = self._watched
        connection = self._connect(context, progress)
        is_frozen = self._paused and before is not None and before[1] is connection
        snapshots = SnapshotFilter(connection.service, context.filters)
        first = snapshots.take(self._shown.snapshot if is_frozen and self._shown else None, progress)
        return ViewContent(None, _Watched(connection, snapshots, first), is_lasting=False)

    async def show(self, result: _Watched, position: Pane | None) -> None:
        self._alerts_seen = result.first.snapshot.alert_count
        self._draw(result.first)
        self._panes.go_to(position or self._panes.current)

    @property
    def position(self) -> Pane:
        return self._panes.current

    def leave(self) -> None:
        super().leave()
        if self.has_result and self.result.connection.is_live:
            self.shell.forget_runs()

    def header_facts(self) -> HeaderFacts:
        facts, filters = super().header_facts(), self.context.filters
        if self._shown is None or not self.has_result:
            return facts
        if filters.since_ns is None and filters.until_ns is None:
            length = duration(self.context.settings.live.window_seconds * NS_PER_S).removesuffix(" 00s")
            facts = facts._replace(window=Cell(f"last {length}" if self.result.connection.is_live else "all", "quiet"))
        return facts._replace(source=self._shown.snapshot.source.name)

    def status(self) -> Line:
        return header.status(self._shown.snapshot, self._paused) if self._shown and self.has_result else []

    def command_words(self) -> list[str]:
        """`top` takes no window, and of the filter only its conditions."""
        return [self.VIEW.value, *Filters(where=self.context.filters.where).words()]

    def source_words(self) -> list[str]:
        words = self.result.connection.words if self.has_result else None
        return super().source_words() if words is None else list(words)

    def known_values(self) -> Callable[[], KnownValues | None]:
        runs = RUNS.rows(self._shown.snapshot) if self._shown else ()
        return cache(lambda: SummaryValues([run.summary for run in runs]))

    def legend(self) -> list[Line]:
        notes = self._shown.snapshot.problems + self._shown.snapshot.warnings if self._shown else []
        return [*LEGEND, *([Cell(piece, "warning")] for note in notes for piece in wrap(note, 70))]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self.has_result:
            pane = self._panes.current
            if action in ("halt", "copy", "conversation"):
                return pane.trace_id is not None and (action != "halt" or self.result.connection.can_halt)
            if action == "failures":
                return pane is TOOLS
            if action == "back" and self._panes.zoomed:
                return True
        return super().check_action(action, parameters)

    def on_mount(self) -> None:
        self.set_interval(GLANCE_S, self._refresh_if_due)

    def on_unmount(self) -> None:
        self._disconnect()

    def on_resize(self) -> None:
        if self._shown is not None:
            self._draw(self._shown)

    async def on_line_list_chosen(self) -> None:
        """A run opens. A tool or a model narrows the view to its runs."""
        pane, row = self._panes.current, self._pick()
        if row is not None and pane.filter_key is not None:
            filters = self.context.filters.narrowed(Condition.equal(pane.filter_key, row.name))
            await self.shell.go(self.VIEW, filters, position=RUNS)
        elif trace_id := self._picked_id():
            self.app.push_screen(open_growing_run(self.result.connection.service, trace_id))

    async def action_back(self) -> None:
        if self._panes.zoomed:
            self.action_zoom()
        else:
            await super().action_back()

    async def action_refresh(self) -> None:
        self._disconnect()
        await super().action_refresh()

    def action_pane(self, index: int) -> None:
        self._panes.go_to(PANES[index])

    def action_next_pane(self, step: int) -> None:
        self.action_pane((PANES.index(self._panes.current) + step) % len(PANES))

    def action_zoom(self) -> None:
        self._panes.zoomed = not self._panes.zoomed
        self._panes.go_to(self._panes.current)

    def action_pause(self) -> None:
        self._paused = not self._paused
        self._pacer.hurry()
        self.header.redraw()

    def action_failures(self) -> None:
        if (tool := self._pick()) is not None:
            self.app.push_screen(FailuresScreen(self.result.connection.service, tool))

    def action_conversation(self) -> None:
        if trace_id := self._picked_id():
            self.app.push_screen(open_conversation(self.context, trace_id))

    def action_copy(self) -> None:
        if trace_id := self._picked_id():
            self.base_app.copy_trace_id(trace_id)

    def action_halt(self) -> None:
        if (trace_id := self._picked_id()) and self._shown is not None:
            HaltDialogue(self, self.result.connection.service, trace_id, self._shown.snapshot.advisory).begin()

    def _pick(self) -> Any:
        """The selected row. What opens on top of the view must find its runs as they are now."""
        if self.result.connection.is_live:
            self.context.repository.refresh()
        return self._panes.pick()

    def _picked_id(self) -> str | None:
        row, trace_id = self._pick(), self._panes.current.trace_id
        return None if row is None or trace_id is None else trace_id(row)

    def _connect(self, context: Context, progress: Progress) -> LiveConnection:
        repository, own = context.repository, self._own_feed
        is_own = own is not None and own.repository is repository
        key = (
            repository
            if is_own or repository.is_remote
            else (repository, context.filters.since_ns, context.filters.until_ns)
        )
        if self._watched is None or self._watched[0] != key:
            self._disconnect()
            self._watched = key, own.connect(progress) if own and is_own else watch_source(context, progress)
        return self._watched[1]

    def _disconnect(self) -> None:
        """The feed of `top` belongs to that command, and goes on until it ends."""
        watched, self._watched = self._watched, None
        if watched is not None and not (self._own_feed and self._own_feed.repository is watched[0]):
            Thread(target=watched[1].service.stop, args=(False,), daemon=True).start()

    def _refresh_if_due(self) -> None:
        if not self.has_result or not self.result.connection.is_live or self._paused:
            return
        status = self.result.connection.service.ask(GetStatus())
        alerted = status.alert_count != self._alerts_seen
        if (alerted or self in self.app.screen_stack) and self._pacer.is_due(alerted, status.unread_runs):
            self._pacer.asked()
            show = partial(self._show_newer, self.result)
            in_background(self, self.result.snapshots.take, show, self.base_app.fail)

    def _show_newer(self, asked_for: _Watched, newer: FilteredSnapshot) -> None:
        self._pacer.answered()
        if self._paused or not self.has_result or self.result is not asked_for:
            return
        alerted, self._alerts_seen = newer.snapshot.alert_count > self._alerts_seen, newer.snapshot.alert_count
        self._draw(newer)
        latest = newer.snapshot.alerts[0] if alerted else None
        if latest and not (self.is_active and self._panes.shows(ALERTS) and latest in newer.rows[ALERTS][:1]):
            self.base_app.tell(f"{latest.alert.rule}, {latest.alert.agent}: {latest.alert.message}", alarm=True)

    def _draw(self, shown: FilteredSnapshot) -> None:
        self._shown = shown
        if self.has_result:
            self._panes.show(shown, self.result.connection.receiver, self.context.columns, self.body_height)
            self.header.redraw()
