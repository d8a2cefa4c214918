"""Time from a key press to the explorer's finished frame, on a small trace and a large one.

python -m benchmarks keys
"""

import asyncio
import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import quantiles

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.formats.decoder import decode
from agenttop.model.assembly import assemble
from agenttop.model.trace import Trace
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.app import BaseApp
from benchmarks import workload
from benchmarks.frames import TERMINAL, FrameClock
from benchmarks.rows import Row, at_most

# The keys that lead to each measurement, and those that are then pressed in a cycle. Every one changes the screen.
ACTIONS = {
    "move": (["end"], ["up"] * 35 + ["down"] * 5),
    "page": (["end"], ["pageup", "pagedown"]),
    "zoom": (["end"], ["plus"] * 5 + ["minus"] * 5),
    # On the root, so that every span is folded away and brought back.
    "fold": (["home"], ["space"]),
}
_ROUNDS = 3


def keys(folder: Path) -> Iterator[Row]:
    for action, p95 in key_latency().items():
        small, large = (seconds * 1000 for seconds in p95.values())
        yield at_most(f"Key to frame, p95, at 100,000 spans against 100: {action}", 1.5, large, small, "ms")


def key_latency(sizes: tuple[int, ...] = (100, 100_000), presses: int = 40) -> dict[str, dict[int, float]]:
    """The 95th percentile in seconds, by action and then by number of spans: the best of three rounds."""
    by_size = {size: asyncio.run(_measure(_trace_of(size), presses)) for size in sizes}
    return {action: {size: by_size[size][action] for size in sizes} for action in ACTIONS}


def _trace_of(size: int) -> Trace:
    document = {"resourceSpans": [{"scopeSpans": [{"spans": list(workload.run(random.Random(1), size, 0))}]}]}
    return assemble(decode(json.dumps(document).encode(), Settings().limits).spans)


async def _measure(trace: Trace, presses: int) -> dict[str, float]:
    app = BaseApp(partial(ExplorerScreen, prepare(analyse(trace, Settings()))))
    clock, percentiles = FrameClock(app), dict.fromkeys(ACTIONS, float("inf"))
    async with app.run_test(size=TERMINAL) as pilot:
        while not isinstance(app.screen, ExplorerScreen):
            await pilot.pause(0.1)
        await pilot.press("tab", "tab")
        for action, (approach, cycle) in [*ACTIONS.items()] * _ROUNDS:
            await pilot.press("0", *approach)
            await pilot.pause(0.1)
            seconds = await clock.cycle(cycle, presses)
            percentiles[action] = min(percentiles[action], quantiles(seconds, n=20, method="inclusive")[-1])
    return percentiles
