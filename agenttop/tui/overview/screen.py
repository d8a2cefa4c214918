"""The Overview: charts over time, and under them what changed and why."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from textual.binding import Binding

from agenttop.fleet.why.explain import explain
from agenttop.fleet.why.result import Explanation, Metric, TimeBucket
from agenttop.fleet.why.series import time_series
from agenttop.model.units import moment
from agenttop.render.core.markdown import markdown
from agenttop.render.why.blocks import why_blocks
from agenttop.render.why.sentences import distinct_causes
from agenttop.runs.filters import Filters
from agenttop.runs.run_set import RunSet
from agenttop.tui.conversation.opening import open_conversation
from agenttop.tui.overview.causes import CauseList, RunsTarget
from agenttop.tui.overview.charts import Charts, bucket_count
from agenttop.tui.overview.plot import CAUSE_MARK, RELEASE_MARK, TimeMark
from agenttop.tui.runs.opening import open_at_culprit
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.filter_line import clock_span, starting_in, window_text
from agenttop.tui.shell.help import symbol_lines
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.view import ViewScreen
from agenttop.tui.shell.views import View
from agenttop.tui.widgets.cells import Cell, Line

# The share of the height that the causes get at least, when they have that much to say.
_TEXT_SHARE = 0.4
_LONG_STEP = 5
_NEED_TARGET = ("example", "normal", "conversation", "copy_id")


class OverviewOptions(NamedTuple):
    metrics: tuple[Metric, ...] = tuple(Metric)
    # The stretch of time to set against the rest, in place of a search for one.
    stretch_ns: tuple[int, int] | None = None


class _Overview(NamedTuple):
    runs: RunSet
    explanation: Explanation
    buckets: Sequence[TimeBucket]


class _OverviewPosition(NamedTuple):
    # The result that the rest refers to.
    explanation: Explanation
    stop: int
    stretch_ns: tuple[int, int] | None


class OverviewScreen(ViewScreen[_Overview]):
    VIEW = View.OVERVIEW
    FLEET_ONLY = True
    BINDINGS = [
        Binding("d", "difference", "what differs", tooltip="What is different in the selected stretch of time"),
        Binding("v,space", "anchor", "select", tooltip="Start selecting a stretch of time, or stop"),
        Binding("z", "zoom", "zoom", tooltip="Make the selected stretch the time window"),
        Binding("right,l", "time(1)", "time", key_display="← →", tooltip="Move the cursor through time"),
        Binding("left,h", "time(-1)", show=False),
        Binding("shift+right", "time(1, True)", key_display="⇧← ⇧→", tooltip="Select while moving", show=False),
        Binding("shift+left", "time(-1, True)", show=False),
        Binding("right_square_bracket", f"time({_LONG_STEP})", key_display="[ ]", tooltip="Move further", show=False),
        Binding("left_square_bracket", f"time(-{_LONG_STEP})", show=False),
        Binding("up,down,k,j,tab", "unselect", show=False),
        Binding("e", "example", "example", tooltip="Open the example of the selected cause, at its guilty span"),
        Binding("n", "normal", "normal run", tooltip="Open a like run that does not have the cause"),
        Binding("t", "conversation", "conversation", tooltip="Read the example's conversation"),
        Binding("y", "copy_id", "copy id", tooltip="Copy the example's trace id", show=False),
        Binding("Y", "copy_report", "copy", tooltip="Copy the causes as Markdown"),
    ]
    _charts: Charts
    _causes: CauseList

    def analyse(self, context: Context, runs: RunSet, visit: Visit, progress: Progress) -> _Overview:
        progress.stage("Looking for causes")
        explanation = explain(runs, *visit.location.options or OverviewOptions())
        buckets = time_series(runs, bucket_count(self.app.size.width, len(runs)))
        return _Overview(runs, explanation, buckets)

    async def show(self, result: _Overview, position: _OverviewPosition | None) -> None:
        explanation = result.explanation
        causes = [
            TimeMark(cause.started_ns, f"{number} {moment(cause.started_ns):%H:%M}")
            for number, cause in enumerate(distinct_causes(explanation), 1)
            if cause.started_ns is not None
        ]
        releases = [TimeMark(each.first_seen_ns, _release_name(each.key, each.value)) for each in explanation.releases]
        series = partial(time_series, result.runs)
        self._charts = Charts(result.buckets, series, causes, releases, explanation.stretch_ns)
        self._causes = CauseList(explanation)
        is_same = position is not None and position.explanation is explanation
        self._causes.stop = position.stop if position and is_same else 0
        self._share_height()
        await self.body.remove_children()
        await self.body.mount(self._charts, self._causes)
        self._charts.select(position.stretch_ns if position and is_same else None)
        self._follow_selection()

    @property
    def position(self) -> _OverviewPosition:
        return _OverviewPosition(self.result.explanation, self._causes.stop, self._charts.stretch_ns)

    def lasting_options(self, options: OverviewOptions | None) -> OverviewOptions | None:
        return options and (None if options.metrics == tuple(Metric) else OverviewOptions(options.metrics))

    def option_words(self) -> list[str]:
        metrics, stretch_ns = self.options or OverviewOptions()
        words = [] if metrics == tuple(Metric) else [word for each in metrics for word in ("--metric", each.value)]
        return [*words, "--during", window_text(stretch_ns[0], stretch_ns[1] - 1)] if stretch_ns else words

    def status(self) -> Line:
        stretch_ns = self.options and self.options.stretch_ns
        asked = [Cell(f"{clock_span(*stretch_ns)} vs the rest · ", "warning")] if stretch_ns else []
        return asked + super().status()

    def legend(self) -> list[Line]:
        meanings = {
            CAUSE_MARK: "where a cause began, with its number",
            RELEASE_MARK: "where a release, flag or host first appeared",
            "┐": "the value at the top of a chart; its foot is zero",
            "_": "zero; a blank column has no runs",
        }
        return [*symbol_lines(meanings), *super().legend()]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if not self.has_result:
            return super().check_action(action, parameters)
        is_selecting, target = self._charts.stretch_ns is not None, self._causes.target
        if action == "back" and is_selecting:
            return True
        if action in _NEED_TARGET:
            return (not is_selecting and target is not None and (action != "normal" or bool(target.normal))) or None
        if action == "zoom":
            return is_selecting or bool(self.result.explanation.stretch_ns) or None
        if action in ("difference", "unselect"):
            return is_selecting or None
        return super().check_action(action, parameters)

    def on_resize(self) -> None:
        if self.has_result:
            self._share_height()

    def on_charts_changed(self) -> None:
        if self.has_result:
            self._follow_selection()

    async def on_charts_chosen(self) -> None:
        if stretch_ns := self._charts.stretch_ns:
            await self.list_runs(starting_in(self.context.filters, *stretch_ns))

    def on_line_list_moved(self) -> None:
        self.refresh_bindings()

    def on_descendant_focus(self) -> None:
        if self.has_result and self._causes.has_focus:
            self.action_unselect()

    async def on_line_list_chosen(self) -> None:
        if (target := self._causes.target) is not None:
            await self.list_runs(_filters_for(target, self.context.filters), target.example, target.culprit)

    async def action_back(self) -> None:
        if self.has_result and self._charts.stretch_ns is not None:
            self.action_unselect()
        else:
            await super().action_back()

    def action_time(self, step: int, extend: bool = False) -> None:
        self._charts.move(step, extend)
        self._follow_selection()

    def action_anchor(self) -> None:
        self._charts.toggle_anchor()
        self._follow_selection()

    def action_unselect(self) -> None:
        if self._charts.stretch_ns is not None:
            self._charts.select(None)

    async def action_difference(self) -> None:
        options = (self.options or OverviewOptions())._replace(stretch_ns=self._charts.stretch_ns)
        await self.shell.go(self.VIEW, self.context.filters, options)

    async def action_zoom(self) -> None:
        if stretch_ns := self._charts.stretch_ns or self.result.explanation.stretch_ns:
            filters = starting_in(self.context.filters, *stretch_ns)
            await self.shell.go(self.VIEW, filters, self.lasting_options(self.options))

    def action_example(self) -> None:
        if target := self._causes.target:
            self._open(target, target.example)

    def action_normal(self) -> None:
        if (target := self._causes.target) and target.normal:
            self._open(target, target.normal)

    def action_conversation(self) -> None:
        if target := self._causes.target:
            self.app.push_screen(open_conversation(self.context, target.example))

    def action_copy_id(self) -> None:
        if target := self._causes.target:
            self.base_app.copy_trace_id(target.example)

    def action_copy_report(self) -> None:
        self.base_app.copy(markdown(why_blocks(self.result.explanation, self.notices)), "the causes as Markdown")

    def _open(self, target: RunsTarget, trace_id: str) -> None:
        """As from the list of the target's runs, so that what is usual comes from before the cause began."""
        context = replace(self.context, filters=_filters_for(target, self.context.filters))
        self.app.push_screen(open_at_culprit(context, self.result.runs, trace_id, target.culprit))

    def _follow_selection(self) -> None:
        self.set_focus(self._causes if self._charts.stretch_ns is None else self._charts)
        self.refresh_bindings()

    def _share_height(self) -> None:
        """The first cause always shows in full, if the charts can shrink that far."""
        self._causes.lay_out(self.app.size.width)
        height = self.body_height
        text = max(self._causes.first_stop_end, min(self._causes.count, round(height * _TEXT_SHARE)))
        self._charts.fit_height(height - text)


def _filters_for(target: RunsTarget, filters: Filters) -> Filters:
    return starting_in(filters.narrowed(*target.conditions), target.started_ns, target.ended_ns)


def _release_name(key: str, value: str) -> str:
    return value if key.endswith("version") else f"{key.rpartition('.')[2]}={value}"
