"""Several cores, or a cluster, give the answer of one core."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from itertools import chain

import psutil
import pytest
from distributed import LocalCluster

from agenttop.config.settings import Settings
from agenttop.runs import tasks
from agenttop.runs.filters import Filters
from agenttop.runs.repository import FileRepository, database_of
from agenttop.runs.run_set import RunSet
from agenttop.runs.store.reader import StoreRepository
from agenttop.runs.workers import Workers
from agenttop.sources.files.load import load_traces
from tests.runs.fleet import run_spans, trace_id, write_fleet, write_lines

TABLES = ("runs", "calls", "attributes")


def content(runs):
    return [runs.rows(f"SELECT * EXCLUDE (copy_id) FROM {table} ORDER BY ALL") for table in TABLES], runs.notices


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(tasks, "_MOST_PIECE_BYTES", 20_000)
    monkeypatch.setattr(tasks, "_SPANS_A_TASK", 20)


@pytest.mark.parametrize("last_line", [b"", b'{"resourceSpans":[{"scopeSp'])
def test_two_cores_give_the_answer_of_one(tmp_path, small_pieces, last_line):
    """The spans of most traces are far apart, in two files."""
    spans = [span for run in range(60) for span in run_spans(run)]
    spans[:160] = random.Random(1).sample(spans[:160], 160)
    lines = [spans[first : first + 7] for first in range(0, len(spans), 7)]
    paths = [str(write_lines(tmp_path / name, part)) for name, part in (("a", lines[:9]), ("b", lines[9:]))]
    with open(paths[1], "ab") as file:
        file.write(last_line)
    loaded = load_traces(paths, Settings())

    tables, notices = content(FileRepository(Settings(), paths, cores=2).runs(Filters()))
    assert tables == content(RunSet(database_of(loaded.traces, Settings()), Filters()))[0]
    assert (len(tables[0]), notices, len(notices)) == (60, loaded.notices, bool(last_line))


def span_counts(traces):
    return [(trace.trace_id, len(trace.spans)) for trace in traces]


@pytest.mark.parametrize("overlapping", [1, 3, 10, 60])
def test_runs_that_overlap_within_a_piece_come_out_whole_and_once(tmp_path, small_pieces, monkeypatch, overlapping):
    monkeypatch.setattr("agenttop.formats.decoder._CHUNK_BYTES", 3000)
    shuffled, lines = random.Random(overlapping).sample, []
    for first in range(0, 60, overlapping):
        spans = [span for run in range(first, first + overlapping) for span in run_spans(run)]
        lines += ([span] for span in shuffled(spans, len(spans)))
    path = write_lines(tmp_path / "fleet.jsonl", lines)

    results = tasks.process_files([path], Settings(), span_counts, Workers(), None, pytest.fail)

    assert sorted(chain.from_iterable(results)) == [(trace_id(run), 4) for run in range(60)]


def test_a_file_that_is_rotated_between_the_passes_is_read_anew(tmp_path, small_pieces):
    path, counts = write_fleet(tmp_path / "fleet.jsonl", range(60)), []

    for result in tasks.process_files([path], Settings(), span_counts, Workers(), None, pytest.fail):
        if not counts:
            write_fleet(path, range(100, 103))
        counts += result

    assert counts[-3:] == [(trace_id(run), 4) for run in range(100, 103)]


def test_a_small_input_starts_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor.submit", pytest.fail)

    assert len(FileRepository(Settings(), [str(write_fleet(tmp_path / "small"))], cores=2).runs(Filters())) == 24


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("large") / "fleet.jsonl", range(6000))


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core starts no workers")
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_no_process_is_left_behind(large, ending):
    command = [sys.executable, "-m", "agenttop", "profile", large]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0) as process:
        while len(children := psutil.Process(process.pid).children()) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        if ending == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        # The pipe closes when the last process that holds it has ended.
        errors = process.communicate(timeout=60)[1]

    assert ending == "kill" or (process.returncode, errors) == (130, b"")
    deadline = time.monotonic() + 10
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, children))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_dask_cluster_finishes_when_a_worker_is_killed_part_way(cli, tmp_path, small_pieces):
    fleet, store = write_fleet(tmp_path / "fleet.jsonl", range(150)), tmp_path / "store"
    killed_at = []

    def kill_a_worker(pid):
        while not (written := list(store.glob("batches/*"))):
            time.sleep(0.01)
        os.kill(pid, signal.SIGKILL)
        killed_at.append(len(written))

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        threading.Thread(target=kill_a_worker, args=[cluster.workers[0].pid], daemon=True).start()
        finished = cli("ingest", fleet, "--store", store, "--scheduler", cluster.scheduler_address)

    assert (finished.code, finished.out) == (0, f"Ingested 150 runs into {store}.\n")
    assert killed_at[0] < fleet.stat().st_size // 20_000 // 2
    on_one_core = FileRepository(Settings(), [str(fleet)], cores=1).runs(Filters())
    assert content(StoreRepository(Settings(), store).runs(Filters())) == content(on_one_core)
