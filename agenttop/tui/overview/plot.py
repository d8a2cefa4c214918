"""Draws bar charts of the runs over time, stacked on one time axis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from agenttop.fleet.why.result import TimeBucket
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import dollars, duration, moment, percent
from agenttop.model.vocabulary import Phase
from agenttop.render.core.figures import Ink
from agenttop.tui.widgets.cells import Cell, Line, fit, width_of

LABEL_WIDTH = 16
CAUSE_MARK, RELEASE_MARK = "▲", "◆"
_LEVELS = " ▁▂▃▄▅▆▇█"
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
_COLUMNS_PER_TICK = 12
_LONGEST_MARK = 28


class Plot(NamedTuple):
    name: str
    value: Callable[[TimeBucket], float | None]
    write: Callable[[float | None], str]
    ink: Ink
    # The least value at the top of the chart, so that one failure in a thousand does not fill it.
    least_top: float = 0


PLOTS = (
    Plot("p95", lambda bucket: bucket.p95_ns, duration, "accent"),
    Plot("p50", lambda bucket: bucket.p50_ns, duration, Phase.LLM_UNSPLIT),
    Plot("$/min", lambda bucket: bucket.usd_per_minute, dollars, "money"),
    Plot("failed", lambda bucket: bucket.failure_rate, percent, Phase.WAITING, 0.1),
    Plot("cached", lambda bucket: bucket.cache_hit_rate, percent, Phase.RETRIEVAL, 1),
)


class TimeMark(NamedTuple):
    time_ns: int
    text: str


class TimeAxis(NamedTuple):
    """Spreads equal buckets over the columns to the right of the labels."""

    buckets: Sequence[TimeBucket]
    columns: int

    @property
    def length_ns(self) -> int:
        return max(self.buckets[-1].end_ns - self.buckets[0].start_ns, 1)

    def bucket_at(self, column: int) -> int:
        return min(max(column * len(self.buckets) // self.columns, 0), len(self.buckets) - 1)

    def column_at(self, time_ns: int) -> int:
        return min(max((time_ns - self.buckets[0].start_ns) * self.columns // self.length_ns, 0), self.columns - 1)


def is_recorded(plot: Plot, buckets: Sequence[TimeBucket]) -> bool:
    return any(plot.value(bucket) is not None for bucket in buckets)


def plot_lines(plot: Plot, axis: TimeAxis, height: int, guides: dict[int, Cell], chosen: range) -> Iterator[Line]:
    """`guides` show through above the bars. While some buckets are `chosen`, the others recede."""
    name = Cell(fit(f" {plot.name}", 7), plot.ink)
    if not is_recorded(plot, axis.buckets):
        yield [name, Cell(fit("?", LABEL_WIDTH - 8, True) + " not recorded", "quiet")]
        return
    values = [plot.value(bucket) for bucket in axis.buckets]
    top = max(plot.least_top, *(value or 0 for value in values))
    # The top eighth stays empty, to keep the charts apart.
    eighths = [
        None if value is None else max(round(value / (top or 1) * (8 * height - 1)), value > 0) for value in values
    ]

    def cell(column: int, row: int) -> Cell:
        bucket = axis.bucket_at(column)
        level = min(max((eighths[bucket] or 0) - 8 * row, 0), 8)
        if level:
            return Cell(_LEVELS[level], "faint" if chosen and bucket not in chosen else plot.ink)
        if row == 0 and eighths[bucket] == 0 and column not in guides:
            return Cell("_", "strong" if bucket in chosen else "faint")
        return Cell("░", "faint") if bucket in chosen else guides.get(column, Cell(" "))

    for row in reversed(range(height)):
        is_top = row == height - 1
        label = [name, Cell(fit(plot.write(top), LABEL_WIDTH - 8, True), "quiet")] if is_top else []
        edge = Cell(("┐" if is_top else "│").rjust(LABEL_WIDTH - width_of(label)), "faint")
        yield [*label, edge, *_merged(cell(column, row) for column in range(axis.columns))]


def release_line(axis: TimeAxis, releases: Sequence[TimeMark]) -> Line:
    return [Cell(fit(" releases", LABEL_WIDTH), "quiet"), *_labelled(axis, releases, Cell(RELEASE_MARK, "quiet"), [])]


def axis_line(axis: TimeAxis, causes: Sequence[TimeMark]) -> Line:
    """The start of each cause, and clock times where those leave room."""
    start_ns, shortest_s = axis.buckets[0].start_ns, axis.length_ns / NS_PER_S * _COLUMNS_PER_TICK / axis.columns
    step_s = next((step for step in _TICK_STEPS_S if step >= shortest_s), (int(shortest_s) // 86_400 + 1) * 86_400)
    step_ns = step_s * NS_PER_S
    ticks = range(start_ns + -start_ns % step_ns, start_ns + axis.length_ns, step_ns)
    times = [(axis.column_at(ns), f"╵{moment(ns):{_tick_form(ns, step_s)}}") for ns in ticks]
    day = Cell(fit(f" {moment(start_ns):%b %d} UTC", LABEL_WIDTH), "quiet")
    return [day, *_labelled(axis, causes, Cell(CAUSE_MARK, "alarm"), times)]


def _tick_form(time_ns: int, step_s: int) -> str:
    return "%H:%M:%S" if step_s < 60 else "%H:%M" if time_ns % (86_400 * NS_PER_S) else "%b %d"


def _labelled(axis: TimeAxis, marks: Sequence[TimeMark], symbol: Cell, others: list[tuple[int, str]]) -> Line:
    """Each mark's symbol stands at its column, with its text on whichever side is free. `others` fill the gaps."""
    cells: dict[int, Cell] = {}
    texts: dict[int, list[str]] = {}
    for mark in marks:
        cells[column := axis.column_at(mark.time_ns)] = symbol
        texts.setdefault(column, []).append(one_line(mark.text, _LONGEST_MARK))

    def put(start: int, text: str, ink: Ink, margin: range) -> bool:
        columns = range(start, start + width_of([Cell(text)]))
        if start < 0 or columns.stop > axis.columns or any(column in cells for column in (*columns, *margin)):
            return False
        cells.update(dict.fromkeys(columns, Cell("", ink)) | {start: Cell(text, ink)})
        return True

    for column, listed in texts.items():
        wordings = [",".join(listed), *([f"{listed[0]},…"] if listed[1:] else [])]
        places = ((start, text) for text in wordings for start in (column + 1, column - width_of([Cell(text)])))
        any(put(start, text, symbol.ink, range(0)) for start, text in places)
    for column, text in others:
        put(column, text, "quiet", range(column - 1, column + len(text) + 1))
    return _merged(cells.get(column, Cell(" ")) for column in range(axis.columns))


def _merged(cells: Iterable[Cell]) -> Line:
    return [Cell("".join(cell.text for cell in run), ink) for ink, run in groupby(cells, key=lambda cell: cell.ink)]
