"""The Overview's charts, in which a stretch of time is selected with the keys or the mouse."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.binding import Binding
from textual.message import Message

from agenttop.fleet.why.result import TimeBucket
from agenttop.model.units import plural
from agenttop.tui.overview import plot
from agenttop.tui.overview.plot import LABEL_WIDTH, PLOTS, TimeAxis, TimeMark
from agenttop.tui.shell.background import in_background
from agenttop.tui.shell.filter_line import clock_span
from agenttop.tui.widgets.cells import Cell, Line, fit_line, joined
from agenttop.tui.widgets.lines import Lines

_TALLEST_PLOT = 7
_FEWEST_BUCKETS = 12
# With fewer runs than this in a bucket, its percentiles and rates are mostly noise.
_RUNS_PER_BUCKET = 4


def bucket_count(width: int, runs: int) -> int:
    """As many as the runs can fill, such that each is a whole number of columns wide."""
    columns = _columns(width)
    return columns // -(-columns // max(runs // _RUNS_PER_BUCKET, _FEWEST_BUCKETS))


def _columns(width: int) -> int:
    return max(width - LABEL_WIDTH - 1, 1)


class Charts(Lines, can_focus=True):
    """`series` gives any number of buckets, and runs in a thread when the width changes."""

    BINDINGS = [Binding("enter", "choose", "runs", tooltip="List the runs that began in the selected stretch")]

    class Changed(Message):
        """The selection has moved."""

    class Chosen(Message):
        """Enter or a double click."""

    def __init__(
        self,
        buckets: Sequence[TimeBucket],
        series: Callable[[int], Sequence[TimeBucket]],
        causes: Sequence[TimeMark],
        releases: Sequence[TimeMark],
        asked_ns: tuple[int, int] | None,
    ) -> None:
        super().__init__(self._all_lines)
        self._buckets, self._series, self._causes, self._releases = buckets, series, causes, releases
        # The stretch that the causes are about, which stands out while nothing is selected.
        self._asked_ns = asked_ns
        self._wanted_count = len(buckets)
        self._plot_height = 1
        # The buckets at the two ends of the selection. Without an anchor, it is the cursor's bucket alone.
        self._cursor: int | None = None
        self._anchor: int | None = None
        self._is_dragging = False

    @property
    def stretch_ns(self) -> tuple[int, int] | None:
        """The start of the selection, and the first moment after it."""
        chosen = self._selection
        return (self._buckets[chosen[0]].start_ns, self._buckets[chosen[-1]].end_ns) if chosen else None

    def select(self, stretch_ns: tuple[int, int] | None) -> None:
        chosen = self._buckets_in(stretch_ns)
        self._place(chosen[-1] if chosen else None, chosen[0] if chosen[1:] else None)

    def move(self, step: int, extend: bool = False) -> None:
        """The cursor first appears at the start of the first cause, or else at the end."""
        if self._cursor is None:
            starts = [
                at for at, bucket in enumerate(self._buckets) if self._causes and bucket.end_ns > self._causes[0][0]
            ]
            self._place(starts[0] if starts else len(self._buckets) - 1, None)
        else:
            anchor = self._cursor if extend and self._anchor is None else self._anchor
            self._place(min(max(self._cursor + step, 0), len(self._buckets) - 1), anchor)

    def toggle_anchor(self) -> None:
        self.move(0)
        self._place(self._cursor, self._cursor if self._anchor is None else None)

    def fit_height(self, height: int) -> None:
        drawn = sum(plot.is_recorded(each, self._buckets) for each in PLOTS)
        fixed = len(PLOTS) - drawn + bool(self._releases) + 1
        self._plot_height = min(max((height - fixed) // max(drawn, 1), 1), _TALLEST_PLOT)
        self.redraw()

    def on_resize(self) -> None:
        count = bucket_count(self.size.width, sum(bucket.runs for bucket in self._buckets))
        if count != self._wanted_count:
            self._wanted_count = count
            in_background(self, partial(self._series, count), partial(self._show_buckets, count), lambda _: None)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x >= LABEL_WIDTH:
            self._is_dragging = True
            self.capture_mouse()
            self._place(self._bucket_under(event), None)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging and (bucket := self._bucket_under(event)) != self._cursor:
            self._place(bucket, self._cursor if self._anchor is None else self._anchor)

    def on_mouse_up(self) -> None:
        self._is_dragging = False
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.action_choose()

    def action_choose(self) -> None:
        if self._selection:
            self.post_message(self.Chosen())

    @property
    def _selection(self) -> range:
        if self._cursor is None:
            return range(0)
        first, last = sorted((self._cursor, self._cursor if self._anchor is None else self._anchor))
        return range(first, last + 1)

    def _buckets_in(self, stretch_ns: tuple[int, int] | None) -> range:
        start, end = stretch_ns or (0, 0)
        inside = [at for at, bucket in enumerate(self._buckets) if bucket.end_ns > start and bucket.start_ns < end]
        return range(inside[0], inside[-1] + 1) if inside else range(0)

    def _axis(self, width: int) -> TimeAxis:
        columns, count = _columns(width), len(self._buckets)
        return TimeAxis(self._buckets, columns - columns % count if count <= columns else columns)

    def _bucket_under(self, event: events.MouseEvent) -> int:
        return self._axis(self.size.width).bucket_at(event.x - LABEL_WIDTH)

    def _place(self, cursor: int | None, anchor: int | None) -> None:
        self._cursor, self._anchor = cursor, anchor
        self.redraw()
        self.post_message(self.Changed())

    def _show_buckets(self, count: int, buckets: Sequence[TimeBucket]) -> None:
        if count == self._wanted_count and buckets:
            stretch, self._buckets = self.stretch_ns, buckets
            self.select(stretch)

    def _all_lines(self, width: int) -> list[Line]:
        axis, chosen = self._axis(width), self._selection or self._buckets_in(self._asked_ns)
        guides = {axis.column_at(mark.time_ns): Cell("┊", "quiet") for mark in self._releases}
        guides |= {axis.column_at(mark.time_ns): Cell("│", "alarm") for mark in self._causes}
        lines = [plot.release_line(axis, self._releases)] if self._releases else []
        for each in PLOTS:
            lines += plot.plot_lines(each, axis, self._plot_height, guides, chosen)
        lines.append(plot.axis_line(axis, self._causes))
        return [*lines, fit_line(self._readout(), width)] if self._selection else lines

    def _readout(self) -> Line:
        buckets = [self._buckets[at] for at in self._selection]
        first, runs = buckets[0], sum(bucket.runs for bucket in buckets)
        when = clock_span(first.start_ns, buckets[-1].end_ns)
        parts = [Cell(f" {when}", "strong"), Cell(plural(runs, "run"))]
        if self._anchor is not None:
            parts.append(Cell("← → extend the selection", "quiet"))
        elif runs:
            parts += [Cell(f"{each.name} {each.write(each.value(first))}", each.ink) for each in PLOTS]
        return joined(parts, "  ")
