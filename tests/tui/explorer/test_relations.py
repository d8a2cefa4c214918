"""A span among others: what it waited for, the series that it is part of, and whose run it is in."""

import pytest

from agenttop.model.span import SpanKind
from tests.support import agent, analysed, chat, span, tool
from tests.talking import asks, assistant, exchange, result, turn_root, user
from tests.tui.driving import exploring


def marked(terminal, mark):
    return [row[: row.index(mark)].split()[-3] for row in terminal.waterfall if mark in row]


def fan_out():
    """Each tool is wrapped in a framework's span, which is hidden."""
    root = agent("a", 0, 6000)
    wrappers = [span("node", 1000, end, root) for end in (5000, 3000)]
    tools = tool("slow", 1000, 5000, wrappers[0]), tool("quick", 1000, 3000, wrappers[1])
    return analysed(root, chat(0, 1000, root, model="plan"), *wrappers, *tools, chat(5000, 6000, root, model="write"))


async def test_dependencies_are_marked_through_hidden_spans_and_can_be_followed():
    async with exploring(fan_out()) as terminal:
        await terminal.press("m end d")
        await terminal.shows("waited for 2 spans: slow 4.0 s, quick 2.0 s")
        assert (marked(terminal, "◁"), marked(terminal, "▷")) == (["slow", "quick"], ["a"])
        await terminal.press("left_square_bracket")
        assert "slow" in terminal.selected
        await terminal.press("right_curly_bracket")
        assert "quick" in terminal.selected
        assert (marked(terminal, "◁"), marked(terminal, "▷")) == (["plan"], ["write"])
        await terminal.press("left_square_bracket left_square_bracket")
        assert "plan" in terminal.selected and "it waited for nothing" in terminal.text
        await terminal.press("right_square_bracket right_square_bracket")
        assert "write" in terminal.selected
        await terminal.press("escape")
        assert "◁" not in terminal.text


async def test_every_row_of_the_incident_has_dependencies_to_show():
    async with exploring(size=(100, 70)) as terminal:
        await terminal.press("m p d")
        await terminal.shows("awaited by nothing")
        navigator = terminal.app.screen.navigator
        for row in range(len(navigator.outline.nodes)):
            navigator.select(row)
            assert navigator.node not in (*navigator.dependencies.awaited, *navigator.dependencies.waiting)


def requests_in_turn(slow=None, failed=None):
    root = agent("a", 0, 10_000)
    caller, spans, at = tool("get_customer", 0, 10_000, root), [], 0
    for number in range(29):
        end, error = at + (2000 if number == slow else 250), "503" if number == failed else None
        spans.append(span(f"GET /orders/{number}", at, end, caller, kind=SpanKind.CLIENT, error=error))
        spans.append(span("SELECT", at + 1, end - 1, spans[-1]))
        at = end
    return analysed(root, caller, *spans)


async def test_a_series_is_one_row_with_its_count_until_each_is_asked_for():
    async with exploring(requests_in_turn(), (100, 80)) as terminal:
        assert len(terminal.waterfall) == 3 and "7.2 s" in terminal.row("29× GET /orders/{id}")
        await terminal.press("m end enter")
        assert "29 in turn, 7.2 s in all: 250 ms each" in terminal.text
        await terminal.press("escape p")
        assert sum("GET /orders/" in row for row in terminal.waterfall) == 29


@pytest.mark.parametrize("odd", [{"slow": 0}, {"slow": 7}, {"failed": 7}])
async def test_a_member_that_stands_out_keeps_its_own_row(odd):
    async with exploring(requests_in_turn(**odd), (120, 40)) as terminal:
        assert terminal.row("29× ") and terminal.row(f"GET /orders/{next(iter(odd.values()))} ")


async def test_the_waterfall_has_half_of_a_small_screen_and_sub_rows_give_way():
    async with exploring() as terminal:
        assert len(terminal.waterfall) >= 12
        assert "tool execution" in terminal.text
        await terminal.press("tab end")
        assert not any(line[1:].startswith("  likely") for line in terminal.lines)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_the_header_says_whose_run_it_is(size):
    root = agent("support", 0, 1000, None, {"user.id": "u-7", "session.id": "s-1", "service.version": "2.4.0"})
    async with exploring(analysed(root, chat(0, 1000, root)), size) as terminal:
        assert "user u-7 · s-1 · version 2.4.0" in terminal.lines[0]


async def test_an_agents_detail_has_its_own_question_and_answer():
    root, request = turn_root(0), asks("research", {"about": "tides"})
    prompt = [user("Hi"), assistant("Hello"), user("When is high tide?")]
    caller = tool("research", 100, 400, root)
    helper = agent("helper", 100, 400, caller)
    spans = (
        exchange(0, root, prompt, request),
        exchange(100, helper, [user("Look up the tides")], assistant("At noon")),
        exchange(400, root, [*prompt, request, result("At noon")], assistant("High tide is at noon")),
    )
    async with exploring(analysed(root, caller, helper, *spans), span=0) as terminal:
        assert "asked   When is high tide?" in terminal.text and "answer  High tide is at noon" in terminal.text
        await terminal.press("down down down")
        assert "asked   Look up the tides" in terminal.text and "answer  At noon" in terminal.text
