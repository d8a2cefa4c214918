"""The profile of many traces, and new questions about the same traces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as copy_with
from functools import partial

from msgspec.structs import replace
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from agenttop.config.settings import Settings
from agenttop.fleet.profile.collect import build_profile
from agenttop.fleet.profile.forecast import parse_scale
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.shelf import Shelf
from agenttop.fleet.profile.what_if import Change
from agenttop.model.trace import Trace
from agenttop.render import profile_operations as operations
from agenttop.render import profile_runs as runs
from agenttop.render import profile_savings as savings
from agenttop.render.markdown import markdown
from agenttop.render.profile import period_text, profile_blocks, title_text, totals_text
from agenttop.tui.cells import Cell, Line, spread, width_of
from agenttop.tui.loading import LoadingScreen, Progress
from agenttop.tui.profile.flame import FlameView
from agenttop.tui.profile.prompt import QuestionPrompt
from agenttop.tui.profile.sheet_view import SheetView
from agenttop.tui.profile.summary import Summary
from agenttop.tui.profile.tabs import TabbedScreen, open_example
from agenttop.tui.profile.tree_view import FOLDED, TreeView

_GROUPS, _WHAT_IF, _SCALE = "groups", "what-if", "scale"


def warmed(profile: Profile) -> Profile:
    """Works out what the views need, for a thread other than the one that draws."""
    _ = profile.overall, profile.operations, profile.hierarchy, profile.tail, profile.groups
    _ = profile.histogram, profile.over_time, profile.forecast
    return profile


class ProfileScreen(TabbedScreen):
    BINDINGS = [
        Binding("w", "what_if", "what if", tooltip="What if an operation or a phase were faster"),
        Binding("b", "group", "group", tooltip="Group the runs by an attribute"),
        Binding("x", "scale", "scale", tooltip="Forecast more traffic"),
        Binding("y", "copy_id", "copy id", tooltip="Copy the id of the row's example trace", show=False),
        Binding("Y", "copy_report", "copy report", tooltip="Copy the profile as Markdown", show=False),
    ]

    def __init__(
        self, profile: Profile, shelf: Shelf, settings: Settings, notices: Sequence[str], first: str | None = None
    ) -> None:
        self._profile, self._shelf, self._settings, self._notices = profile, shelf, settings, notices
        self._answer: Screen[None] | None = None
        views: dict[str, Callable[[], Widget]] = {
            "summary": lambda: Summary(profile, notices),
            "tree": lambda: TreeView(profile),
            "ops": lambda: SheetView(operations.operations_sheet(profile), sortable=True),
            "flame": lambda: FlameView(profile),
            "tail": lambda: SheetView(runs.tail_sheet(profile)),
            "latency": lambda: SheetView(runs.histogram_sheet(profile)),
            "time": lambda: SheetView(runs.over_time_sheet(profile)),
            _GROUPS: lambda: SheetView(runs.groups_sheet(profile), sortable=True),
            "waste": lambda: SheetView(savings.waste_sheet(profile), sortable=True),
        }
        if profile.scenarios:
            views[_WHAT_IF] = lambda: SheetView(savings.what_if_sheet(profile))
        if (forecast := profile.forecast) is not None:
            views[_SCALE] = lambda: SheetView(savings.forecast_sheet(forecast), sortable=True)
        asked = _WHAT_IF if profile.scenarios else _SCALE if forecast else _GROUPS * bool(profile.question.group_by)
        super().__init__(views, first or asked)

    def header(self, width: int) -> list[Line]:
        profile = self._profile
        title, period = [Cell(f" {title_text(profile)}", "strong")], [Cell(f"{period_text(*profile.period)} ", "quiet")]
        fits = width_of(title + period) + 2 <= width
        return [spread(title, period if fits else [], width), [Cell(f" {totals_text(profile)}")]]

    def legend(self) -> list[Line]:
        meanings = {
            "1-9": "go to that view",
            operations.VITAL: "one of the few rows whose own time makes up 80% of the critical path",
            FOLDED: "folded",
            "~": "estimated",
            "≥ ≤": "at least, at most: a part is unknown",
            "?": "unknown",
        }
        return [[Cell(f"{symbol:<4}", "accent"), Cell(meaning)] for symbol, meaning in meanings.items()]

    def on_line_list_chosen(self) -> None:
        if example := self._example():
            trace_id, speeds = self._profile.runs[example.run].trace_id, self._profile.speeds
            self.app.push_screen(open_example(self._shelf, trace_id, example.span, self._settings, speeds))

    def on_screen_resume(self) -> None:
        if self._answer is not None and self.app.screen is self:
            self.app.switch_screen(self._answer)

    def action_copy_id(self) -> None:
        if example := self._example():
            self.base_app.copy(self._profile.runs[example.run].trace_id, "the trace id")

    def action_copy_report(self) -> None:
        self.base_app.copy(markdown(profile_blocks(self._profile, self._notices)), "the profile as Markdown")

    def action_what_if(self) -> None:
        question, entry = self._profile.question, self.selected

        def parse(text: str) -> Question:
            changes = (*question.what_if, self._known_change(text)) if text else ()
            return replace(question, what_if=tuple({change.name: change for change in changes}.values()))

        hint = "What if? NAME=FACTOR, such as decode=0.5 for half the time. Empty clears them all."
        self._ask(hint, f"{entry.subject}=0.5" if entry and entry.subject else "", parse, _WHAT_IF)

    def action_group(self) -> None:
        def parse(text: str) -> Question:
            return replace(self._profile.question, group_by=tuple(text.replace(",", " ").split()))

        self._ask(
            "Group by an attribute, or by workflow, agent, model, service, session or version", "", parse, _GROUPS
        )

    def action_scale(self) -> None:
        def parse(text: str) -> Question:
            return replace(self._profile.question, scale=parse_scale(text or "10"))

        self._ask("Forecast at how many times the traffic? Empty is 10.", "", parse, _SCALE)

    def _known_change(self, text: str) -> Change:
        change = Change.parse(text)
        if not (change.phases or any(change.matches(node, node.name) for node in self._profile.tree.nodes)):
            raise change.unknown_name([row.name for row in self._profile.operations])
        return change

    def _example(self) -> Example | None:
        view, entry = self.view, self.selected
        example = view.example if isinstance(view, Summary) else entry.example if entry else None
        if example is None:
            self.base_app.tell("No trace stands for this row")
        return example

    def _ask(self, hint: str, text: str, parse: Callable[[str], Question], view: str) -> None:
        def asked(question: Question | None) -> None:
            if question is not None:
                work = partial(self._rework, question)
                self.app.push_screen(LoadingScreen("Going through the traces again", work, partial(self._show, view)))

        self.app.push_screen(QuestionPrompt(hint, text, parse), asked)

    def _rework(self, question: Question, progress: Progress) -> Profile:
        profile = self._profile
        if replace(question, scale=None) == replace(profile.question, scale=None):
            return warmed(copy_with(profile, question=question))

        def traces() -> Iterator[Trace]:
            for done, run in enumerate(profile.runs):
                progress(done, len(profile.runs))
                yield self._shelf.take(run.trace_id)

        return warmed(build_profile(traces(), self._settings, question, profile.speeds) or profile)

    def _show(self, view: str, profile: Profile) -> Screen[None]:
        """The answer takes this screen's place, so the loading screen gives way to one that only steps aside."""
        self._answer = ProfileScreen(profile, self._shelf, self._settings, self._notices, view)
        return _StepAside()


class _StepAside(Screen[None]):
    def on_mount(self) -> None:
        self.app.pop_screen()
