"""A profile's waste, what-ifs and forecast as sheets."""

from agenttop.fleet.profile.caveats import forecast_assumptions
from agenttop.fleet.profile.forecast import Demand, Forecast
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.waste import Waste
from agenttop.fleet.profile.what_if import Scenario
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent, plural
from agenttop.render.core.columns import Column
from agenttop.render.core.figures import Figure, cost_figure, count_figure, time_figure
from agenttop.render.core.sheet import Columns, Entry, Sheet
from agenttop.render.profile.operations import runs_with
from agenttop.runs.summary import WasteKind

_WASTE_LABELS = {
    WasteKind.REPEATED_CALL: ("repeated call", "is called again with the same arguments and result"),
    WasteKind.UNCACHED_CONTEXT: ("uncached context", "is sent the last prompt again, and it misses the cache"),
    WasteKind.LARGE_RESULT: ("large result", "returns results that every later prompt carries"),
}


def waste_sheet(profile: Profile) -> Sheet:
    waste, lead = profile.waste, []
    if waste.useless_ns or waste.useless_usd.known:
        money = f" and {dollars(waste.useless_usd)}" if waste.useless_usd.known else ""
        at_least = "≥" * bool(waste.runs_without_arguments)
        lead.append(f"Steps that failed or led to nothing new took {at_least}{duration(waste.useless_ns)}{money}.")
    if waste.looping_runs:
        lead.append(f"{waste.looping_runs:,} of {plural(len(profile.runs), 'run')} looped.")
    entries = list(map(_waste_entry, waste.entries))
    if not entries:
        unknown = waste.runs_without_arguments or waste.runs_without_cache_counts
        as_far = ", as far as the traces record them" if unknown else ""
        lead.append(f"No repeated calls, uncached context or large results{as_far}.")
    columns: Columns = (
        Column("waste", align="k"),
        Column("by", align="l"),
        Column("calls", spare=1),
        Column("runs", spare=2),
    )
    notes = ["The rows can overlap: a large result may also miss the cache."] if entries[1:] else []
    return Sheet(
        "Waste", (*columns, *map(Column, ("time", "tokens", "cost"))), entries, [" ".join(lead)] if lead else [], notes
    )


def what_if_sheet(profile: Profile) -> Sheet:
    wall = profile.wall
    now = Entry(("as recorded", duration(wall.p50), "", duration(wall.p95), "", duration(wall.p99), "", ""))
    columns: Columns = (
        Column("scenario", align="l"),
        *(Column("p50"), Column(""), Column("p95"), Column("")),
        *(Column("p99", spare=1), Column("", spare=1), Column("runs changed", spare=2)),
    )
    note = "Every trace's DAG is re-timed, so parallel work can take over. The steps themselves stay as they were."
    entries = [now, *(_scenario_entry(profile, scenario) for scenario in profile.scenarios)]
    lead = []
    if unsplit := max(scenario.unsplit_share for scenario in profile.scenarios):
        effect = "unknown" if unsplit == 1 else "at least what is shown"
        lead.append(
            f"Prefill and decode are unknown for {percent(unsplit)} of the model time, so the effect of changing them "
            f"is {effect}. A what-if on inference re-times whole calls."
        )
    return Sheet("What if", columns, entries, lead, [note])


def forecast_sheet(forecast: Forecast) -> Sheet:
    columns: Columns = (
        Column("resource", align="l"),
        Column("calls/min"),
        Column("tokens/min", spare=1),
        Column("cost/hour"),
        Column("concurrent"),
        Column("at peak"),
    )
    tokens = count(forecast.tokens) if forecast.tokens.counted else "an unknown number of"
    cost = f"a cost of {dollars(forecast.usd)}" if forecast.usd.counted else "an unknown cost"
    lead = f"The same {duration(forecast.window_ns)} would use {tokens} tokens, at {cost}."
    entries = [_demand_entry(demand, demand is not forecast.runs) for demand in (forecast.runs, *forecast.resources)]
    notes = [f"Assumptions: {' '.join(forecast_assumptions(forecast.window_ns))}"]
    return Sheet(f"Forecast at {forecast.scale:g}x the traffic", columns, entries, [lead], notes)


def overlap_text(profile: Profile) -> str:
    overlap = profile.overlap
    if overlap.achieved is None:
        return "No model call is followed by several tools, so there are none to run in parallel."
    batches = plural(overlap.batches, "batch", "batches")
    if overlap.verdict == "overlaps":
        return f"Parallel tools really overlap: {batches} took {_of_work(profile)}."
    gain = f"Running each batch at once would save up to {duration(overlap.lost_ns / len(profile.runs))} a run."
    if overlap.verdict == "serialised":
        return f"Parallel tools are serialised: {overlap.serialised:,} of {batches} ran one call at a time. {gain}"
    return f"Parallel tools only partly overlap: {batches} took {_of_work(profile)}. {gain}"


def _of_work(profile: Profile) -> str:
    return f"{percent(profile.overlap.elapsed_ns / profile.overlap.work_ns)} of the time of their calls end to end"


def _waste_entry(waste: Waste) -> Entry:
    label, meaning = _WASTE_LABELS[waste.kind]
    estimated = waste.estimated
    cells = (
        label,
        waste.name,
        Figure(f"{waste.calls:,}", waste.calls),
        Figure(f"{waste.runs:,}", waste.runs),
        Figure(NOTHING) if estimated else time_figure(waste.time_ns),
        count_figure(waste.tokens, estimated),
        cost_figure(waste.usd, estimated),
    )
    return Entry(cells, waste.example, f"{waste.name} {meaning}", waste.name, conditions=runs_with(waste.name))


def _scenario_entry(profile: Profile, scenario: Scenario) -> Entry:
    first, *others = scenario.changes
    cells: list[str | Figure] = ["all together" if others else f"{first.name} × {first.factor:g}"]
    now, then = profile.wall, scenario.wall
    if then is None:
        return Entry([*cells, *(UNKNOWN, "") * 3, UNKNOWN])
    mark = "~" * scenario.estimated
    if scenario.unsplit_share:
        bounds = {"≤" if change.factor < 1 else "≥" for change in scenario.changes if change.needs_split}
        mark = bounds.pop() + mark if len(bounds) == 1 else "~"
    for before, after in ((now.p50, then.p50), (now.p95, then.p95), (now.p99, then.p99)):
        change = after / before - 1 if before else 0
        shown = Figure(f"{change:+.1%}", tint="good" if change < 0 else "alarm") if abs(change) >= 5e-4 else NOTHING
        cells += [mark + duration(after), shown]
    return Entry([*cells, f"{scenario.changed_runs:,}"])


def _demand_entry(demand: Demand, is_resource: bool) -> Entry:
    cells = (
        demand.name,
        _load(demand.calls_per_minute),
        count_figure(demand.tokens_per_minute),
        cost_figure(demand.usd_per_hour),
        _load(demand.mean_concurrency),
        _load(demand.peak_concurrency),
    )
    return Entry(cells, demand.example, subject=demand.name, conditions=runs_with(demand.name) if is_resource else ())


def _load(number: float | None) -> Figure:
    return Figure(UNKNOWN if number is None else f"{number:.2g}" if 0.01 <= number < 10 else _round(number), number)


def _round(number: float) -> str:
    return "<0.01" if number < 0.01 else count(number)
