"""Questions about many runs as whole processes: on a file, and on a store."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import AGENTTOP, PARSE, best_of, generated, run, workload
from benchmarks.rows import Row, at_most

_RUNS = 25_000
_MOST_MB = 600
_ON_A_STORE = {
    "`list --where`": ("list", "--where", "agent=agent-1", "--where", "wall>25s"),
    "`profile`": ("profile",),
    "`diff`": ("diff", "--base-where", "agent=agent-[0-3]", "--new-where", "agent=agent-[4-8]"),
    "`why`": ("why",),
}


def fleet(folder: Path) -> Iterator[Row]:
    path, store = workload(folder, _RUNS, 20), folder / "store"
    rounds = []
    for _ in range(2):
        shutil.rmtree(store, ignore_errors=True)
        on_file = [(*AGENTTOP, *words, path) for words in (["profile"], ["list"], ["ingest", "--store", store])]
        rounds.append([run(command) for command in ((*PARSE, path), *on_file)])
    parse, *ours = (min(runs) for runs in zip(*rounds, strict=True))
    names = {"`profile` on a file of 25,000 runs": 0.8, "`list` on that file": 0.8, "`ingest` of that file": 1.2}
    for (name, limit), taken in zip(names.items(), ours, strict=True):
        yield at_most(f"{name}, against a bare parse", limit, taken.seconds, parse.seconds, "s")
    queries = best_of(3, *((*AGENTTOP, *words, "--store", store) for words in _ON_A_STORE.values()))
    for name, taken in zip(_ON_A_STORE, queries, strict=True):
        yield at_most(f"{name} on their store, against the same parse", 0.15, taken.seconds, parse.seconds, "s")
    yield _memory("The largest process of all these", max(taken.megabytes for taken in (*ours, *queries)))


def million(folder: Path) -> Iterator[Row]:
    """The store is forty copies of one of 25,000 runs, so linear growth is a ratio of 40."""
    small, large = folder / "store", folder / "large-store"
    run((*AGENTTOP, "ingest", workload(folder, _RUNS, 20), "--store", small))
    subprocess.run([sys.executable, "-m", "benchmarks.store_copies", small, large, "40"], check=True)
    for name, words in _ON_A_STORE.items():
        before, after = (run((*AGENTTOP, *words, "--store", store)) for store in (small, large))
        yield at_most(f"{name} on a store of 1,000,000 runs, against 25,000", 44, after.seconds, before.seconds, "s")
        yield at_most(f"Its peak memory, against {_MOST_MB} MB", None, after.megabytes, _MOST_MB, "MB")
    shutil.rmtree(large)


def tenfold(folder: Path) -> Iterator[Row]:
    paths = [generated(folder, "workload", f"--traces={_RUNS}", "--spans=20", f"--seed={seed}") for seed in range(10)]
    store = folder / "tenfold-store"
    yield _memory("`profile` on files of 250,000 runs", run((*AGENTTOP, "profile", *paths)).megabytes)
    yield _memory("`ingest` of those files", run((*AGENTTOP, "ingest", *paths, "--store", store)).megabytes)
    largest = max(run((*AGENTTOP, *words, "--store", store)).megabytes for words in _ON_A_STORE.values())
    yield _memory("`list --where`, `profile`, `diff` and `why` on their store", largest)
    shutil.rmtree(store)
    for path in paths:
        path.unlink()


def _memory(name: str, megabytes: float) -> Row:
    return at_most(f"{name}: peak memory, against {_MOST_MB} MB", 1, megabytes, _MOST_MB, "MB")
