"""The Compare view: what moved between two sets of runs."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.binding import Binding

from agenttop.fleet.diff.examples import leading_example
from agenttop.fleet.diff.sides import ComparedSides, Side, read_comparison
from agenttop.fleet.lookups import KnownValues, SetValues
from agenttop.model.errors import TraceNotFoundError
from agenttop.render.core.document import Block, Table
from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import lay_out
from agenttop.render.diff import sheets
from agenttop.render.diff.blocks import diff_blocks, headline_text, side_text, summary_blocks
from agenttop.runs.filters import Filters
from agenttop.tui.diff.sides import Sides, default_sides, parse_side, side_line, sides_words, within
from agenttop.tui.runs.opening import culprit_of, open_at_culprit
from agenttop.tui.shell.completion import suggest_conditions
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.dialog import InputDialog, Suggestion
from agenttop.tui.shell.help import symbol_lines
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.tabbed import TabbedScreen, Tabs
from agenttop.tui.shell.view import ViewContent
from agenttop.tui.shell.views import Culprit, View
from agenttop.tui.widgets.cells import Cell, Line, fit_line
from agenttop.tui.widgets.pager import Pager
from agenttop.tui.widgets.sheet_view import SheetView

_BASE, _NEW = 0, 1
_SIDE_NAMES = ("base", "new")


class _ComparisonSummary(Pager):
    DEFAULT_CSS = "_ComparisonSummary { padding: 0 0 0 1; }"

    def __init__(self, blocks: list[Block]) -> None:
        super().__init__()
        self._blocks = blocks

    def on_mount(self) -> None:
        self.show(self._fitted)

    def _fitted(self, width: int) -> Iterator[Text]:
        return lay_out(
            [_narrowed(block, width) if isinstance(block, Table) else block for block in self._blocks], width
        )


def _narrowed(table: Table, width: int) -> Table:
    """Without the last columns, where they would be cut: half of a figure misleads."""
    while len(table.align) > 1 and any(line.cell_len > width for line in lay_out([table], width)):
        table = Table(table.headers[:-1], table.align[:-1], [row[:-1] for row in table.rows])
    return table


class _Compared(NamedTuple):
    sides: Sides
    read: ComparedSides
    tabs: Tabs


class CompareScreen(TabbedScreen[_Compared]):
    VIEW = View.COMPARE
    BINDINGS = [
        Binding("enter", f"open({_NEW})", "open new", tooltip="Open an example from the new runs", priority=True),
        Binding("b", f"open({_BASE})", "open base", tooltip="Open an example from the base"),
        Binding("B", f"choose_side({_BASE})", "set base", tooltip="Choose the base, by time or by conditions"),
        Binding("N", f"choose_side({_NEW})", "set new", tooltip="Choose the new runs, by time or by conditions"),
        Binding("Y", "copy_report", "copy report", tooltip="Copy the comparison as Markdown"),
    ]

    def load(self, context: Context, visit: Visit, progress: Progress) -> ViewContent[_Compared]:
        sides, runs = visit.location.options, context.runs
        if not isinstance(sides, Sides):
            runs = context.repository.runs(context.filters, progress) if runs is None else runs
            if (sides := default_sides(context.repository, runs.for_fleet)) is None:
                return ViewContent(runs, None, ["A comparison needs runs of two versions, or from two moments."])
        progress.stage("Comparing")
        notices: list[str] = []
        base, new = (within(side, context.filters) for side in sides)
        try:
            read = read_comparison(base, new, progress, notices.append)
        except TraceNotFoundError as error:
            return ViewContent(runs, None, [*notices, str(error), "B and N choose the two sides."])
        comparison = read.comparison
        tabs: Tabs = {
            "summary": partial(_ComparisonSummary, list(summary_blocks(comparison, ()))),
            "totals": partial(SheetView, sheets.totals_sheet(comparison)),
            "phases": partial(SheetView, sheets.phases_sheet(comparison)),
            "operations": partial(SheetView, sheets.operations_sheet(comparison), sortable=True),
        }
        return ViewContent(runs, _Compared(sides, read, tabs), notices)

    async def show(self, result: _Compared, position: str | None) -> None:
        await self.show_tabs(result.tabs, position)

    def title_lines(self, width: int) -> list[Line]:
        sides, comparison = self.result.sides, self.result.read.comparison
        lines = [
            [Cell(f" {headline_text(comparison)}", "strong")],
            [Cell(" B ", "accent"), Cell("base ", "quiet"), Cell(side_text(sides.base.label, comparison.base))],
            [Cell(" N ", "accent"), Cell("new  ", "quiet"), Cell(side_text(sides.new.label, comparison.new))],
        ]
        return [fit_line(line, width) for line in lines]

    def status(self) -> Line:
        if not self.has_result:
            return []
        comparison = self.result.read.comparison
        return [Cell(f"{comparison.base.size:,} vs {comparison.new.size:,} runs", "strong")]

    def source_words(self) -> list[str]:
        return super().source_words() if self._sides is None else sides_words(self._sides)

    def known_values(self) -> Callable[[], KnownValues | None]:
        if self.context.runs is not None or not self.has_result:
            return super().known_values()
        base, new = self.result.read.runs
        return cache(lambda: SetValues(runs.where(Filters())) if (runs := new or base) else None)

    def legend(self) -> list[Line]:
        moved = [Cell("▲", "alarm"), Cell(" ▼ ", "good"), Cell("a change that is more than noise")]
        return [moved, *symbol_lines({"~": "estimated", "?": "unknown"}), *super().legend()]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "open":
            # A baseline holds no traces to open.
            return self.has_result and self.result.read.runs[_NEW if parameters == (_NEW,) else _BASE] is not None
        return action == "choose_side" or super().check_action(action, parameters)

    def on_line_list_chosen(self) -> None:
        self.action_open(_NEW)

    def action_open(self, which: int) -> None:
        """With no row selected, a run that shows the weightiest change."""
        sides, read, entry = self.result.sides, self.result.read, self.selected
        sample, source = (read.comparison.base, read.comparison.new)[which], sides[which].source
        example = (
            leading_example(read.comparison, which) if entry is None else (entry.base_example, entry.example)[which]
        )
        if example is None or (runs := read.runs[which]) is None or isinstance(source, Path):
            self.base_app.tell(f"No {_SIDE_NAMES[which]} trace has this")
            return
        context = replace(self.context, repository=source, runs=runs, speeds=sample.speeds, peers=read.runs[_BASE])
        trace_id, causes = sample.trace_ids[example.run], read.comparison.causes or ()
        shown = (culprit_of(each) for each in causes if trace_id in (each.example_trace_id, each.normal_trace_id))
        culprit = Culprit(entry.subject) if entry and entry.subject else next(shown, None)
        self.app.push_screen(open_at_culprit(context, runs, trace_id, culprit))

    def action_choose_side(self, which: int) -> None:
        everything = parse_side(self.context.repository, 0, "")
        sides, known = self._sides or Sides(everything, everything), self.known_values()
        source = sides[which].source
        repository = self.context.repository if isinstance(source, Path) else source

        def suggest(line: str) -> list[Suggestion]:
            return [] if (values := known()) is None else suggest_conditions(values, line)

        async def compare(side: Side | None) -> None:
            if side is not None:
                chosen = sides._replace(base=side) if which == _BASE else sides._replace(new=side)
                await self.shell.go(self.VIEW, self.context.filters, chosen, self.position if self.has_result else None)

        hint = "A window such as 14:00..15:00, conditions such as version=2.4.0, or both, in that order."
        parse = partial(parse_side, repository, self.shell.recording_end_ns or time.time_ns())
        title = f"The {_SIDE_NAMES[which]} runs"
        self.app.push_screen(
            InputDialog(title, hint, parse, side_line(sides[which]), suggest, replace_text=True), compare
        )

    def action_copy_report(self) -> None:
        sides, read, _ = self.result
        blocks = diff_blocks(read.comparison, (sides.base.label, sides.new.label), None, self.notices)
        self.base_app.copy(markdown(blocks), "the comparison as Markdown")

    @property
    def _sides(self) -> Sides | None:
        sides: Sides | None = self.result.sides if self.has_result else self.options
        return sides
