"""Spans a second into `top`, with every rule on and the screen running, beside otel-tui if it is installed."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from statistics import median
from typing import NamedTuple

from benchmarks.live_process import free_port, on_screen, post, top

_ROUNDS = _PEER_TRIES = 3


class Rates(NamedTuple):
    """Spans a second."""

    acknowledged: float
    # Until the screen counts every span, so it also shows that none was lost.
    on_screen: float
    otel_tui: float | None


def rates(requests: list[bytes], spans: int) -> Rates:
    """The median of a few rounds, in which the two programs take turns."""
    rounds = [(*_our_seconds(requests, spans), _peer_seconds(requests)) for _ in range(_ROUNDS)]
    acknowledged, shown, peer = zip(*rounds, strict=True)
    peer = [seconds for seconds in peer if seconds]
    return Rates(spans / median(acknowledged), spans / median(shown), spans / median(peer) if peer else None)


def _our_seconds(requests: list[bytes], spans: int) -> tuple[float, float]:
    port = free_port()
    with top(port) as screen:
        sent_s = _send(port, requests)
        return sent_s, sent_s + screen.seconds_until(f"{spans:,} spans")


def slowest_key_seconds(requests: list[bytes], spans: int) -> float:
    """Until every span is analysed. In a run of its own, since the peer is timed with no keys pressed."""
    port, seconds = free_port(), []
    with top(port) as screen, ThreadPoolExecutor(1) as sender:
        sending = sender.submit(_send, port, requests)
        while not (seconds and sending.done() and screen.has_shown(f"{spans:,} spans")):
            screen.press("/")
            seconds.append(screen.seconds_until("Such as user="))
            screen.press("\x1b")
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
