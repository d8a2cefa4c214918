"""SQL for the sums and spreads of a profile, and the values that they come back as."""

from typing import Any

from agenttop.fleet.profile.distribution import Spread
from agenttop.model.total import Total
from agenttop.model.vocabulary import Phase

# The critical time of each phase, in the order of `Phase`.
PHASE_SUMS = f"[{', '.join(f'sum({phase})' for phase in Phase)}]"


def exact_sum(amount: str) -> str:
    """Adds in whole trillionths. A sum of floats would depend on how the rows were shared among threads."""
    return f"(sum(round({amount} * 1e12)::HUGEINT) / 1e12)"


def total_sql(column: str, only: str = "true") -> str:
    """Adds up a column of `Total`s, for `total_of`."""
    known, counted, missing = (f"if({only}, {column}.{part}, 0)" for part in Total.__struct_fields__)
    return f"({exact_sum(known)}, sum({counted}), sum({missing}))"


def bill_sql(column: str) -> str:
    """Adds up the tokens or dollars of calls, for `total_of`."""
    return f"({exact_sum(column)}, count({column}), sum(unknown_{column}))"


def total_of(parts: tuple[Any, ...]) -> Total:
    known, counted, missing = (part or 0 for part in parts)
    return Total(int(known) if known == int(known) else known, counted, missing)


def spread_sql(column: str) -> str:
    """For `spread_from`."""
    quantiles = f"quantile_cont({column}, [0.5, 0.95, 0.99])"
    return f"({quantiles}, avg({column}), var_samp({column}), min({column}), max({column}))"


def spread_from(parts: tuple[Any, ...]) -> Spread:
    (p50, p95, p99), mean, variance, least, most = parts
    # The last digits of a variance depend on the order of the rows.
    return Spread(p50, p95, p99, mean, variance and float(f"{variance:.9g}"), least, most)
