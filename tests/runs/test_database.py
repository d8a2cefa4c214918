"""Runs in memory, when there are so many that most are held as Parquet."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import pytest

from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble
from agenttop.runs.batch import make_batch
from agenttop.runs.database import MemoryDatabase
from agenttop.runs.filters import Filters
from agenttop.runs.memory_files import MemoryFiles
from agenttop.runs.run_set import RunSet
from tests.runs.fleet import RUNS, run_spans, trace_id


@pytest.fixture
def database(monkeypatch):
    """Run 0 is there twice: first without its tool, and again, whole, among the Parquet files."""
    monkeypatch.setattr("agenttop.runs.database._PLAIN_RUNS", 5)
    groups = [[run_spans(0)[::3]], *([run_spans(run) for run in range(first, RUNS, 4)] for first in (1, 2, 3, 0))]
    return MemoryDatabase(Settings(), (make_batch(map(assemble, group), Settings(), True) for group in groups))


def test_every_run_counts_once_and_opens(database):
    runs = RunSet(database, Filters())

    assert [(run.trace_id, run.span_count) for run in runs.summaries()] == [(trace_id(run), 4) for run in range(RUNS)]
    assert runs.rows("SELECT sum(input_tokens) FROM calls") == [(1000 * sum(range(1, RUNS + 1)),)]
    assert runs.values("tenant.id") == [(f"tenant-{number}", RUNS // 3) for number in range(3)]
    assert [len(runs.trace(trace_id(run)).spans) for run in range(RUNS)] == [4] * RUNS


def test_threads_read_the_same_files_at_once(database):
    def count(_):
        return RunSet(database, Filters()).rows("SELECT count(*) FROM calls WHERE type = 'tool'")

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count, range(12))) == [[(RUNS,)]] * 12


def test_ctrl_c_during_a_query_is_a_keyboard_interrupt(database):
    runs, before = RunSet(database, Filters()), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            runs.rows("SELECT max(hash(range)) FROM range(100_000_000_000)")
    finally:
        signal.signal(signal.SIGINT, before)


def test_ctrl_c_while_a_file_opens_is_one_too(database, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(MemoryFiles, "_open", interrupted)

    with pytest.raises(KeyboardInterrupt):
        RunSet(database, Filters())
