"""The findings and phases above the waterfall, and the list that a phase opens."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from agenttop.render.report.summary import PhaseRow, findings_heading, phase_rows
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.explorer.summary.contributors import ContributorList
from agenttop.tui.explorer.summary.findings import FindingList
from agenttop.tui.explorer.summary.phases import PhaseList

_SIDE_BY_SIDE = 130
_FEWEST_LINES = 4


class SummaryPanel(Container):
    DEFAULT_CSS = """
    SummaryPanel { height: auto; layout: vertical; }
    SummaryPanel.wide { layout: horizontal; }
    SummaryPanel.roomy { margin-bottom: 1; }
    SummaryPanel.wide FindingList { width: 1fr; margin-right: 1; }
    """

    def __init__(self, prepared: Prepared) -> None:
        super().__init__()
        self.findings, self.phases, self.contributors = FindingList(), PhaseList(), ContributorList(prepared)
        self._prepared = prepared

    def compose(self) -> ComposeResult:
        yield from (self.findings, self.phases, self.contributors)

    @property
    def is_drilled(self) -> bool:
        return self.contributors.phase is not None

    def show(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self.findings.show(prepared.findings, findings_heading(prepared.analysis, prepared.findings))
        self.phases.show(phase_rows(prepared.analysis))
        self.contributors.show(prepared, self.contributors.phase)

    def drill(self, phase: PhaseRow | None) -> None:
        self.contributors.show(self._prepared, phase)

    def fit_to(self, screen: Size, spare_lines: int, frame_lines: int) -> None:
        """Leaves the waterfall at least half of the screen, or as many lines as it can use.

        `frame_lines` are those that belong to neither: the header, the headings and the keys.
        """
        wide, drilled = screen.width >= _SIDE_BY_SIDE, self.is_drilled
        self.set_class(wide, "wide")
        self.findings.display = wide or not drilled
        self.phases.display, self.contributors.display = not drilled, drilled
        right_width = min(max(screen.width * 45 // 100, 66), 90) if wide else screen.width
        findings = self.findings.lines_wanted(screen.width - right_width - 1 if wide else screen.width)
        phases = self.phases.lines_wanted
        if wide:
            share = max(screen.height * 34 // 100, min(spare_lines, 24), _FEWEST_LINES)
            findings = phases = min(max(findings, phases), share)
        else:
            share = min(screen.height // 2 - frame_lines, 10 + screen.height // 4)
            findings, phases = self._shares(findings, phases, max(share, spare_lines, _FEWEST_LINES))
        self.phases.fit_to(phases)
        self.findings.styles.height, self.phases.styles.height = findings, phases
        self.contributors.styles.height = (
            phases if wide else min(1 + max(self.contributors.count, 1), findings + phases)
        )
        self.phases.styles.width = self.contributors.styles.width = right_width

    def _shares(self, findings: int, phases: int, lines: int) -> tuple[int, int]:
        """The findings' titles and one piece of advice come first, then the phases that matter, then the rest."""
        least = min(findings, self.findings.count + 3, lines * 7 // 10)
        phases = phases if phases <= lines - least else min(self.phases.lines_needed, lines - least)
        return min(findings, lines - phases), phases
