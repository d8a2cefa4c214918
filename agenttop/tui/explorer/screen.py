"""The explorer's screen: turns keys into moves of the navigator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias

from textual.widgets import Input

from agenttop.analysis.result import Analysis
from agenttop.fleet.sessions import session_around
from agenttop.render.core.document import Block
from agenttop.render.core.markdown import markdown
from agenttop.render.report.blocks import report
from agenttop.render.report.summary import caveat_blocks
from agenttop.tui.conversation.loading import load_conversation
from agenttop.tui.conversation.screen import ConversationScreen
from agenttop.tui.explorer import symbols
from agenttop.tui.explorer.bindings import EXPLORER_BINDINGS
from agenttop.tui.explorer.chart.navigator import Target
from agenttop.tui.explorer.chart.outline import Node, span_of
from agenttop.tui.explorer.panes import ExplorerPanes
from agenttop.tui.explorer.prepared import Prepared, prepare_in
from agenttop.tui.explorer.steps.screen import StepsScreen
from agenttop.tui.explorer.summary.findings import node_of
from agenttop.tui.explorer.tasks import BackgroundTasks
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.document import DocumentScreen
from agenttop.tui.shell.loading import LoadingScreen
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.line_list import LineList
from agenttop.tui.widgets.painting import palette_of

# Where Esc goes from the detail: a list of the summary, the steps, the screen that opened this one, or the chart.
_WayBack: TypeAlias = LineList | Literal["steps", "opener", "chart"]


class ExplorerScreen(ExplorerPanes):
    """With `span`, it opens on that span's detail. `refine` runs in a thread, and its result replaces `prepared`."""

    BINDINGS = EXPLORER_BINDINGS

    def __init__(
        self, prepared: Prepared, span: int | None = None, refine: Callable[[], Prepared] | None = None
    ) -> None:
        super().__init__(prepared)
        self._first_span, self._refine = span, refine
        self._steps: StepsScreen | None = None
        self._came_from: _WayBack = "chart"
        self._tasks = BackgroundTasks(self, self.navigator)

    def command_words(self) -> list[str]:
        return ["trace", self.analysis.trace.trace_id]

    def legend(self) -> Sequence[Line]:
        return symbols.legend(palette_of(self))

    def update(self, prepared: Prepared) -> None:
        """Shows a newer analysis of the same trace, and keeps the selection, folds and zoom."""
        self.navigator.update(prepared)
        if self.is_mounted:
            self._show_analysis()
        if self._steps in self.app.screen_stack and self._steps is not None and self._steps.is_mounted:
            self._steps.update(prepared.analysis)

    def on_mount(self) -> None:
        self._show_analysis()
        summary = self.summary
        self._focus(summary.findings if summary.findings.count else summary.phases)
        if self._first_span is not None:
            self._go_to(self._first_span, "opener" if self.base_app.can_go_back else "chart")
        if self._refine is not None:
            self.call_after_refresh(in_background, self, self._refine, self.update, self._tasks.report_error)

    def on_line_list_moved(self, event: LineList.Moved) -> None:
        if event.rows is self.summary.contributors:
            self._preview()

    def on_line_list_overran(self, event: LineList.Overran) -> None:
        if event.rows in (self.summary.findings, self.summary.phases):
            self.focus_next()

    def on_line_list_chosen(self, event: LineList.Chosen) -> None:
        summary, detail = self.summary, self.workspace.detail
        if event.rows is summary.findings:
            self.action_finding(summary.findings.cursor + 1)
        elif event.rows is summary.phases:
            summary.drill(summary.phases.phases[summary.phases.cursor])
            self._focus(summary.contributors)
            self._preview()
        elif event.rows is summary.contributors and (node := summary.contributors.selected) is not None:
            self._go_to(node, summary.contributors)
        elif detail.display:
            self._focus(detail.pager)
        else:
            self._came_from, detail.display = "chart", True
            self._focus(self.workspace.chart)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        def show(_: None) -> None:
            self.navigator.search(event.value)
            self._focus(self.workspace.chart, self.navigator.jump("match", 1) if event.value.strip() else "")

        self._focus(self.workspace.chart)
        self._tasks.run("Searching…", lambda: self.navigator.prepare_search(event.value), show)

    def on_prompt_cancelled(self) -> None:
        self._tasks.cancel()
        self.navigator.search("")
        self._focus(self.workspace.chart)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        has_detail, at_start = self.workspace.detail.display, self.focused is self.summary.findings
        if action == "jump" and "match" in parameters:
            return bool(self.navigator.matches) or None
        applies = {
            "back": self.base_app.can_go_back or has_detail or not at_start,
            "finding": bool(self.navigator.prepared.findings),
            "more": has_detail,
        }
        return applies.get(action, True) or None

    async def action_back(self) -> None:
        """Undoes the last step inwards. From the top it leaves the explorer, if another screen opened it."""
        summary, chart, detail = self.summary, self.workspace.chart, self.workspace.detail
        if detail.pager.has_focus:
            self._focus(chart)
        elif detail.display and self._came_from == "opener":
            await self.base_app.action_back()
        elif detail.display:
            detail.display, came_from = False, self._came_from
            self._focus(came_from if isinstance(came_from, LineList) else chart)
            if came_from == "steps":
                self.action_steps()
        elif self.navigator.shows_dependencies:
            self.action_dependencies()
        elif self.navigator.matches:
            self.on_prompt_cancelled()
        elif summary.is_drilled:
            summary.drill(None)
            self._focus(summary.phases)
        elif self.base_app.can_go_back:
            await self.base_app.action_back()
        else:
            self._maximised = False
            self._focus(summary.findings)

    def action_finding(self, number: int) -> None:
        if number > len(self.navigator.prepared.findings):
            return
        self.summary.drill(None)
        self.summary.findings.move_to(number - 1)
        node = node_of(self.analysis, self.navigator.prepared.findings[number - 1])
        self._go_to(self.navigator.outline.shown_by.get(node, node), self.summary.findings)

    def action_jump(self, target: Target, step: int) -> None:
        self._focus(self.workspace.chart, news=self.navigator.jump(target, step))

    def action_dependencies(self) -> None:
        if self.navigator.shows_dependencies:
            self.navigator.shows_dependencies = False
            self._focus(self.workspace.chart)
        else:
            self._with_dependencies(lambda: "")

    def action_follow_edge(self, step: int) -> None:
        self._with_dependencies(lambda: self.navigator.follow_edge(step))

    def action_switch_branch(self, step: int) -> None:
        self._with_dependencies(lambda: self.navigator.switch_branch(step))

    def action_search(self) -> None:
        self._prompt.open()

    def action_sideways(self, step: int) -> None:
        self._focus(self.workspace.chart)
        self.workspace.chart.sideways(step)

    def action_fold(self) -> None:
        self.navigator.toggle_fold()
        self._focus(self.workspace.chart)

    def action_fold_all(self) -> None:
        self.navigator.toggle_all_folds()
        self._focus(self.workspace.chart)

    def action_zoom(self, factor: float) -> None:
        self.navigator.zoom_by(factor)
        self._sync()

    def action_zoom_to_selection(self) -> None:
        self.navigator.zoom_to_selection()
        self._sync()

    def action_zoom_home(self) -> None:
        self.navigator.viewport = self.navigator.prepared.home
        self._sync()

    def action_pan(self, screens: float) -> None:
        self.navigator.viewport = self.navigator.viewport.panned(screens)
        self._sync()

    def action_flame(self) -> None:
        self.workspace.switch_chart()
        self._focus(self.workspace.chart)

    def action_plumbing(self) -> None:
        scope = self.navigator.outline.scope
        self.navigator.set_scope(scope._replace(plumbing=not scope.plumbing))
        self._focus(self.workspace.chart, news="plumbing hidden" if scope.plumbing else "plumbing shown")

    def action_critical_only(self) -> None:
        scope = self.navigator.outline.scope
        self.navigator.set_scope(scope._replace(critical_only=not scope.critical_only))
        self._focus(self.workspace.chart)

    def action_maximise(self) -> None:
        """Whatever took the place of the findings and phases gives it back."""
        self._maximised = self.summary.display
        if not self._maximised and not self._has_room_for_all:
            self.workspace.detail.display = self.navigator.shows_dependencies = False
        self._focus(self.workspace.chart)

    def action_more(self) -> None:
        self.workspace.detail.toggle_length()

    def action_steps(self) -> None:
        self._steps = StepsScreen(self.analysis, self.navigator.node, lambda span: self._go_to(span, "steps"))
        self.app.push_screen(self._steps)

    def action_conversation(self) -> None:
        trace, span_id = self.analysis.trace, self.analysis.span_id(span_of(self.analysis, self.navigator.node))
        if isinstance(opener := self.app.screen_stack[-2], ConversationScreen):
            self.app.pop_screen()
            opener.show(trace.trace_id, span_id)
        else:
            find = partial(session_around, self.context.repository, trace, None)
            self.app.push_screen(load_conversation(self.context, find, partial(explore, self.context), span_id=span_id))

    def action_warnings(self) -> None:
        self.app.push_screen(DocumentScreen(caveat_blocks(self.analysis)))

    def action_report(self) -> None:
        self._with_report(lambda blocks: self.app.push_screen(DocumentScreen(blocks)))

    def action_copy_selection(self) -> None:
        self.base_app.copy(self.workspace.detail.as_text(), "the selection's detail")

    def action_copy_report(self) -> None:
        self._with_report(lambda blocks: self.base_app.copy(markdown(blocks), "the report as Markdown"))

    def action_copy_id(self, of: str) -> None:
        span_id = self.analysis.span_id(span_of(self.analysis, self.navigator.node))
        if of == "span" and span_id:
            self.base_app.copy(span_id, f"span id {span_id}")
        else:
            self.base_app.copy_trace_id(self.analysis.trace.trace_id)

    def _with_report(self, use: Callable[[list[Block]], object]) -> None:
        self._tasks.run("Writing the report…", lambda: list(report(self.analysis)), use)

    def _with_dependencies(self, move: Callable[[], str]) -> None:
        """Turns the view on first. Its graph takes a while to build, and networkx to import."""

        def show(_: object = None) -> None:
            self.navigator.shows_dependencies = True
            self._focus(self.workspace.chart, move())

        if self.navigator.shows_dependencies:
            show()
        else:
            self._tasks.run("Finding dependencies…", lambda: self.analysis.dag.graph, show, always_slow=True)

    def _go_to(self, node: Node, came_from: _WayBack) -> None:
        self.navigator.show(node)
        self._came_from, self.workspace.detail.display = came_from, True
        self._focus(self.workspace.chart)

    def _preview(self) -> None:
        if (node := self.summary.contributors.selected) is not None:
            self.navigator.select(self.navigator.outline.nearest_row(node))
            self._sync()


def explore(context: Context, analysis: Analysis, span: int | None) -> LoadingScreen:
    label = f"Opening {analysis.trace.trace_id}"
    return LoadingScreen(
        label, lambda _: prepare_in(context, analysis.trace), lambda ready: ExplorerScreen(ready, span)
    )
