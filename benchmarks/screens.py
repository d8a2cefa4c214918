"""The rows of the explorer and of `top`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import alert_latency, live_memory, receiver_rate
from benchmarks.key_latency import key_latency
from benchmarks.rows import Row, at_least, at_most, skipped


def keys(folder: Path) -> Iterator[Row]:
    for action, p95 in key_latency().items():
        small, large = (seconds * 1000 for seconds in p95.values())
        yield at_most(f"Key to frame, p95, at 100,000 spans against 100: {action}", 1.5, large, small, "ms")


def receiver(folder: Path) -> Iterator[Row]:
    found = receiver_rate.measure()
    if (peer := found["otel_tui_per_s"]) is None:
        yield skipped(
            "The receiver against otel-tui",
            f"otel-tui did not run; ours took {found['acknowledged_per_s']:,.0f} spans/s",
        )
        return
    yield at_least("Spans acknowledged, against otel-tui", 0.5, found["acknowledged_per_s"], peer, "spans/s")
    yield at_least(
        "Spans analysed and on screen, against otel-tui's intake", 0.5, found["on_screen_per_s"], peer, "spans/s"
    )
    yield at_most("The slowest key press meanwhile, against 1 s", None, found["slowest_key_s"], 1, "s")


def alerts(folder: Path) -> Iterator[Row]:
    found = alert_latency.measure()
    yield at_most("Third equal call to the alert on screen, against 1 s", 1, found["screen_s"], 1, "s")
    yield at_most("The same in a run of 10,000 calls", 1, found["screen_in_long_run_s"], 1, "s")
    yield at_most("Third equal call to a halt verdict", 1, found["verdict_s"], 1, "s")


def memory(folder: Path) -> Iterator[Row]:
    found = live_memory.measure()
    later, earlier = found["after_window_10_mb"], found["after_window_2_mb"]
    yield at_most("`top`'s memory after ten windows, against two", 1.1, later, earlier, "MB")
    yield at_most("`top` when idle, against one core", 0.05, 100 * found["idle_share_of_core"], 100, "%")
