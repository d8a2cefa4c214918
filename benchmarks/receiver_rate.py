"""Spans a second into `top`, with every rule on and the screen running, beside otel-tui if it is installed."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException

from benchmarks.live_process import fleet_requests, free_port, on_screen, post, top

_PEER_TRIES = 3


def measure(traces: int = 5000) -> dict[str, float | None]:
    """`on_screen_per_s` runs until the screen counts every span, so it also shows that none was lost."""
    requests, spans, port = fleet_requests(traces), traces * 20, free_port()
    with top(port) as screen:
        cpu_before = screen.cpu_seconds()
        sent_s = _send(port, requests)
        shown_s = sent_s + screen.seconds_until(f"{spans:,} spans")
        cpu_s = screen.cpu_seconds() - cpu_before
    peer_s = _peer_seconds(requests)
    return {
        "acknowledged_per_s": spans / sent_s,
        "on_screen_per_s": spans / shown_s,
        "spans_per_cpu_s": spans / cpu_s,
        "slowest_key_s": _slowest_key_seconds(requests),
        "otel_tui_per_s": peer_s and spans / peer_s,
    }


def _slowest_key_seconds(requests: list[bytes]) -> float:
    """In a run of its own, since the peer is timed with no keys pressed."""
    port, seconds = free_port(), []
    with top(port) as screen, ThreadPoolExecutor(1) as sender:
        sending = sender.submit(_send, port, requests)
        while not (seconds and sending.done()):
            screen.press("/")
            seconds.append(screen.seconds_until("filter: an agent"))
            screen.press("\r")
            time.sleep(0.5)
        sending.result()
    return max(seconds)


def _send(port: int, requests: list[bytes]) -> float:
    connection, began = HTTPConnection("127.0.0.1", port, timeout=60), time.perf_counter()
    for request in requests:
        post(connection, request)
    connection.close()
    return time.perf_counter() - began


def _peer_seconds(requests: list[bytes]) -> float | None:
    """It sometimes crashes under this load, so it gets a few tries."""
    for _ in range(_PEER_TRIES if shutil.which("otel-tui") else 0):
        port = free_port()
        flags = ("--host", "127.0.0.1", "--disable-internal-metrics", "--http", str(port), "--grpc", str(free_port()))
        with on_screen("otel-tui", *flags):
            try:
                _wait_for(port)
                return _send(port, requests)
            except (OSError, HTTPException):
                continue
    return None


def _wait_for(port: int) -> None:
    for _ in range(100):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)


if __name__ == "__main__":
    print(measure())
