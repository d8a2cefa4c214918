"""Who spends most, and the conversations whose context grows. These come from every run."""

from typing import Literal

from agenttop.fleet.why.result import ContextGrowth, Spender
from agenttop.runs.run_set import RunSet

_MOST = 3
# A context grows when it follows the turns this closely, over this many, and ends this many times as long.
_CORRELATION, _FEWEST_TURNS, _GROWTH = 0.8, 4, 2

_SPENDERS = """
    WITH chosen AS NOT MATERIALIZED (FROM runs {during})
    SELECT name, spent, spent / (SELECT sum(usd.known) FROM chosen), size,
           (SELECT arg_max(trace_id, (usd.known, run)) FROM chosen WHERE "{key}" = top.name)
    FROM (
        SELECT "{key}" AS name, sum(usd.known) AS spent, count(*) AS size FROM chosen WHERE "{key}" IS NOT NULL
        GROUP BY 1 HAVING spent > 0 ORDER BY spent DESC, 1 LIMIT $1
    ) AS top ORDER BY spent DESC, name
"""
_GROWING = """
    SELECT session, count(*) AS turns, round(arg_min(prompt, run))::BIGINT AS first_tokens,
           round(arg_max(prompt, run))::BIGINT AS last_tokens, if(sum(usd.counted) > 0, sum(usd.known), NULL) AS spent,
           max(run)
    FROM (
        SELECT session, run, usd, input_tokens.known / input_tokens.counted AS prompt FROM runs
        WHERE session IS NOT NULL AND input_tokens.counted > 0
    )
    GROUP BY session HAVING turns >= $1 AND last_tokens >= $2 * first_tokens AND corr(prompt, run) BETWEEN $3 AND 2
    ORDER BY spent DESC, last_tokens DESC, session LIMIT $4
"""


def top_spenders(runs: RunSet, key: Literal["user", "session"], stretch_ns: tuple[int, int] | None) -> list[Spender]:
    """In the runs that began in the stretch, if there is one."""
    query = _SPENDERS.format(key=key, during="WHERE start_ns >= $2 AND start_ns < $3" if stretch_ns else "")
    return [Spender(*row) for row in runs.rows(query, [_MOST, *(stretch_ns or ())])]


def growing_contexts(runs: RunSet) -> list[ContextGrowth]:
    """The costliest first. A turn's context is the mean input of its model calls."""
    rows = runs.rows(_GROWING, [_FEWEST_TURNS, _GROWTH, _CORRELATION, _MOST])
    return [
        ContextGrowth(name, turns, first, last, usd, runs.trace_id(run)) for name, turns, first, last, usd, run in rows
    ]
