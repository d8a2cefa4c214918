"""The spans, or gaps, behind one phase, by how much of the critical path each holds."""

from typing import NamedTuple

from textual.binding import Binding

from agenttop.analysis.result import Analysis
from agenttop.model.units import duration, percent, plural
from agenttop.model.vocabulary import MODEL_PHASES, Phase
from agenttop.render.core.document import bar
from agenttop.render.report.summary import PhaseRow
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.outline import Node
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.explorer.summary.phases import figure_cells, figures_heading, width_of_figures
from agenttop.tui.widgets.cells import Cell, Line, fit_line
from agenttop.tui.widgets.line_list import LineList

_FIGURES = (("at", 10), ("on path", 9), ("share", 6))


class Contribution(NamedTuple):
    critical_ns: int
    node: Node


def contributions_to(prepared: Prepared, row: PhaseRow) -> list[Contribution]:
    """The unusual ones first."""
    analysis, usual = prepared.analysis, prepared.usual
    if row.phase is Phase.UNACCOUNTED:
        gaps = enumerate(analysis.gaps)
        found = [Contribution(gap.duration_ns, ~at) for at, gap in gaps if row.likely in (None, gap.likely)]
    else:
        spans = analysis.contributions.get(row.phase)
        if spans is None and row.phase in MODEL_PHASES:
            # Its time is inside the calls that could not be split.
            spans = analysis.contributions.get(Phase.LLM_UNSPLIT)
        found = [Contribution(ns, span) for span, ns in (spans or {}).items()]
    return sorted(found, key=lambda part: (not (part.node in usual and usual[part.node].exceeded), -part.critical_ns))


class ContributorList(LineList):
    BINDINGS = [Binding("enter", "choose", "go to span", tooltip="Show this span in the waterfall, with its detail")]
    header_height = 1
    empty_text = "None of this phase's work is on the critical path."

    def __init__(self, prepared: Prepared) -> None:
        super().__init__()
        self.phase: PhaseRow | None = None
        self._prepared = prepared
        self._parts: list[Contribution] = []
        self._longest_ns = 1

    @property
    def _analysis(self) -> Analysis:
        return self._prepared.analysis

    @property
    def selected(self) -> Node | None:
        return self._parts[self.cursor].node if self._parts else None

    def show(self, prepared: Prepared, phase: PhaseRow | None) -> None:
        same = phase is self.phase
        before = self._start_of(self._parts[self.cursor].node) if same and self._parts else None
        self._prepared, self.phase = prepared, phase
        self._parts = contributions_to(prepared, phase) if phase else []
        self._longest_ns = max((part.critical_ns for part in self._parts), default=0) or 1
        kept = (index for index, part in enumerate(self._parts) if self._start_of(part.node) == before)
        self.set_count(len(self._parts), 0 if before is None else next(kept, self.cursor))

    def draw_header(self, y: int, width: int) -> Line:
        if self.phase is None:
            return []
        unsplit = self._parts and self.phase.phase not in self._analysis.contributions
        noun = "gap" if self.phase.phase is Phase.UNACCOUNTED else "unsplit call" if unsplit else "span"
        title = [Cell(f"‹ {self.phase.label.strip()}", "heading"), Cell(f" {plural(self.count, noun)}", "quiet")]
        return figures_heading(title, _FIGURES, width)

    def draw_row(self, index: int, width: int) -> Line:
        analysis, (critical_ns, node) = self._analysis, self._parts[index]
        room = max(width - width_of_figures(_FIGURES) - 1, 0)
        bar_width = min(room // 4, 20)
        if node < 0:
            name = [symbols.GAP, Cell(f" {wording.gap_place(analysis, analysis.gaps[~node])}")]
        else:
            failed = Cell(f" {symbols.FAILED}" if node in analysis.reading.errors else "", "alarm")
            name = [symbols.icon(analysis, node), failed, Cell(f" {analysis.label(node)}")]
            name.append(wording.usual_time(self._prepared, node, "  usually "))
            if (saving := analysis.dag.saving_ns(node)) < critical_ns:
                name.append(Cell(f"  saves {duration(saving)}", "quiet"))
        figures = (
            Cell(wording.offset(analysis, self._start_of(node)), "quiet"),
            Cell(duration(critical_ns)),
            Cell(percent(critical_ns / (analysis.wall_ns or 1)), "quiet"),
        )
        share = critical_ns / self._longest_ns
        return [
            *fit_line(name, room - bar_width - 1),
            Cell(" " + bar(share, bar_width)[:bar_width], self.phase.phase if self.phase else "plain"),
            *figure_cells(figures, _FIGURES),
        ]

    def _start_of(self, node: Node) -> int:
        return self._analysis.gaps[~node].start_ns if node < 0 else self._analysis.timeline.starts[node]
