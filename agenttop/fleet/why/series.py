"""The metrics over time, from every run."""

from agenttop.fleet.why.result import TimeBucket
from agenttop.model.span import NS_PER_S
from agenttop.runs.run_set import RunSet

# Runs that all began at once must not seem to have spent their dollars in an instant.
_SPAN = "SELECT min(start_ns), greatest(max(start_ns), min(start_ns) + max(wall_ns)) FROM runs"
# A service that ever records its use of the cache had none in a run that is silent about it.
_BUCKETS = """
    WITH caching AS (SELECT service, true AS records_cache FROM runs GROUP BY service HAVING count(cached_tokens) > 0)
    SELECT (start_ns - $1) // $2, count(*), quantile_cont(wall_ns::DOUBLE, [0.5, 0.95]),
           sum(usd.known) FILTER (usd.counted > 0), avg((NOT successful)::INT),
           sum(coalesce(cached_tokens, 0)) FILTER (records_cache)
           / nullif(sum(input_tokens.known) FILTER (records_cache), 0)
    FROM runs LEFT JOIN caching ON runs.service IS NOT DISTINCT FROM caching.service GROUP BY 1
"""


def time_series(runs: RunSet, count: int) -> list[TimeBucket]:
    """`count` equal buckets from the start of the first run to that of the last. None for no runs."""
    if not len(runs):
        return []
    first, last = runs.rows(_SPAN)[0]
    width = (last - first) // count + 1
    found = {number: row for number, *row in runs.rows(_BUCKETS, [first, width])}
    is_priced = any(usd is not None for _, _, usd, _, _ in found.values())
    buckets = []
    for number in range(count):
        size, (p50, p95), usd, failures, hits = found.get(
            number, (0, (None, None), 0 if is_priced else None, None, None)
        )
        start, spend = first + number * width, None if usd is None else usd * 60 * NS_PER_S / width
        buckets.append(TimeBucket(start, start + width, size, p50, p95, spend, failures, hits))
    return buckets
