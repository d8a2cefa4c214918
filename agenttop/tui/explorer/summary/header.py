"""The top of the screen: what the trace is, and its totals."""

from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import plural, timestamp
from agenttop.render.report import summary
from agenttop.semantics.identity import Identity
from agenttop.tui.explorer import symbols
from agenttop.tui.widgets.cells import Cell, Line, fit, fitting, spread, width_of

_SHORTEST_NAME = 12
_LONGEST_ID = 24


def header_lines(analysis: Analysis, width: int, roomy: bool) -> list[Line]:
    """What does not fit is dropped, the least urgent first."""
    trace, trajectory, whose = analysis.trace, analysis.trajectory, _whose(analysis.identity)
    spans, tokens = Cell(plural(len(trace.spans), "span"), "quiet"), Cell(summary.tokens_text(analysis), "quiet")
    calls = Cell(summary.calls_text(analysis), "quiet")
    figures = [Cell(f"  {summary.wall_text(analysis)}", "heading"), Cell(f"  {summary.cost_text(analysis)}", "money")]
    flags = _flags(analysis)
    name = one_line(analysis.name, 60).removeprefix("invoke_agent ")
    room = max(width - width_of([*figures, *flags]) - 2, _SHORTEST_NAME)
    first = [Cell(f" {fit(name, room).rstrip()}", "strong"), *figures, Cell("  ")]
    room = width - width_of([*first, *flags]) - 1
    if not roomy:
        return [spread([*first, *fitting([*whose, calls, spans, tokens], room)], flags if room > -3 else [], width)]
    when = Cell(timestamp(analysis.start_ns), "quiet")
    first += fitting([*whose, calls, tokens, spans], room)
    went = Cell(f" {summary.trajectory_text(trajectory)}" if trajectory.steps else "", "quiet")
    identity = fitting([Cell(trace.trace_id, "quiet"), when], width - width_of([went]) - 3)
    return [spread(first, flags, width), spread([went], [*identity, Cell(" ")], width)]


def _whose(identity: Identity) -> list[Cell]:
    facts = ("user ", identity.user), ("", identity.session), ("version ", identity.version)
    return [Cell(label + one_line(value, _LONGEST_ID)) for label, value in facts if value]


def _flags(analysis: Analysis) -> Line:
    flags = []
    if analysis.timeline.root in analysis.reading.errors:
        flags.append(Cell(f" {symbols.FAILED} failed ", "alarm"))
    if analysis.trajectory.looping:
        flags.append(Cell(f" {symbols.LOOP} loop ", "alarm"))
    if not analysis.trace.complete:
        flags.append(Cell(" incomplete ", "warning"))
    if analysis.warnings:
        flags += (Cell(" w", "heading"), Cell(f" {plural(len(analysis.warnings), 'warning')} ", "warning"))
    return flags
