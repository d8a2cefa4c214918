"""Two lines about the selected row."""

from agenttop.analysis.health.contention import Contention, Wait
from agenttop.analysis.health.models import ModelHealth
from agenttop.analysis.health.tools import ToolHealth
from agenttop.live.rows import RunRow, RunState
from agenttop.live.snapshot import LoggedAlert
from agenttop.model.units import count, dollars, duration, plural, timestamp
from agenttop.render.report.summary import detour_texts
from agenttop.render.signals.blocks import conflict_text, names
from agenttop.render.top.blocks import left_text, run_note, short_id, whose_run
from agenttop.tui.widgets.cells import Cell, Line, joined

_ROOM_FOR_WHOLE_ID = 120


def _id(trace_id: str, width: int) -> Cell:
    """A small screen needs the room to say whose run it is. `y` copies the whole id."""
    return Cell(trace_id if width >= _ROOM_FOR_WHOLE_ID else short_id(trace_id), "strong")


def of_run(run: RunRow, width: int) -> list[Line]:
    totals = run.totals
    facts = [
        _id(run.trace_id, width),
        Cell(f"{run.halt.consequence} ({run.halt.rule})" if run.halt else "", "alarm"),
        Cell("" if run.usd_remaining is None else f"{left_text(run.usd_remaining, run.summary.usd)} of budget left"),
        Cell("looping unknown" if run.summary.looping is None else "", "warning"),
        Cell(whose_run(run)),
        Cell(f"reasoning depth {totals.model_calls:,}"),
        Cell(f"tool depth {run.tool_depth}"),
        *map(Cell, detour_texts(totals.retries, totals.backtracks, run.replans)),
        Cell(f"last span {timestamp(run.summary.end_ns)}", "quiet"),
    ]
    note = Cell(run_note(run), "alarm" if run.state is RunState.LOOPING else "plain")
    arguments = run.repetition.arguments if run.repetition and totals.stuck_calls else ""
    return [joined(facts), joined([note, Cell(arguments, "quiet")])]


def of_tool(tool: ToolHealth, width: int) -> list[Line]:
    facts = [
        Cell(tool.name, "strong"),
        Cell(f"{dollars(tool.usd_per_success)} a success"),
        Cell(f"MCP server {names(tool.mcp_servers)}" if tool.mcp_servers else ""),
        Cell(f"used by {names(tool.agents, 9)}"),
    ]
    return [joined(facts), _errors(tool.commonest_errors)]


def of_model(model: ModelHealth, width: int) -> list[Line]:
    facts = [Cell(model.name, "strong"), Cell(f"{count(model.tokens)} tokens"), Cell(dollars(model.usd))]
    lost = f"{plural(model.retries, 'retry', 'retries')} lost {duration(model.backoff_ns)}" if model.retries else ""
    return [joined([*facts, Cell(lost)]), _errors(model.commonest_errors)]


def _errors(commonest: list[tuple[str, int]]) -> Line:
    return joined(Cell(f"{times}× {error}", "warning") for error, times in commonest)


def of_resource(resource: Contention, width: int) -> list[Line]:
    def waited(wait: Wait | None, where: str) -> Cell:
        return Cell(f"{duration(wait.total_ns)} {where}" if wait else "", "warning" if resource.contended else "plain")

    facts = [
        Cell(resource.name, "strong"),
        Cell(f"at most {resource.in_flight:,} at once"),
        Cell(f"used by {names(resource.agents, 9)}"),
    ]
    trouble = [
        Cell(f"overlapping writes to {conflict_text(resource)}" if resource.conflicts else "", "alarm"),
        waited(resource.queue_wait, "queued"),
        waited(resource.lock_wait, "waiting for locks"),
    ]
    unrecorded = Cell("Waits and conflicts need agent.queue.wait_ms, agent.lock.wait_ms, agent.resource.key", "quiet")
    return [joined(facts), joined(trouble) or [unrecorded]]


def of_alert(entry: LoggedAlert, width: int) -> list[Line]:
    alert = entry.alert
    deliveries = [
        Cell(f"{action} {outcome}", "alarm" if outcome.startswith("failed") else "quiet")
        for action, outcome in entry.deliveries.items()
    ]
    return [
        joined([_id(alert.trace_id, width), Cell(alert.consequence, "alarm"), *deliveries]),
        [Cell(alert.message)],
    ]
