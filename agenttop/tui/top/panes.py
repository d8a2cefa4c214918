"""The five tables of the screen, and how they share its height."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace
from rich.cells import cell_len

from agenttop.config.live import Verdict
from agenttop.live.rows import RunRow, RunState
from agenttop.live.snapshot import LoggedAlert, Snapshot
from agenttop.render.core.columns import Column
from agenttop.render.signals.blocks import MODEL_COLUMNS, RESOURCE_COLUMNS, TOOL_COLUMNS
from agenttop.render.top.blocks import ALERT_COLUMNS, RUN_COLUMNS, run_note
from agenttop.runs.filters import values_of
from agenttop.tui.runs.columns import key_column
from agenttop.tui.top import details
from agenttop.tui.top.header import STATE_INKS
from agenttop.tui.widgets.cells import Line
from agenttop.tui.widgets.palette import Ink

# A title and a row of column names.
_FRAME_ROWS = 2
_MOST_SIDE_ROWS = 6
_LEAST_RUN_ROWS = 4
_WHOSE = ("user", "session", "version")
_SAMPLED_RUNS = 100


@dataclass(frozen=True, eq=False)
class Pane:
    name: str
    columns: Sequence[Column[Any]]
    rows: Callable[[Snapshot], Sequence[Any]]
    key: Callable[[Any], Hashable]
    # What a filter looks in.
    words: Callable[[Any], str]
    # From a row and the width.
    details: Callable[[Any, int], list[Line]]
    troubled: Callable[[Any], object]
    ink: Callable[[Any, str], Ink | None] = lambda row, column: None
    # For rows that belong to one run.
    trace_id: Callable[[Any], str] | None = None
    # A pane gets room unasked only if this holds for one of its rows.
    informative: Callable[[Any], object] = lambda row: True
    # The key of the conditions that a row's name answers to.
    filter_key: str | None = None


def _run_ink(run: RunRow, column: str) -> Ink | None:
    if column == "state":
        return "alarm" if run.halt else STATE_INKS[run.state]
    if run.state is RunState.LOOPING and column in ("agent", "loop", "latest"):
        return "alarm"
    if run.is_overdue and column in ("time", "latest"):
        return "warning"
    if run.state is RunState.DONE or column in ("run", "latest"):
        return "quiet"
    return "money" if column == "cost" else None


def _alert_ink(entry: LoggedAlert, column: str) -> Ink | None:
    if column in ("rule", "verdict"):
        return "warning" if entry.alert.verdict is Verdict.CONTINUE else "alarm"
    return "quiet" if column in ("time", "run") else None


def _run_words(run: RunRow) -> str:
    tools = " ".join(run.repetition.tools) if run.repetition else ""
    halt = "" if run.halt is None else "flagged" if run.halt.advisory else "halted"
    return f"{run.state} {halt} {run.agent} {run.summary.service} {run.trace_id} {run_note(run)} {tools}"


RUNS = Pane(
    "Runs",
    RUN_COLUMNS,
    rows=lambda snapshot: snapshot.roster.runs,
    key=lambda run: run.trace_id,
    words=_run_words,
    details=details.of_run,
    troubled=lambda run: run.state is RunState.LOOPING,
    ink=_run_ink,
    trace_id=lambda run: run.trace_id,
)
TOOLS = Pane(
    "Tools",
    TOOL_COLUMNS,
    rows=lambda snapshot: snapshot.signals.tools,
    key=lambda tool: tool.name,
    words=lambda tool: " ".join((tool.name, *tool.agents, *tool.mcp_servers)),
    details=details.of_tool,
    troubled=lambda tool: tool.errors,
    filter_key="tool",
)
MODELS = Pane(
    "Models",
    MODEL_COLUMNS,
    rows=lambda snapshot: snapshot.signals.models,
    key=lambda model: model.name,
    words=lambda model: model.name,
    details=details.of_model,
    troubled=lambda model: model.troubled,
    filter_key="model",
)
RESOURCES = Pane(
    "Resources",
    RESOURCE_COLUMNS,
    rows=lambda snapshot: snapshot.signals.resources,
    key=lambda resource: (resource.name, resource.kind),
    words=lambda resource: " ".join((resource.name, *resource.agents)),
    details=details.of_resource,
    troubled=lambda resource: resource.contended,
    informative=lambda resource: resource.recorded,
)
ALERTS = Pane(
    "Alerts",
    ALERT_COLUMNS,
    rows=lambda snapshot: snapshot.alerts,
    key=lambda entry: entry.number,
    words=lambda entry: f"{entry.alert.rule} {entry.alert.agent} {entry.alert.trace_id} {entry.alert.message}",
    details=details.of_alert,
    troubled=lambda entry: True,
    ink=_alert_ink,
    trace_id=lambda entry: entry.alert.trace_id,
)
PANES = (RUNS, TOOLS, MODELS, RESOURCES, ALERTS)


def run_columns(runs: Sequence[RunRow], keys: Sequence[str]) -> list[Column[RunRow]]:
    """With the user, session and version after the agent, where they are recorded, and then the keys asked for."""
    added = []
    for key in dict.fromkeys((*_WHOSE, *keys)):
        label = partial(_label, key)
        samples = [text for run in runs[:_SAMPLED_RUNS] if (text := label(run))]
        if samples or key in keys:
            added.append(key_column(key, label, samples, spare=int(key not in keys)))
    return [*(_narrowed(column, runs) for column in RUN_COLUMNS[:2]), *added, *RUN_COLUMNS[2:]]


def alert_columns(alerts: Sequence[LoggedAlert]) -> list[Column[LoggedAlert]]:
    return [*(_narrowed(column, alerts) for column in ALERT_COLUMNS[:-1]), ALERT_COLUMNS[-1]]


def _narrowed(column: Column[Any], rows: Sequence[Any]) -> Column[Any]:
    """Room that no row needs goes to the last column, which a small screen cuts short."""
    needed = max(map(cell_len, {column.title, *(str(column.cell(row)) for row in rows)}))
    return replace(column, width=needed, grow=0) if needed <= column.width else column


def _label(key: str, run: RunRow) -> str | None:
    return " + ".join(sorted(set(values_of(key, run.summary)))) or None


def share_height(height: int, rows: dict[Pane, int], favourite: Pane) -> dict[Pane, int]:
    """The lines of each pane that fits. Runs come first, then the favourite, then the others in order of urgency."""
    others = [pane for pane in dict.fromkeys((favourite, ALERTS, TOOLS, RESOURCES, MODELS)) if pane in rows]
    room = height - _FRAME_ROWS - max(min(rows[RUNS], height * 2 // 5), _LEAST_RUN_ROWS)
    heights: dict[Pane, int] = {}
    for pane in others:
        least = _FRAME_ROWS + min(max(rows[pane], 1), 2)
        if least <= room or pane is favourite:
            heights[pane], room = least, room - least
    for _ in range(_MOST_SIDE_ROWS - 2):
        for pane in heights:
            if room > 0 and heights[pane] < _FRAME_ROWS + rows[pane]:
                heights[pane], room = heights[pane] + 1, room - 1
    return {RUNS: height - sum(heights.values()), **heights}
