"""The shapes that the explorer draws, and the legend that explains them."""

from agenttop.analysis.result import Analysis
from agenttop.model.vocabulary import Kind, Phase
from agenttop.tui.widgets.cells import Cell, Line, fit_line
from agenttop.tui.widgets.palette import Palette

AGENT, MODEL, TOOL = Cell("◆", "accent"), Cell("●", Phase.DECODE), Cell("■", Phase.TOOL_EXECUTION)
GAP = Cell("?", Phase.UNACCOUNTED)
ON_PATH, OFF_PATH = Cell("┃", "accent"), Cell("┆", "faint")
AWAITED, WAITING = Cell("◁", "warning"), Cell("▷", "good")
FAILED, LOOP = "✗", "↻"
HATCH, SLACK, SLACK_END, BACKGROUND = "╱", "┄", "┤", "≈"
OFF_PATH_FADE = 0.55
GROUP_ON_PATH, GROUP_OFF_PATH = "━", "─"

_RETRIEVAL = Cell("▲", Phase.RETRIEVAL)
_ICONS = {
    Kind.AGENT: AGENT,
    Kind.WORKFLOW: Cell("◇", "quiet"),
    Kind.LLM: MODEL,
    Kind.TOOL: TOOL,
    Kind.RETRIEVAL: _RETRIEVAL,
    Kind.EMBEDDING: _RETRIEVAL,
    Kind.RERANK: _RETRIEVAL,
    Kind.PROMPT: Cell("≡", Phase.INPUT_ASSEMBLY),
    Kind.WAIT: Cell("○", Phase.WAITING),
    Kind.OTHER: Cell("·", "quiet"),
}


def icon(analysis: Analysis, span: int) -> Cell:
    return _ICONS[analysis.kind(span)]


def fill(phase: Phase, on_path: bool, palette: Palette) -> str:
    """With no colour to fade, a bar off the path is lower, and re-prefill has a shape of its own."""
    if phase is Phase.WAITING:
        return "░"
    if palette.coloured:
        return "▓" if phase in (Phase.PREFILL, Phase.RE_PREFILL) else "█"
    return {Phase.PREFILL: "▒▂", Phase.RE_PREFILL: "▚▖"}.get(phase, "█▄")[0 if on_path else 1]


def legend(palette: Palette) -> list[Line]:
    def sample(phase: Phase, length: int) -> Cell:
        return Cell(fill(phase, True, palette) * length, phase)

    aside = Cell(fill(Phase.TOOL_EXECUTION, False, palette) * 3, "faint")
    entries: list[tuple[Line, str]] = [
        ([ON_PATH, sample(Phase.TOOL_EXECUTION, 6)], "On the critical path, as inferred from times"),
        ([OFF_PATH, aside, Cell(SLACK * 2 + SLACK_END, "quiet")], "Off the path, then its slack"),
        ([sample(Phase.PREFILL, 3), sample(Phase.DECODE, 4)], "A model call: prefill, then decode"),
        ([sample(Phase.RE_PREFILL, 3), sample(Phase.DECODE, 4)], "Re-prefill, after a tool; named in the detail"),
        ([sample(Phase.LLM_UNSPLIT, 7)], "A model call with no first-token time"),
        ([sample(Phase.WAITING, 7)], "Waiting: a queue, a lock, backoff"),
        ([GAP, Cell(" " + HATCH * 5, Phase.UNACCOUNTED)], "A gap: time that no span explains"),
        ([Cell(GROUP_ON_PATH * 7, "quiet")], "A span that groups the rows below it"),
        ([Cell(BACKGROUND * 7, "quiet")], "Background work, never critical"),
        ([Cell(FAILED, "alarm"), Cell(f" {LOOP}", "warning")], "Failed; part of a loop"),
        ([Cell("29×")], "A series of like requests, one after another"),
        ([AWAITED, Cell(" "), WAITING], "After d: the selection waited for it; it waits"),
        ([Cell("~ ≥ ?")], "Estimated; at least; unknown"),
    ]
    kinds = (Kind.AGENT, "agent"), (Kind.WORKFLOW, "group"), (Kind.LLM, "model"), (Kind.TOOL, "tool")
    icons = [
        cell for kind, name in (*kinds, (Kind.RETRIEVAL, "retrieval")) for cell in (_ICONS[kind], Cell(f" {name}  "))
    ]
    return [*([*fit_line(shape, 9), Cell(meaning)] for shape, meaning in entries), icons]
