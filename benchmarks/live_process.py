"""A program with a screen, run in a pseudo-terminal, and the spans to send to it."""

import fcntl
import http.client
import json
import os
import pty
import random
import re
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agenttop.config.limits import Limits
from agenttop.formats.otlp.encoding import encode_otlp_protobuf
from agenttop.formats.otlp.json_reader import decode_otlp_json
from benchmarks import workload

# Every rule is on. The budgets are checked at each step, and never reached.
ALL_RULES = ("--budget", "1000", "--fleet-budget", "1e9", "--allow-tool", ",".join(workload.TOOLS))
_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$]*[a-zA-Z]")
_SPACES = re.compile(rb"  +")
_REMEMBERED_BYTES, _LONGEST_ESCAPE = 100_000, 64


class Screen:
    def __init__(self, process: subprocess.Popen, terminal: int) -> None:
        self.process, self._terminal, self._drawn = process, terminal, b""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with suppress(OSError):
            unfinished = b""
            while data := os.read(self._terminal, 1 << 16):
                # Stripped as it comes, since this process shares the cores. An escape may end in the next piece.
                text, escape, rest = _ESCAPES.sub(b"", unfinished + data).rpartition(b"\x1b")
                is_cut = bool(escape) and len(rest) < _LONGEST_ESCAPE
                text, unfinished = (text, escape + rest) if is_cut else (text + escape + rest, b"")
                drawn = self._drawn
                self._drawn = (drawn[:-1] + _SPACES.sub(b" ", drawn[-1:] + text))[-_REMEMBERED_BYTES:]

    def press(self, keys: str) -> None:
        self.forget()
        os.write(self._terminal, keys.encode())

    def forget(self) -> None:
        self._drawn = b""

    def has_shown(self, text: str) -> bool:
        """Since the last key press. Columns are parted by one space."""
        return text.encode() in self._drawn

    def seconds_until(self, text: str, patience_s: float = 60) -> float:
        began = time.perf_counter()
        while not self.has_shown(text):
            if time.perf_counter() - began > patience_s or self.process.poll() is not None:
                raise TimeoutError(f"the screen never showed {text!r}")
            time.sleep(0.02)
        return time.perf_counter() - began

    def cpu_seconds(self) -> float:
        return sum(cpu_seconds(pid) for pid in with_workers(self.process.pid))

    def resident_mb(self) -> float:
        pages = [int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in with_workers(self.process.pid)]
        return sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


def with_workers(pid: int) -> list[int]:
    """A process and its children."""
    children = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            children += [int(folder.name)] * (int(_stat(int(folder.name))[1]) == pid)
    return [pid, *children]


def cpu_seconds(pid: int) -> float:
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


@contextmanager
def on_screen(*command: str) -> Iterator[Screen]:
    terminal, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 45, 160, 0, 0))
    process = subprocess.Popen(
        command,
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
        env=os.environ | {"TERM": "xterm-256color", "AGENTTOP_CONFIG": os.devnull},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(its_end)
    try:
        yield Screen(process, terminal)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


@contextmanager
def top(port: int, *flags: str) -> Iterator[Screen]:
    with on_screen(sys.executable, "-m", "agenttop", "top", "--listen", str(port), *ALL_RULES, *flags) as screen:
        screen.seconds_until("Waiting for spans")
        yield screen


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fleet_documents(traces: int, batch: int = workload.BATCH) -> list[bytes]:
    """The workload's traces of 20 spans, as OTLP JSON requests."""
    rng = random.Random(1)
    records = [span for number in range(traces) for span in workload.run(rng, 20, number * 200.0)]
    batches = (records[first : first + batch] for first in range(0, len(records), batch))
    return [json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode() for spans in batches]


def fleet_requests(traces: int, batch: int = workload.BATCH) -> list[bytes]:
    """The same as protobuf."""
    return [encode_otlp_protobuf(decode_otlp_json(each, Limits()).spans) for each in fleet_documents(traces, batch)]


def post(connection: http.client.HTTPConnection, body: bytes) -> None:
    """Retries as an exporter would, until the request is acknowledged."""
    content_type = "application/json" if body.startswith(b"{") else "application/x-protobuf"
    while True:
        connection.request("POST", "/v1/traces", body, {"content-type": content_type})
        response = connection.getresponse()
        response.read()
        if response.status == 200:
            return
        if response.status not in (429, 503):
            raise RuntimeError(f"the receiver answered {response.status}")
        time.sleep(float(response.getheader("retry-after", "1")))
