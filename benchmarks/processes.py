"""Whole processes, timed, on seeded input."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]

AGENTTOP = (sys.executable, "-m", "agenttop")
# The baseline: every line through json.loads, kept in a list.
PARSE = (sys.executable, "-c", "import json, sys; kept = [json.loads(line) for line in open(sys.argv[1])]")


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run(command: Command) -> Run:
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def best_of(rounds: int, *commands: Command) -> list[Run]:
    """The commands take turns, so that a busy moment hits them all alike."""
    turns = [[run(command) for command in commands] for _ in range(rounds)]
    return [min(runs) for runs in zip(*turns, strict=True)]


def generated(folder: Path, script: str, *arguments: str) -> Path:
    """Input is written by another process, since a child's peak memory starts from its parent's."""
    path = folder / f"{script}{''.join(arguments)}.jsonl"
    if not path.exists():
        with path.open("wb") as file:
            subprocess.run([sys.executable, "-m", f"benchmarks.{script}", *arguments], stdout=file, check=True)
    return path


def workload(folder: Path, traces: int, spans: int) -> Path:
    return generated(folder, "workload", f"--traces={traces}", f"--spans={spans}")
