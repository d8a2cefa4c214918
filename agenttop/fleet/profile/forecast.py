"""What the same mix of runs would need at a multiple of today's traffic."""

import re
from collections.abc import Sequence
from math import isnan

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.health.contention import most_at_once
from agenttop.fleet.profile.rows import Example, Row, column_of, nodes_by_operation
from agenttop.fleet.profile.runs import Run
from agenttop.fleet.profile.tree import Field, OperationTree
from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided, sum_totals
from agenttop.model.vocabulary import Kind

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


def forecast(runs: list[Run], tree: OperationTree, operations: list[Row], scale: float) -> Forecast:
    first_ns = min(run.start_ns for run in runs)
    window_ns = _window_ns(runs, first_ns)
    minutes = window_ns / _MINUTE_NS

    def demand(row: Row, starts: Sequence[float], durations: Sequence[float]) -> Demand:
        timed = [(start, length) for start, length in zip(starts, durations, strict=True) if not isnan(length)]
        return Demand(
            row.name,
            row.kind,
            len(starts) * scale / minutes,
            divided(row.tokens, minutes / scale),
            divided(row.usd, minutes / 60 / scale),
            sum(length for _, length in timed) * scale / window_ns if timed else None,
            _peak(timed) * scale if timed else None,
            row.example,
        )

    nodes = nodes_by_operation(tree)
    resources = [
        demand(row, *(column_of(nodes[row.name, row.kind], field) for field in (Field.START, Field.DURATION)))
        for row in operations
        if row.kind in _RESOURCES
    ]
    resources.sort(key=lambda resource: (-(resource.mean_concurrency or 0), resource.name))
    tokens, usd = sum_totals([row.tokens for row in operations]), sum_totals([row.usd for row in operations])
    everything = replace(operations[0], name="whole runs", kind=Kind.WORKFLOW, tokens=tokens, usd=usd)
    whole = demand(everything, [run.start_ns - first_ns for run in runs], [run.wall_ns for run in runs])
    return Forecast(scale, window_ns, divided(tokens, 1 / scale), divided(usd, 1 / scale), whole, resources)


def _window_ns(runs: list[Run], first_ns: int) -> int:
    """The time in which the runs arrived. A burst that is shorter than its runs lasts until they have all ended."""
    arrivals_ns = (max(run.start_ns for run in runs) - first_ns) * len(runs) // max(len(runs) - 1, 1)
    if arrivals_ns > max(run.wall_ns for run in runs):
        return arrivals_ns
    return max(max(run.end_ns for run in runs) - first_ns, 1)


def _peak(calls: list[tuple[float, float]]) -> int:
    """The most that were in flight at once."""
    starts, ends = [start for start, _ in calls], [start + length for start, length in calls]
    return max(most_at_once(starts, ends, touching_ns=0), 1)
