"""Reads a store, while others write to it."""

import glob
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import Lock
from typing import TypeVar

import duckdb

from agenttop.config.settings import Settings
from agenttop.model.errors import InputError
from agenttop.model.log_turns import FROM_LOGS
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.runs.database import Database
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.runs.store.edition import analysis_edition
from agenttop.runs.store.folder import Manifest, StoreFolder
from agenttop.runs.tables import TABLES, as_list, find_current_copies, json_list
from agenttop.sources.files.load import Progress

_Result = TypeVar("_Result")
# The spans are most of a store, so their files are checked only once reading one has failed.
_ALWAYS_CHECKED = TABLES[:-1]
_MOST_ATTEMPTS = 8
_SUPERSEDED = f"""
    WITH turns AS (
        SELECT copy_id, unnest(sessions) AS session, start_ns, end_ns,
               copy_id IN (SELECT unnest({as_list("BIGINT", "$1")})) AS is_from_logs
        FROM stored_runs WHERE agent_work AND $1 <> '[]'
    )
    SELECT copy_id FROM turns AS logged SEMI JOIN (FROM turns WHERE NOT is_from_logs) AS traced
    ON logged.session = traced.session AND logged.start_ns < traced.end_ns AND traced.start_ns < logged.end_ns
    WHERE logged.is_from_logs
"""


class StoreDatabase(Database):
    """A merge moves rows from some files to another. A query that this breaks runs again on the new files."""

    def __init__(self, settings: Settings, folder: StoreFolder) -> None:
        folder.check()
        super().__init__(settings)
        self.folder = folder
        # The batches that count, oldest first; those that a merged one replaces; and each damaged one's bad file.
        self.batches: dict[str, Manifest] = {}
        self.replaced: list[str] = []
        self.damaged: dict[str, Path] = {}
        self._sound: dict[str, Manifest] = {}
        self._lock = Lock()
        self.look_again()

    def look_again(self) -> None:
        self._list_batches(_ALWAYS_CHECKED)
        self.attempt(self._find_current_runs)

    def has_superseded_runs(self) -> bool:
        return bool(self.attempt(lambda: self.cursor().execute("FROM superseded LIMIT 1").fetchall()))

    def _find_current_runs(self) -> None:
        """A run that was made from log records alone is `superseded` once spans of the same work are stored too."""
        marked = "SELECT copy_id FROM stored_attributes WHERE key = ?"
        from_logs = [row[0] for row in self._connection.execute(marked, [FROM_LOGS]).fetchall()]
        self._connection.execute(f"CREATE OR REPLACE TABLE superseded AS {_SUPERSEDED}", [json_list(from_logs)])
        find_current_copies(self._connection, without="superseded")

    def attempt(self, query: Callable[[], _Result]) -> _Result:
        for _ in range(_MOST_ATTEMPTS):
            before = self.batches
            try:
                return super().attempt(query)
            except duckdb.Error as error:
                failure = error
                if all(map(self.folder.has, before)):
                    self.find_damage()
                    if self.batches == before:
                        raise
                else:
                    self._list_batches(_ALWAYS_CHECKED)
        raise InputError(f"{self.folder.name}: the store keeps changing under this query ({one_line(str(failure))})")

    def find_damage(self) -> None:
        self._sound.clear()
        self._list_batches(TABLES)

    def note_damage(self, batch: str, bad_file: Path) -> None:
        self._sound.pop(batch, None)
        self.damaged[batch] = bad_file
        self.notices.append(
            f"{one_line(str(bad_file), 400)} is damaged, so the runs of its batch are left out; "
            "`agenttop ingest --force` on their source replaces them"
        )

    def _list_batches(self, checked: Sequence[str]) -> None:
        with self._lock:
            while not self._try_to_list(checked):
                pass

    def _try_to_list(self, checked: Sequence[str]) -> bool:
        """False if a batch went away meanwhile."""
        names = self.folder.batch_names()
        for name in names:
            if name not in self._sound and name not in self.damaged and not self._inspect(name, checked):
                return False
        sound = {name: self._sound[name] for name in names if name in self._sound}
        replaced = {name for manifest in sound.values() for name in manifest.replaces}
        batches = {name: manifest for name, manifest in sound.items() if name not in replaced}
        try:
            self._create_views(list(batches))
        except duckdb.Error as error:
            if all(map(self.folder.has, batches)):
                raise InputError(f"{self.folder.name}: cannot read the store: {one_line(str(error))}") from None
            return False
        self.batches, self.replaced = batches, [name for name in sound if name in replaced]
        return True

    def _inspect(self, name: str, checked: Sequence[str]) -> bool:
        try:
            manifest = self.folder.manifest(name)
            bad_file = self.folder.damaged_file(name, manifest, checked)
        except (OSError, ValueError):
            bad_file = self.folder.file(name, "runs").with_name("batch.json")
        if bad_file is None:
            self._sound[name] = manifest
        elif self.folder.has(name):
            self.note_damage(name, bad_file)
        return bad_file is None or name in self.damaged

    def _create_views(self, batches: list[str]) -> None:
        if not batches:
            self._create_empty_tables()
        for table in TABLES if batches else ():
            files = parquet_files(self.folder, batches, table)
            self._connection.read_parquet(files, hive_partitioning=False).create_view(f"stored_{table}")


def parquet_files(folder: StoreFolder, batches: Iterable[str], table: str) -> list[str]:
    """DuckDB takes every path for a glob."""
    return [glob.escape(str(folder.file(batch, table))) for batch in batches]


class StoreRepository(Repository):
    def __init__(self, settings: Settings, path: Path, words: Sequence[str] = ()) -> None:
        self._folder = StoreFolder(path)
        super().__init__(settings, self._folder.name, words or ["--store", str(path)])

    def why_nothing(self, filters: Filters) -> str:
        return super().why_nothing(filters) if len(self.runs(Filters())) else f"the store {self.label} holds no runs"

    def _read(self, progress: Progress | None) -> Database:
        database = StoreDatabase(self.settings, self._folder)
        query, edition = "SELECT count(*) FROM current_runs WHERE analysis <> ?", analysis_edition(self.settings)
        if stale := database.attempt(lambda: database.cursor().execute(query, [edition]).fetchall()[0][0]):
            database.notices.append(
                f"the summaries of {plural(stale, 'run')} were made by another version, or with other prices or "
                "rules; `agenttop ingest --rebuild` makes them again"
            )
        return database
