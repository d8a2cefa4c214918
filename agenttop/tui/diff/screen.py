"""What moved between two sets of traces."""

from collections.abc import Iterator, Sequence

from rich.text import Text
from textual.binding import Binding

from agenttop.analysis.analyse import analyse
from agenttop.fleet.diff.examples import run_at
from agenttop.fleet.diff.sides import ComparedSides
from agenttop.render.core.document import Block, Table
from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import lay_out
from agenttop.render.diff import sheets
from agenttop.render.diff.blocks import diff_blocks, headline_text, side_text, summary_blocks
from agenttop.tui.explorer.opening import open_trace
from agenttop.tui.shell.tabbed import TabbedScreen
from agenttop.tui.widgets.cells import Cell, Line
from agenttop.tui.widgets.pager import Pager
from agenttop.tui.widgets.sheet_view import SheetView

_BASE, _NEW = 0, 1


class _Summary(Pager):
    DEFAULT_CSS = "_Summary { padding: 0 0 0 1; }"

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


class DiffScreen(TabbedScreen):
    BINDINGS = [
        Binding("enter", f"open({_NEW})", "open new", tooltip="Open an example from the new traces", priority=True),
        Binding("b", f"open({_BASE})", "open base", tooltip="Open an example from the base"),
        Binding("Y", "copy_report", "copy report", tooltip="Copy the comparison as Markdown"),
    ]

    def __init__(self, sides: ComparedSides, labels: tuple[str, str], notices: Sequence[str]) -> None:
        comparison = sides.comparison
        super().__init__(
            {
                "summary": lambda: _Summary(list(summary_blocks(comparison, notices))),
                "totals": lambda: SheetView(sheets.totals_sheet(comparison)),
                "phases": lambda: SheetView(sheets.phases_sheet(comparison)),
                "operations": lambda: SheetView(sheets.operations_sheet(comparison), sortable=True),
            }
        )
        self._comparison, self._labels, self._runs = comparison, labels, sides.runs
        self._notices = notices

    def header(self, width: int) -> list[Line]:
        comparison = self._comparison
        return [
            [Cell(f" {headline_text(comparison)}", "strong")],
            [Cell(" base ", "quiet"), Cell(side_text(self._labels[_BASE], comparison.base))],
            [Cell(" new  ", "quiet"), Cell(side_text(self._labels[_NEW], comparison.new))],
        ]

    def legend(self) -> list[Line]:
        return [
            [Cell("▲", "alarm"), Cell(" ▼", "good"), Cell("  a change that is more than noise")],
            [Cell("~    ", "accent"), Cell("estimated")],
            [Cell("?    ", "accent"), Cell("unknown")],
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A baseline holds no traces to open."""
        return action != "open" or self._runs[_NEW if parameters == (_NEW,) else _BASE] is not None

    def on_line_list_chosen(self) -> None:
        self.action_open(_NEW)

    def action_open(self, which: int) -> None:
        """With no row selected, the median run."""
        side, entry = (self._comparison.base, self._comparison.new)[which], self.selected
        example = run_at(side, 0.5) if entry is None else (entry.base_example, entry.example)[which]
        if example is None or (runs := self._runs[which]) is None:
            self.base_app.tell(f"No {('base', 'new')[which]} trace has this")
        else:
            trace_id = side.trace_ids[example.run]
            self.app.push_screen(
                open_trace(f"Opening {trace_id}", lambda: analyse(runs.trace(trace_id), runs.settings, side.speeds))
            )

    def action_copy_report(self) -> None:
        blocks = diff_blocks(self._comparison, self._labels, None, self._notices)
        self.base_app.copy(markdown(blocks), "the comparison as Markdown")
