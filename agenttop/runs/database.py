"""Runs in tables that can be queried: what memory and a store have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import duckdb
import zstandard

from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.runs.batch import Batch, make_batch
from agenttop.runs.packing import unpack
from agenttop.runs.tables import (
    as_list,
    batch_queries,
    connect,
    cursor_of,
    find_current_copies,
    json_list,
    write_parquet,
)

_Result = TypeVar("_Result")
_TRACES_A_QUERY = 2000
# DuckDB's own tables are quickest to fill and to query. Past this many runs memory counts more, and Parquet is smaller.
_PLAIN_RUNS = 4000
# DuckDB tells of a Ctrl-C only in words. The second is for one that comes while it reads `MemoryFiles`.
_CTRL_C = ("Query interrupted", "KeyboardInterrupt")


class Database:
    """Has a view `stored_TABLE` of each table, and `current_runs`. Any thread may use it, through its own cursor."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # Why runs may be missing or wrong.
        self.notices: list[str] = []
        self._connection = connect()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        return cursor_of(self._connection)

    def attempt(self, query: Callable[[], _Result]) -> _Result:
        """Runs a query, and turns the failures that are no fault of the query into errors for a person."""
        try:
            return query()
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except (duckdb.Error, RuntimeError) as error:
            if isinstance(error, duckdb.InterruptException) or str(error).rstrip(": ").endswith(_CTRL_C):
                raise KeyboardInterrupt from None
            raise

    def traces(self, trace_ids: Iterable[str]) -> Iterator[Trace]:
        """Those that are here, in no set order and never all in memory."""
        cursor, remaining = self.cursor(), iter(trace_ids)
        wanted = f"SELECT copy_id FROM current_runs WHERE trace_id IN (SELECT unnest({as_list('VARCHAR', '$1')}))"
        query = (
            f"SELECT spans FROM ({wanted}) LEFT JOIN (FROM stored_spans WHERE copy_id IN ({wanted})) USING (copy_id)"
        )

        def fetch(some: Sequence[str]) -> list[tuple[bytes | None]]:
            return self.attempt(lambda: cursor.execute(query, [json_list(some)]).fetchall())

        checked = False
        while some := list(islice(remaining, _TRACES_A_QUERY)):
            for (spans,) in fetch(some):
                try:
                    yield unpack([spans or b""], self.settings.correct_skew)
                except zstandard.ZstdError:
                    if not checked:
                        self.find_damage()
                    checked = True

    def find_damage(self) -> None:
        """Called when a run's spans cannot be read, to add a notice that says why."""

    def trace_ids_starting(self, starts: Sequence[str], most: int) -> list[str]:
        """Also those that do once their leading zeros are left out."""
        query = """
            SELECT DISTINCT trace_id FROM current_runs, unnest($1::VARCHAR[]) AS wanted(start)
            WHERE starts_with(trace_id, start) OR starts_with(ltrim(trace_id, '0'), start) ORDER BY trace_id LIMIT $2
        """
        return [row[0] for row in self.attempt(lambda: self.cursor().execute(query, [starts, most]).fetchall())]

    def _create_empty_tables(self) -> None:
        self._connection.execute("CREATE SCHEMA IF NOT EXISTS plain")
        for table, query, parameters in batch_queries(make_batch([], self.settings, keep_spans=True)):
            self._connection.execute(f"CREATE OR REPLACE TABLE plain.{table} AS {query}", parameters)
            self._connection.execute(f"CREATE OR REPLACE VIEW stored_{table} AS FROM plain.{table}")


class MemoryDatabase(Database):
    """`read_again` gives every trace once more. It serves in place of the spans when the batches have none."""

    def __init__(
        self, settings: Settings, batches: Iterable[Batch], read_again: Callable[[], Iterable[Trace]] | None = None
    ) -> None:
        super().__init__(settings)
        self._read_again = read_again
        self._create_empty_tables()
        self.attempt(lambda: self._fill(iter(batches)))
        self.attempt(lambda: find_current_copies(self._connection))

    def traces(self, trace_ids: Iterable[str]) -> Iterator[Trace]:
        if self._read_again is None:
            return super().traces(trace_ids)
        wanted = set(trace_ids)
        return islice((trace for trace in self._read_again() if trace.trace_id in wanted), len(wanted))

    def _fill(self, batches: Iterator[Batch]) -> None:
        runs = 0
        for batch in batches:
            if runs >= _PLAIN_RUNS:
                self._add_as_parquet(chain([batch], batches))
                return
            for table, query, parameters in batch_queries(batch):
                self._connection.execute(f"INSERT INTO plain.{table} {query}", parameters)
            runs += len(batch.trace_ids)

    def _add_as_parquet(self, batches: Iterable[Batch]) -> None:
        from agenttop.runs.memory_files import MemoryFiles

        files = MemoryFiles(self._connection)
        urls: dict[str, list[str]] = {}
        for number, batch in enumerate(batches):
            for table, query, parameters in batch_queries(batch):
                urls.setdefault(table, []).append(url := files.url(f"{table}-{number}"))
                write_parquet(self._connection, table, query, parameters, url)
        for table, parts in urls.items():
            plain = self._connection.table(f"plain.{table}")
            plain.union(self._connection.read_parquet(parts)).create_view(f"stored_{table}")
