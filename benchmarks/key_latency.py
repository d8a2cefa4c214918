"""Time from a key press to the explorer's finished frame, on a small trace and a large one.

python -m benchmarks.key_latency
"""

import asyncio
import json
import random
from functools import partial
from statistics import quantiles
from time import perf_counter

from textual.events import Key

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.formats.decoder import decode
from agenttop.model.assembly import assemble
from agenttop.model.trace import Trace
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.app import BaseApp
from benchmarks import workload

TERMINAL = (160, 45)
# The keys that lead to each measurement, and those that are then pressed in a cycle. Every one changes the screen.
ACTIONS = {
    "move": (["end"], ["up"] * 35 + ["down"] * 5),
    "page": (["end"], ["pageup", "pagedown"]),
    "zoom": (["end"], ["plus"] * 5 + ["minus"] * 5),
    # On the root, so that every span is folded away and brought back.
    "fold": (["home"], ["space"]),
}
# A key has been dealt with when no frame has followed for this long: more than two ticks at 60 a second.
_QUIET_SECONDS = 0.04
_ROUNDS = 3


class _WatchedApp(BaseApp):
    last_frame = 0.0

    def post_display_hook(self) -> None:
        self.last_frame = perf_counter()

    async def seconds_for(self, key: str) -> float:
        """Until the last frame that the key causes. Writing it to a terminal is not included."""
        pressed = perf_counter()
        self.post_message(Key(key, None))
        while self.last_frame < pressed or perf_counter() - self.last_frame < _QUIET_SECONDS:
            await asyncio.sleep(_QUIET_SECONDS / 4)
            if perf_counter() - pressed > 30:
                raise TimeoutError(f"{key} drew no frame")
        return self.last_frame - pressed


def key_latency(sizes: tuple[int, ...] = (100, 100_000), presses: int = 40) -> dict[str, dict[int, float]]:
    """The 95th percentile in seconds, by action and then by number of spans: the best of three rounds."""
    by_size = {size: asyncio.run(_measure(_trace_of(size), presses)) for size in sizes}
    return {action: {size: by_size[size][action] for size in sizes} for action in ACTIONS}


def _trace_of(size: int) -> Trace:
    document = {"resourceSpans": [{"scopeSpans": [{"spans": list(workload.run(random.Random(1), size, 0))}]}]}
    return assemble(decode(json.dumps(document).encode(), Settings().limits).spans)


async def _measure(trace: Trace, presses: int) -> dict[str, float]:
    app = _WatchedApp(partial(ExplorerScreen, prepare(analyse(trace, Settings()))))
    percentiles = dict.fromkeys(ACTIONS, float("inf"))
    async with app.run_test(size=TERMINAL) as pilot:
        while not isinstance(app.screen, ExplorerScreen):
            await pilot.pause(0.1)
        await pilot.press("tab", "tab")
        for action, (approach, cycle) in [*ACTIONS.items()] * _ROUNDS:
            await pilot.press("0", *approach)
            await pilot.pause(0.1)
            seconds = [await app.seconds_for(cycle[press % len(cycle)]) for press in range(presses)]
            percentiles[action] = min(percentiles[action], quantiles(seconds, n=20, method="inclusive")[-1])
    return percentiles


if __name__ == "__main__":
    for name, figures in key_latency().items():
        (few, small), (many, large) = figures.items()
        print(
            f"{name}: {small * 1000:.1f} ms at {few:,} spans, {large * 1000:.1f} ms at {many:,}: {large / small:.2f}x"
        )
