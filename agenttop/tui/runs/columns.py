"""The columns of the run table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rich.cells import cell_len

from agenttop.model.units import NOTHING, count, moment, plural
from agenttop.render.core.columns import Column, Row
from agenttop.render.core.figures import Figure, Ink
from agenttop.render.listing import row_cost, row_wall
from agenttop.runs.run_set import ListedRun
from agenttop.runs.summary import RunSummary
from agenttop.tui.runs.pages import RunPages

_WIDEST_LABEL = 24
# A column that is this spare, or more, is worth less than notes that can be read.
MINOR = 10
# What the set of runs is sorted by for each column. Any other column's title is its key.
SORTS = {"started": "start", "turn": "start", "notes": "trouble"}
_IDENTITY: dict[str, Callable[[ListedRun], str | None]] = {
    "agent": lambda row: row.summary.agent or row.summary.name,
    "user": lambda row: row.summary.user,
    "session": lambda row: row.summary.session,
    "version": lambda row: row.summary.version,
}


def key_column(key: str, label: Callable[[Row], str | None], samples: Sequence[str], spare: int = 0) -> Column[Row]:
    """As wide as the `samples` of its values."""
    width = min(max(map(cell_len, (key, *samples))), _WIDEST_LABEL)
    return Column(key, lambda row: label(row) or NOTHING, label, width, align="l", spare=spare)


def run_columns(pages: RunPages) -> list[Column[ListedRun]]:
    days = {moment(ns).date() for ns in pages.period or ()}
    clock = "%m-%d %H:%M:%S" if len(days) > 1 else "%H:%M:%S"
    turn = _column("turn", lambda run: str(pages.turns[run.trace_id]), "accent", 4)
    return [
        *([turn] if pages.turns else []),
        _column("started", lambda run: format(moment(run.start_ns), clock), "quiet", 8 if len(days) < 2 else 14, "k"),
        _column("wall", row_wall, "strong", 7),
        _column("cost", row_cost, "money", 7),
        _column("tokens", lambda run: count(run.tokens), "plain", 6, spare=MINOR + 1),
        _column("spans", lambda run: count(run.span_count), "plain", 5, spare=MINOR),
        *_label_columns(pages),
        Column("notes", lambda row: _notes(row.summary, pages), _in_the_set, 9, grow=1, align="l"),
        Column("trace", lambda row: Figure(row.summary.trace_id.lstrip("0")[:8], tint="quiet"), None, 8, 0, "k", 5),
    ]


def _column(
    title: str, text: Callable[[RunSummary], str], ink: Ink, width: int, align: str = "r", spare: int = 0
) -> Column[ListedRun]:
    return Column(title, lambda row: Figure(text(row.summary), tint=ink), _in_the_set, width, 0, align, spare)


def _in_the_set(row: ListedRun) -> bool:
    """Marks a column as sortable. The set of runs does the sorting."""
    return True


def _label_columns(pages: RunPages) -> Iterator[Column[ListedRun]]:
    """One that no run has a value for is left out. Where room is short, those that never vary go first."""
    for spare, (key, label) in enumerate(_IDENTITY.items(), 1):
        samples = pages.samples[key]
        if key not in pages.keys and (samples or key == "agent"):
            is_constant = len(samples) == 1
            yield key_column(key, label, samples or ["-" * _WIDEST_LABEL], MINOR - spare if is_constant else spare)
    for key in pages.keys:
        yield key_column(key, partial(_label, key), pages.samples[key])


def _label(key: str, row: ListedRun) -> str | None:
    return row.labels[key]


def _notes(run: RunSummary, pages: RunPages) -> Figure:
    """The gravest first, since the column is often cut short."""
    calls = plural(run.failed_calls, "failed call") if run.failed_calls else plural(run.error_count, "error")
    troubles = {"↻ loop": run.looping, "✗ failed": run.successful is False, calls: run.failed_calls or run.error_count}
    notes = {**troubles, "incomplete": not run.complete, "◀ slowest": run.trace_id == pages.slowest}
    text = ", ".join(note for note, applies in notes.items() if applies)
    return Figure(text, tint="alarm" if any(troubles.values()) else "warning")
