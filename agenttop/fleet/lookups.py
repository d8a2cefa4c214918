"""Small questions about a set of runs, which the screens ask as the user moves about."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from agenttop.runs.attributes import is_secret
from agenttop.runs.conditions import NAMED_KEYS
from agenttop.runs.filters import KEY_FIELDS, values_of
from agenttop.runs.summary import RunSummary

if TYPE_CHECKING:
    from agenttop.runs.run_set import RunSet

_NAMED = ("agent", "user", "session", "version", "tool", "model")
# A key, a value, and the number of runs that have it.
Holding: TypeAlias = tuple[str, str, int]


class KnownValues(ABC):
    """The keys and values of some runs, to complete from."""

    @property
    @abstractmethod
    def keys(self) -> list[str]: ...

    @abstractmethod
    def values(self, key: str, prefix: str, most: int) -> list[tuple[str, int]]:
        """Those that start with `prefix` in any case, each with its number of runs, the commonest first."""

    @abstractmethod
    def _attributes_starting(self, prefix: str, most: int) -> list[Holding]: ...

    def starting_with(self, prefix: str, most: int) -> list[Holding]:
        """Values under any key. A named key stands for the attributes that hold the same value."""
        named = [(key, value, size) for key in _NAMED for value, size in self.values(key, prefix, most)]
        seen = {value for _, value, _ in named}
        others = [row for row in self._attributes_starting(prefix, most) if not (row[1] in seen or is_secret(row[0]))]
        return [*named, *others][:most]


class SetValues(KnownValues):
    def __init__(self, runs: "RunSet") -> None:
        self._runs = runs
        self._query = lru_cache(maxsize=256)(runs.values)

    @property
    def keys(self) -> list[str]:
        return self._runs.keys

    def values(self, key: str, prefix: str, most: int) -> list[tuple[str, int]]:
        return [] if is_secret(key) else self._query(key, prefix, most)

    def _attributes_starting(self, prefix: str, most: int) -> list[Holding]:
        return self._runs.rows(
            "SELECT key, value, count(DISTINCT run) AS size FROM attributes WHERE starts_with(lower(value), lower(?)) "
            "GROUP BY ALL ORDER BY size DESC, key, value LIMIT ?",
            [prefix, most],
        )


class SummaryValues(KnownValues):
    """For the live window, whose runs are in no table."""

    def __init__(self, runs: Sequence[RunSummary]) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for run in runs:
            named = ((key, value) for key in NAMED_KEYS if key in KEY_FIELDS for value in values_of(key, run))
            attributes = ((row.key, row.value) for row in run.attributes if row.key not in NAMED_KEYS)
            for key, value in {*named, *attributes}:
                if value and not is_secret(key):
                    self._counts[key][value] += 1

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([*NAMED_KEYS, *sorted(self._counts)]))

    def values(self, key: str, prefix: str, most: int) -> list[tuple[str, int]]:
        found = (item for item in self._counts.get(key, {}).items() if item[0].lower().startswith(prefix.lower()))
        return sorted(found, key=lambda item: (-item[1], item[0]))[:most]

    def _attributes_starting(self, prefix: str, most: int) -> list[Holding]:
        found = [(key, *item) for key in sorted(self._counts) for item in self.values(key, prefix, most)]
        return sorted(found, key=lambda row: -row[2])[:most]


def weightiest_span(runs: "RunSet", trace_id: str, operation: str, failed_first: bool) -> int | None:
    """The call of this operation that held the run's critical path longest."""
    found = runs.rows(
        "SELECT span FROM calls WHERE run IN (SELECT run FROM runs WHERE trace_id = $1) AND name = $2 "
        "ORDER BY $3 AND (error IS NOT NULL OR coalesce(len(failed_attempts), 0) > 0) DESC, "
        "critical_ns DESC, duration_ns DESC, span LIMIT 1",
        [trace_id, operation, failed_first],
    )
    return found[0][0] if found else None


def latest_versions(runs: "RunSet") -> tuple[str, str] | None:
    """The version that appeared last, after the one of the same service that appeared before it."""
    found = runs.rows("""
        SELECT lag(version) OVER (PARTITION BY service ORDER BY first_ns, version) AS earlier, version
        FROM (SELECT service, version, min(start_ns) AS first_ns FROM runs WHERE version IS NOT NULL GROUP BY ALL)
        QUALIFY earlier IS NOT NULL ORDER BY first_ns DESC, version DESC LIMIT 1
    """)
    return found[0] if found else None


def middle_start_ns(runs: "RunSet") -> int | None:
    """A moment with about half the runs beginning before it. None when they all began at once."""
    query = "SELECT min(start_ns) FROM runs WHERE run >= ? AND start_ns > (SELECT min(start_ns) FROM runs)"
    middle: int | None = runs.rows(query, [len(runs) // 2])[0][0]
    return middle
