"""The lines above the tables: the source, rates with their sparklines, money, and banners."""

from collections.abc import Sequence
from itertools import islice

from agenttop.live.rows import RunState
from agenttop.live.snapshot import Snapshot
from agenttop.model.units import NOTHING, count, dollars, duration, moment, plural
from agenttop.render.top.blocks import per_minute, spending_text, state_counts, unit_costs
from agenttop.tui.top.pacing import BACKLOG_RUNS
from agenttop.tui.widgets.cells import Cell, Line, fit, fit_line, joined, wrap
from agenttop.tui.widgets.palette import Ink

STATE_INKS: dict[RunState, Ink] = {
    RunState.LOOPING: "alarm",
    RunState.STALLED: "warning",
    RunState.RUNNING: "good",
    RunState.FAILED: "warning",
    RunState.DONE: "quiet",
}
_LEVELS = "▁▂▃▄▅▆"  # No taller, so that the rows stay apart.
_LABEL, _FIGURE = 7, 12
_SECONDS_PER_BAR = 2
_WIDE, _WIDEST = 120, 160
_LATE_S = 10
_MOST_BANNERS = 2


def status(snapshot: Snapshot, paused: bool) -> Line:
    source, lag_s = snapshot.source, snapshot.source.lag_seconds
    marks = [
        Cell("PAUSED" if paused else "", "warning"),
        Cell(f"{snapshot.unread_runs:,} runs to read" if snapshot.unread_runs >= BACKLOG_RUNS else "", "warning"),
        Cell("dry run" if snapshot.dry_run else "", "warning"),
        Cell("ended" if source.finished else "", "quiet"),
        Cell(
            "" if lag_s is None else f"{duration(lag_s * 1e9)} behind", "warning" if (lag_s or 0) > _LATE_S else "quiet"
        ),
        Cell(f"{moment(snapshot.now_ns):%H:%M:%S} UTC", "quiet"),
    ]
    return joined(marks)


def meters(snapshot: Snapshot, width: int) -> list[Line]:
    rates, bars = snapshot.rates, min(max(width * 3 // 10 - _LABEL - _FIGURE, 6), 45)
    spans = NOTHING if rates.spans.per_second is None else f"{count(rates.spans.per_second)}/s"
    left: list[tuple[str, str, Sequence[float], Ink]] = [
        ("Burn", per_minute(rates.usd, dollars), rates.usd.history, "money"),
        ("Tokens", per_minute(rates.tokens, count), rates.tokens.history, "accent"),
        ("Fails", per_minute(rates.failures, count), rates.failures.history, "warning"),
        ("Spans", spans, rates.spans.history, "quiet"),
    ]
    right = (
        ("Runs", _runs(snapshot)),
        ("Spent", _spent(snapshot, width)),
        ("Each", _each(snapshot, width)),
        ("Seen", _seen(snapshot)),
    )
    return [
        fit_line(
            [
                Cell(fit(f" {name}", _LABEL), "quiet"),
                Cell(fit(figure, _FIGURE, right=True) + " ", "strong"),
                *sparkline(history, bars, ink),
                Cell(fit(f"  {label}", _LABEL + 1), "quiet"),
                *facts,
            ],
            width,
        )
        for (name, figure, history, ink), (label, facts) in zip(left, right, strict=True)
    ]


def sparkline(history: Sequence[float], bars: int, ink: Ink) -> Line:
    """The latest at the right. The second that is still running is left out, since it would always dip."""
    seconds = history[-bars * _SECONDS_PER_BAR - 1 : -1]
    sums = [sum(seconds[first : first + _SECONDS_PER_BAR]) for first in range(0, len(seconds), _SECONDS_PER_BAR)]
    top = max(sums)
    return [
        Cell(_LEVELS[round(value / top * (len(_LEVELS) - 2)) + 1], ink) if value else Cell(_LEVELS[0], "faint")
        for value in sums
    ]


def banners(snapshot: Snapshot, width: int) -> list[Line]:
    notes = [Cell(text, "alarm") for text in snapshot.problems] + [Cell(text, "warning") for text in snapshot.warnings]
    lines = [
        [Cell(("   " if row else " ! ") + piece, note.ink)]
        for note in notes[:_MOST_BANNERS]
        for row, piece in enumerate(islice(wrap(note.text, width - 4), 2))
    ]
    if len(notes) > _MOST_BANNERS:
        lines.append([Cell(f"   and {len(notes) - _MOST_BANNERS} more, listed under ?", "quiet")])
    return lines


def _runs(snapshot: Snapshot) -> Line:
    halted, word = snapshot.roster.halted, "flagged" if snapshot.advisory else "halted"
    counts = [Cell(text, STATE_INKS[state]) for state, text in state_counts(snapshot)]
    return joined([Cell(f"{halted:,} {word}" if halted else "", "alarm"), *counts]) or [Cell(NOTHING)]


def _spent(snapshot: Snapshot, width: int) -> Line:
    ceiling, text = snapshot.budget.fleet_usd, Cell(spending_text(snapshot))
    if not ceiling or width < _WIDE:
        return [text]
    share = min(snapshot.usd.known / ceiling, 1)
    ink: Ink = "alarm" if share == 1 else "warning" if share > 0.8 else "money"
    return [Cell("━" * round(share * 20), ink), Cell("━" * (20 - round(share * 20)) + " ", "faint"), text]


def _each(snapshot: Snapshot, width: int) -> Line:
    costs = unit_costs(snapshot, with_tokens=width >= _WIDEST) or [NOTHING]
    return joined(Cell(cost if width >= _WIDE else cost.removesuffix(" step")) for cost in costs)


def _seen(snapshot: Snapshot) -> Line:
    skipped, left_out = snapshot.source.skipped, snapshot.left_out_runs
    # At 80 columns there is room for only one of the two.
    evicted = f"{snapshot.evicted_spans:,} evicted" if snapshot.evicted_spans or not left_out else ""
    return joined(
        [
            Cell(plural(snapshot.span_count, "span")),
            Cell(f"{plural(left_out, 'run')} left out" if left_out else ""),
            Cell(evicted, "plain" if snapshot.evicted_spans else "quiet"),
            Cell(f"{skipped:,} rejected" if skipped else "", "warning"),
            Cell(plural(snapshot.alert_count, "alert"), "alarm" if snapshot.alert_count else "quiet"),
        ]
    )
