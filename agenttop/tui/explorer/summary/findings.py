"""What to fix first."""

import re

from textual.binding import Binding
from textual.geometry import Size
from textual.strip import Strip

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.render.report.summary import saving_text
from agenttop.tui.explorer.chart.outline import Node
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, segments, wrap
from agenttop.tui.widgets.line_list import LineList
from agenttop.tui.widgets.painting import paint, palette_of
from agenttop.tui.widgets.palette import Ink

_SAVING_WIDTH = 9
_INDENT = 2
_TITLE, _EVIDENCE, _LEVER = range(3)
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:[mµ]?s|[kM]?B)\b)")


class FindingList(LineList):
    """Each finding has one line. Spare lines show the selected one's advice and evidence first, then the others'."""

    DEFAULT_CSS = "FindingList { overflow-y: hidden; }"
    BINDINGS = [Binding("enter", "choose", "go to span", tooltip="Go to the span behind this finding")]
    header_height = 1
    empty_text, idle_mark = "Nothing stands out.", " "

    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        self._heading = ""
        self._arranged: tuple[tuple[Size, int], list[tuple[int, Line]]] | None = None

    def show(self, findings: list[Finding], heading: str) -> None:
        self.findings, self._heading, self._arranged = findings, heading, None
        self.set_count(len(findings), self.cursor)

    def lines_wanted(self, width: int) -> int:
        return 1 + max(sum(len(part) for finding in self.findings for part in _parts(finding, width - 1)), 1)

    def draw_header(self, y: int, width: int) -> Line:
        below = len(self.findings) - 1 - lines[-1][0] if (lines := self._arrangement()) else 0
        title = [Cell(self._heading, "heading"), Cell(f" {below} more ↓" if below else "", "quiet")]
        return rule(title, width, [Cell("saves up to", "quiet")])

    def render_line(self, y: int) -> Strip:
        if y < self.header_height or not self.findings:
            return super().render_line(y)
        if y > len(lines := self._arrangement()):
            return paint(self, ())
        index, line = lines[y - 1]
        return self.paint_row(segments(line, palette_of(self)), index == self.cursor)

    def index_at(self, y: int) -> int:
        lines = self._arrangement()
        return lines[y - 1][0] if 0 < y <= len(lines) else self.count

    def _arrangement(self) -> list[tuple[int, Line]]:
        if not self.findings:
            return []
        if self._arranged is None or self._arranged[0] != (self.size, self.cursor):
            self._arranged = (self.size, self.cursor), self._arrange(self.row_width, self.page_height)
        return self._arranged[1]

    def _arrange(self, width: int, height: int) -> list[tuple[int, Line]]:
        parts = [_parts(finding, width) for finding in self.findings]
        granted, spare = [[1, 0, 0] for _ in parts], height - len(parts)
        # The selected one keeps its advice, even if the last findings then need scrolling to.
        spare = max(spare, min(len(parts[self.cursor][_TITLE]), height - 1))
        others = [index for index in range(len(parts)) if index != self.cursor]
        selected = [self.cursor]
        claims = (selected, _TITLE), (selected, _LEVER), (others, _TITLE), (selected, _EVIDENCE)
        for indices, part in (*claims, (others, _LEVER), (others, _EVIDENCE)):
            for index in indices:
                given = max(min(len(parts[index][part]) - granted[index][part], spare), 0)
                granted[index][part] += given
                spare -= given
        lines = [
            (index, line)
            for index, finding in enumerate(self.findings)
            for line in _lines(index + 1, finding, parts[index], granted[index], width)
        ]
        end = max(position for position, (index, _) in enumerate(lines, 1) if index == self.cursor)
        return lines[max(end - height, 0) :][:height]


def node_of(analysis: Analysis, finding: Finding) -> Node:
    """Where to look first. For unaccounted time that is the largest of the gaps that the finding sums up."""
    return finding.span if finding.gap is None else ~analysis.gaps.index(finding.gap)


def _parts(finding: Finding, width: int) -> list[list[str]]:
    texts = finding.title, finding.evidence, f"→ {finding.lever}"
    return [_wrapped(text, room) for text, room in zip(texts, _part_widths(width), strict=True)]


def _part_widths(width: int) -> tuple[int, int, int]:
    return width - _INDENT - _SAVING_WIDTH, width - _INDENT - 1, width - _INDENT - 1


def _wrapped(text: str, width: int) -> list[str]:
    """A figure stays with its unit."""
    return [line.replace("\xa0", " ") for line in wrap(_BEFORE_UNIT.sub("\xa0", text), width)]


def _lines(number: int, finding: Finding, parts: list[list[str]], granted: list[int], width: int) -> list[Line]:
    inks: tuple[Ink, ...] = ("strong", "quiet", "plain")
    lines = []
    for part, kept, ink, room in zip(parts, granted, inks, _part_widths(width), strict=True):
        texts = [*part[: kept - 1], " ".join(part[kept - 1 :])] if kept else []
        lines += [[Cell(" " * _INDENT), Cell(fit(text, room), ink)] for text in texts]
    lines[0] = [
        Cell(f"{number} ", "alarm" if finding.defect else "heading"),
        lines[0][1],
        Cell(fit(saving_text(finding), _SAVING_WIDTH - 1, True), "good"),
    ]
    return lines
