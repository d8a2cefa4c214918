"""The Profile view: where the time and money of many runs go, and new questions about the same runs."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from textual.binding import Binding

from agenttop.fleet.lookups import SetValues
from agenttop.fleet.profile.result import Profile, Question, build_profile
from agenttop.fleet.profile.rows import Example
from agenttop.render.core.markdown import markdown
from agenttop.render.profile.blocks import profile_blocks, title_text, totals_text
from agenttop.render.profile.operations import VITAL
from agenttop.runs.run_set import RunSet
from agenttop.tui.conversation.opening import open_conversation
from agenttop.tui.explorer.opening import open_run
from agenttop.tui.profile import questions
from agenttop.tui.profile.summary import ProfileSummary
from agenttop.tui.profile.tabs import GROUPS, SCALE, WHAT_IF, profile_tabs
from agenttop.tui.profile.tree_view import FOLDED
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.dialog import InputDialog
from agenttop.tui.shell.filter_line import starting_in
from agenttop.tui.shell.help import symbol_lines
from agenttop.tui.shell.history import Visit
from agenttop.tui.shell.loading import Progress
from agenttop.tui.shell.prompts import keys_dialog
from agenttop.tui.shell.tabbed import TabbedScreen, Tabs
from agenttop.tui.shell.views import Culprit, View
from agenttop.tui.widgets.cells import Cell, Line, fit_line, width_of


class _Profiled(NamedTuple):
    profile: Profile
    tabs: Tabs
    title: str
    totals: str


class ProfileScreen(TabbedScreen[_Profiled]):
    VIEW = View.PROFILE
    FLEET_ONLY = True
    BINDINGS = [
        Binding("b", "group", "group", tooltip="Group the runs by any key"),
        Binding("w", "what_if", "what if", tooltip="What if an operation or a phase were faster"),
        Binding("e", "example", "example", tooltip="Open the row's example in the explorer"),
        Binding("x", "scale", "scale", tooltip="Forecast more traffic"),
        Binding("t", "conversation", "conversation", tooltip="Read the example's conversation", show=False),
        Binding("y", "copy_id", "copy id", tooltip="Copy the id of the row's example trace", show=False),
        Binding("Y", "copy_report", "copy report", tooltip="Copy the profile as Markdown", show=False),
    ]
    # The profile that was shown last. A new question about the same runs starts from its figures.
    _latest: Profile | None = None

    def analyse(self, context: Context, runs: RunSet, visit: Visit, progress: Progress) -> _Profiled:
        progress.stage("Profiling")
        question, latest = visit.location.options or Question(), self._latest
        if latest is not None and latest.runs is runs:
            profile = latest.asked(question, progress)
        else:
            profile = build_profile(runs, question, context.speeds, progress)
        _ = profile.trace_ids
        return _Profiled(profile, profile_tabs(profile), title_text(profile), totals_text(profile))

    async def show(self, result: _Profiled, position: str | None) -> None:
        self._latest, question = result.profile, result.profile.question
        asked_for = {WHAT_IF: question.what_if, SCALE: question.scale, GROUPS: question.group_by}
        await self.show_tabs(result.tabs, position or next((tab for tab, asked in asked_for.items() if asked), None))

    def title_lines(self, width: int) -> list[Line]:
        title, totals = [Cell(f" {self.result.title}", "strong")], [Cell(f" {self.result.totals}")]
        together = [*title, Cell("  "), *totals]
        return [together] if width_of(together) <= width else [fit_line(title, width), fit_line(totals, width)]

    def option_words(self) -> list[str]:
        return questions.question_words(self.options or Question())

    def legend(self) -> list[Line]:
        meanings = {
            "1-9": "go to that tab",
            VITAL: "one of the few rows whose own time makes up 80% of the critical path",
            FOLDED: "folded",
            "~": "estimated",
            "≥ ≤": "at least, at most: a part is unknown",
            "?": "unknown",
        }
        return [*symbol_lines(meanings), *super().legend()]

    async def on_line_list_chosen(self) -> None:
        """A row that stands for some of the runs lists them. Any other opens its example."""
        entry = self.selected
        if entry is None or entry.example is None or not (entry.conditions or entry.period_ns):
            self.action_example()
            return
        filters = starting_in(self.context.filters.narrowed(*entry.conditions), *entry.period_ns or (None, None))
        trace_id, span = self._trace_id(entry.example), entry.example.span
        culprit = Culprit(entry.subject, example=None if span is None else (trace_id, span)) if entry.subject else None
        await self.list_runs(filters, trace_id, culprit)

    def action_example(self) -> None:
        if example := self._example():
            self.app.push_screen(open_run(self.context, self._trace_id(example), example.span))

    def action_conversation(self) -> None:
        if example := self._example():
            self.app.push_screen(open_conversation(self.context, self._trace_id(example)))

    def action_copy_id(self) -> None:
        if example := self._example():
            self.base_app.copy_trace_id(self._trace_id(example))

    def action_copy_report(self) -> None:
        blocks = profile_blocks(self.result.profile, self.notices)
        copy = partial(self.base_app.copy, what="the profile as Markdown")
        in_background(self, partial(markdown, blocks), copy, lambda error: self.base_app.tell(str(error), alarm=True))

    def action_what_if(self) -> None:
        profile, entry = self.result.profile, self.selected
        hint = "NAME=FACTOR, such as decode=0.5 for half the time. An empty line clears them all."
        offered = f"{entry.subject}=0.5" if entry and entry.subject else ""
        parse, suggest = partial(questions.with_what_if, profile), partial(questions.suggest_changes, profile)
        self._ask(InputDialog("What if", hint, parse, offered, suggest, replace_text=True), WHAT_IF)

    def action_scale(self) -> None:
        hint = "At how many times the traffic? An empty line is 10."
        self._ask(InputDialog("Forecast", hint, partial(questions.with_scale, self.result.profile)), SCALE)

    def action_group(self) -> None:
        profile = self.result.profile

        async def regroup(keys: tuple[str, ...] | None) -> None:
            if keys is not None:
                await self._answer(GROUPS, replace(profile.question, group_by=keys))

        hint = "One key or several. An empty line groups by workflow."
        self.app.push_screen(keys_dialog("Group by", hint, (), partial(SetValues, profile.runs)), regroup)

    def _ask(self, dialog: InputDialog[Question], tab: str) -> None:
        self.app.push_screen(dialog, partial(self._answer, tab))

    async def _answer(self, tab: str, question: Question | None) -> None:
        if question is not None:
            await self.shell.go(self.VIEW, self.context.filters, question, tab)

    def _trace_id(self, example: Example) -> str:
        return self.result.profile.trace_ids[example.run]

    def _example(self) -> Example | None:
        tab, entry = self.tab, self.selected
        example = tab.example if isinstance(tab, ProfileSummary) else entry.example if entry else None
        if example is None:
            self.base_app.tell("No trace stands for this row")
        return example
