"""The memory of `top` when it is fed for ten windows' length, and its CPU use when idle. Linux only."""

import time
from http.client import HTTPConnection

from benchmarks.live_process import fleet_requests, free_port, post, top

_WINDOWS = 10
_BATCH = 200
_IDLE_S = 10


def measure(window_s: int = 4, spans_per_s: int = 4000) -> dict[str, float]:
    requests = fleet_requests(_WINDOWS * window_s * spans_per_s // 20, _BATCH)
    resident = _resident_after_each_window(requests, window_s)
    return {
        "after_window_2_mb": resident[1],
        "after_window_10_mb": resident[-1],
        "idle_share_of_core": _idle_share(requests[:100]),
    }


def _resident_after_each_window(requests: list[bytes], window_s: int) -> list[float]:
    port, per_window, resident = free_port(), len(requests) // _WINDOWS, []
    with top(port, "--window", f"{window_s}s") as screen:
        connection, began = HTTPConnection("127.0.0.1", port, timeout=60), time.monotonic()
        for sent, request in enumerate(requests, 1):
            post(connection, request)
            time.sleep(max(began + sent / per_window * window_s - time.monotonic(), 0))
            if sent % per_window == 0:
                resident.append(screen.resident_mb())
        connection.close()
    return resident


def _idle_share(requests: list[bytes]) -> float:
    """With these spans in the window, and no more coming."""
    port = free_port()
    with top(port) as screen:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        for request in requests:
            post(connection, request)
        connection.close()
        screen.seconds_until(f"{len(requests) * _BATCH:,} spans")
        # The details of a burst's runs are worked out once it is over.
        time.sleep(_IDLE_S)
        before = screen.cpu_seconds()
        time.sleep(_IDLE_S)
        return (screen.cpu_seconds() - before) / _IDLE_S


if __name__ == "__main__":
    print(measure())
