"""How a run went: its trajectory and budget, and the health of what it used."""

from collections.abc import Iterator, Sequence

from agenttop.analysis.health.signals import Signals
from agenttop.analysis.result import Analysis
from agenttop.model.units import UNKNOWN, count, dollars, duration, percent, plural
from agenttop.render.core.columns import Column, Row, table
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, left_out
from agenttop.render.report import summary
from agenttop.render.signals import blocks as signals

_MOST_ROWS = 50


def health_blocks(analysis: Analysis, found: Signals | None, width: int) -> Iterator[Block]:
    """`found` is None while it is being worked out."""
    yield from _loops(analysis)
    yield from _trajectory(analysis)
    yield from _budget(analysis)
    if found is not None:
        spare = 3 if width >= 140 else 2 if width >= 105 else 1
        yield from _table("Tool health", signals.TOOL_COLUMNS, found.tools, spare)
        for tool in found.tools[:_MOST_ROWS] if spare < 2 else ():
            for error, times in tool.commonest_errors[:1]:
                yield Paragraph(f"{tool.name}: {times}× {error}", "quiet")
        yield from _table("Model health", signals.MODEL_COLUMNS, found.models, spare)
        yield from _table("Contention", signals.RESOURCE_COLUMNS, found.resources, spare - (width < 100))


def _loops(analysis: Analysis) -> Iterator[Block]:
    if loops := analysis.trajectory.loops:
        yield Heading(plural(len(loops), "loop") if len(loops) > 1 else "Loop")
        items = [
            Item(
                f"{loop.agent} called {signals.names(loop.tools)} {len(loop.calls):,} times from step "
                f"{loop.first_step}: {loop.evidence}. Wasted {duration(loop.wasted_ns)}"
                + (f" and {dollars(loop.wasted_usd)}." if loop.wasted_usd.known else ".")
            )
            for loop in loops[:_MOST_ROWS]
        ]
        yield Items(items, tone="warning")


def _trajectory(analysis: Analysis) -> Iterator[Block]:
    run = analysis.trajectory
    figures = {
        "steps": count(run.steps),
        "useful": percent(run.efficiency),
        "model calls": count(run.reasoning_depth),
        "tool depth": count(run.tool_depth),
        "retries": count(run.retries),
        "backtracks": count(run.backtracks),
        "replans": count(run.replans),
        "loop score": UNKNOWN if run.loop_score is None else f"{run.loop_score:.2f}",
    }
    outcome = {True: "counts as successful", False: "counts as unsuccessful", None: "has not ended"}[run.successful]
    yield Heading(f"Trajectory: {run.verdict}; the run {outcome}")
    yield Paragraph(" · ".join(f"{name} {figure}" for name, figure in figures.items()))
    if run.looping is None:
        unknown = "Too little was recorded to tell a loop. `agenttop doctor` says what to turn on."
        yield Paragraph(summary.unseen_loop_text(analysis) or unknown, "quiet")


def _budget(analysis: Analysis) -> Iterator[Block]:
    run = analysis.trajectory
    yield Heading("Budget")
    yield Paragraph(f"{summary.cost_text(analysis)} · {summary.tokens_text(analysis)}")
    if per_step := signals.useful_step_text(analysis):
        yield Paragraph(per_step)
    if run.wasted_ns:
        time = summary.wasted_text(run)
        bill = "" if run.wasted_tokens.empty else f", {count(run.wasted_tokens)} tokens, {dollars(run.wasted_usd)}"
        yield Paragraph(f"Wasted on steps that brought nothing new: {time}{bill}", "warning")


def _table(heading: str, columns: Sequence[Column[Row]], rows: Sequence[Row], spare: int) -> Iterator[Block]:
    yield Heading(heading)
    yield table(columns, rows[:_MOST_ROWS], spare) if rows else Paragraph("None in this trace.", "quiet")
    yield from left_out(len(rows) - _MOST_ROWS, "other", "`agenttop report --json` has them all")
