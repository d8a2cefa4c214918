"""How long each operation of one run usually takes in the other runs of a set."""

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.runs.calls import list_calls
from agenttop.runs.operations import place_spans
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import Call

_FEWEST_RUNS = 3
# A larger set is thinned evenly to about this many runs.
_MOST_RUNS = 5_000
# How many times the median a call must take to be unusual. Between the two, the operation's spread decides.
# The upper bound is for an incident that affects over a quarter of the calls, and so widens the spread itself.
_LEAST_RATIO, _GREATEST_RATIO = 2, 8
_LEAST_SHARE_OF_WALL = 0.03

_QUERY = """
SELECT parent, kind::VARCHAR, name,
       count(*), quantile_cont(duration_ns, [0.25, 0.5, 0.75]), median(critical_ns)
FROM calls
WHERE run % $stride = 0 AND run NOT IN (SELECT run FROM runs WHERE trace_id = $trace_id)
  AND name IN (SELECT unnest($names)) AND error IS NULL AND duration_ns IS NOT NULL
GROUP BY ALL
HAVING count(DISTINCT run) >= $fewest
"""


class Usual(Struct, frozen=True):
    """One call beside the calls of the same operation that succeeded in other runs."""

    median_ns: int
    other_calls: int
    # It took far longer than they did, and by enough to matter to this run.
    exceeded: bool
    # If so, how much of the extra time is its own and on the critical path. An agent is not slow for a slow tool.
    own_excess_ns: int


def usual_durations(analysis: Analysis, runs: RunSet) -> dict[int, Usual]:
    """By span. An operation that too few other runs have is left out."""
    calls = [call for call in list_calls(analysis, place_spans(analysis)) if call.duration_ns is not None]
    parameters = {
        "stride": len(runs) // _MOST_RUNS + 1,
        "trace_id": analysis.trace.trace_id,
        "names": sorted({call.name for call in calls}),
        "fewest": _FEWEST_RUNS,
    }
    known = {row[:3]: row[3:] for row in runs.rows(_QUERY, parameters)} if calls else {}
    least_ns = analysis.wall_ns * _LEAST_SHARE_OF_WALL
    return {
        call.span: _compared(call, least_ns, *known[key])
        for call in calls
        if (key := (call.parent, call.kind.value, call.name)) in known
    }


def _compared(call: Call, least_ns: float, calls: int, quartiles_ns: list[float], own_ns: float) -> Usual:
    low_ns, median_ns, high_ns = quartiles_ns
    # Tukey's fence for outliers, on a logarithmic scale.
    fence_ns = high_ns * (high_ns / max(low_ns, 1)) ** 1.5
    fence_ns = min(max(fence_ns, _LEAST_RATIO * median_ns), _GREATEST_RATIO * median_ns)
    excess_ns = (call.duration_ns or 0) - median_ns
    exceeded = excess_ns > max(fence_ns - median_ns, least_ns)
    own_excess_ns = min(excess_ns, call.critical_ns - own_ns)
    is_own = exceeded and own_excess_ns > max(least_ns, excess_ns / 4)
    return Usual(round(median_ns), calls, exceeded, round(own_excess_ns) if is_own else 0)
