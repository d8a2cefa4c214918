"""Keeps a store in order: one copy of each run, few files, and no more than the limits allow."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from math import log
from typing import Any

from agenttop.analysis.redaction.traces import redact_trace
from agenttop.config.limits import MB
from agenttop.config.settings import Settings
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.runs.batch import make_batch
from agenttop.runs.packing import unpack
from agenttop.runs.store.edition import analysis_edition
from agenttop.runs.store.folder import Manifest, StoreFolder
from agenttop.runs.store.ledger import forget_files
from agenttop.runs.store.reader import StoreDatabase, parquet_files
from agenttop.runs.store.writer import write_batch, write_table
from agenttop.runs.tables import TABLES, as_list, json_list
from agenttop.runs.tasks import Notify
from agenttop.runs.workers import Workers
from agenttop.sources.files.load import Progress

_DAY_NS = 86_400 * NS_PER_S
_RUNS_A_REWRITE = 500
# This many batches of about one size are merged, so that a run is copied only a few times in its life.
_MERGED_AT = 8
_SMALL_BATCH = 1 * MB
_LARGEST_BATCH = 128 * MB
# Retention removes whole batches, so none may be more than this share of the store.
_LARGEST_SHARE = 0.1
# A batch is written again when this share of its runs has been replaced.
_MOST_REDUNDANT = 0.25

# A run's stored copies, oldest first: the id and the spans of each.
_Copies = list[tuple[int, bytes]]


def tidy(folder: StoreFolder, settings: Settings, notify: Notify, *, wait: bool = True) -> None:
    """Every step leaves a sound store, so it may be cut off anywhere. Without `wait`, it yields to another tidier."""
    with folder.locked(wait) as is_ours:
        if not is_ours:
            return
        store = StoreDatabase(settings, folder)
        folder.remove_abandoned_drafts()
        _clear_away(store, notify)
        _apply_retention(store, notify)
        in_parts = _query(store, "SELECT DISTINCT trace_id FROM outdated WHERE NOT redundant")
        if _rewrite(store, [row[0] for row in in_parts], Workers(), None):
            store.look_again()
        while group := _next_merge(store):
            _merge(store, group)
            _clear_away(store, notify)
            store.look_again()


def rebuild(folder: StoreFolder, settings: Settings, workers: Workers, progress: Progress | None) -> int:
    """Makes each out-of-date summary again from the stored spans. Returns how many there were."""
    folder.check()
    # A copy of a store may lack its empty folders.
    folder.create()
    with folder.locked(wait=True):
        store = StoreDatabase(settings, folder)
        stale = "SELECT trace_id FROM current_runs WHERE analysis <> ? ORDER BY written_ns"
        return _rewrite(store, [row[0] for row in _query(store, stale, analysis_edition(settings))], workers, progress)


def set_damage_aside(folder: StoreFolder, settings: Settings, notify: Notify, *, thorough: bool) -> None:
    """`thorough` reads every byte of the store."""
    with folder.locked(wait=True):
        store = StoreDatabase(settings, folder)
        if thorough:
            store.find_damage()
        _clear_away(store, notify)


def _query(store: StoreDatabase, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    return store.attempt(lambda: store.cursor().execute(sql, parameters).fetchall())


def _clear_away(store: StoreDatabase, notify: Notify) -> None:
    for name in store.replaced:
        store.folder.remove(name)
    for name, bad_file in store.damaged.items():
        # Nobody can tell which files its runs came from.
        forget_files(store.folder)
        moved = one_line(str(store.folder.set_aside(name)), 400)
        notify(f"{one_line(str(bad_file), 400)} is damaged; its batch is now in {moved}, and its runs are left out")
    store.damaged.clear()


def _apply_retention(store: StoreDatabase, notify: Notify) -> None:
    limits, size = store.settings.store, sum(manifest.size for manifest in store.batches.values())
    oldest_ns, squeezed, before = time.time_ns() - limits.max_days * _DAY_NS, 0, size
    for name, manifest in sorted(store.batches.items(), key=lambda batch: batch[1].stored_ns):
        if manifest.stored_ns < oldest_ns or size > limits.max_mb * MB:
            store.folder.remove(name)
            size -= manifest.size
            squeezed += manifest.runs * (manifest.stored_ns >= oldest_ns)
    if squeezed:
        notify(f"removed the {plural(squeezed, 'run')} stored first, to stay within store.max_mb = {limits.max_mb:g}")
    if size < before:
        store.look_again()


def _rewrite(store: StoreDatabase, trace_ids: Sequence[str], workers: Workers, progress: Progress | None) -> int:
    """Gives each of these runs a new copy, made from the spans of all its old ones."""
    done = 0
    for count in workers.run(_rewriting_tasks(store, trace_ids)):
        done += count
        if progress:
            progress(done, len(trace_ids))
    return done


def _rewriting_tasks(store: StoreDatabase, trace_ids: Sequence[str]) -> Iterator[partial[int]]:
    query = f"""
        SELECT trace_id, copy_id, spans, filename
        FROM stored_runs JOIN read_parquet($2, filename = true, hive_partitioning = false) USING (copy_id)
        WHERE trace_id IN (SELECT unnest({as_list("VARCHAR", "$1")})) ORDER BY trace_id, written_ns
    """
    files = parquet_files(store.folder, store.batches, "spans")
    ages = {str(store.folder.file(name, "spans")): manifest.stored_ns for name, manifest in store.batches.items()}
    for first in range(0, len(trace_ids), _RUNS_A_REWRITE):
        rows = _query(store, query, json_list(trace_ids[first : first + _RUNS_A_REWRITE]), files)
        runs = [[(row[1], row[2]) for row in copies] for _, copies in groupby(rows, key=lambda row: row[0])]
        yield partial(_write_united, runs, store.folder, store.settings, max(ages[row[3]] for row in rows))


def _write_united(runs: list[_Copies], folder: StoreFolder, settings: Settings, stored_ns: int) -> int:
    traces = (unpack((spans for _, spans in copies), settings.correct_skew) for copies in runs)
    if settings.store.redact:
        traces = (redact_trace(trace, settings) for trace in traces)
    absorbed = [[copy_id for copy_id, _ in copies] for copies in runs]
    write_batch(make_batch(traces, settings, keep_spans=True), folder, settings, stored_ns, absorbed)
    return len(runs)


def _next_merge(store: StoreDatabase) -> dict[str, int]:
    """Batches to write again as one, with how many runs of each still count. Empty when there is nothing to gain."""
    query = """
        SELECT filename, count(*) FROM read_parquet(?, filename = true, hive_partitioning = false)
        SEMI JOIN (FROM outdated WHERE redundant) USING (copy_id) GROUP BY filename
    """
    redundant = dict(_query(store, query, parquet_files(store.folder, store.batches, "runs"))) if store.batches else {}
    kept = {
        name: each.runs - redundant.get(str(store.folder.file(name, "runs")), 0) for name, each in store.batches.items()
    }
    largest = min(_LARGEST_BATCH, _LARGEST_SHARE * store.settings.store.max_mb * MB)
    alike: dict[tuple[int, int], list[str]] = {}
    for name, manifest in store.batches.items():
        if kept[name] <= (1 - _MOST_REDUNDANT) * manifest.runs:
            return {name: kept[name]}
        if 2 * manifest.size <= largest:
            alike.setdefault(_class_of(manifest), []).append(name)
    today = time.time_ns() // _DAY_NS
    for (day, _), names in alike.items():
        if len(names) >= (_MERGED_AT if day == today else 2):
            sizes = accumulate(store.batches[name].size for name in names)
            return {name: kept[name] for name, size in zip(names, sizes, strict=True) if size <= largest}
    return {}


def _class_of(manifest: Manifest) -> tuple[int, int]:
    """Batches of different days stay apart, so that retention by age is right to within a day."""
    day = manifest.stored_ns // _DAY_NS
    is_over = day < time.time_ns() // _DAY_NS
    return day, 0 if is_over else int(log(max(manifest.size / _SMALL_BATCH, 1), _MERGED_AT))


def _merge(store: StoreDatabase, group: dict[str, int]) -> None:
    query = "FROM read_parquet($1, hive_partitioning = false) ANTI JOIN (FROM outdated WHERE redundant) USING (copy_id)"
    stored_ns = max(store.batches[name].stored_ns for name in group)
    for name in group:
        if bad_file := store.folder.damaged_file(name, store.batches[name], ["spans"]):
            store.note_damage(name, bad_file)
            return
    if runs := sum(group.values()):
        with store.folder.new_batch(runs, stored_ns, group) as draft:
            for table in TABLES:
                write_table(store.cursor(), table, query, [parquet_files(store.folder, group, table)], draft)
    for name in group:
        store.folder.remove(name)
