"""Selecting a stretch of time in the charts: an hour with two runs a minute, slow from minute 20 to minute 30."""

import pytest

from agenttop.tui.overview.plot import LABEL_WIDTH
from tests.fleet.traffic import write
from tests.support import agent, tool
from tests.tui.driving import launched

RUNS = 120
# With 30 bars over 60 columns, a column is a minute and a bar holds four runs.
SIZE = (LABEL_WIDTH + 61, 24)


def run_spans(number):
    start, length = number * 30_000, (9000 if 40 <= number < 60 else 1000) + number % 7 * 20
    root = agent("clerk", start, start + length, trace_id=f"{number + 1:032x}")
    return [root, tool("lookup", start, start + length, root)]


@pytest.fixture
def hour(tmp_path):
    return write(tmp_path / "hour.jsonl", [span for number in range(RUNS) for span in run_spans(number)])


async def test_a_stretch_that_is_dragged_over_is_explained_and_zoomed_to(hour):
    async with launched("why", hour, size=SIZE) as terminal:
        await terminal.shows("120 runs")
        await terminal.pilot.mouse_down(offset=(LABEL_WIDTH + 20, 3))
        await terminal.pilot.hover(offset=(LABEL_WIDTH + 29, 3))
        await terminal.pilot.mouse_up(offset=(LABEL_WIDTH + 29, 3))
        await terminal.shows("  20 runs")
        await terminal.go("d", "vs the rest")
        assert terminal.selected.startswith("▌1.") and "lookup" in terminal.text
        await terminal.press("z")
        await terminal.hides("vs the rest")
        await terminal.settles()
        assert " 20 runs" in terminal.lines[0]


async def test_the_keys_select_a_stretch_and_enter_lists_its_runs(hour):
    async with launched("why", hour, size=SIZE) as terminal:
        await terminal.shows("120 runs")
        await terminal.go("left v right right", "  12 runs")
        await terminal.go("enter", "[Runs]")
        assert " 12 runs" in terminal.lines[0]
        await terminal.go("escape", "  12 runs")
        await terminal.press("escape")
        assert "  12 runs" not in terminal.text and terminal.selected.startswith("▌1.")
