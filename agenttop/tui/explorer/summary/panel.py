"""The findings and phases above the waterfall, and the list that a phase opens."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from agenttop.analysis.result import Analysis
from agenttop.render.report.summary import PhaseRow, phase_rows
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.explorer.summary.contributors import ContributorList
from agenttop.tui.explorer.summary.findings import FindingList
from agenttop.tui.explorer.summary.phases import PhaseList

_SIDE_BY_SIDE = 130


class SummaryPanel(Container):
    DEFAULT_CSS = """
    SummaryPanel { height: auto; layout: vertical; }
    SummaryPanel.wide { layout: horizontal; }
    SummaryPanel.roomy { margin-bottom: 1; }
    SummaryPanel.wide FindingList { width: 1fr; margin-right: 1; }
    """

    def __init__(self, analysis: Analysis) -> None:
        super().__init__()
        self.findings, self.phases, self.contributors = FindingList(), PhaseList(), ContributorList(analysis)
        self._analysis = analysis

    def compose(self) -> ComposeResult:
        yield from (self.findings, self.phases, self.contributors)

    @property
    def is_drilled(self) -> bool:
        return self.contributors.phase is not None

    def show(self, prepared: Prepared) -> None:
        self._analysis = analysis = prepared.analysis
        self.findings.show(prepared.findings)
        self.phases.show(phase_rows(analysis))
        self.contributors.show(analysis, self.contributors.phase)

    def drill(self, phase: PhaseRow | None) -> None:
        self.contributors.show(self._analysis, phase)

    def fit_to(self, screen: Size, spare_lines: int) -> None:
        """Takes about half of a small screen and a third of a large one, and lines that the waterfall cannot use."""
        wide, drilled = screen.width >= _SIDE_BY_SIDE, self.is_drilled
        self.set_class(wide, "wide")
        self.findings.display = wide or not drilled
        self.phases.display, self.contributors.display = not drilled, drilled
        right_width = min(max(screen.width * 45 // 100, 66), 90) if wide else screen.width
        findings = self.findings.lines_wanted(screen.width - right_width - 1 if wide else screen.width)
        phases = 1 + max(self.phases.count, 1)
        if wide:
            findings = phases = min(max(findings, phases), max(screen.height * 34 // 100, min(spare_lines, 24), 4))
        else:
            share = min(screen.height * 59 // 100, 10 + screen.height // 4)
            findings, phases = self._shares(findings, phases, max(share, spare_lines, 4))
        self.findings.styles.height, self.phases.styles.height = findings, phases
        self.contributors.styles.height = (
            phases if wide else min(1 + max(self.contributors.count, 1), findings + phases)
        )
        self.phases.styles.width = self.contributors.styles.width = right_width

    def _shares(self, findings: int, phases: int, lines: int) -> tuple[int, int]:
        """Every finding and one lever come first, then the phases, then the rest of the findings' text."""
        least = min(findings, self.findings.count + 3, lines * 6 // 10)
        phases = min(phases, lines - least)
        return min(findings, lines - phases), phases
