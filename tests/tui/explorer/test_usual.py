"""A run beside the others of its set, in which `lookup` takes 0.8 s and the model about 10 s."""

import pytest

from agenttop.config.settings import Settings
from agenttop.fleet.usual import usual_durations
from agenttop.runs.filters import Filters
from agenttop.runs.repository import TraceRepository
from agenttop.tui.explorer.opening import open_run
from agenttop.tui.explorer.prepared import prepare, prepare_in
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.context import Context
from tests.support import agent, analysed, at, chat, group_traces, tool
from tests.tui.driving import running

SLOW = f"{99:032x}"


def run(number, lookup_ms=800, model_ms=10_000, **fields):
    root = agent("a", 0, lookup_ms + model_ms, trace_id=f"{number:032x}")
    return [root, tool("lookup", 0, lookup_ms, root, **fields), chat(lookup_ms, lookup_ms + model_ms, root)]


def repository_of(*runs):
    return TraceRepository(Settings(), lambda *_: group_traces(span for spans in runs for span in spans), "test")


def usual_for(spans, *others):
    """Of the agent, the tool and the model."""
    found = usual_durations(analysed(*spans), repository_of(spans, *others).runs(Filters()))
    return [found.get(span) for span in range(3)]


@pytest.mark.parametrize("filters", [Filters(), Filters.parse(where=["wall>15s"])])
async def test_the_unusual_operation_leads_also_when_the_list_holds_only_slow_runs(filters):
    repository = repository_of(*map(run, range(1, 10)), *(run(number, 9000) for number in range(96, 100)))
    context = Context(Settings(), repository, filters, runs=repository.runs(filters))
    async with running(lambda: open_run(context, SLOW), context=context) as terminal:
        await terminal.shows("1 lookup took 9.0 s, usually 800 ms")
        assert "What to fix first" in terminal.text and "lookup holds" not in terminal.text
        assert "9.0 s  800 ms" in terminal.row("lookup") and "10.0 s  10.0 s" in terminal.row("gpt-4o")
        await terminal.press("1")
        assert "lookup" in terminal.selected and "800 ms, the median of 12 calls" in terminal.text


async def test_a_run_that_opened_at_once_learns_what_is_usual_later():
    context, alone = Context(Settings(), repository_of(*map(run, range(1, 6)))), analysed(*run(99, 9000))
    screen = ExplorerScreen(prepare(alone), refine=lambda: prepare_in(context, alone.trace))
    async with running(lambda: screen, context=context) as terminal:
        await terminal.shows("1 lookup took 9.0 s, usually 800 ms")
        assert "800 ms" in terminal.row("lookup")


def test_an_agent_is_not_blamed_for_its_slow_tool():
    whole, lookup, model = usual_for(run(99, 30_000), *map(run, range(1, 6)))

    assert (whole.exceeded, whole.own_excess_ns) == (True, 0)
    assert lookup.own_excess_ns == 29_200_000_000
    assert not model.exceeded


def test_an_operation_that_varies_widely_needs_more_to_be_unusual():
    varied = [run(number, lookup_ms) for number, lookup_ms in enumerate((200, 400, 800, 1600, 3200), 1)]

    assert [usual_for(run(99, lookup_ms), *varied)[1].exceeded for lookup_ms in (3000, 9000)] == [False, True]


def test_failed_calls_and_too_few_runs_say_nothing_of_what_is_usual():
    failing = [run(number, 5, error="503") for number in range(3, 9)]

    assert usual_for(run(99), run(1), run(2), *failing)[1] is None


def test_after_a_drill_down_to_a_fault_what_is_usual_comes_from_before_it():
    def later(number):
        root = agent("a", 60_000, 79_000, trace_id=f"{number:032x}")
        return [root, tool("lookup", 60_000, 69_000, root)]

    repository = repository_of(*map(run, range(1, 11)), *map(later, range(70, 100)))
    context = Context(Settings(), repository, Filters(since_ns=at(60_000), began_in_window=True))

    assert prepare_in(context, repository.trace(SLOW)).usual[1].median_ns == 800_000_000
