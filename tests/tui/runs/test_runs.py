"""The Runs view, told in key presses."""

from threading import Event

import pytest

from agenttop.cli.inputs import Inputs
from agenttop.tui.runs import pages
from tests.fleet.traffic import write
from tests.sources.servers import AGENT, RECORDED_WINDOW, Answer, Stub, tempo_routes
from tests.support import agent, tool
from tests.tui.driving import launched


def spans_of(number, name, seconds, **attributes):
    start = number * 60_000
    named = {key.replace("_", "."): value for key, value in attributes.items()}
    root = agent(name, start, start + seconds * 1000, None, named, trace_id=f"{number:032x}")
    return [root, tool(f"tool_{number}", start, start + seconds * 1000, root)]


@pytest.fixture
def three(tmp_path):
    runs = [
        spans_of(1, "ant", 2, user_id="ada", session_id="s1", tenant_id="big co"),
        spans_of(2, "bee", 9, user_id="ada", session_id="s1", tenant_id="small"),
        spans_of(3, "cat", 5, user_id="bob", session_id="s2", tenant_id="big co"),
    ]
    return write(tmp_path / "runs.jsonl", [span for run in runs for span in run])


def agents(terminal):
    return [name for line in terminal.lines[3:-3] for name in ("ant", "bee", "cat") if f" {name} " in line]


async def test_several_traces_open_as_a_list_that_sorts_filters_and_opens(three):
    async with launched("trace", three) as terminal:
        await terminal.shows("◀ slowest")
        assert agents(terminal) == ["cat", "bee", "ant"] and "bee" in terminal.selected
        assert all(text in terminal.selected for text in ("ada", "s1"))
        await terminal.press("s")
        await terminal.settles()
        assert agents(terminal) == ["bee", "cat", "ant"] and "bee" in terminal.selected
        await terminal.press("S")
        await terminal.settles()
        assert agents(terminal) == ["ant", "cat", "bee"]
        await terminal.enter("slash", "CAT")
        assert agents(terminal) == ["cat"] and "1 run " in terminal.lines[0]
        await terminal.press("enter")
        await terminal.shows("tool_3")
        await terminal.press("escape escape")
        await terminal.settles()
        assert agents(terminal) == ["ant", "cat", "bee"] and "bee" in terminal.selected


async def test_one_session_is_listed_as_its_turns_with_the_slowest_marked(three):
    async with launched("list", three, "--session", "s1") as terminal:
        await terminal.shows("turn")
        assert agents(terminal) == ["ant", "bee"]
        assert terminal.lines[4].split()[0] == "2" and "slowest" in terminal.lines[4]


async def test_columns_come_from_the_config_and_from_the_app(three, tmp_path):
    (config := tmp_path / "config.toml").write_text('[app]\ncolumns = ["tenant.id"]\n')
    async with launched("list", three, "--config", config, size=(120, 24)) as terminal:
        await terminal.shows("tenant.id")
        assert "big co" in terminal.selected
        await terminal.press("plus t o o l")
        await terminal.shows("tool_1, tool_2")
        await terminal.press("down enter")
        await terminal.shows("tool_3 ")
        assert "big co" in terminal.selected and "tool_3" in terminal.selected


async def test_rows_are_fetched_as_they_come_into_view(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 8)
    spans = [span for number in range(1, 61) for span in spans_of(number, f"agent{number}", 1)]
    async with launched("list", write(tmp_path / "many.jsonl", spans)) as terminal:
        await terminal.shows("agent60 ")
        await terminal.press("end")
        await terminal.shows(f"{1:032x}")
        await terminal.hides(" … ")
        assert "agent1 " in terminal.selected and "agent18 " in terminal.lines[3]


async def test_progress_shows_while_a_file_loads(three, monkeypatch):
    may_finish, load = Event(), Inputs.load

    def slowly(inputs, progress, notify):
        progress(1, 4)
        may_finish.wait(60)
        return load(inputs)[:1]

    monkeypatch.setattr(Inputs, "load", slowly)
    async with launched("trace", three) as terminal:
        await terminal.shows("25%")
        assert "Reading runs.jsonl" in terminal.text
        await terminal.press("question_mark")
        may_finish.set()
        await terminal.press("escape")
        await terminal.shows("Waterfall")


@pytest.fixture
def tempo():
    with Stub(tempo_routes("3.0.2")) as server:
        yield server
        server.shutdown()


async def test_a_backend_is_sent_the_window_and_the_filter_and_a_result_opens(tempo):
    async with launched("trace", "--tempo", tempo.url, size=(120, 30)) as terminal:
        await terminal.settles()
        await terminal.enter("W", f"{RECORDED_WINDOW[1]}..{RECORDED_WINDOW[3]}")
        await terminal.shows("5 runs")
        await terminal.enter("slash", "--slower-than 2s")
        await terminal.shows(" 1 run ")
        assert any("duration" in query["q"].lower() for query in tempo.asked("/api/search"))
        await terminal.click(AGENT[:8], times=2)
        await terminal.shows("Waterfall")
        await terminal.press("escape")
        assert AGENT[:8] in terminal.selected


async def test_a_refusal_or_a_bad_window_is_explained_and_the_search_can_be_repeated(tempo):
    working, tempo.routes = tempo.routes, {"*": Answer(401, b"no")}
    async with launched("list", "--tempo", tempo.url, *RECORDED_WINDOW) as terminal:
        await terminal.shows("401")
        tempo.routes = working
        await terminal.press("r")
        await terminal.shows("5 runs")
        await terminal.enter("W", "[/x]")
        assert "the start '[/x]': give a time" in terminal.text
