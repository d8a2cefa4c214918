"""The first tab: the verdict and its levers, where the time goes, the tail, and what to know before trusting it."""

from collections.abc import Iterator
from typing import NamedTuple

from agenttop.fleet.profile.caveats import list_assumptions, list_warnings
from agenttop.fleet.profile.diagnosis import Diagnosis, judge
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.tail import tail_text
from agenttop.render.core.figures import Bar, text_of
from agenttop.render.core.sheet import Sheet
from agenttop.render.profile.blocks import verdict_text
from agenttop.render.profile.runs import phases_sheet
from agenttop.render.profile.savings import overlap_text
from agenttop.tui.widgets.cells import Cell, fit, wrapped
from agenttop.tui.widgets.passages import Passage, PassageList, heading, marked
from agenttop.tui.widgets.table import bar_line


class SummaryFacts(NamedTuple):
    profile: Profile
    verdict: Diagnosis
    phases: Sheet
    overlap: str
    warnings: list[str]
    assumptions: list[str]


def summary_facts(profile: Profile) -> SummaryFacts:
    caveats = list_warnings(profile), list_assumptions(profile)
    return SummaryFacts(profile, judge(profile), phases_sheet(profile), overlap_text(profile), *caveats)


class ProfileSummary(PassageList[Example]):
    def __init__(self, facts: SummaryFacts) -> None:
        super().__init__()
        self._facts = facts

    @property
    def example(self) -> Example:
        return self.target or Example(self._facts.profile.overall.example)

    def passages(self, width: int) -> Iterator[Passage[Example]]:
        profile, verdict, phases, overlap, warnings, assumptions = self._facts
        yield Passage([heading(verdict_text(verdict), width)])
        for number, lever in enumerate(verdict.levers, 1):
            advice = wrapped(f"→ {lever.advice}", width, "plain", 3)
            yield Passage([*marked(f"{number}.", lever.evidence, width, "strong"), *advice], lever.example)
        yield Passage([[], heading("Where the time of an average run goes", width)])
        for entry in phases.entries:
            name, time, share, bar = entry.cells
            figures = fit(text_of(name), 16) + fit(text_of(time), 9, True) + fit(text_of(share), 6, True)
            drawn = bar_line(bar, max(width - len(figures) - 3, 1)) if isinstance(bar, Bar) else []
            yield Passage([[Cell(f"{figures}  "), *drawn]], entry.example)
        if profile.tail.has_culprit:
            yield Passage([[], heading("Parallel work", width)])
        else:
            yield Passage([[], heading("The slow tail, and parallel work", width)])
            yield Passage(marked("-", tail_text(profile.tail), width), Example(profile.tail.slow.example))
        yield Passage(marked("-", overlap, width), profile.overlap.example)
        if warnings or assumptions:
            yield Passage([[], heading("Notes", width)])
        yield from (Passage(marked("!", text, width, "warning")) for text in warnings)
        yield from (Passage(marked("-", text, width, "quiet")) for text in assumptions)
