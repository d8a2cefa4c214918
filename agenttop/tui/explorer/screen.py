"""The explorer's screen: lays out the panes, and turns keys into moves of the navigator."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Input

from agenttop.analysis.result import Analysis
from agenttop.render.core.document import Block
from agenttop.render.core.markdown import markdown
from agenttop.render.report.blocks import report
from agenttop.render.report.summary import caveat_blocks
from agenttop.tui.explorer import symbols
from agenttop.tui.explorer.bindings import EXPLORER_BINDINGS
from agenttop.tui.explorer.chart.navigator import Navigator, Target
from agenttop.tui.explorer.chart.outline import Node, span_of
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.explorer.status import dependency_lines, status_line
from agenttop.tui.explorer.steps.screen import StepsScreen
from agenttop.tui.explorer.summary.findings import node_of
from agenttop.tui.explorer.summary.header import header_lines
from agenttop.tui.explorer.summary.panel import SummaryPanel
from agenttop.tui.explorer.tasks import BackgroundTasks
from agenttop.tui.explorer.workspace import Workspace
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.document import DocumentScreen
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.key_bar import KeyBar
from agenttop.tui.widgets.line_list import LineList
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.painting import palette_of
from agenttop.tui.widgets.prompt import Prompt

_ROOMY_HEIGHT = 32
_WIDTH_FOR_SIDE_DETAIL = 140
_LEAST_HEIGHT_FOR_OVERVIEW = 12
# Where Esc goes from the detail: a list of the overview, the steps, or with None the chart.
_WayBack: TypeAlias = LineList | type[StepsScreen] | None


class ExplorerScreen(BaseScreen):
    """With `span`, it opens on that span's detail."""

    AUTO_FOCUS = ""
    BINDINGS = EXPLORER_BINDINGS

    def __init__(self, prepared: Prepared, span: int | None = None) -> None:
        super().__init__()
        self.navigator, self._first_span = Navigator(prepared), span
        self.overview, self.workspace = SummaryPanel(prepared), Workspace(self.navigator, self._sync)
        self._header = Lines(lambda width: header_lines(self.analysis, width, self._roomy), classes="band")
        self._status, self._edges = Lines(self._status_line), Lines(self._dependency_lines)
        self._prompt = Prompt(placeholder="Find a name, an error, an id, or text in any attribute")
        self._steps: StepsScreen | None = None
        self._came_from: _WayBack = None
        self._maximised = False
        self._news = ""
        self._tasks = BackgroundTasks(self, self.navigator)

    @property
    def analysis(self) -> Analysis:
        return self.navigator.prepared.analysis

    @property
    def _roomy(self) -> bool:
        return self.app.size.height >= _ROOMY_HEIGHT

    def compose(self) -> ComposeResult:
        yield from (self._header, self.overview, self.workspace, self._edges, self._status, self._prompt, KeyBar())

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
        overview = self.overview
        self._focus(overview.findings if overview.findings.count else overview.phases)
        if self._first_span is not None:
            self._go_to(self._first_span, None)

    def on_resize(self) -> None:
        self._header.redraw()
        self._fit_panes()

    def on_descendant_focus(self) -> None:
        if self._prompt.display and not self._prompt.has_focus:
            self._prompt.display = False
        self.workspace.detail.sync()
        self._fit_panes()

    def on_line_list_moved(self, event: LineList.Moved) -> None:
        if event.rows is self.overview.contributors:
            self._preview()

    def on_line_list_overran(self, event: LineList.Overran) -> None:
        if event.rows in (self.overview.findings, self.overview.phases):
            self.focus_next()

    def on_line_list_chosen(self, event: LineList.Chosen) -> None:
        overview, detail = self.overview, self.workspace.detail
        if event.rows is overview.findings:
            self.action_finding(overview.findings.cursor + 1)
        elif event.rows is overview.phases:
            overview.drill(overview.phases.phases[overview.phases.cursor])
            self._focus(overview.contributors)
            self._preview()
        elif event.rows is overview.contributors and (node := overview.contributors.selected) is not None:
            self._go_to(node, overview.contributors)
        elif detail.display:
            self._focus(detail.pager)
        else:
            self._came_from, detail.display = None, True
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
        has_detail, at_start = self.workspace.detail.display, self.focused is self.overview.findings
        if action == "jump" and "match" in parameters:
            return bool(self.navigator.matches) or None
        applies = {
            "back": self.base_app.can_go_back or has_detail or not at_start,
            "finding": bool(self.navigator.prepared.findings),
            "more": has_detail,
        }
        return applies.get(action, True) or None

    def action_back(self) -> None:
        """Undoes the last step inwards. From the top it leaves the explorer, if another screen opened it."""
        overview, chart, detail = self.overview, self.workspace.chart, self.workspace.detail
        if detail.pager.has_focus:
            self._focus(chart)
        elif detail.display:
            detail.display, came_from = False, self._came_from
            self._focus(came_from if isinstance(came_from, LineList) else chart)
            if came_from is StepsScreen:
                self.action_steps()
        elif self.navigator.shows_dependencies:
            self.action_dependencies()
        elif self.navigator.matches:
            self.on_prompt_cancelled()
        elif overview.is_drilled:
            overview.drill(None)
            self._focus(overview.phases)
        elif self.base_app.can_go_back:
            self.app.pop_screen()
        else:
            self._maximised = False
            self._focus(overview.findings)

    def action_finding(self, number: int) -> None:
        if number > len(self.navigator.prepared.findings):
            return
        self.overview.drill(None)
        self.overview.findings.move_to(number - 1)
        node = node_of(self.analysis, self.navigator.prepared.findings[number - 1])
        self._go_to(self.navigator.outline.shown_by.get(node, node), self.overview.findings)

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
        self._maximised = not self._maximised
        self._focus(self.workspace.chart)

    def action_more(self) -> None:
        self.workspace.detail.toggle_length()

    def action_steps(self) -> None:
        self._steps = StepsScreen(self.analysis, self.navigator.node, lambda span: self._go_to(span, StepsScreen))
        self.app.push_screen(self._steps)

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

    def _show_analysis(self) -> None:
        self._header.redraw()
        self.overview.show(self.navigator.prepared)
        self.workspace.detail.sync(keep_place=True)
        self._fit_panes()
        self._sync()

    def _go_to(self, node: Node, came_from: _WayBack) -> None:
        self.navigator.show(node)
        self._came_from, self.workspace.detail.display = came_from, True
        self._focus(self.workspace.chart)

    def _preview(self) -> None:
        if (node := self.overview.contributors.selected) is not None:
            self.navigator.select(self.navigator.outline.nearest_row(node))
            self._sync()

    def _focus(self, pane: Widget, news: str = "") -> None:
        self._fit_panes()
        self.set_focus(pane if self.overview.display or pane not in self.overview.children else self.workspace.chart)
        self._sync(news)
        self.refresh_bindings()

    def _sync(self, news: str = "") -> None:
        self._news = news
        self.workspace.chart.sync()
        self.workspace.detail.sync()
        self._edges.redraw()
        self._status.redraw()

    def _fit_panes(self) -> None:
        """On a small screen the detail takes the overview's place."""
        size, detail = self.app.size, self.workspace.detail
        side_by_side = size.width >= _WIDTH_FOR_SIDE_DETAIL
        crowded_out = detail.display and not (side_by_side and self._roomy)
        crowded_out |= self.navigator.shows_dependencies and not self._roomy
        self.overview.display = size.height >= _LEAST_HEIGHT_FOR_OVERVIEW and not (self._maximised or crowded_out)
        self.overview.fit_to(
            size, size.height - len(self.navigator.outline.nodes) - 6, frame_lines=6 if self._roomy else 3
        )
        self.overview.set_class(self._roomy, "roomy")
        self.workspace.set_class(side_by_side, "wide")
        in_overview = self.focused in (self.overview.findings, self.overview.phases)
        self._status.display = not self._prompt.display and (self._roomy or not in_overview)

    def _dependency_lines(self, width: int) -> list[Line]:
        return dependency_lines(self.navigator, width) if self.navigator.shows_dependencies else []

    def _status_line(self, width: int) -> list[Line]:
        if self.workspace.detail.display and not (self._roomy or self._news or self.navigator.is_zoomed_in):
            return []
        cramped = self.overview.display and not self._roomy and self.workspace.chart.max_scroll_y > 0
        return [status_line(self.navigator, self._news, width, cramped)]
