"""The CPU time that `watch` spends on a span, from which a deployment can be sized. Linux only."""

import subprocess
import sys
import time
from http.client import HTTPConnection
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agenttop.config.limits import Limits
from agenttop.formats.otlp.encoding import encode_otlp_protobuf
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.model.assembly import spans_by_trace
from benchmarks.live_process import ALL_RULES, cpu_seconds, fleet_documents, free_port, post, with_workers

_SPANS_A_TRACE, _TRACES_AT_ONCE = 20, 100
# Longer than the pause between two writes to the store.
_IDLE_S = 2.5
_GLANCE_S = 0.1


class Microseconds(NamedTuple):
    """For each span."""

    main_process: float
    workers: float


def measure(folder: Path, traces: int = 2000) -> dict[str, Microseconds]:
    return {
        "runs that arrive whole": _cost(traces, _SPANS_A_TRACE),
        "the same with `--store`": _cost(traces, _SPANS_A_TRACE, "--store", str(folder / "live-store")),
        "runs that arrive two spans at a time": _cost(traces // 4, 2),
    }


def _cost(traces: int, spans_at_once: int, *flags: str) -> Microseconds:
    port = free_port()
    command = [sys.executable, "-m", "agenttop", "watch", "--listen", str(port), "--workers", "2", *ALL_RULES, *flags]
    requests = _requests(traces, spans_at_once)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watch:
        try:
            watch.stderr.readline()
            processes = with_workers(watch.pid)
            before = [cpu_seconds(pid) for pid in processes]
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            for body in requests:
                post(connection, body)
                # Pieces of a run that wait together are read together, which would flatter the figure.
                if spans_at_once < _SPANS_A_TRACE:
                    _once_idle(processes, _GLANCE_S)
            used = [after - first for after, first in zip(_once_idle(processes, _IDLE_S), before, strict=True)]
        finally:
            watch.terminate()
    return Microseconds(*(seconds * 1e6 / traces / _SPANS_A_TRACE for seconds in (used[0], sum(used[1:]))))


def _requests(traces: int, spans_at_once: int) -> list[bytes]:
    spans = [span for each in fleet_documents(traces) for span in decode_otlp_json(each, Limits()).spans]
    runs, requests = list(spans_by_trace(spans).values()), []
    for first in range(0, traces, _TRACES_AT_ONCE):
        by_position = list(zip_longest(*runs[first : first + _TRACES_AT_ONCE]))
        for position in range(0, _SPANS_A_TRACE, spans_at_once):
            piece = [span for row in by_position[position : position + spans_at_once] for span in row]
            requests.append(encode_otlp_protobuf(piece))
    return requests


def _once_idle(processes: list[int], seconds: float) -> list[float]:
    used = [0.0]
    while sum(latest := [cpu_seconds(pid) for pid in processes]) - sum(used) > 0.02 * seconds:
        used = latest
        time.sleep(seconds)
    return latest


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(measure(Path(scratch)))
