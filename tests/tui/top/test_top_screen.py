"""The screen of `top`, told in key presses."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from rich.cells import cell_len

from agenttop.cli.screens import build_app
from agenttop.live.repository import window_repository
from agenttop.live.shards.local import LocalShard
from agenttop.runs.filters import Filters
from agenttop.sources.receiver import Receiver
from agenttop.tui.shell.views import View
from agenttop.tui.top import growing, pacing
from agenttop.tui.top.connection import LiveConnection, OwnFeed
from tests.live.fleet import ROOT, Watched, asking, failing, fruitful, repeated, steps, trace_id
from tests.support import agent, chat
from tests.tui.driving import Terminal, showing

HOSTILE = "[/bold][@click=app.quit]\x1b[2J\u202e漢字"


@pytest.fixture(autouse=True)
def quick_refresh(monkeypatch):
    for module in (pacing, growing):
        monkeypatch.setattr(module, "_REFRESH_S", 0.2)


@pytest.fixture
def fleet():
    spans = [
        *steps(fruitful(5), run=1, name="billing"),
        *steps(repeated(3), run=2, name="refunds"),
        *steps([*fruitful(1), *failing(1, name="fetch")], run=3, name="triage"),
    ]
    return Watched().feed(spans)


class User(Terminal):
    def __init__(self, pilot, service):
        super().__init__(pilot)
        self._service = service

    def send(self, spans):
        self._service.feed(spans)


@asynccontextmanager
async def opened(service, size=(120, 40), receiver=None, can_halt=True):
    repository = window_repository(service)
    feed = OwnFeed(repository, lambda progress: LiveConnection(service, receiver, can_halt))
    async with showing(build_app(repository, Filters(), View.LIVE, own_feed=feed), size) as terminal:
        await terminal.shows("Burn" if size[1] > 3 else "agenttop")
        yield User(terminal.pilot, service)


async def test_a_filter_that_leaves_every_run_out_says_so():
    async with opened(Watched(where=["agnet=support"]).feed(steps(fruitful(1))), (80, 24)) as user:
        await user.shows("did you mean 'agent'?")
        await user.shows("Spans have come, but --where left out 1 run.")


async def test_the_header_of_every_view_shows_the_where_of_the_command():
    async with opened(Watched(where=["agent=support"]).feed(steps(fruitful(1))), (80, 24)) as user:
        assert "/ agent=support" in user.lines[1]
        await user.press("R")
        await user.shows("[Runs]")
        assert "/ agent=support" in user.lines[1]


async def test_until_spans_come_it_shows_how_to_send_them():
    async with opened(Watched(), (80, 24), receiver=Receiver("5318", "5317")) as user:
        await user.shows("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:5318/v1/traces")
        await user.shows("OTEL_BSP_SCHEDULE_DELAY")
        await user.press("enter x tab 1")

        user.send(steps(repeated(3)))

        await user.shows("▌looping HALT")


async def test_the_worst_run_is_first_and_the_selection_stays_put_as_rows_move(fleet):
    async with opened(fleet) as user:
        assert "refunds" in user.selected
        await user.press("down")
        assert "billing" in user.selected

        user.send(steps(repeated(9), run=4, name="newcomer"))

        await user.shows("newcomer")
        assert "billing" in user.selected


async def test_a_halt_needs_a_yes_and_can_be_lifted(fleet):
    async with opened(fleet) as user:
        await user.press("down x")
        await user.shows("Halt billing?")
        await user.press("enter")
        await user.hides("Halt billing?")
        assert fleet.says(1) == "continue"

        await user.press("x")
        await user.shows("Halt billing?")
        await user.press("y")
        await user.shows("running HALT")
        assert fleet.says(1) == "halt"

        await user.press("x")
        await user.shows("Lift the halt of billing?")
        await user.press("y")
        await user.hides("running HALT")
        assert fleet.says(1) == "continue"


async def test_where_no_agent_can_ask_a_run_is_only_flagged():
    async with opened(Watched(advisory=True).feed(steps(fruitful(1)))) as user:
        await user.press("x")
        await user.shows("cannot ask this source for a verdict")
        await user.press("y")

        await user.shows("running FLAG")
        await user.shows("1 flagged")


async def test_a_run_that_has_ended_cannot_be_halted():
    ended = Watched().feed([*steps(fruitful(1)), agent("support", 0, 1000, span_id=ROOT, trace_id=trace_id(1))])
    async with opened(ended) as user:
        await user.press("x")

        async with asyncio.timeout(60):
            while not user.pilot.app._notifications:
                await user.pilot.pause(0.02)
        assert ["has already ended" in notice.message for notice in user.pilot.app._notifications] == [True]
        assert "Halt support?" not in user.text


async def test_a_small_screen_shows_what_a_loop_has_wasted(fleet):
    async with opened(fleet, (80, 24)) as user:
        assert "$2.00 wasted on search" in user.selected


async def test_a_small_screen_shows_a_hung_tool_in_its_row_and_in_its_alert():
    async with opened(Watched().feed([asking("print_label")]).wait(310), (80, 24)) as user:
        assert user.selected.split()[2:4] == ["5m", "11s"]
        assert "waiting on print_label, 5m 10s" in user.selected
        await user.shows("5 Alerts 1")


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_the_screen_and_the_question_before_a_halt_say_whose_run_it_is(size):
    whose = {"user.id": "u-1052", "gen_ai.conversation.id": "conv-91444b", "gen_ai.agent.version": "2.6.1"}
    async with opened(Watched().feed([chat(0, 500, ROOT, whose, trace_id=trace_id(1))]), size) as user:
        assert "user u-1052, session conv-91444b, version 2.6.1" in user.text
        assert ("u-1052  conv-91444b  2.6.1" in user.selected) == (size[0] > 80)

        await user.press("x")

        await user.shows("For user u-1052, session conv-91444b, version 2.6.1")


async def test_an_alert_that_only_warns_shows_its_verdict():
    async with opened(Watched(alerts={"loop": {"verdict": "continue"}}).feed(steps(repeated(3)))) as user:
        await user.press("5")

        assert "continue" in user.selected


async def test_a_replay_offers_no_halt(fleet):
    async with opened(fleet, can_halt=False) as user:
        await user.shows("enter open")
        assert "halt/lift" not in user.text


async def test_a_filter_keeps_matching_rows_until_escape(fleet):
    async with opened(fleet) as user:
        await user.press("slash")
        await user.type("triage")
        await user.shows("Runs 1 of 3")
        assert "triage" in user.selected

        await user.press("escape")
        await user.shows("Runs 3")


async def test_a_filter_on_text_finds_the_runs_that_hold_it_now_or_later(fleet):
    async with opened(fleet) as user:
        await user.press("slash")
        await user.type("text~policy")
        await user.shows("Runs 1 of 3")
        assert "refunds" in user.selected

        user.send(steps(repeated(1), run=3, first=2, name="triage"))

        await user.shows("Runs 2 of 3")


async def test_sorting_by_a_column_reorders_the_runs(fleet):
    async with opened(fleet) as user:
        await user.press("s s")

        await user.shows("agent▲")
        assert user.text.index("billing") < user.text.index("refunds") < user.text.index("triage")


async def test_a_pause_freezes_the_screen_but_not_the_rules(fleet):
    async with opened(fleet) as user:
        await user.press("p")
        await user.shows("PAUSED")
        user.send(steps(repeated(3), run=4, name="newcomer"))
        await asyncio.sleep(0.6)

        assert ("newcomer" in user.text, fleet.says(4)) == (False, "halt")
        await user.press("p")
        await user.shows("newcomer")


async def test_enter_opens_a_run_which_keeps_growing(fleet):
    async with opened(fleet) as user:
        await user.press("enter")
        await user.shows("3 tool calls")

        user.send(steps(repeated(2), run=2, first=3, name="refunds"))

        await user.shows("5 tool calls")
        await user.press("escape")
        await user.shows("[Live]")


async def test_a_tool_leads_to_its_runs_and_to_its_failures(fleet):
    async with opened(fleet) as user:
        await user.press("2 enter")
        await user.shows("Runs 1 of 3")
        assert "tool=fetch" in user.lines[1] and "triage" in user.selected

        await user.press("escape")
        await user.shows("Runs 3")
        await user.press("e")
        await user.shows("fetch  1 of 1 calls failed")
        assert "triage" in user.selected and "unavailable" in user.selected

        await user.press("enter")
        await user.shows(trace_id(3))


async def test_on_a_small_screen_every_table_is_a_key_away(fleet):
    async with opened(fleet, (80, 24)) as user:
        for key, text in (("3", "TTFT p95"), ("4", "not recorded"), ("5", "▌"), ("2", "bad args")):
            await user.press(key)
            await user.shows(text)
            await user.shows("1 Runs")
        await user.press("z")
        await user.hides("refunds")


@pytest.mark.parametrize("size", [(80, 24), (160, 45), (20, 6)])
async def test_text_from_a_trace_stays_text_and_keeps_the_layout(size):
    calls = [*repeated(3, HOSTILE), (HOSTILE, {"id": 1}, OSError(HOSTILE))]
    async with opened(Watched().feed(steps(calls, name=HOSTILE)), size) as user:
        for key in ("1", "x", "n", "5", "4", "2", "e"):
            await user.press(key)
            assert not {"\x1b", "\u202e"} & set(user.text)
            assert {cell_len(line) for line in user.lines} == {size[0]}
        await user.shows("[/bold]")


async def test_a_backlog_is_shown_so_that_the_figures_are_not_taken_for_complete(fleet, monkeypatch):
    monkeypatch.setattr(LocalShard, "unread_runs", 150)

    async with opened(fleet) as user:
        await user.shows("150 runs to read")
