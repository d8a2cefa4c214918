from contextlib import asynccontextmanager

import pytest

from agenttop.tui.explorer.screen import ExplorerScreen
from tests.fleet.traffic import Traffic, write
from tests.support import DATA, span
from tests.tui.driving import launched

TRAFFIC = Traffic(runs=20)


@asynccontextmanager
async def profiling(path, size=(80, 24)):
    async with launched("profile", path, size=size) as terminal:
        await terminal.shows("Profile of")
        await terminal.press("1")
        yield terminal


@asynccontextmanager
async def comparing(base, new):
    async with launched("diff", base, new) as terminal:
        await terminal.shows("What moved")
        yield terminal


async def opened(terminal, key="enter"):
    """The id of the trace that the key opens. Goes back afterwards."""
    await terminal.press(key)
    await terminal.shows("Waterfall")
    assert isinstance(terminal.app.screen, ExplorerScreen)
    trace_id = terminal.app.screen.analysis.trace.trace_id
    while isinstance(terminal.app.screen, ExplorerScreen):
        await terminal.press("escape")
    return trace_id


def trace_with_longest(traffic, name):
    return max((each for each in traffic.spans() if each.name == name), key=lambda each: each.duration_ns).trace_id


async def test_e_opens_the_slowest_call_of_a_row_and_the_slowest_run_of_a_bucket(tmp_path):
    async with profiling(TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        assert "Tool-bound" in terminal.text
        await terminal.press("3")
        assert "web_search" in terminal.selected
        assert await opened(terminal, "e") == trace_with_longest(TRAFFIC, "execute_tool web_search")
        await terminal.press("6 end")
        assert await opened(terminal, "e") == trace_with_longest(TRAFFIC, "invoke_agent support")


async def test_a_what_if_is_answered_without_the_source(tmp_path):
    async with profiling(path := TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        path.unlink()
        await terminal.press("3 w enter")
        await terminal.shows("web_search × 0.5")


async def test_a_bad_question_keeps_the_profile_and_says_why(tmp_path):
    async with profiling(TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        await terminal.press("x")
        await terminal.type("y")
        assert "above zero" in terminal.text
        await terminal.press("escape b")
        await terminal.shows("workflow  ")
        await terminal.type("modle")
        assert "did you mean 'model'" in terminal.text
        await terminal.press("ctrl+u")
        await terminal.type("model")
        await terminal.shows("By model")
        assert "gpt-4o" in terminal.selected


async def test_a_row_of_the_hierarchy_folds(tmp_path):
    async with profiling(TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        await terminal.press("2 space")
        assert "run_sql" not in terminal.text
        await terminal.press("minus")
        assert "run_sql" in terminal.text


async def test_the_flame_graph_zooms_to_a_frame(tmp_path):
    async with profiling(TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        await terminal.press("4 down")
        before = next(line for line in terminal.lines if "▶web_search" in line)
        await terminal.press("z")
        after = next(line for line in terminal.lines if "▶web_search" in line)
        assert ("gpt-4o" in before, "gpt-4o" in after) == (True, False)


@pytest.mark.parametrize("size", [(80, 24), (14, 6)])
@pytest.mark.parametrize(
    "spans", [Traffic(3, last_tool="[/x]\x1b[2J日本語\u202e").spans(), [span("instant", 0, 0)]], ids=["names", "empty"]
)
async def test_every_view_keeps_its_layout(tmp_path, spans, size):
    async with profiling(write(tmp_path / "t.jsonl", spans), size) as terminal:
        for _ in range(9):
            await terminal.press("tab down space z")
            assert {strip.cell_length for strip in terminal.strips} == {size[0]}
            assert not {"\x1b", "\u202e"} & set(terminal.text)


async def test_a_comparison_opens_an_example_from_either_side(tmp_path):
    slowed = Traffic(20, seed=2, factors={"web_search": 2})
    async with comparing(TRAFFIC.write(tmp_path / "a.jsonl"), slowed.write(tmp_path / "b.jsonl")) as terminal:
        assert "1. web_search" in terminal.text
        await terminal.press("4")
        assert await opened(terminal) == trace_with_longest(slowed, "execute_tool web_search")
        assert await opened(terminal, "b") == trace_with_longest(TRAFFIC, "execute_tool web_search")


async def test_a_baseline_has_no_trace_to_open_and_the_screen_stays(tmp_path):
    async with comparing(DATA / "baseline-v1.json", TRAFFIC.write(tmp_path / "b.jsonl")) as terminal:
        await terminal.press("b")
        await terminal.shows("What moved")
        assert ("open new" in terminal.text, "open base" in terminal.text) == (True, False)


async def test_a_narrow_summary_leaves_out_the_intervals_that_it_would_cut(tmp_path):
    dear = Traffic(20, seed=2, prompt_tokens=90_000)
    async with comparing(TRAFFIC.write(tmp_path / "a.jsonl"), dear.write(tmp_path / "b.jsonl")) as terminal:
        await terminal.press("pagedown")
        row = next(line for line in terminal.lines if "cost a run" in line)
        assert row.rstrip(" ▁▂▃▄▅▆▇█").endswith("▲ up")


async def test_typing_replaces_the_offered_what_if_and_a_wrong_name_keeps_the_prompt(tmp_path):
    async with profiling(TRAFFIC.write(tmp_path / "t.jsonl")) as terminal:
        await terminal.press("3 w")
        await terminal.type("run_sq=0")
        assert "did you mean 'run_sql'" in terminal.text
        await terminal.press("left left l enter")
        await terminal.shows("run_sql × 0")
