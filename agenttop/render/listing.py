"""`agenttop list`, as a table and as JSON."""

from collections.abc import Iterator
from statistics import median
from typing import Any, TypeAlias

from agenttop.fleet.listing import Listing
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, moment, plural
from agenttop.render.core.document import Block, Paragraph, Table, Title
from agenttop.render.core.json_text import SCHEMA, encode, ms
from agenttop.runs.summary import RunSummary

# Dropped in this order when the table is too wide. An id is never shortened: a backend needs all of it.
_OPTIONAL = ("spans", "session", "name", "cost")
_SHORTEST_TEXT = 14

_Column: TypeAlias = tuple[str, str, list[str]]


def listing_blocks(listing: Listing, width: int | None = None) -> Iterator[Block]:
    rows, slowest = listing.rows, listing.slowest
    if slowest is None:
        return
    days = {moment(row.start_ns).date() for row in (rows[0], rows[-1])}
    started = "%H:%M:%S" if len(days) == 1 else "%m-%d %H:%M:%S"
    when = " to ".join(map(str, sorted(days)))
    # With no width to fit, names stay whole, so that they can be copied into --agent and --session.
    text = "l" if width else "k"
    columns: list[_Column] = [
        ("started", "k", [format(moment(row.start_ns), started) for row in rows]),
        ("trace", "k", [row.trace_id for row in rows]),
        ("wall", "r", [row_wall(row) for row in rows]),
        ("cost", "r", [row_cost(row) for row in rows]),
        ("spans", "r", [count(row.span_count) for row in rows]),
        ("name", text, [row.agent or row.name for row in rows]),
    ]
    if listing.session:
        yield Title(f"Session {listing.session} · {plural(len(rows), 'turn')} · {when} UTC")
        columns.insert(0, ("turn", "r", [str(turn) for turn in range(1, len(rows) + 1)]))
    else:
        yield Title(f"{plural(len(rows), 'trace')} · {when} UTC")
        if any(row.session for row in rows):
            columns.append(("session", text, [row.session or NOTHING for row in rows]))
    notes = [row_notes(row, slowest=bool(listing.session) and row is slowest) for row in rows]
    if any(notes):
        columns.append(("notes", "k", notes))
    for optional in _OPTIONAL:
        if width and _least_width(columns) > width:
            columns = [column for column in columns if column[0] != optional]
    headers, aligns, cells = zip(*columns, strict=True)
    yield Table(headers, "".join(aligns), list(zip(*cells, strict=True)))
    if len(rows) > 1:
        typical = duration(median(row.wall_ns for row in rows))
        yield Paragraph(f"Slowest: {slowest.trace_id}, {row_wall(slowest)}; the median is {typical}.", "quiet")


def row_cost(row: RunSummary) -> str:
    return UNKNOWN if row.usd.empty else dollars(row.usd)


def row_wall(row: RunSummary) -> str:
    return ("≥" if row.open_ended else "") + duration(row.wall_ns)


def row_notes(row: RunSummary, slowest: bool = False) -> str:
    errors = plural(row.error_count, "error") if row.error_count else ""
    notes = (
        "◀ slowest" if slowest else "",
        "loop" if row.looping else "",
        f"{row.failed_calls:,} failed" if row.failed_calls else errors,
        "" if row.complete else "incomplete",
    )
    return ", ".join(filter(None, notes))


def listing_json(listing: Listing) -> str:
    traces = [run_json(row) for row in listing.rows]
    if listing.session:
        slowest = listing.slowest
        for turn, (row, trace) in enumerate(zip(listing.rows, traces, strict=True), 1):
            trace |= {"turn": turn, "slowest": row is slowest}
    return encode({"schema": SCHEMA, "complete": not listing.warnings, "warnings": listing.warnings, "traces": traces})


def _least_width(columns: list[_Column]) -> int:
    widths = [(max(map(len, (header, *cells))), align) for header, align, cells in columns]
    return sum((min(width, _SHORTEST_TEXT) if align == "l" else width) + 2 for width, align in widths) - 2


def _whole(count: float | None) -> int | None:
    return None if count is None else round(count)


def run_json(row: RunSummary) -> dict[str, Any]:
    return {
        "trace_id": row.trace_id,
        "name": row.name,
        "start_unix_ms": ms(row.start_ns),
        "wall_ms": ms(row.wall_ns),
        "open_ended": row.open_ended,
        "span_count": row.span_count,
        "error_count": row.error_count,
        "failed_calls": row.failed_calls,
        "cost_usd": row.usd.figure,
        "cost_complete": row.usd.exact is not None,
        "looping": row.looping,
        "complete": row.complete,
        "agent": row.agent,
        "session": row.session,
        "services": row.services,
        "service": row.service,
        "user": row.user,
        "version": row.version,
        "outcome": row.outcome,
        "agent_work": row.agent_work,
        "model_calls": row.model_calls,
        "tool_calls": row.tool_calls,
        "input_tokens": _whole(row.input_tokens.figure),
        "output_tokens": _whole(row.output_tokens.figure),
        "cached_tokens": row.cached_tokens,
        "models": row.models,
        "tools": row.tools,
    }
