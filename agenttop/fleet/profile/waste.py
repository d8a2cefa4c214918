"""What the runs spend and need not, added up."""

from msgspec import Struct

from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.sums import total_of, total_sql
from agenttop.model.total import Total
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import WasteKind


class Waste(Struct, frozen=True):
    """One kind of waste, by one tool or model. `example` is its worst case."""

    kind: WasteKind
    name: str
    example: Example
    calls: int
    runs: int
    time_ns: int
    tokens: Total
    usd: Total

    @property
    def estimated(self) -> bool:
        return self.kind is not WasteKind.REPEATED_CALL


class WasteLedger(Struct, frozen=True):
    # The dearest first.
    entries: list[Waste]
    # Of every step that was of no use: failed, repeated, or asking for such a one.
    useless_ns: int
    useless_tokens: Total
    useless_usd: Total
    looping_runs: int
    # Runs whose tool arguments, or whose use of the cache, are not recorded.
    runs_without_arguments: int
    runs_without_cache_counts: int


def add_up_waste(runs: RunSet) -> WasteLedger:
    items = [
        Waste(WasteKind(kind), name, Example(-worst[1], worst[2]), calls, size, ns, total_of(tokens), total_of(usd))
        for kind, name, worst, calls, size, ns, tokens, usd in runs.rows(f"""
            SELECT kind, name, max((weight, -run, span)), sum(calls), count(*), sum(time_ns),
                {total_sql("tokens")}, {total_sql("usd")}
            FROM (SELECT run, unnest(item) FROM (SELECT run, unnest(waste) AS item FROM runs))
            GROUP BY kind, name ORDER BY kind, name
        """)
    ]
    items.sort(key=lambda item: (-item.usd.known, -item.tokens.known, -item.time_ns))
    [(ns, tokens, usd, *counts)] = runs.rows(f"""
        SELECT sum(wasted_ns), {total_sql("wasted_tokens")}, {total_sql("wasted_usd")}, count(*) FILTER (looping),
            count(*) FILTER (looping IS NULL), count(*) FILTER (cached_tokens IS NULL AND model_calls > 1)
        FROM runs
    """)
    return WasteLedger(items, ns, total_of(tokens), total_of(usd), *counts)
