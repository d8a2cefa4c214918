"""A profile's runs as sheets: phases, the slow tail, latency, and groups."""

from msgspec.structs import replace

from agenttop.fleet.profile.distribution import Bucket
from agenttop.fleet.profile.groups import Group
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.tail import tail_text
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import NOTHING, UNKNOWN, duration, moment, percent, plural
from agenttop.model.vocabulary import Phase
from agenttop.render.core.columns import Column
from agenttop.render.core.figures import Bar, Figure, Ink, Value, cost_figure, count_figure, time_figure
from agenttop.render.core.sheet import Columns, Entry, Sheet
from agenttop.render.profile.operations import runs_with
from agenttop.runs.conditions import Condition, Operator


def phases_sheet(profile: Profile) -> Sheet:
    entries = []
    for phase, ns in profile.phases.items():
        if ns:
            share, estimated = profile.share(ns), phase in profile.estimated
            cells = (
                Figure(phase.label, tint=phase),
                time_figure(ns / len(profile.runs), estimated),
                Figure("~" * estimated + percent(share), share),
                Bar([(share, phase)]),
            )
            entries.append(Entry(cells, profile.most_of_phase[phase], subject=phase.value))
    columns: Columns = (Column("phase", align="k"), Column("a run"), Column("share"), Column("", align="b"))
    return Sheet("Where the time goes (critical path, inferred from span times)", columns, entries)


def tail_sheet(profile: Profile) -> Sheet:
    tail = profile.tail
    median, slow = tail.median, tail.slow

    def entry(name: Figure, usual: float, worst: float, example: Example, subject: str | None = None) -> Entry:
        about = isinstance(name.tint, Phase) and name.tint in profile.estimated
        extra = Figure("+" * (worst > usual) + duration(worst - usual))
        times = (Figure(time_figure(ns, about).text) for ns in (usual, worst))
        share = max(worst - usual, 0) / tail.gap_ns if tail.gap_ns > 0 else 0
        tint: Ink = name.tint if isinstance(name.tint, Phase) else "quiet"
        return Entry((name, *times, extra, Bar([(min(share, 1), tint)])), example, subject=subject)

    phases = [phase for phase in Phase if median.phases[phase] or slow.phases[phase]]
    phases.sort(key=lambda phase: median.phases[phase] - slow.phases[phase])
    entries = [entry(Figure("whole run", tint="strong"), median.wall_ns, slow.wall_ns, Example(slow.example))]
    for phase in phases:
        name = Figure(f"  {phase.label}", tint=phase)
        entries.append(entry(name, median.phases[phase], slow.phases[phase], profile.most_of_phase[phase], phase.value))
    if tail.causes:
        entries.append(Entry((Figure("by operation", tint="strong"), "", "", "", Bar([])), Example(slow.example)))
    for cause in tail.causes:
        name = Figure(f"  {cause.name}")
        slower = entry(name, cause.median_ns, cause.tail_ns, Example(cause.example), cause.name)
        entries.append(replace(slower, conditions=runs_with(cause.name)))
    columns: Columns = (
        Column("", align="l"),
        Column("median run"),
        Column("slow tail"),
        Column("extra"),
        Column("", align="b"),
    )
    note = f"Means of the {plural(median.size, 'run')} in the middle and of the slowest {slow.size:,}."
    return Sheet("The median run and the slow tail", columns, entries, [tail_text(tail)], [note])


def histogram_sheet(profile: Profile) -> Sheet:
    wall, most, entries = profile.wall, max(bucket.count for bucket in profile.histogram), []
    for bucket in profile.histogram:
        marks = {"p50": wall.p50, "p95": wall.p95, "p99": wall.p99}
        inside = " ".join(name for name, ns in marks.items() if bucket.low_ns <= ns < bucket.high_ns)
        cells = (
            Figure(f"{duration(bucket.low_ns)} – {duration(bucket.high_ns)}"),
            Figure(f"{bucket.count:,}"),
            Figure(inside, tint="strong"),
            Bar([((bucket.count - bucket.failed) / most, "accent"), (bucket.failed / most, "alarm")]),
        )
        entries.append(replace(_bucket_entry(bucket, cells), conditions=_wall_between(bucket.low_ns, bucket.high_ns)))
    return Sheet(
        "Latency", (Column("wall time"), Column("runs"), Column("", align="k"), Column("", align="b")), entries
    )


def over_time_sheet(profile: Profile) -> Sheet:
    buckets = profile.over_time
    most = max(bucket.wall.p95 for bucket in buckets if bucket.wall) or 1
    period_ns = buckets[0].high_ns - buckets[0].low_ns
    one_day = moment(buckets[0].low_ns).date() == moment(buckets[-1].low_ns).date()
    form = ("" if one_day else "%b %d ") + ("%H:%M:%S" if period_ns < 60 * NS_PER_S else "%H:%M")
    entries = []
    for bucket in buckets:
        wall = bucket.wall
        cells: tuple[Value, ...] = (
            f"{moment(bucket.low_ns):{form}}",
            Figure(f"{bucket.count:,}"),
            Figure(f"{bucket.failed:,}" if bucket.failed else NOTHING, tint="alarm" if bucket.failed else "plain"),
            *((Figure(duration(wall.p50)), Figure(duration(wall.p95))) if wall else (NOTHING, NOTHING)),
            Bar([(wall.p50 / most, "accent"), ((wall.p95 - wall.p50) / most, "quiet")] if wall else []),
        )
        entries.append(replace(_bucket_entry(bucket, cells), period_ns=(bucket.low_ns, bucket.high_ns)))
    columns: Columns = (
        Column("from (UTC)", align="k"),
        *map(Column, ("runs", "failed", "p50", "p95")),
        Column("up to p95", align="b"),
    )
    return Sheet("Latency over time", columns, entries)


def groups_sheet(profile: Profile) -> Sheet:
    columns: Columns = (
        Column(one_line(" / ".join(profile.group_keys), 40), align="l"),
        Column("runs"),
        Column("p50", spare=2),
        Column("p95"),
        Column("steps", spare=3),
        Column("tokens", spare=4),
        Column("tools/turn", spare=7),
        Column("useful", spare=6),
        Column("cost/run", spare=1, printed=False),
        Column("cost/success", spare=5),
        *map(Column, ("cost", "share", "cached", "failed")),
    )
    note = "Steps and tokens are means for a run. Useful is the share of steps that led to something new."
    return Sheet(f"By {columns[0].title}", columns, [_group_entry(group) for group in profile.groups], notes=[note])


def _group_entry(group: Group) -> Entry:
    per_turn = group.tool_calls_per_turn
    per_turn_text = UNKNOWN if per_turn is None else f"{per_turn:.2f}"
    cells: tuple[Value, ...] = (
        group.name,
        Figure(f"{group.size:,}", group.size),
        time_figure(group.wall.p50),
        time_figure(group.wall.p95),
        Figure(f"{group.steps:.1f}", group.steps),
        count_figure(group.tokens),
        Figure(per_turn_text, per_turn),
        Figure(percent(group.efficiency), group.efficiency),
        cost_figure(group.usd),
        Figure(NOTHING) if group.usd_per_success is None else cost_figure(group.usd_per_success),
        cost_figure(group.total_usd),
        *(Figure(percent(rate), rate) for rate in (group.share_of_spend, group.cache_hit_rate, group.failure_rate)),
    )
    detail = (
        f"{group.name}: {per_turn_text} tool calls a turn · {percent(group.efficiency)} of steps useful · "
        f"{percent(group.success_rate)} succeed · {cost_figure(group.usd).text} a run"
    )
    return Entry(cells, Example(group.example), detail, conditions=group.conditions)


def _wall_between(low_ns: int, high_ns: int) -> list[Condition]:
    bounds = ((Operator.AT_LEAST, low_ns), (Operator.BELOW, high_ns))
    return [
        Condition("wall", operator, f"{ns / NS_PER_S:.9f}".rstrip("0").rstrip(".") + "s") for operator, ns in bounds
    ]


def _bucket_entry(bucket: Bucket, cells: tuple[Value, ...]) -> Entry:
    if bucket.wall is None or bucket.example is None:
        return Entry(cells)
    failed = f", {bucket.failed:,} failed" if bucket.failed else ""
    detail = f"{plural(bucket.count, 'run')}{failed}; the slowest took {duration(bucket.wall.most)}"
    return Entry(cells, Example(bucket.example), detail)
