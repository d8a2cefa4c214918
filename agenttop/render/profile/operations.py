"""A profile's operations as sheets: by name, as a hierarchy, and as a flame graph."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Example, Row, walk
from agenttop.model.units import NOTHING, duration, percent, plural, size
from agenttop.model.vocabulary import Kind, Phase
from agenttop.render.core.columns import Column
from agenttop.render.core.figures import Bar, Figure, Value, cost_figure, count_figure, time_figure
from agenttop.render.core.sheet import Columns, Entry, Sheet
from agenttop.runs.conditions import Condition

VITAL = "★"
_VITAL_NOTE = f"{VITAL} marks the few rows whose own time makes up 80% of the path."
_COLUMNS: Columns = (
    Column("", align="k"),
    Column("operation", align="l"),
    Column("kind", align="k", spare=7, printed=False),
    Column("share"),
    Column("", align="b", spare=8, printed=False),
    Column("count"),
    Column("p50"),
    Column("p95"),
    Column("p99", spare=3),
    Column("std dev", spare=5),
    Column("tokens", spare=2),
    Column("cost", spare=1),
    Column("payload", spare=4),
    Column("errors", spare=6, printed=False),
)


class Frame(Struct, frozen=True):
    """A box of the flame graph: an operation, or one phase of an operation's own time."""

    name: str
    depth: int
    start_ns: int
    critical_ns: int
    # The phase that colours it. None for one that holds other operations.
    phase: Phase | None
    example: Example
    estimated: bool = False


def operations_sheet(profile: Profile) -> Sheet:
    entries = [_entry(profile, row, "") for row in profile.operations]
    notes = [_VITAL_NOTE, "An agent's share is only the time that none of its calls explains."]
    return Sheet("Operations, by time on the critical path", _COLUMNS, entries, notes=notes)


def hierarchy_sheet(profile: Profile) -> Sheet:
    entries = [_entry(profile, row, "  " * depth) for depth, row in walk(profile.hierarchy)]
    notes = ["Share, tokens and cost include the rows below. p50 to std dev are of one call, on the path or not."]
    return Sheet("Hierarchy", _COLUMNS, entries, notes=notes)


def flame_frames(profile: Profile) -> list[Frame]:
    """Each before those that it holds."""
    return list(_frames(profile, profile.hierarchy, 0, 0))


def flame_sheet(profile: Profile, frames: list[Frame]) -> Sheet:
    entries = [
        Entry(
            (
                "  " * frame.depth + frame.name,
                Figure("~" * frame.estimated + percent(profile.share(frame.critical_ns))),
                Figure("~" * frame.estimated + duration(frame.critical_ns / len(profile.runs))),
                Bar([(profile.share(frame.critical_ns), frame.phase or "quiet")], profile.share(frame.start_ns)),
            ),
            frame.example,
            subject=frame.name,
        )
        for frame in frames
    ]
    columns: Columns = (Column("frame", align="l"), Column("share"), Column("a run"), Column("", align="b"))
    return Sheet("Flame graph of the merged critical paths", columns, entries)


def runs_with(operation: str) -> list[Condition]:
    return [Condition.equal("operation", operation)]


def _frames(profile: Profile, rows: list[Row], depth: int, start_ns: int) -> Iterator[Frame]:
    for row in rows:
        if not row.critical_ns:
            continue
        main_phase = None if row.children else next(iter(row.phases))
        yield Frame(row.name, depth, start_ns, row.critical_ns, main_phase, row.example)
        yield from _frames(profile, row.children, depth + 1, start_ns)
        at_ns = start_ns + row.critical_ns - row.own_ns
        for phase, ns in row.phases.items() if row.children or len(row.phases) > 1 else ():
            yield Frame(phase.label, depth + 1, at_ns, ns, phase, row.example, phase in profile.estimated)
            at_ns += ns
        start_ns += row.critical_ns


def _entry(profile: Profile, row: Row, indent: str) -> Entry:
    share, spread = profile.share(row.critical_ns), row.durations
    p50, p95, p99 = (spread.p50, spread.p95, spread.p99) if spread else (None, None, None)
    own = [(profile.share(ns), phase) for phase, ns in row.phases.items()]
    cells: tuple[Value, ...] = (
        Figure(VITAL * row.vital, tint="accent"),
        Figure(indent + row.name, tint="strong" if row.vital else "plain"),
        Figure("model" if row.kind is Kind.LLM else row.kind.value, tint="quiet"),
        Figure(percent(share), share),
        Bar([(profile.share(row.critical_ns - row.own_ns), "quiet"), *own]),
        Figure(f"{row.count:,}", row.count),
        *map(time_figure, (p50, p95, p99)),
        time_figure(spread.deviation) if spread and spread.deviation is not None else Figure(NOTHING),
        count_figure(row.tokens),
        cost_figure(row.usd),
        Figure(NOTHING if row.payload is None else size(row.payload), row.payload),
        Figure(f"{row.errors:,}" if row.errors else NOTHING, row.errors, "warning" if row.errors else "plain"),
    )
    return Entry(cells, row.example, _detail(profile, row), row.name, conditions=runs_with(row.name))


def _detail(profile: Profile, row: Row) -> str:
    parts = [f"{duration(row.critical_ns / len(profile.runs))} a run on the path"]
    if row.durations:
        parts.append(f"p99 {duration(row.durations.p99)}, slowest {duration(row.durations.most)}")
        parts += [] if row.durations.deviation is None else [f"std dev {duration(row.durations.deviation)}"]
    parts += [] if row.payload is None else [f"payload {size(row.payload)}"]
    parts += [plural(row.errors, "error")] if row.errors else []
    return f"{row.name}: {' · '.join(parts)}"
