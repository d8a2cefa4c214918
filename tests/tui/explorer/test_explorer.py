"""The bundled incident: search_flights runs from 3 s to 12 s, beside search_hotels (to 10 s) and a failing tool."""

import json
from threading import Event

import pytest
from msgspec.structs import replace
from textual.events import MouseScrollUp

from agenttop.render.report.blocks import report
from agenttop.tui.explorer.detail.messages import read_messages
from agenttop.tui.explorer.prepared import matching_spans, prepare
from tests.support import agent, analysed, chat, span, tool
from tests.tui.driving import exploring

TALL = (120, 60)


@pytest.mark.parametrize("size", [(80, 24), (160, 45), (200, 60)])
async def test_the_first_screen_gives_the_answer_with_no_key_pressed(size):
    async with exploring(size=size) as terminal:
        assert "31.4 s" in terminal.lines[0] and "$0.0" in terminal.lines[0]
        assert "Loop on web_search" in terminal.text and "search_flights holds the path for 9.0 s" in terminal.text
        assert any("tool execution" in line and "14.2 s" in line and "45%" in line for line in terminal.lines)
        assert "→ " in terminal.text
        assert len(terminal.waterfall) >= 12


async def test_three_keys_reach_the_guilty_span_and_esc_retraces_them():
    async with exploring() as terminal:
        await terminal.press("tab enter")
        assert "search_flights" in terminal.selected and "29%" in terminal.selected
        await terminal.press("enter")
        assert "search_flights" in terminal.selected
        assert "2.0 s if it were instant; then search_hotels takes over" in terminal.text
        assert '"destination":"LIS"' in terminal.text
        await terminal.press("escape")
        assert "29%" in terminal.selected
        await terminal.press("escape")
        assert "tool execution" in terminal.selected


@pytest.mark.parametrize("keys", ["1", "enter"])
async def test_a_finding_leads_to_its_span(keys):
    root = agent("a", 0, 10_000)
    async with exploring(analysed(root, tool("quick", 0, 1000, root), tool("slow", 1000, 10_000, root))) as terminal:
        await terminal.press(keys)
        assert "slow" in terminal.selected and "9.0 s at +1.0 s" in terminal.text


async def test_unaccounted_time_leads_to_its_largest_gap():
    async with exploring() as terminal:
        await terminal.press("tab down down down enter enter")
        assert "unaccounted" in terminal.selected and "1.4 s at +12.0 s" in terminal.text
        assert "Add a span between search_flights and gpt-4.1" in terminal.text


async def test_each_finding_about_gaps_leads_to_its_own_gap():
    root = agent("a", 0, 5200)
    async with exploring(analysed(root, chat(3000, 3100, root), tool("t", 5100, 5200, root))) as terminal:
        await terminal.press("1")
        assert "3.0 s" in terminal.selected and "input assembly, going by its place" in terminal.text
        await terminal.press("2")
        assert "2.0 s" in terminal.selected and "tool dispatch, going by its place" in terminal.text


async def test_down_runs_on_from_the_findings_through_the_phases_to_the_waterfall():
    root = agent("solo", 0, 1000)
    async with exploring(analysed(root, tool("only", 0, 1000, root))) as terminal:
        await terminal.press("j")
        assert "tool execution" in terminal.selected
        await terminal.press("j")
        assert "solo" in terminal.selected


@pytest.mark.parametrize("no_color", ["", "1"])
async def test_the_waterfall_says_everything_in_shapes_and_words(monkeypatch, no_color):
    if no_color:
        monkeypatch.setenv("NO_COLOR", no_color)
    async with exploring(size=TALL) as terminal:
        assert "┃" in terminal.row("search_flights")
        assert "┆" in terminal.row("search_hotels") and "┄┤ 2.0 s slack" in terminal.row("search_hotels")
        assert "✗" in terminal.row("convert_currency")
        assert "╱" in terminal.row("unaccounted") and "likely input assembly" in terminal.row("unaccounted")
        assert "≈" in terminal.row("store memory") and "background" in terminal.row("store memory")
        assert ("▚" if no_color else "▓") in terminal.row("25.9k") and "████" in terminal.row("25.9k")


async def test_no_color_leaves_the_colours_to_the_terminal(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with exploring(size=TALL) as terminal:
        for keys in ("1", "f", "T", "s"):
            await terminal.press(keys)
            styles = [piece.style for strip in terminal.strips for piece in strip if piece.style]
            assert all(colour is None or colour.is_default for s in styles for colour in (s.color, s.bgcolor))


async def test_a_key_switches_to_the_light_theme():
    async with exploring() as terminal:
        dark = next(iter(terminal.strips[-3])).style.bgcolor.get_truecolor()
        await terminal.press("T")
        light = next(iter(terminal.strips[-3])).style.bgcolor.get_truecolor()
        assert max(dark) < 64 and min(light) > 192


async def test_plumbing_and_work_off_the_path_are_shown_and_hidden_by_key():
    async with exploring(size=TALL) as terminal:
        assert "POST" not in terminal.text
        await terminal.press("m p")
        assert sum("POST" in row for row in terminal.waterfall) == 8
        await terminal.press("p o")
        assert "POST" not in terminal.text and "search_hotels" not in terminal.text
        assert terminal.row("search_flights")


async def test_folding_hides_and_restores_descendants():
    async with exploring(size=TALL) as terminal:
        await terminal.press("m slash")
        await terminal.type("ask_visa")
        rows = len(terminal.waterfall)
        await terminal.press("h")
        assert len(terminal.waterfall) == rows - 10 and "+10" in terminal.selected
        await terminal.press("l l")
        assert len(terminal.waterfall) == rows and "visa-expert" in terminal.selected
        await terminal.press("x")
        assert "web_search" not in terminal.text and "GET /v2" not in terminal.text
        await terminal.press("x home space")
        assert len(terminal.waterfall) == 1


async def test_zoom_to_a_span_fills_the_track_and_panning_leaves_it():
    async with exploring(size=TALL) as terminal:
        await terminal.press("e")
        before = terminal.selected
        await terminal.press("z")
        assert terminal.selected.count("█") > 0.8 * len(terminal.selected.partition("┆")[2])
        await terminal.press("L L L L L")
        assert "█" not in terminal.selected
        await terminal.press("0")
        assert terminal.selected == before
        await terminal.press("plus plus")
        assert "zoom ×4" in terminal.text
        await terminal.press("minus minus")
        assert terminal.selected == before


async def test_keys_jump_to_the_next_error_gap_and_critical_span():
    async with exploring() as terminal:
        await terminal.press("e")
        assert "convert_currency" in terminal.selected and "error 1 of 1" in terminal.text
        await terminal.press("C C")
        assert "search_flights" in terminal.selected
        await terminal.press("c c")
        assert "gpt-4.1" in terminal.selected and "3.3 s" in terminal.selected
        await terminal.press("u")
        assert "unaccounted" in terminal.selected


async def test_search_finds_names_then_content_and_uncovers_what_is_hidden():
    async with exploring() as terminal:
        await terminal.press("slash")
        await terminal.type("WEB_")
        await terminal.press("N")
        assert "web_search" in terminal.selected and "match 4 of 4" in terminal.text
        for query, found in (("fares.example", "GET /v2/fares"), ("post", "POST")):
            await terminal.press("slash")
            await terminal.type(query)
            assert found in terminal.selected
        await terminal.press("slash")
        await terminal.type("q[/x]")
        assert "no span matches “q[/x]”" in terminal.text


async def test_the_flame_view_shares_the_selection():
    async with exploring(size=TALL) as terminal:
        await terminal.press("tab enter enter escape f")
        assert "▶search_flights" in terminal.text
        await terminal.press("down")
        assert "▶GET /v2/fares" in terminal.text
        await terminal.press("up right f")
        assert "unaccounted" in terminal.selected


async def test_the_detail_has_the_stack_trace_messages_and_attributes():
    async with exploring(size=(200, 80)) as terminal:
        await terminal.press("e enter")
        for expected in ("Stack trace", "response.raise_for_status()", "Events (1)", "gen_ai.tool.name", "7.8 s"):
            assert expected in terminal.text
        await terminal.press("c")
        for expected in ("re-prefill 2.7 s, decode 600 ms", "calls ask_visa_expert", "Plan three days in Lisbon"):
            assert expected in terminal.text


async def test_a_long_value_is_shortened_until_asked_for():
    root = agent("a", 0, 1000)
    result = "\n".join(f"line {number}" for number in range(400_000))
    async with exploring(analysed(root, tool("dump", 0, 1000, root, result=result)), (100, 80)) as terminal:
        await terminal.press("1")
        assert "line 11" in terminal.text and "line 20" not in terminal.text and "4.7M characters" in terminal.text
        await terminal.press("v")
        assert "line 20" in terminal.text


async def test_copying_gives_ids_the_detail_and_the_report():
    root = agent("a", 0, 1000)
    slow = tool("slow", 0, 1000, root, result="bell\x07")
    async with exploring(analysed(root, slow)) as terminal:
        await terminal.press("1 i")
        assert terminal.app.clipboard == slow.span_id
        await terminal.press("I")
        assert terminal.app.clipboard == slow.trace_id
        await terminal.press("y")
        assert terminal.app.clipboard.startswith("slow\n") and "bell\ufffd" in terminal.app.clipboard
        await terminal.press("Y")
        assert "slow holds the path" in terminal.app.clipboard and "### " in terminal.app.clipboard


async def test_help_warnings_and_the_palette_open_and_close():
    async with exploring(size=(140, 50)) as terminal:
        await terminal.press("question_mark")
        assert "prefill, then decode" in terminal.text and "Fold or unfold" in terminal.text
        await terminal.press("escape w")
        assert "Background work" in terminal.text and "inferred from times" in terminal.text
        await terminal.press("escape colon f l a m e space v")
        await terminal.shows("key: f")
        await terminal.press("enter")
        await terminal.shows("on path ┃")


async def test_the_mouse_selects_opens_and_folds():
    async with exploring(size=TALL) as terminal:
        await terminal.click("■ search_hotels")
        assert "search_hotels" in terminal.selected
        await terminal.click("▾■ search_flights")
        assert "+1" in terminal.selected
        await terminal.click("decode   ", times=2)
        assert "‹ decode" in terminal.text
        terminal.app.post_message(MouseScrollUp(None, 80, 50, 0, 0, 0, shift=False, meta=False, ctrl=True))
        await terminal.shows("zoom ×")
        await terminal.click("? help")
        await terminal.shows("Legend")


async def test_the_steps_show_a_loop_with_its_evidence_and_lead_to_its_span():
    async with exploring() as terminal:
        await terminal.press("s n n n")
        assert "web_search" in terminal.selected and "same arguments and result as step 2" in terminal.selected
        await terminal.press("enter")
        assert "4 of visa-expert" in terminal.text
        await terminal.press("escape")
        assert "as step 2" in terminal.selected


async def test_the_steps_screen_has_every_family_of_signals():
    async with exploring(size=(160, 80)) as terminal:
        await terminal.press("s")
        await terminal.shows("Contention")
        # Three repeats of 1.29 s, and the three model calls of 0.64 s that asked for them.
        for expected in ("Wasted 5.8 s", "Trajectory", "Budget", "Tool health", "503 Service", "Model health"):
            assert expected in terminal.text


async def test_a_growing_trace_keeps_its_selection_folds_and_zoom():
    root = agent("grower", 0, 9000)
    early, outer, picked = chat(0, 900, root), tool("outer", 1000, 3000, root), tool("picked", 3000, 4000, root)
    first = [outer, span("inner", 1100, 2900, outer), picked]
    async with exploring(analysed(*first), TALL) as terminal:
        await terminal.press("m down space down z")
        bar = terminal.selected.partition("┃")[2]
        terminal.app.screen.update(prepare(analysed(root, early, *first, tool("later", 4000, 9000, root))))
        await terminal.pilot.pause()
        assert "picked" in terminal.selected and terminal.selected.partition("┃")[2].count("█") >= bar.count("█") - 10
        assert "inner" not in terminal.text and terminal.row("later") and "grower" in terminal.lines[0]


async def test_the_flame_view_names_blocks_too_narrow_for_their_names():
    async with exploring() as terminal:
        await terminal.press("f")
        assert any("web_search" in lane and lane.count("▏we") == 4 for lane in terminal.waterfall)


async def test_keys_work_while_a_large_trace_is_searched_or_reported(monkeypatch):
    release = Event()

    def held(work):
        return lambda *arguments: release.wait(30) and work(*arguments)

    monkeypatch.setattr("agenttop.tui.explorer.prepared.matching_spans", held(matching_spans))
    monkeypatch.setattr("agenttop.tui.explorer.screen.report", held(report))
    root = agent("big", 0, 4000)
    tools = [tool(f"t{n}", n * 10, n * 10 + 10, root, arguments=f"city-{n}.") for n in range(400)]
    async with exploring(analysed(root, *tools)) as terminal:
        await terminal.press("slash")
        await terminal.type("city-321.")
        await terminal.press("down")
        assert "t0" in terminal.selected
        release.set()
        await terminal.shows("match 1 of 1")
        assert "t321" in terminal.selected
        release.clear()
        await terminal.press("r down")
        assert "t322" in terminal.selected
        release.set()
        await terminal.shows(f"Trace {root.trace_id}")


async def test_keys_work_while_a_long_conversation_is_read(monkeypatch):
    release = Event()

    def long_chat(start, word):
        messages = [{"role": "user", "content": f"{word} {number}"} for number in range(5000)]
        return chat(start, start + 1000, root, {"gen_ai.input.messages": json.dumps(messages)})

    monkeypatch.setattr(
        "agenttop.tui.explorer.detail.pane.read_messages",
        lambda *arguments: release.wait(30) and read_messages(*arguments),
    )
    root = agent("a", 0, 2000)
    async with exploring(analysed(root, long_chat(0, "early"), long_chat(1000, "late")), (160, 80), span=1) as terminal:
        await terminal.shows("Reading the messages")
        await terminal.press("down")
        assert "1.0 s at +1.0 s" in terminal.text
        release.set()
        await terminal.shows("late 4999")
        assert "4,988 earlier messages" in terminal.text


async def test_a_small_screen_offers_more_rows_until_they_are_taken():
    async with exploring() as terminal:
        await terminal.press("tab tab")
        assert "m more rows" in terminal.text
        await terminal.press("m")
        assert "more rows" not in terminal.text and len(terminal.waterfall) == 20


@pytest.mark.parametrize("width", [110, 111, 112])
async def test_the_selected_step_shows_its_arguments_at_any_width(width):
    root = agent("a", 0, 4000)
    tools = [tool("t", n * 100, n * 100 + 100, root, arguments=f"city-{n}.") for n in range(40)]
    async with exploring(analysed(root, *tools), (width, 24)) as terminal:
        await terminal.press("s down")
        assert "city-0." in terminal.text


async def test_a_burst_of_notices_leaves_only_the_last():
    async with exploring() as terminal:
        for number in range(5):
            terminal.app.tell(f"notice {number}")
        await terminal.pilot.pause()
        assert [notice.message for notice in terminal.app._notifications] == ["notice 4"]


async def test_the_header_marks_the_wall_time_of_an_unfinished_run_as_a_lower_bound():
    root = replace(agent("hung", 0, 0), end_ns=0)
    async with exploring(analysed(root, chat(0, 2000, root))) as terminal:
        assert "≥2.0 s" in terminal.lines[0]


async def test_the_waterfall_keeps_half_a_small_screen_above_the_detail():
    async with exploring() as terminal:
        await terminal.press("1")
        assert "enter to read on" in terminal.text and len(terminal.waterfall) + 1 == 24 // 2
