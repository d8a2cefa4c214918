"""The profile of many traces, and new questions about the same traces."""

from collections.abc import Callable
from functools import partial

from textual.binding import Binding
from textual.widget import Widget

from agenttop.analysis.analyse import analyse
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.rows import Example
from agenttop.render.core.markdown import markdown
from agenttop.render.profile import operations, runs, savings
from agenttop.render.profile.blocks import period_text, profile_blocks, title_text, totals_text
from agenttop.tui.explorer.opening import open_trace
from agenttop.tui.profile import questions
from agenttop.tui.profile.flame import FlameView
from agenttop.tui.profile.prompt import QuestionPrompt
from agenttop.tui.profile.summary import Summary
from agenttop.tui.profile.tree_view import FOLDED, TreeView
from agenttop.tui.shell.loading import LoadingScreen
from agenttop.tui.shell.tabbed import TabbedScreen
from agenttop.tui.widgets.cells import Cell, Line, spread, width_of
from agenttop.tui.widgets.sheet_view import SheetView

_GROUPS, _WHAT_IF, _SCALE = "groups", "what-if", "scale"


class ProfileScreen(TabbedScreen):
    BINDINGS = [
        Binding("w", "what_if", "what if", tooltip="What if an operation or a phase were faster"),
        Binding("b", "group", "group", tooltip="Group the runs by an attribute"),
        Binding("x", "scale", "scale", tooltip="Forecast more traffic"),
        Binding("y", "copy_id", "copy id", tooltip="Copy the id of the row's example trace", show=False),
        Binding("Y", "copy_report", "copy report", tooltip="Copy the profile as Markdown", show=False),
    ]

    def __init__(self, profile: Profile, first: str | None = None) -> None:
        self._profile = profile
        self._notices = notices = profile.runs.notices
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
        asked_for = {_WHAT_IF: profile.scenarios, _SCALE: forecast, _GROUPS: profile.question.group_by}
        super().__init__(views, first or next((view for view, asked in asked_for.items() if asked), None))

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
            runs, trace_id, speeds = self._profile.runs, self._profile.trace_ids[example.run], self._profile.speeds
            self.app.push_screen(
                open_trace(
                    f"Opening {trace_id}", lambda: analyse(runs.trace(trace_id), runs.settings, speeds), example.span
                )
            )

    def action_copy_id(self) -> None:
        if example := self._example():
            self.base_app.copy_trace_id(self._profile.trace_ids[example.run])

    def action_copy_report(self) -> None:
        self.base_app.copy(markdown(profile_blocks(self._profile, self._notices)), "the profile as Markdown")

    def action_what_if(self) -> None:
        hint, entry = (
            "What if? NAME=FACTOR, such as decode=0.5 for half the time. Empty clears them all.",
            self.selected,
        )
        self._ask(hint, questions.with_what_if, _WHAT_IF, f"{entry.subject}=0.5" if entry and entry.subject else "")

    def action_group(self) -> None:
        hint = "Group by an attribute, or by workflow, agent, model, service, session or version"
        self._ask(hint, questions.with_groups, _GROUPS)

    def action_scale(self) -> None:
        self._ask("Forecast at how many times the traffic? Empty is 10.", questions.with_scale, _SCALE)

    def _example(self) -> Example | None:
        view, entry = self.view, self.selected
        example = view.example if isinstance(view, Summary) else entry.example if entry else None
        if example is None:
            self.base_app.tell("No trace stands for this row")
        return example

    def _ask(self, hint: str, parse: Callable[[Profile, str], Question], view: str, offered: str = "") -> None:
        def answer_screen(answer: Profile) -> ProfileScreen:
            return ProfileScreen(answer, view)

        def asked(question: Question | None) -> None:
            if question is not None:
                work = partial(questions.answer, self._profile, question)
                loading = LoadingScreen("Going through the traces again", work, answer_screen)
                self.app.push_screen(loading)

        self.app.push_screen(QuestionPrompt(hint, offered, partial(parse, self._profile)), asked)
