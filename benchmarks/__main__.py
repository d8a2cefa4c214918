"""Prints the table: `python -m benchmarks [PART...]`."""

import argparse
import compileall
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

import agenttop
from benchmarks import commands, conversation, fleet, halting, key_latency, live_rows, view_latency
from benchmarks.incidents import scores
from benchmarks.rows import HEADER

# Whole processes come first: a child's peak memory starts from this process's, which the later parts raise.
_PARTS = {
    part.__name__: part
    for part in (
        *(commands.report, commands.growth, commands.fat_spans, commands.spandrift),
        *(fleet.fleet, fleet.million, fleet.tenfold),
        *(live_rows.receiver, live_rows.alerts, live_rows.memory, live_rows.watch_cpu, key_latency.keys),
        *(halting.halting, view_latency.views, conversation.conversation),
        *(scores.planted, scores.false_alarms, scores.real_incidents),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)}; by default all")
    names = parser.parse_args().parts or list(_PARTS)
    if unknown := [name for name in names if name not in _PARTS]:
        parser.error(f"no part is called {unknown[0]}")
    # As pip does on installing. With PYTHONDONTWRITEBYTECODE set, a checkout is otherwise compiled on every start.
    compileall.compile_dir(Path(agenttop.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print(HEADER, flush=True)
    with TemporaryDirectory() as folder:
        for name in names:
            for row in _PARTS[name](Path(folder)):
                print(row, flush=True)


main()
