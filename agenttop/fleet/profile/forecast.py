"""What the same mix of runs would need at a multiple of today's traffic."""

import re

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.health.contention import most_at_once
from agenttop.fleet.profile.distribution import RunTimes
from agenttop.fleet.profile.rows import Example, Row
from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided, sum_totals
from agenttop.model.vocabulary import Kind
from agenttop.runs.run_set import RunSet

_RESOURCES = (Kind.LLM, Kind.TOOL, Kind.RETRIEVAL, Kind.EMBEDDING, Kind.RERANK, Kind.WAIT)
_MINUTE_NS = 60 * NS_PER_S


class Demand(Struct, frozen=True):
    """The load at the forecast scale. The concurrency of calls with no known duration is None."""

    name: str
    kind: Kind
    calls_per_minute: float
    tokens_per_minute: Total
    usd_per_hour: Total
    mean_concurrency: float | None
    peak_concurrency: float | None
    example: Example


class Forecast(Struct, frozen=True):
    scale: float
    window_ns: int
    # What the window itself would have used.
    tokens: Total
    usd: Total
    # Whole runs, and then each resource, the busiest first.
    runs: Demand
    resources: list[Demand]


def parse_scale(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}) ?x?", text.strip())
    if match is None or not float(match[1]):
        raise InputError(f"--scale {one_line(text)!r}: give a multiple of the traffic above zero, such as 10")
    return float(match[1])


def forecast(runs: RunSet, calls: str, times: RunTimes, operations: list[Row], scale: float) -> Forecast:
    first_ns = int(times.start_ns.min())
    starts, walls = (times.start_ns - first_ns).tolist(), times.wall_ns.tolist()
    window_ns = _window_ns(starts, walls)
    minutes = window_ns / _MINUTE_NS

    def demand(row: Row, timed: list[tuple[int, int]]) -> Demand:
        """`timed` has the start and the length of each of its calls for which those are known."""
        return Demand(
            row.name,
            row.kind,
            row.count * scale / minutes,
            divided(row.tokens, minutes / scale),
            divided(row.usd, minutes / 60 / scale),
            sum(length for _, length in timed) * scale / window_ns if timed else None,
            _peak(timed) * scale if timed else None,
            row.example,
        )

    timed_calls = f"""
        SELECT start_ns - ? + offset_ns, duration_ns FROM {calls} JOIN (SELECT run, start_ns FROM runs) USING (run)
        WHERE name = ? AND kind = ? AND duration_ns IS NOT NULL
    """
    resources = [
        demand(row, runs.rows(timed_calls, [first_ns, row.name, str(row.kind)]))
        for row in operations
        if row.kind in _RESOURCES
    ]
    resources.sort(key=lambda resource: (-(resource.mean_concurrency or 0), resource.name))
    tokens, usd = sum_totals([row.tokens for row in operations]), sum_totals([row.usd for row in operations])
    everything = replace(operations[0], name="whole runs", kind=Kind.WORKFLOW, count=len(runs), tokens=tokens, usd=usd)
    whole = demand(everything, list(zip(starts, walls, strict=True)))
    return Forecast(scale, window_ns, divided(tokens, 1 / scale), divided(usd, 1 / scale), whole, resources)


def _window_ns(starts: list[int], walls: list[int]) -> int:
    """The time in which the runs arrived. A burst that is shorter than its runs lasts until they have all ended."""
    arrivals_ns = max(starts) * len(starts) // max(len(starts) - 1, 1)
    if arrivals_ns > max(walls):
        return arrivals_ns
    return max(1, *(start + wall for start, wall in zip(starts, walls, strict=True)))


def _peak(calls: list[tuple[int, int]]) -> int:
    """The most that were in flight at once."""
    starts, ends = [start for start, _ in calls], [start + length for start, length in calls]
    return max(most_at_once(starts, ends, touching_ns=0), 1)
