"""The rows of `top` and `watch`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import alert_latency, live_cpu, live_memory, receiver_rate
from benchmarks.live_process import fleet_documents, fleet_requests
from benchmarks.rows import Row, at_least, at_most, skipped


def receiver(folder: Path) -> Iterator[Row]:
    traces, spans = 5000, 100_000
    for encoding, requests in (("JSON", fleet_documents(traces)), ("protobuf", fleet_requests(traces))):
        found = receiver_rate.rates(requests, spans)
        for measure, target, ours in (
            ("acknowledged", 0.5, found.acknowledged),
            ("analysed and on screen", 0.35, found.on_screen),
        ):
            name = f"Spans {measure}, against otel-tui's intake: {encoding}"
            if found.otel_tui is None:
                yield skipped(name, f"otel-tui did not run; ours: {ours:,.0f} spans/s")
            else:
                yield at_least(name, target, ours, found.otel_tui, "spans/s")
    slowest = receiver_rate.slowest_key_seconds(requests, spans)
    yield at_most("The slowest key press meanwhile, against 1 s", None, slowest, 1, "s")


def alerts(folder: Path) -> Iterator[Row]:
    found = alert_latency.measure()
    yield at_most("Third equal call to the alert on screen, against 1 s", 1, found["screen_s"], 1, "s")
    yield at_most("The same for the call that halts a run of 10,000 calls", 1, found["screen_in_long_run_s"], 1, "s")
    yield at_most("Third equal call to a halt verdict", 1, found["verdict_s"], 1, "s")
    yield at_most("The same under a flood from another sender", 1, found["verdict_under_flood_s"], 1, "s")


def memory(folder: Path) -> Iterator[Row]:
    found = live_memory.measure()
    later, earlier = found["after_window_10_mb"], found["after_window_2_mb"]
    yield at_most("`top`'s memory after ten windows, against two", 1.1, later, earlier, "MB")
    yield at_most("`top` when idle, against one core", 0.05, 100 * found["idle_share_of_core"], 100, "%")


def watch_cpu(folder: Path) -> Iterator[Row]:
    for load, (main, workers) in live_cpu.measure(folder).items():
        name = f"`watch`'s CPU time a span, the main process against its workers: {load}"
        yield at_most(name, None, main, workers, "µs")
