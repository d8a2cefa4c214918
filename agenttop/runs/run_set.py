"""The runs that match some filters, as tables to query and as rows to show."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from threading import RLock
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from agenttop.config.settings import Settings
from agenttop.model.errors import TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.model.units import plural
from agenttop.runs.attributes import is_secret
from agenttop.runs.conditions import MEASURES, NAMED_KEYS
from agenttop.runs.database import Database
from agenttop.runs.filters import Filters
from agenttop.runs.labels import make_labels
from agenttop.runs.second_records import discount_second_records, find_second_records, only_second_records
from agenttop.runs.selection import OUTCOME, measure_sql, select_runs, values_query
from agenttop.runs.summary import RunSummary
from agenttop.runs.tables import as_list, json_list
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading
from agenttop.sources.files.load import Progress

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SUMMARIES_A_QUERY = 20_000
_DECODER = msgspec.json.Decoder(RunSummary)
# What a page can be sorted by, beside any key.
_ORDERS = {
    "start": "start_ns",
    "name": "name",
    "spans": "span_count",
    "trouble": "(coalesce(looping, false), failed_calls, error_count, NOT complete)",
    **{key: measure_sql(key) for key in MEASURES},
}


class ListedRun(Struct, frozen=True):
    """A summary without its calls and attributes, and its label under each key that was asked for."""

    summary: RunSummary
    labels: dict[str, str | None]


class RunSet:
    """Has the views `runs`, `calls` and `attributes`, whose column `run` numbers the runs from 0 in start order.

    Any thread may use it. `progress` hears of each trace whose spans have to be read. `without` names copies.
    """

    def __init__(
        self, database: Database, filters: Filters, progress: Progress | None = None, without: Sequence[int] = ()
    ) -> None:
        self.filters = filters
        self._notices: list[str] = []
        self._database, self._progress = database, progress
        self._cursor, self._lock = database.cursor(), RLock()
        self._tables: dict[tuple[object, ...], str] = {}
        self._numbers = count()
        select_runs(self, filters, without, self._notices.append)
        self._progress = None
        self.rows(f"""
            CREATE TEMP VIEW selected_runs AS
            SELECT run, stored_runs.* EXCLUDE (digest, absorbed, written_ns, analysis), {OUTCOME} AS outcome
            FROM selected JOIN stored_runs USING (copy_id);
            CREATE TEMP VIEW selected_calls AS
            SELECT run, stored_calls.* FROM selected JOIN stored_calls USING (copy_id);
            CREATE TEMP VIEW runs AS FROM selected_runs;
            CREATE TEMP VIEW calls AS FROM selected_calls;
            CREATE TEMP VIEW attributes AS
            SELECT run, stored_attributes.* FROM selected JOIN stored_attributes USING (copy_id)
        """)
        self._size: int = self.rows("SELECT count(*) FROM selected")[0][0]

    def __len__(self) -> int:
        return self._size

    @property
    def notices(self) -> list[str]:
        """Why runs may be missing. Reading their spans can add to them."""
        return [*self._database.notices, *self._notices]

    @property
    def settings(self) -> Settings:
        return self._database.settings

    def rows(self, sql: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with self._lock:
            return self._database.attempt(lambda: self._cursor.execute(sql, parameters).fetchall())

    def numpy(self, sql: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> "dict[str, NDArray[Any]]":
        """By column. One that holds a NULL is a masked array."""
        with self._lock:
            return self._database.attempt(lambda: self._cursor.execute(sql, parameters).fetchnumpy())

    def new_table(self, query: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> str:
        """Keeps the result of a query for as long as this set lives, and returns the table's name."""
        name = f"result_{next(self._numbers)}"
        self.rows(f"CREATE TEMP TABLE {name} AS {query}", parameters)
        return name

    def where(self, filters: Filters, progress: Progress | None = None) -> "RunSet":
        """Another selection from the same source, without reading that again."""
        return RunSet(self._database, filters, progress)

    @cached_property
    def for_fleet(self) -> "RunSet":
        """The runs that fleet figures are about, with each call counted once.

        Traces with no agent work would dilute the figures, so they are left out, unless there are no others.
        """
        idle = [row[0] for row in self.rows("SELECT copy_id FROM runs WHERE NOT agent_work")]
        idle, twice = idle if len(idle) < len(self) else [], find_second_records(self)
        if not (idle or twice):
            return self
        echoes = [row[0] for row in self.rows(only_second_records())] if twice else []
        runs = RunSet(self._database, self.filters, without=[*idle, *echoes])
        if idle:
            runs._notices.append(f"left out {plural(len(idle), 'trace')} with no agent, model or tool span")
        if twice:
            also = f", and {plural(len(echoes), 'trace')} with no other call left out" if echoes else ""
            runs._notices.append(f"{plural(twice, 'call')} recorded in two traces counted once{also}")
            if find_second_records(runs):
                discount_second_records(runs)
        vars(runs)["for_fleet"] = runs
        return runs

    @cached_property
    def period(self) -> tuple[int, int] | None:
        """When the first run began and the last one ended."""
        first, last = self.rows("SELECT min(start_ns), max(start_ns + wall_ns) FROM runs")[0]
        return None if first is None else (first, last)

    def trace_id(self, run: int) -> str:
        return str(self.rows("SELECT trace_id FROM selected WHERE run = ?", [run])[0][0])

    def trace(self, trace_id: str) -> Trace:
        for trace in self._database.traces([trace_id]):
            return trace
        raise TraceNotFoundError(f"trace {one_line(trace_id)} cannot be read from its source any more")

    def traces(self) -> Iterator[Trace]:
        """In no set order, and never all in memory."""
        return self._database.traces(row[0] for row in self.rows("SELECT trace_id FROM selected ORDER BY run"))

    def readings(self, trace_ids: list[str]) -> Iterator[Reading]:
        for done, trace in enumerate(self._database.traces(trace_ids), 1):
            yield interpret(trace, self.settings.rules)
            if self._progress:
                self._progress(done, len(trace_ids))

    def summaries(self) -> Iterator[RunSummary]:
        """In start order, without their calls and attributes."""
        query = "SELECT to_json(runs) FROM runs WHERE run >= $1 AND run < $1 + $2 ORDER BY run"
        for first in range(0, len(self), _SUMMARIES_A_QUERY):
            yield from (_DECODER.decode(row[0]) for row in self.rows(query, [first, _SUMMARIES_A_QUERY]))

    def page(
        self, first: int, size: int, sort: str = "start", descending: bool = False, keys: Iterable[str] = ()
    ) -> list[ListedRun]:
        """`sort` is start, name, spans, trouble, or any key. Only the first page in each order has to sort."""
        order = f"SELECT run, copy_id FROM {self._order(sort, descending)} WHERE position >= $1 AND position < $1 + $2"
        wanted = dict(self.rows(f"{order} ORDER BY position", [first, size]))
        among = f"IN (SELECT unnest({as_list('BIGINT', '?')}))"
        query = f"SELECT copy_id, to_json(stored_runs) FROM stored_runs WHERE copy_id {among}"
        found = dict(self.rows(query, [json_list([*wanted.values()])]))
        labels = {
            key: dict(self.rows(f"SELECT run, label FROM {self.labels(key)} WHERE run {among}", [json_list([*wanted])]))
            for key in keys
        }
        return [
            ListedRun(_DECODER.decode(found[copy_id]), {key: by_run.get(run) for key, by_run in labels.items()})
            for run, copy_id in wanted.items()
            if copy_id in found
        ]

    def position(self, trace_id: str, sort: str = "start", descending: bool = False) -> int | None:
        query = f"SELECT position FROM {self._order(sort, descending)} JOIN selected USING (run) WHERE trace_id = ?"
        return next((row[0] for row in self.rows(query, [trace_id])), None)

    def labels(self, key: str) -> str:
        """The name of a table that `make_labels` made for this key."""
        with self._lock:
            if ("labels", key) not in self._tables:
                self._tables["labels", key] = make_labels(self, key)
            return self._tables["labels", key]

    @cached_property
    def keys(self) -> list[str]:
        """Every key that a condition can name, the named ones first."""
        return list(dict.fromkeys([*NAMED_KEYS, *self.attribute_keys]))

    @cached_property
    def attribute_keys(self) -> list[str]:
        return [
            row[0] for row in self.rows("SELECT DISTINCT key FROM attributes ORDER BY key") if not is_secret(row[0])
        ]

    def values(self, key: str, prefix: str = "", most: int = 50) -> list[tuple[str, int]]:
        """The values that begin with `prefix` in any case, each with its number of runs, the commonest first."""
        if key in MEASURES:
            return []
        values, parameters = values_query(key)
        return self.rows(
            f"SELECT value, count(DISTINCT run) AS size FROM ({values}) JOIN selected USING (copy_id) "
            "WHERE starts_with(lower(value), lower(?)) GROUP BY value ORDER BY size DESC, value LIMIT ?",
            [*parameters, prefix, most],
        )

    def _order(self, sort: str, descending: bool) -> str:
        with self._lock:
            if (sort, descending) not in self._tables:
                way = "DESC NULLS LAST" if descending else "ASC NULLS LAST"
                if sort in _ORDERS:
                    source, by = "runs", f"{_ORDERS[sort]} {way}"
                else:
                    source = f"selected LEFT JOIN {self.labels(sort)} USING (run)"
                    by = f"TRY_CAST(label AS DOUBLE) {way}, label {way}"
                position = f"row_number() OVER (ORDER BY {by}, run {way}) - 1 AS position"
                self._tables[sort, descending] = self.new_table(
                    f"SELECT {position}, run, copy_id FROM {source} ORDER BY 1"
                )
            return self._tables[sort, descending]
