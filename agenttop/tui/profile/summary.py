"""The first view: the verdict and its levers, where the time goes, the tail, and what to know before trusting it."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from agenttop.fleet.profile.caveats import list_assumptions, list_warnings
from agenttop.fleet.profile.diagnosis import judge
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.tail import tail_text
from agenttop.render.core.figures import Bar, text_of
from agenttop.render.profile.blocks import verdict_text
from agenttop.render.profile.runs import phases_sheet
from agenttop.render.profile.savings import overlap_text
from agenttop.tui.widgets.cells import Cell, Line, fit, rule, wrapped
from agenttop.tui.widgets.line_list import LineList
from agenttop.tui.widgets.palette import Ink
from agenttop.tui.widgets.table import bar_line

# Lines that belong together, and the trace that stands for them. The cursor stops only where there is one.
_Part: TypeAlias = tuple[list[Line], Example | None]
_WIDEST = 120


class Summary(LineList):
    def __init__(self, profile: Profile, notices: Sequence[str]) -> None:
        super().__init__()
        self._profile, self._verdict, self._phases = profile, judge(profile), phases_sheet(profile)
        self._warnings, self._assumptions = [*notices, *list_warnings(profile)], list_assumptions(profile)
        self._rows: list[tuple[Line, Example | None]] = []
        self._stops: list[int] = []

    @property
    def example(self) -> Example:
        return self._rows[self.cursor][1] or Example(self._profile.overall.example)

    def on_resize(self) -> None:
        stop = self._stops.index(self.cursor) if self.cursor in self._stops else 0
        self._rows, self._stops = [], []
        for lines, example in self._parts(min(self.size.width - 2, _WIDEST)):
            self._stops += [len(self._rows)] if example else []
            self._rows += [(line, example) for line in lines]
        self.set_count(len(self._rows), self._stops[stop] if self._stops else 0)

    def action_move(self, step: int) -> None:
        """From stop to stop, and line by line beyond them."""
        ahead = [stop for stop in self._stops[::step] if (stop - self.cursor) * step > 0]
        within = bool(ahead) and self.cursor <= self._stops[-1]
        self.move_to(ahead[0] if within else self.cursor + step)

    def draw_row(self, index: int, width: int) -> Line:
        return self._rows[index][0]

    def _parts(self, width: int) -> Iterator[_Part]:
        profile = self._profile
        yield [_heading(verdict_text(self._verdict), width)], None
        for number, lever in enumerate(self._verdict.levers, 1):
            advice = wrapped(f"→ {lever.advice}", width, "plain", 3)
            yield [*_marked(f"{number}.", lever.evidence, width, "strong"), *advice], lever.example
        yield [[], _heading("Where the time of an average run goes", width)], None
        for entry in self._phases.entries:
            name, time, share, bar = entry.cells
            figures = fit(text_of(name), 16) + fit(text_of(time), 9, True) + fit(text_of(share), 6, True)
            drawn = bar_line(bar, max(width - len(figures) - 3, 1)) if isinstance(bar, Bar) else []
            yield [[Cell(f"{figures}  "), *drawn]], entry.example
        if profile.tail.has_culprit:
            yield [[], _heading("Parallel work", width)], None
        else:
            yield [[], _heading("The slow tail, and parallel work", width)], None
            yield _marked("-", tail_text(profile.tail), width), Example(profile.tail.slow.example)
        yield _marked("-", overlap_text(profile), width), profile.overlap.example
        if self._warnings or self._assumptions:
            yield [[], _heading("Notes", width)], None
        yield from ((_marked("!", text, width, "warning"), None) for text in self._warnings)
        yield from ((_marked("-", text, width, "quiet"), None) for text in self._assumptions)


def _heading(text: str, width: int) -> Line:
    return rule([Cell(text, "heading")], width)


def _marked(marker: str, text: str, width: int, ink: Ink = "plain") -> list[Line]:
    first, *rest = wrapped(text, width, ink, len(marker) + 1)
    return [[Cell(marker + first[0].text[len(marker) :], ink)], *rest]
