"""A comparison as sheets: the totals, the phases and the operations."""

from collections.abc import Callable
from typing import TypeAlias

from agenttop.fleet.diff.compare import PERCENTILES, Comparison
from agenttop.fleet.diff.examples import leading_example, run_at, run_with_most
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.why.result import Metric
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent
from agenttop.render.core.columns import Column
from agenttop.render.core.figures import Figure, Ink, Value
from agenttop.render.core.sheet import Columns, Entry, Sheet
from agenttop.render.diff.descriptions import describe

Writer: TypeAlias = Callable[[float], str]

_INKS: dict[Direction, Ink] = {Direction.UP: "alarm", Direction.DOWN: "good", Direction.UNKNOWN: "warning"}
_INKS_OF_A_GOOD: dict[Direction, Ink] = _INKS | {Direction.UP: "good", Direction.DOWN: "alarm"}
_ARROWS = {Direction.UP: "▲", Direction.DOWN: "▼"}
_STATUS_MARKS = {"both": "", "appeared": " (new)", "vanished": " (gone)"}
LEGEND = "▲ and ▼ mark a change that is more than noise."


def totals_sheet(comparison: Comparison) -> Sheet:
    single = comparison.is_of_two_traces
    each = "" if single else " a run"
    entries = []
    for name, wall in comparison.wall_ns.items():
        base, new = (run_at(side, PERCENTILES.get(name, (0.5,))[0]) for side in (comparison.base, comparison.new))
        cells = ("wall time" if single else f"latency {name}", *_cells(comparison, wall, duration))
        entries.append(Entry(cells, new, base_example=base))
    rows: list[tuple[str, Movement, Writer]] = [
        (f"cost{each}", comparison.usd, dollars),
        (f"input tokens{each}", comparison.input_tokens, count),
        (f"output tokens{each}", comparison.output_tokens, count),
        (f"steps{each}", comparison.steps, _number),
        ("tool calls a turn", comparison.tool_calls_per_turn, _number),
    ]
    base, new = (leading_example(comparison, which, Metric.COST) for which in (0, 1))
    entries += (Entry((name, *_cells(comparison, moved, write)), new, base_example=base) for name, moved, write in rows)
    success = _cells(comparison, comparison.success_rate, percent, _INKS_OF_A_GOOD)
    failed = [
        run_with_most([outcome is False for outcome in side.successful]) for side in (comparison.base, comparison.new)
    ]
    entries.append(Entry(("success rate", *success), failed[1], base_example=failed[0]))
    return Sheet("Totals", _columns(comparison, ""), entries)


def phases_sheet(comparison: Comparison) -> Sheet:
    entries = []
    for phase, movement in comparison.phases.items():
        write = _about if comparison.is_estimated(phase) else duration
        base, new = (run_with_most(side.phases_ns.get(phase, ())) for side in (comparison.base, comparison.new))
        cells = (Figure(phase.label, tint=phase), *_cells(comparison, movement, write))
        entries.append(Entry(cells, new, base_example=base))
    return Sheet("Critical time of a run, by phase", _columns(comparison, "phase"), entries)


def operations_sheet(comparison: Comparison) -> Sheet:
    columns: Columns = (
        Column("operation", align="l"),
        Column("base"),
        Column("new"),
        Column("change"),
        *([Column("interval", spare=5)] if comparison.has_intervals else []),
        Column("one call", spare=1),
        Column("calls", spare=3),
        Column("tokens", spare=4),
        Column("cost", spare=2),
    )
    entries = [_operation_entry(comparison, operation) for operation in comparison.operations]
    notes = [LEGEND] if comparison.has_intervals else []
    return Sheet("Critical time of a run, by operation", columns, entries, notes=notes)


def _amount_text(movement: Movement, write: Writer) -> str:
    return UNKNOWN if (change := movement.change) is None else signed_text(change, write)


def relative_text(movement: Movement) -> str:
    if movement.change is None:
        return UNKNOWN
    return "new" if movement.relative is None else signed_text(movement.relative, _percent)


def from_to_text(movement: Movement, write: Writer) -> str:
    return " → ".join(_values(movement, write))


def _columns(comparison: Comparison, title: str) -> Columns:
    interval: Columns = [Column("interval", spare=1)] if comparison.has_intervals else []
    return [Column(title, align="k"), *map(Column, ("base", "new", "change", "")), Column("", align="k"), *interval]


def _cells(
    comparison: Comparison, movement: Movement, write: Writer, tints: dict[Direction, Ink] = _INKS
) -> list[str | Figure]:
    direction = _shown_direction(comparison, movement)
    word = "too few" if direction is not movement.direction else direction.value
    tint = tints.get(direction, "quiet")
    changes = (Figure(_amount_text(movement, write), tint=tint), Figure(relative_text(movement), tint=tint))
    bounds = _interval_text(movement, _percent, movement.base) if movement.base else _interval_text(movement, write)
    interval = [Figure(bounds, tint="quiet")] if comparison.has_intervals else []
    verdict = Figure(f"{_ARROWS.get(direction, ' ')} {word}", tint=tint)
    return [*_values(movement, write), *changes, verdict, *interval]


def _operation_entry(comparison: Comparison, operation: OperationChange) -> Entry:
    critical, direction = operation.critical_ns, _shown_direction(comparison, operation.critical_ns)
    base, new = _values(critical, duration)
    change = _amount_text(critical, duration) + f" {_ARROWS.get(direction, ' ')}"
    # The next column has marks of its own, which must not seem to belong to an interval that spans zero.
    interval = "within noise" if direction is Direction.NOISE else _interval_text(critical, duration)
    cells: tuple[Value, ...] = (
        operation.name + _STATUS_MARKS[operation.status],
        Figure(base if operation.base else NOTHING, critical.base),
        Figure(new if operation.new else NOTHING, critical.new),
        Figure(change, critical.change, _INKS.get(direction, "quiet")),
        *([Figure(interval, tint="quiet")] if comparison.has_intervals else []),
        Figure(f"{NOTHING}  ") if operation.call_ns.change is None else _marked(comparison, operation.call_ns),
        *(_marked(comparison, each) for each in (operation.calls, operation.tokens, operation.usd)),
    )
    facts = (
        ("a call", operation.call_ns, duration),
        ("calls", operation.calls, _number),
        ("tokens", operation.tokens, count),
        ("cost", operation.usd, dollars),
    )
    detail = " · ".join(f"{name} {from_to_text(each, write)}" for name, each, write in facts if each.base or each.new)
    lead = operation.name if operation.status == "both" else describe(operation, comparison)
    before, after = (
        run_with_most(side.critical_ns, side.runs) if side else None for side in (operation.base, operation.new)
    )
    return Entry(cells, after, f"{lead}: {detail}", base_example=before)


def _shown_direction(comparison: Comparison, movement: Movement) -> Direction:
    """An arrow says that a change is more than noise."""
    return Direction.NOISE if comparison.is_too_small and movement.moved else movement.direction


def _marked(comparison: Comparison, movement: Movement) -> Figure:
    if movement.base == movement.new == 0:
        return Figure(f"{NOTHING}  ")
    direction = _shown_direction(comparison, movement)
    text = f"{relative_text(movement)} {_ARROWS.get(direction, ' ')}"
    return Figure(text, movement.relative, _INKS.get(direction, "quiet"))


def _values(movement: Movement, write: Writer) -> tuple[str, str]:
    base, new = (UNKNOWN if value is None else write(value) for value in (movement.base, movement.new))
    return base, "≥" * movement.at_least + new


def _interval_text(movement: Movement, write: Writer, unit: float = 1) -> str:
    return (
        " to ".join(signed_text(bound / unit, write) for bound in movement.interval) if movement.interval else NOTHING
    )


def signed_text(number: float, write: Writer) -> str:
    """An amount too small to show has no sign, and the mark of an estimate is left to the figures that it compares."""
    text = write(abs(number))
    sign = "" if text == write(0) or "<" in text else "+" if number > 0 else "-"
    return sign + text.removeprefix("~")


def _percent(share: float) -> str:
    return f"{share:,.0%}" if share >= 0.0995 or share < 0.0005 else f"{share:.1%}"


def _number(number: float) -> str:
    return f"{number:,.2f}".removesuffix(".00")


def _about(ns: float) -> str:
    return f"~{duration(ns)}"
