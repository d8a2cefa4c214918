"""The runs that looped or never ended. They are often too few to be a cause, and still worth opening."""

from collections.abc import Iterator
from typing import NamedTuple

from agenttop.model.text import one_line
from agenttop.model.units import duration, moment, plural
from agenttop.runs.conditions import ANY, Condition
from agenttop.runs.run_set import RunSet

_SHORT_ID = 8


class StuckRuns(NamedTuple):
    text: str
    condition: Condition
    example: str


def stuck_runs(runs: RunSet, stretch_ns: tuple[int, int] | None) -> Iterator[StuckRuns]:
    """Of those that began in the stretch, if there is one. It queries the runs, so it belongs in a thread."""
    chosen = "FROM runs WHERE start_ns >= ? AND start_ns < ? AND" if stretch_ns else "FROM runs WHERE"
    for size, trace_id, start_ns, wasted_ns in runs.rows(
        f"SELECT count(*) OVER (), trace_id, start_ns, wasted_ns {chosen} looping ORDER BY wasted_ns DESC, run LIMIT 1",
        stretch_ns,
    ):
        which = f"{'The worst, ' * (size > 1)}{_name(trace_id)} at {moment(start_ns):%H:%M}{',' * (size > 1)}"
        text = f"{plural(size, 'run')} looped. {which} wasted {duration(wasted_ns)}."
        yield StuckRuns(text, Condition.equal(ANY, "loop"), trace_id)
    for size, trace_id, end_ns in runs.rows(
        f"SELECT count(*) OVER (), trace_id, end_ns {chosen} successful IS NULL ORDER BY end_ns, run LIMIT 1",
        stretch_ns,
    ):
        which = f"{'The oldest, ' * (size > 1)}{_name(trace_id)}{',' * (size > 1)}"
        text = f"{plural(size, 'run')} with no recorded end. {which} was last heard from at {moment(end_ns):%H:%M}."
        yield StuckRuns(text, Condition.equal("outcome", "unknown"), trace_id)


def _name(trace_id: str) -> str:
    return one_line(trace_id.lstrip("0")[:_SHORT_ID])
