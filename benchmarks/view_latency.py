"""Time from a key press to the finished frame in the app's views, with 100 runs and with 100,000.

python -m benchmarks views
"""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from agenttop.cli.screens import build_app
from agenttop.config.settings import Settings
from agenttop.runs.filters import Filters
from agenttop.runs.repository import FileRepository
from agenttop.tui.shell.view import ViewScreen
from agenttop.tui.shell.views import View
from benchmarks import workload
from benchmarks.frames import TERMINAL, FrameClock
from benchmarks.rows import Row, at_most

# The keys that lead to each measurement, and those that are then pressed in a cycle. Every one changes the screen.
ACTIONS = {
    "move in Runs": (["R", "end"], ["up"]),
    "page in Runs": (["R", "end"], ["pageup", "pagedown"]),
    "jump in Runs": (["R", "end"], ["home", "end"]),
    "move through time in the Overview": (["O", "right"], ["left", "right"]),
    "change tab in Profile": (["P", "2"], ["3", "2"]),
    "change view": (["R"], ["P", "O", "R"]),
}
_SIZES, _SPANS = (100, 100_000), 5
_PRESSES, _ROUNDS = 30, 3


def views(folder: Path) -> Iterator[Row]:
    few, many = (asyncio.run(_measure(_file_of(size, folder))) for size in _SIZES)
    for action in ACTIONS:
        name = f"Key to frame, best median of three, at 100,000 runs against 100: {action}"
        yield at_most(name, 1.5, many[action] * 1000, few[action] * 1000, "ms")


def _file_of(runs: int, folder: Path) -> Path:
    path = folder / f"views-{runs}.jsonl"
    with path.open("wb") as file:
        arguments = ("--traces", str(runs), "--spans", str(_SPANS))
        subprocess.run([sys.executable, workload.__file__, *arguments], stdout=file, check=True)
    return path


async def _measure(path: Path) -> dict[str, float]:
    """Each view has loaded before its keys are timed. Loading is done in the background, and grows with the runs."""
    app = build_app(FileRepository(Settings(), [str(path)], keep_spans=True), Filters(), View.RUNS)
    clock, medians = FrameClock(app), dict.fromkeys(ACTIONS, float("inf"))
    async with app.run_test(size=TERMINAL) as pilot:
        for action, (approach, cycle) in [*ACTIONS.items()] * _ROUNDS:
            for key in approach:
                await pilot.press(key)
                while not (isinstance(app.screen, ViewScreen) and app.screen.has_result):
                    await pilot.pause(0.1)
            await pilot.pause(0.3)
            medians[action] = min(medians[action], median(await clock.cycle(cycle, _PRESSES)))
    return medians
