"""Runs grouped by any key, with the figures of each group."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from agenttop.fleet.profile.distribution import Spread
from agenttop.fleet.profile.sums import spread_from, spread_sql, total_of, total_sql
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided
from agenttop.runs.conditions import MEASURES, TEXT, Condition
from agenttop.runs.names import did_you_mean
from agenttop.runs.run_set import RunSet

_NO_VALUE = "(none)"
# Some emitters leave the count of cached tokens out when it is 0. They are known by never recording a 0.
_CACHED = """coalesce(cached_tokens, if(service IN (
    SELECT service FROM current_runs GROUP BY service HAVING min(cached_tokens) > 0
), 0, NULL))"""
_FIGURES = f"""
    count(*), {spread_sql("wall_ns")}, sum(model_calls), sum(tool_calls),
    {total_sql("input_tokens")}, {total_sql("output_tokens")}, round(avg(efficiency), 12),
    count(successful), count_if(successful), {total_sql("usd")}, {total_sql("usd", "successful IS NOT NULL")},
    sum(cached) / nullif(sum(input_tokens.known) FILTER (cached IS NOT NULL), 0),
    list(run ORDER BY wall_ns, run)[count(*) // 2 + 1]
"""
_RUNS = f"(SELECT *, {_CACHED} AS cached FROM runs)"


class Group(Struct, frozen=True):
    """`steps`, `tokens` and `usd` are means for a run. `example` is the number of the median run."""

    name: str
    # They select its runs.
    conditions: tuple[Condition, ...]
    size: int
    wall: Spread
    steps: float
    tokens: Total
    tool_calls_per_turn: float | None
    efficiency: float | None
    success_rate: float | None
    usd: Total
    total_usd: Total
    # Of what all the groups are known to have cost.
    share_of_spend: float | None
    # What all its finished runs cost, over those that succeeded. None when none did.
    usd_per_success: Total | None
    # The share of input tokens that came from the cache.
    cache_hit_rate: float | None
    example: int

    @property
    def failure_rate(self) -> float | None:
        return None if self.success_rate is None else round(1 - self.success_rate, 12)


# What groups can be sorted by. The worst come first, and those for which it is unknown last.
GROUP_ORDERS: dict[str, Callable[[Group], float | None]] = {
    "runs": lambda group: group.size,
    "cost": lambda group: group.total_usd.figure,
    "share": lambda group: group.share_of_spend,
    "cache": lambda group: None if group.cache_hit_rate is None else -group.cache_hit_rate,
    "failures": lambda group: group.failure_rate,
    "p50": lambda group: group.wall.p50,
    "p95": lambda group: group.wall.p95,
}


def parse_group_order(text: str) -> str:
    if text.lower() not in GROUP_ORDERS:
        raise InputError(f"--sort {one_line(text)!r}: choose one of {', '.join(GROUP_ORDERS)}")
    return text.lower()


def check_group_keys(runs: RunSet, keys: Sequence[str]) -> None:
    for key in keys:
        culprit = f"--group-by {one_line(key)!r}"
        if key in (*MEASURES, TEXT):
            raise InputError(f"{culprit}: nearly every run has its own; filter by it with --where")
        if not runs.rows(f"SELECT 1 FROM {runs.labels(key)} LIMIT 1"):
            known = [name for name in runs.keys if name not in (key, *MEASURES, TEXT)]
            raise InputError(f"{culprit}: no trace has it; {did_you_mean(key, known)}")


def describe_all(runs: RunSet) -> Group:
    return _group("all", (), runs.rows(f"SELECT {_FIGURES} FROM {_RUNS}")[0], None)


def group_runs(runs: RunSet, keys: Sequence[str], order: str, spend: Total) -> list[Group]:
    tables = [runs.labels(key) for key in keys]
    labels = ", ".join(f"{table}.label" for table in tables)
    items = ", ".join(f"min({table}.items)" for table in tables)
    joins = " ".join(f"LEFT JOIN {table} USING (run)" for table in tables)
    groups = [
        _group(" / ".join(name or _NO_VALUE for name in names), _conditions(keys, values), figures, spend)
        for names, values, *figures in runs.rows(
            f"SELECT [{labels}], [{items}], {_FIGURES} FROM {_RUNS} {joins} GROUP BY {labels}"
        )
    ]
    weight = GROUP_ORDERS[order]
    return sorted(groups, key=lambda group: (weight(group) is None, -(weight(group) or 0), -group.size, group.name))


def _conditions(keys: Sequence[str], values: Sequence[list[str] | None]) -> tuple[Condition, ...]:
    return tuple(
        condition
        for key, items in zip(keys, values, strict=True)
        for condition in ([Condition.equal(key, item) for item in items] if items else [Condition.equal(key)])
    )


def _group(name: str, conditions: tuple[Condition, ...], figures: Sequence[Any], spend: Total | None) -> Group:
    size, wall, turns, tool_calls, tokens_in, tokens_out, efficiency, judged, successes, *rest = figures
    usd, judged_usd, cache_hit_rate, example = total_of(rest[0]), total_of(rest[1]), rest[2], rest[3]
    spent = (spend or usd).known
    return Group(
        name,
        conditions,
        size,
        spread_from(wall),
        steps=(turns + tool_calls) / size,
        tokens=divided(total_of(tokens_in) + total_of(tokens_out), size),
        tool_calls_per_turn=tool_calls / turns if turns else None,
        efficiency=efficiency,
        success_rate=successes / judged if judged else None,
        usd=divided(usd, size),
        total_usd=usd,
        share_of_spend=usd.known / spent if usd.counted and spent else None,
        usd_per_success=divided(judged_usd, successes) if successes else None,
        cache_hit_rate=cache_hit_rate,
        example=example,
    )
