"""The runs that looped or never ended. They are often too few to be a cause, and still worth opening."""

from agenttop.fleet.why.result import StuckRuns
from agenttop.runs.run_set import RunSet

_LOOPED = "SELECT true, count(*) OVER (), trace_id, start_ns, wasted_ns {} looping ORDER BY wasted_ns DESC, run"
_UNFINISHED = "SELECT false, count(*) OVER (), trace_id, end_ns, NULL {} successful IS NULL ORDER BY end_ns, run"


def stuck_runs(runs: RunSet, stretch_ns: tuple[int, int] | None) -> list[StuckRuns]:
    """Of those that began in the stretch, if there is one."""
    chosen = "FROM runs WHERE start_ns >= ? AND start_ns < ? AND" if stretch_ns else "FROM runs WHERE"
    queries = (f"{query.format(chosen)} LIMIT 1" for query in (_LOOPED, _UNFINISHED))
    return [StuckRuns(*row) for query in queries for row in runs.rows(query, stretch_ns)]
