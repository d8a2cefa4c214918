"""A comparison as a document."""

from collections.abc import Iterator, Sequence

from agenttop.fleet.diff.caveats import list_assumptions, list_warnings
from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.diff.gate import COST, TOKENS, Gate, Regression
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.diff.sample import Sample
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration, percent, plural
from agenttop.model.vocabulary import Kind
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, Title, bullets, note_blocks
from agenttop.render.core.sheet import sheet_blocks
from agenttop.render.diff import sheets
from agenttop.render.diff.descriptions import describe
from agenttop.render.diff.sheets import Writer, from_to_text, relative_text, signed_text
from agenttop.render.profile.blocks import period_text
from agenttop.render.why.sentences import difference_title, example_lines, mechanism_details, one_for_each_fault

_MOST_MOVED = 6
_MOST_OPERATIONS = 15
# With no gate to set a threshold, a rise of this much is headlined even if it may be noise.
_NOTABLE_RISE = 0.2
_WRITERS: dict[str, Writer] = {COST: dollars, TOKENS: count}


def diff_blocks(
    comparison: Comparison, labels: tuple[str, str], gate: Gate | None, notices: Sequence[str]
) -> Iterator[Block]:
    yield Title(headline_text(comparison, gate))
    yield Paragraph(f"Base: {side_text(labels[0], comparison.base)}", "quiet")
    yield Paragraph(f"New: {side_text(labels[1], comparison.new)}", "quiet")
    if gate is not None:
        yield from _gate(comparison, gate)
    yield from _what_moved(comparison)
    yield from sheet_blocks(sheets.totals_sheet(comparison))
    yield from sheet_blocks(sheets.phases_sheet(comparison))
    sheet = sheets.operations_sheet(comparison)
    rows = enumerate(zip(comparison.operations, sheet.entries, strict=True))
    shown = [entry for at, (each, entry) in rows if at < _MOST_OPERATIONS or each in comparison.moved[:_MOST_MOVED]]
    yield from sheet_blocks(sheet, shown)
    yield from note_blocks([*notices, *list_warnings(comparison)], list_assumptions(comparison))


def summary_blocks(comparison: Comparison, notices: Sequence[str]) -> Iterator[Block]:
    yield from _what_moved(comparison)
    yield from sheet_blocks(sheets.totals_sheet(comparison))
    yield from note_blocks([*notices, *list_warnings(comparison)], list_assumptions(comparison))


def _what_moved(comparison: Comparison) -> Iterator[Block]:
    found = comparison.causes or ()
    if causes := one_for_each_fault(found):
        yield Heading("Why")
        details = ([" ".join(mechanism_details(each, found)), *example_lines(each)] for each in causes)
        yield Items([Item(difference_title(each), text) for each, text in zip(causes, details, strict=True)])
    yield Heading("What differs, perhaps by chance" if comparison.is_too_small else "What moved")
    if moved := comparison.moved:
        yield Items([Item(moved_text(comparison, each)) for each in moved[:_MOST_MOVED]], numbered=True)
    else:
        yield Paragraph("No single operation moved" + (" by more than noise." if comparison.has_intervals else "."))
    yield from map(Paragraph, _tool_changes(comparison))


def headline_text(comparison: Comparison, gate: Gate | None = None) -> str:
    single = comparison.is_of_two_traces
    moved = {name: wall for name, wall in comparison.wall_ns.items() if wall.moved}
    if len(moved) > 1:
        moved.pop("mean", None)
    notable = _NOTABLE_RISE if gate is None else gate.threshold
    unproven = ", ".join(
        f"{name} {relative_text(wall)}"
        for name, wall in comparison.wall_ns.items()
        if wall.direction is Direction.NOISE and (wall.relative or 0) > notable
    )
    if comparison.is_too_small:
        sizes = f"{comparison.base.size} vs {comparison.new.size}"
        latency = f"Too few runs to tell ({sizes}): p50 {relative_text(comparison.wall_ns['p50'])}"
    elif moved:
        ways = {"slower" if wall.direction is Direction.UP else "faster" for wall in moved.values()}
        changes = ", ".join(f"{'' if single else f'{name} '}{relative_text(wall)}" for name, wall in moved.items())
        latency = f"{ways.pop().capitalize() if len(ways) == 1 else 'Mixed'}: {changes}"
    elif unproven:
        latency = f"Possibly slower: {unproven}, which may be noise"
    else:
        latency = "No change in overall latency" + " beyond noise" * comparison.has_intervals
    usd = comparison.usd
    cost = {Direction.UNKNOWN: "unknown", Direction.NOISE: "within noise", Direction.SAME: "the same"}
    headline = f"{latency} · cost {cost.get(usd.direction) or '≥' * usd.at_least + relative_text(usd)}"
    success = comparison.success_rate
    return (
        f"Success fell {from_to_text(success, percent)} · {headline}"
        if success.direction is Direction.DOWN and not comparison.is_too_small
        else headline
    )


def side_text(label: str, side: Sample) -> str:
    return f"{one_line(label, 60)} · {plural(side.size, 'trace')} · {period_text(side.start_ns, side.end_ns)}"


def moved_text(comparison: Comparison, operation: OperationChange) -> str:
    effects = []
    if ns := comparison.net_change(operation, lambda each: each.critical_ns):
        net = comparison.mean_change_ns
        offset = f" (the whole run: {signed_text(net, duration)})" if net / ns < 0.5 else ""
        effects.append(f"{signed_text(ns, duration)} on the critical path{offset}")
    elif operation.call_ns.moved:
        effects.append("no effect on the critical path")
    if operation.usd.moved and (usd := comparison.net_change(operation, lambda each: each.usd)):
        effects.append(signed_text(usd, dollars))
    return f"{describe(operation, comparison)}." + (f" Per run: {', '.join(effects)}." if effects else "")


def _tool_changes(comparison: Comparison) -> Iterator[str]:
    for status in ("appeared", "vanished"):
        tools = [each for each in comparison.operations if each.status == status and each.kind is Kind.TOOL]
        names = [one_line(each.name, 60) + " (rare)" * (not each.came_or_went) for each in tools]
        if names:
            more = f", and {len(names) - _MOST_OPERATIONS:,} more" if names[_MOST_OPERATIONS:] else ""
            yield f"Tools that {status}: {', '.join(names[:_MOST_OPERATIONS])}{more}."


def regression_text(comparison: Comparison, regressions: Sequence[Regression]) -> str:
    """Of regressions that have one cause."""
    first = regressions[0]
    text = f"{_rise_text(comparison, {each.metric: each.movement for each in regressions})}."
    if (cause := first.cause) is None:
        return text
    amount = _WRITERS.get(first.metric, duration)(cause.amount)
    held = cause.slow_run_ns
    run = "a run" if held is None else f"a slow run, where it holds the path for {duration(held)}"
    label = "Cause" if cause.proven else "Likely cause"
    return f"{text} {label}: {describe(cause.operation, comparison)}, adding {amount} to {run}."


def _regression_texts(comparison: Comparison, gate: Gate) -> list[str]:
    by_cause: dict[tuple[bool, int], list[Regression]] = {}
    for each in gate.regressions:
        by_cause.setdefault((each.metric in _WRITERS, id(each.cause and each.cause.operation)), []).append(each)
    return [regression_text(comparison, regressions) for regressions in by_cause.values()]


def gate_notices(comparison: Comparison, gate: Gate) -> Iterator[str]:
    """For stderr, which a CI log shows when the report goes to a file."""
    if gate.regressions:
        yield f"gate failed. {_regression_texts(comparison, gate)[0]}"
    if gate.unchecked:
        yield f"the gate could not check {' or '.join(gate.unchecked)}: unknown in too many traces"


def _gate_caveats(comparison: Comparison, gate: Gate) -> Iterator[str]:
    if gate.passed and gate.inconclusive:
        yield f"{_rise_text(comparison, gate.inconclusive)}: this may be noise. More traces would tell."
    if comparison.success_rate.direction is Direction.DOWN:
        yield "More runs fail, which the gate does not check. A run that fails early looks fast and cheap."
    if gate.unchecked == [COST]:
        yield "Cost was not checked, because it is unknown. Tokens were checked in its place."
    elif gate.unchecked:
        yield "Cost and tokens were not checked, because they are unknown."


def _gate(comparison: Comparison, gate: Gate) -> Iterator[Block]:
    limit = f"{gate.threshold * 100:g}%"
    if gate.passed:
        yield Heading(f"Gate passed: no {'proven ' * bool(gate.inconclusive)}regression over {limit}")
    else:
        yield Heading(f"Gate failed: a regression over {limit}")
        yield from bullets(_regression_texts(comparison, gate), "alarm")
    yield from bullets(_gate_caveats(comparison, gate), "warning")


def _rise_text(comparison: Comparison, rises: dict[str, Movement]) -> str:
    single = comparison.is_of_two_traces
    parts: list[str] = []
    for metric, movement in rises.items():
        name = metric if metric in _WRITERS or parts else "wall time" if single else f"latency {metric}"
        parts.append(f"{name} {relative_text(movement)} ({from_to_text(movement, _WRITERS.get(metric, duration))})")
    text = ", ".join(parts)
    return text[0].upper() + text[1:]
