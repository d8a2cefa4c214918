"""The rows of the explorer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.key_latency import key_latency
from benchmarks.rows import Row, at_most


def keys(folder: Path) -> Iterator[Row]:
    for action, p95 in key_latency().items():
        small, large = (seconds * 1000 for seconds in p95.values())
        yield at_most(f"Key to frame, p95, at 100,000 spans against 100: {action}", 1.5, large, small, "ms")
