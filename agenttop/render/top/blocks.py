"""The live fleet in words: what the screen of `top` and `top --once` share, and the lines of `watch`."""

from collections.abc import Callable, Iterator, Sequence

from agenttop.analysis.health.tools import ToolUse
from agenttop.live.alerts import Alert
from agenttop.live.rows import RunRow, RunState
from agenttop.live.snapshot import LoggedAlert, RateSeries, Snapshot, UnitCost, remaining
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, moment, percent, plural, timestamp
from agenttop.model.vocabulary import Outcome
from agenttop.render.core.columns import Column, number, titled_table, words
from agenttop.render.core.document import Block, Heading, Paragraph, Title, bullets, left_out
from agenttop.render.signals.blocks import MODEL_COLUMNS, RESOURCE_COLUMNS, TOOL_COLUMNS

_MOST_RUNS, _MOST_ROWS = 20, 10
_SHORT_ID = 8
# Of a 64-bit id.
_PADDING = "0" * 16


def short_id(trace_id: str) -> str:
    return trace_id.removeprefix(_PADDING)[:_SHORT_ID]


def run_note(run: RunRow) -> str:
    totals = run.totals
    if run.repetition and totals.stuck_calls:
        waste = run.repetition.describe(totals.loop_calls, totals.loop_ns, totals.loop_usd)
        return waste if run.state is RunState.LOOPING else f"looped: {waste}"
    if run.halt:
        return run.halt.message
    return (run.error or "") if run.finished else run.describe_wait() or run.last_step


def filtered_text(left_out_runs: int) -> str:
    return f"--where left out {plural(left_out_runs, 'run')}" if left_out_runs else ""


def whose_run(run: RunRow) -> str:
    """Empty when the run records no user, session or version."""
    summary = run.summary
    known = (("user", summary.user), ("session", summary.session), ("version", summary.version))
    return ", ".join(f"{key} {one_line(value, 60)}" for key, value in known if value)


def state_text(run: RunRow) -> str:
    if run.halt is None:
        return run.state
    return f"{run.state} {'FLAG' if run.halt.advisory else run.halt.verdict.rpartition('_')[2].upper()}"


def _rate_text(rate: Total, extrapolated: bool, write: Callable[[Total], str]) -> str:
    """What is scaled up from less than a minute is an estimate, and no lower bound."""
    return f"~{write(Total.of([rate.known]))}" if extrapolated and rate.known else write(rate)


def left_text(left: float | None, spent: Total, write: Callable[[float | None], str] = dollars) -> str:
    return ("≤" if spent.partial and left else "") + write(left)


RUN_COLUMNS: Sequence[Column[RunRow]] = (
    Column("state", state_text, lambda run: run.severity, 14, align="k"),
    words("agent", lambda run: run.agent, width=14, grow=1),
    words("run", lambda run: short_id(run.trace_id), width=_SHORT_ID, spare=1, align="k"),
    number("time", lambda run: run.elapsed_ns, duration, width=7),
    number("steps", lambda run: run.totals.steps, width=5),
    number("failed", lambda run: run.totals.failed_calls, spare=3, bad=True),
    number("useful", lambda run: run.summary.efficiency, percent, spare=2),
    number(
        "loop",
        lambda run: run.loop_score,
        lambda score: UNKNOWN if score is None else f"{score:.2f}",
        width=4,
        spare=2,
    ),
    number("tokens", lambda run: run.summary.tokens, width=7, spare=3),
    number("cost", lambda run: run.summary.usd, dollars, width=8),
    Column(
        "$/min",
        lambda run: _rate_text(run.usd_per_minute, run.elapsed_ns < 60 * NS_PER_S, dollars),
        lambda run: run.usd_per_minute.value,
        8,
        spare=2,
    ),
    words("latest", run_note, width=30, grow=8),
)
ALERT_COLUMNS: Sequence[Column[LoggedAlert]] = (
    Column("time", lambda entry: f"{moment(entry.alert.time_ns):%H:%M:%S}", lambda entry: entry.number, 8),
    words("rule", lambda entry: entry.alert.rule, width=15, align="k"),
    words("verdict", lambda entry: entry.alert.consequence or entry.alert.verdict, width=15, spare=2, align="k"),
    words("agent", lambda entry: "(fleet)" if entry.alert.fleet_wide else entry.alert.agent, width=14),
    words("run", lambda entry: short_id(entry.alert.trace_id), width=_SHORT_ID, spare=1, align="k"),
    words("message", lambda entry: entry.alert.message, width=30, grow=1),
)
FAILURE_COLUMNS: Sequence[Column[ToolUse]] = (
    Column("time", lambda use: f"{moment(use.end_ns):%H:%M:%S}", lambda use: use.end_ns, 8),
    words("agent", lambda use: use.agent, width=14),
    words("run", lambda use: short_id(use.trace_id), width=_SHORT_ID),
    words("cause", lambda use: "bad args" if use.outcome is Outcome.INVALID_ARGS else "error", width=8, spare=1),
    number("took", lambda use: use.duration_ns, duration, width=7, spare=2),
    words("error", lambda use: use.error or "", width=24, grow=1),
)


def alert_line(alert: Alert) -> str:
    who = f"{'fleet, last in ' if alert.fleet_wide else ''}{one_line(alert.agent, 60)} {one_line(alert.trace_id, 64)}"
    verdict = f" [{alert.consequence}]" if alert.consequence else ""
    return f"{timestamp(alert.time_ns)}  {alert.rule}{verdict}  {who}: {one_line(alert.message, 600)}"


def per_minute(series: RateSeries, write: Callable[[Total], str]) -> str:
    rate = series.per_minute
    return NOTHING if rate.empty else f"{_rate_text(rate, series.brief, write)}/min"


def state_counts(snapshot: Snapshot) -> list[tuple[RunState, str]]:
    states = snapshot.roster.states
    return [(state, f"{states[state]:,} {state}") for state in RunState if states[state]]


def spending_text(snapshot: Snapshot) -> str:
    budget, parts = snapshot.budget, []
    for spent, ceiling, write, unit in (
        (snapshot.usd, budget.fleet_usd, dollars, ""),
        (snapshot.tokens, budget.fleet_tokens, count, " tokens"),
    ):
        limit = (
            ""
            if ceiling is None
            else f" of {write(ceiling)}, {left_text(remaining(ceiling, spent), spent, write)} left"
        )
        parts.append(
            NOTHING if spent.empty and not limit else f"{write(spent.known if spent.empty else spent)}{unit}{limit}"
        )
    return " · ".join(dict.fromkeys(parts))


def unit_costs(snapshot: Snapshot, with_tokens: bool) -> list[str]:
    def text(cost: UnitCost, unit: str) -> str:
        return f"{dollars(cost.usd)}{f' ({count(cost.tokens)} tok)' if with_tokens else ''}/{unit}"

    roster = snapshot.roster
    costs = ((roster.per_run, "run"), (roster.per_success, "success"), (roster.per_useful_step, "useful step"))
    return [text(cost, unit) for cost, unit in costs if not cost.usd.empty]


def snapshot_blocks(snapshot: Snapshot) -> Iterator[Block]:
    roster, signals = snapshot.roster, snapshot.signals
    yield Title(" · ".join([plural(len(roster.runs), "run"), *(text for _, text in state_counts(snapshot))]))
    evicted = f", {snapshot.evicted_spans:,} evicted" if snapshot.evicted_spans else ""
    spans = plural(snapshot.span_count, "span")
    seen = (snapshot.source.name, timestamp(snapshot.now_ns), spans + evicted, filtered_text(snapshot.left_out_runs))
    yield Paragraph(" · ".join(filter(None, seen)), "quiet")
    if not snapshot.usd.empty:
        burn = per_minute(snapshot.rates.usd, dollars)
        yield Paragraph(f"Spent {spending_text(snapshot)} · burn {burn}")
        if costs := unit_costs(snapshot, with_tokens=True):
            yield Paragraph(" · ".join(costs))
    if snapshot.alerts:
        yield Heading("Alerts")
        yield from bullets((alert_line(entry.alert) for entry in snapshot.alerts[:_MOST_ROWS]), "alarm")
        yield from left_out(snapshot.alert_count - _MOST_ROWS, "earlier alert", "`agenttop watch` prints them all")
    yield from titled_table("Runs", RUN_COLUMNS, roster.runs, _MOST_RUNS)
    yield from titled_table("Tools", TOOL_COLUMNS, signals.tools, _MOST_ROWS)
    yield from titled_table("Models", MODEL_COLUMNS, signals.models, _MOST_ROWS)
    yield from titled_table("Resources", RESOURCE_COLUMNS, signals.resources, _MOST_ROWS)
    yield from bullets(snapshot.problems + snapshot.warnings, "warning")
