"""The run step by step, agent by agent."""

from typing import NamedTuple

from textual.binding import Binding

from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import AgentRun, Step
from agenttop.model.text import one_line
from agenttop.model.units import NOTHING, dollars, plural
from agenttop.semantics.calls.payloads import unwrap_arguments
from agenttop.semantics.calls.records import ModelCall
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line, rule
from agenttop.tui.widgets.line_list import LineList

_WIDTH_WITH_ARGUMENTS = 110
_CURSOR_AND_SCROLL_BAR = 2
# Longer arguments are shown as recorded: parsing them on every repaint would be felt.
_LONGEST_UNWRAPPED = 20_000


class StepRow(NamedTuple):
    agent: AgentRun
    # None in the agent's own heading.
    step: Step | None

    @property
    def key(self) -> tuple[str, int, int]:
        return self.agent.name, self.agent.steps[0].call.start_ns, self.step.number if self.step else 0

    @property
    def span(self) -> int | None:
        """For a tool call that only the messages show, the model call that asked for it."""
        if self.step is None:
            return self.agent.span
        call = self.step.call
        return call.span if isinstance(call, ModelCall) or call.span is not None else call.asked_by


class StepList(LineList):
    BINDINGS = [
        Binding("enter", "choose", "go to span", tooltip="Show this step in the waterfall, with its detail"),
        Binding("n", "next_waste(1)", "next wasted", tooltip="The next step that failed or brought nothing new"),
        Binding("N", "next_waste(-1)", "previous", tooltip="The previous such step", show=False),
    ]
    header_height = 1
    empty_text = "This trace has no model or tool calls."

    def __init__(self, analysis: Analysis) -> None:
        super().__init__()
        self._analysis = analysis
        self.rows: list[StepRow] = []

    def show(self, analysis: Analysis, start_at: int | None = None) -> None:
        before = self.rows[self.cursor].key if self.rows else None
        self._analysis = analysis
        self.rows = [StepRow(agent, step) for agent in analysis.trajectory.agents for step in (None, *agent.steps)]
        found = (at for at, row in enumerate(self.rows) if (row.key == before if before else row.span == start_at))
        self.set_count(len(self.rows), next(found, self.cursor))

    def action_next_waste(self, step: int) -> None:
        indices = ((self.cursor + step * distance) % self.count for distance in range(1, self.count + 1))
        wasted = (index for index in indices if (found := self.rows[index].step) and found.useful is False)
        self.move_to(next(wasted, self.cursor))

    def draw_header(self, y: int, width: int) -> Line:
        titles = fit("time", 7, True) + fit("cost", 9, True) + "  verdict"
        return [*rule([Cell("Steps", "heading")], _call_width(width)), Cell(titles, "quiet")]

    def draw_row(self, index: int, width: int) -> Line:
        analysis, (agent, step) = self._analysis, self.rows[index]
        if step is None:
            loops = Cell(f"  {symbols.LOOP} {plural(len(agent.loops), 'loop')}" if agent.loops else "", "alarm")
            steps = Cell(f"  {plural(len(agent.steps), 'step')}", "quiet")
            return fit_line([symbols.AGENT, Cell(f" {agent.name}", "strong"), steps, loops], width)
        span = step.call.span
        time = NOTHING if span is None else wording.span_time(analysis, span)
        cost = dollars(analysis.bills[span][1]) if span in analysis.bills else ""
        figures = [Cell(fit(time, 7, True)), Cell(fit(cost, 9, True) + "  ", "money")]
        return fit_line([*fit_line(self._call(step, width), _call_width(width)), *figures, _verdict(step)], width)

    def selection_lines(self, width: int) -> list[Line]:
        """What the cursor's row has no room for."""
        narrowest_row = width - _CURSOR_AND_SCROLL_BAR
        if narrowest_row >= _WIDTH_WITH_ARGUMENTS or not self.rows or (step := self.rows[self.cursor].step) is None:
            return [[]]
        return [fit_line([Cell("   ↳ ", "accent"), Cell(_about(step), "quiet")], width)]

    def _call(self, step: Step, width: int) -> Line:
        call, number = step.call, Cell(f"{step.number:>3} ", "quiet")
        if isinstance(call, ModelCall):
            icon, name = symbols.MODEL, self._analysis.label(call.span)
        else:
            icon, name = symbols.TOOL, call.name
        line = [number, icon, Cell(f" {name}")]
        if width < _WIDTH_WITH_ARGUMENTS:
            return line
        return [*line, Cell(" " * max(20 - len(name), 2) + _about(step), "quiet")]


def _about(step: Step) -> str:
    if isinstance(step.call, ModelCall):
        return wording.tokens_in_and_out(step.call)
    if isinstance(step.call.arguments, str) and len(step.call.arguments) > _LONGEST_UNWRAPPED:
        return one_line(step.call.arguments)
    arguments = unwrap_arguments(step.call.arguments)
    return one_line(arguments.text) if arguments else ""


def _call_width(width: int) -> int:
    return width - 70 if width >= _WIDTH_WITH_ARGUMENTS else max(width - 56, 21)


def _verdict(step: Step) -> Cell:
    loop = f"{symbols.LOOP} " if step.in_loop else ""
    if step.call.error is not None:
        remark = f"{step.remark}: " if step.remark else ""
        return Cell(f"{loop}{symbols.FAILED} {remark}{one_line(step.call.error)}", "alarm")
    if step.useful is None:
        return Cell(loop + (step.remark or "? too little recorded"), "quiet")
    if step.useful:
        return Cell(f"{loop or '✓ '}{step.remark or ('begins the loop' if loop else 'useful')}", "good")
    return Cell((loop or "· ") + step.remark, "warning")
