"""Adds runs to a store."""

import errno
import os
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from agenttop.analysis.redaction.traces import redact_trace
from agenttop.config.settings import Settings
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.runs.batch import Batch, make_batch
from agenttop.runs.filters import Filters
from agenttop.runs.search import trace_matches
from agenttop.runs.store.edition import analysis_edition
from agenttop.runs.store.folder import StoreFolder
from agenttop.runs.store.late_parts import StoredRuns
from agenttop.runs.tables import Connection, batch_queries, connect, cursor_of, write_parquet

_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ALL, _NONE_STORED = Filters(), StoredRuns()


def write_traces(
    traces: Iterable[Trace],
    folder: StoreFolder,
    settings: Settings,
    filters: Filters = _ALL,
    stored: StoredRuns = _NONE_STORED,
) -> int:
    """Writes those that match, or continue a stored run, as one batch. Returns how many that is."""
    if settings.store.redact:
        # The summary is made from what is kept, so it gives nothing away and can be made again.
        wanted = (trace for trace in traces if stored.continued_by(trace) or trace_matches(trace, filters, settings))
        batch = make_batch((redact_trace(trace, settings) for trace in wanted), settings, keep_spans=True)
    else:
        batch = make_batch(
            traces,
            settings,
            keep_spans=True,
            wanted=lambda run, reading: stored.continued_by(reading.trace) or filters.matches(run, reading),
        )
    write_batch(batch, folder, settings, time.time_ns())
    return len(batch.trace_ids)


def write_batch(
    batch: Batch, folder: StoreFolder, settings: Settings, stored_ns: int, absorbed: Sequence[Sequence[int]] = ()
) -> None:
    if batch.trace_ids:
        with folder.new_batch(len(batch.trace_ids), stored_ns) as draft, cursor_of(_connection()) as connection:
            for table, query, parameters in batch_queries(batch, analysis_edition(settings), absorbed):
                write_table(connection, table, query, parameters, draft)


@cache
def _connection() -> Connection:
    """It holds no data. Connecting takes as long as summarising twenty runs."""
    return connect(threads=1)


def write_table(connection: Connection, table: str, query: str, parameters: list[Any], draft: Path) -> None:
    """Raises OSError when the disk is full."""
    try:
        write_parquet(connection, table, query, parameters, str(draft / f"{table}.parquet"))
    except duckdb.IOException as error:
        # DuckDB tells the cause only in words.
        causes = (code for code in _WRITE_FAILURES if os.strerror(code) in str(error))
        raise next((OSError(code, os.strerror(code)) for code in causes), OSError(one_line(str(error)))) from None
