from threading import Event

import pytest

from agenttop.cli.inputs import Inputs
from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble
from agenttop.tui.runs.named import open_named
from agenttop.tui.runs.search import SearchScreen
from tests.sources.servers import AGENT, RECORDED_WINDOW, Answer, Stub, tempo_routes
from tests.support import agent, tool
from tests.tui.driving import running


def trace_of(number, name, seconds, session=None):
    start = number * 60_000
    attributes = {"session.id": session} if session else {}
    root = agent(name, start, start + seconds * 1000, None, attributes, trace_id=f"{number:032x}")
    return assemble([root, tool(f"tool_{number}", start, start + seconds * 1000, root)])


def picking(*traces):
    return running(lambda: open_named("runs.jsonl", lambda progress: list(traces), Settings()), (100, 24))


async def test_the_picker_sorts_filters_and_opens_traces():
    async with picking(trace_of(1, "ant", 2), trace_of(2, "bee", 9), trace_of(3, "cat", 5)) as terminal:
        await terminal.shows("3 traces")
        assert "bee" in terminal.selected
        await terminal.press("s s")
        assert "bee" in terminal.lines[2] and "cat" in terminal.lines[3] and "bee" in terminal.selected
        await terminal.press("S")
        assert "ant" in terminal.lines[2]
        await terminal.press("slash")
        await terminal.type("CAT")
        assert "1 of 3 traces" in terminal.text
        await terminal.press("enter")
        await terminal.shows("tool_3")
        await terminal.press("escape escape")
        assert "cat" in terminal.selected and "bee" in terminal.text


async def test_one_session_opens_as_its_turns_with_the_slowest_marked():
    async with picking(*(trace_of(turn, "ant", seconds, "s1") for turn, seconds in ((1, 2), (2, 9)))) as terminal:
        await terminal.shows("turn 1")
        assert "turn 2" in terminal.lines[3] and "slowest" in terminal.lines[3]


async def test_progress_shows_while_a_file_loads():
    may_finish = Event()

    def load(progress):
        progress(1, 4)
        may_finish.wait(60)
        return [trace_of(1, "ant", 2)]

    async with running(lambda: open_named("big.jsonl", load, Settings())) as terminal:
        await terminal.shows("25%")
        assert "Reading big.jsonl" in terminal.text
        await terminal.press("question_mark")
        may_finish.set()
        await terminal.press("escape")
        await terminal.shows("Waterfall")


@pytest.fixture
def tempo():
    with Stub(tempo_routes("3.0.2")) as server:
        yield server
        server.shutdown()


def searching(server):
    return running(lambda: SearchScreen(Inputs(tempo=server.url).backend(), Settings()), (120, 30))


async def test_the_search_screen_sends_its_filters_and_opens_a_result(tempo):
    async with searching(tempo) as terminal:
        await terminal.shows("5 traces")
        await terminal.press("slash")
        await terminal.pilot.press(*RECORDED_WINDOW[1], "tab", *RECORDED_WINDOW[3], "tab")
        await terminal.type("2s")
        await terminal.shows(" 1 trace ")
        assert any("duration" in query["q"].lower() for query in tempo.asked("/api/search"))
        await terminal.click(AGENT[:8], times=2)
        await terminal.shows("What to fix first")
        await terminal.press("escape")
        assert AGENT[:8] in terminal.selected
        await terminal.press("t")
        await terminal.shows("Session conv-1: 2 turns")
        assert "turn 1" in terminal.selected and "slowest" in terminal.selected


async def test_a_bad_filter_or_a_refusal_is_explained_and_the_search_can_be_repeated(tempo):
    working, tempo.routes = tempo.routes, {"*": Answer(401, b"no")}
    async with searching(tempo) as terminal:
        await terminal.shows("401")
        tempo.routes = working
        await terminal.press("r")
        await terminal.shows("5 traces")
        await terminal.press("slash")
        await terminal.type("[/x]")
        assert " since '[/x]': give a time" in terminal.text
