"""Takes files, or traces from anywhere, into a store."""

import time
from collections.abc import Iterable
from functools import partial
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from agenttop.config.settings import Settings
from agenttop.model.errors import NoSpansError
from agenttop.model.trace import Trace
from agenttop.runs.filters import Filters
from agenttop.runs.store.folder import StoreFolder
from agenttop.runs.store.late_parts import StoredRuns, find_earlier_parts
from agenttop.runs.store.ledger import entry_for, record
from agenttop.runs.store.reader import StoreDatabase
from agenttop.runs.store.upkeep import set_damage_aside, tidy
from agenttop.runs.store.writer import write_traces
from agenttop.runs.tasks import Notify, process_files, process_traces
from agenttop.runs.workers import Workers
from agenttop.sources.files.load import Paths, Progress
from agenttop.sources.files.paths import STDIN, find_files
from agenttop.sources.files.pieces import begins_with_logs

_TIDY_SECONDS = 60


class Ingested(Struct, frozen=True):
    runs: int = 0
    unchanged_files: int = 0


def ingest_files(
    paths: Paths,
    folder: StoreFolder,
    settings: Settings,
    filters: Filters,
    workers: Workers,
    progress: Progress | None,
    notify: Notify,
    *,
    force: bool = False,
) -> Ingested:
    """Only a file that was read to its end is remembered, so running it again completes an ingest that was cut off."""
    files = [file for file in find_files(paths) if not (file.path and file.path.absolute().is_relative_to(folder.path))]
    folder.create()
    set_damage_aside(folder, settings, notify, thorough=force)
    entries = {file: entry_for(folder, file, filters.words()) for file in files}
    changed = [file for file, entry in entries.items() if force or entry is None or not entry.exists()]
    # Log records belong to the spans of other files, old or new.
    if 0 < len(changed) < len(files) and any(file.size and begins_with_logs(file, settings.limits) for file in files):
        changed = files
    stored = StoredRuns()
    if changed and filters.words():
        unchanged = list(filterfalse(set(changed).__contains__, files))
        stored, earlier = find_earlier_parts(StoreDatabase(settings, folder), changed, unchanged)
        changed = [*earlier, *changed]
    job = partial(write_traces, folder=folder, settings=settings, filters=filters, stored=stored)
    wanted, skipped = [file.path or STDIN for file in changed], len(files) - len(changed)
    try:
        runs = sum(process_files(wanted, settings, job, workers, progress, notify)) if wanted else 0
    except NoSpansError as error:
        if not skipped:
            raise
        notify(str(error))  # As for a file that a Collector has just begun, beside those that it has filled.
        return Ingested(0, skipped)
    record(folder, [entry for file in changed if (entry := entries[file])])
    only_logs = runs and all(file.size and begins_with_logs(file, settings.limits) for file in changed)
    if only_logs and StoreDatabase(settings, folder).has_superseded_runs():
        notify("log records add nothing to spans that were stored without them; ingest both in one command")
    return Ingested(runs, skipped)


def ingest_traces(traces: Iterable[Trace], folder: StoreFolder, settings: Settings, workers: Workers) -> Ingested:
    folder.create()
    return Ingested(sum(process_traces(traces, partial(write_traces, folder=folder, settings=settings), workers)))


class StoreWriter:
    """For a process that keeps running. Many may share a store, and the parts of a run that are added apart are united.

    Every method but `add` raises InputError when the store cannot be written. The traces then wait for the next flush.
    """

    def __init__(self, path: Path, settings: Settings, notify: Notify = lambda message: None) -> None:
        self._folder, self._settings, self._notify = StoreFolder(path), settings, notify
        self._folder.create()
        self.waiting: list[Trace] = []
        self._tidied = time.monotonic()

    def add(self, trace: Trace) -> None:
        self.waiting.append(trace)

    def flush(self) -> None:
        if self.waiting:
            ingest_traces(self.waiting, self._folder, self._settings, Workers())
            self.waiting = []
        if time.monotonic() - self._tidied > _TIDY_SECONDS:
            self._tidied = time.monotonic()
            tidy(self._folder, self._settings, self._notify, wait=False)

    def close(self) -> None:
        self.flush()
        tidy(self._folder, self._settings, self._notify)
