"""Each recorded incident and the planted demo, solved from one launch at 80x24, by keys alone."""

from tests.support import DATA
from tests.tui.driving import launched

INCIDENTS = DATA / "incidents"


def overview_of(name):
    return launched("why", INCIDENTS / f"{name}.jsonl.gz")


def first_cause(terminal):
    """Its words, and whatever else shows below the charts."""
    below = terminal.lines[terminal.lines.index(terminal.selected) : -1]
    return " ".join(word for line in below for word in line[1:-1].split())


async def test_the_demo_goes_from_the_overview_to_the_guilty_span_in_two_keys():
    async with launched("demo", "--fleet") as terminal:
        await terminal.shows("▌1.")
        assert all(fact in first_cause(terminal) for fact in ("tenant.id=acme", "search_docs", "15:1"))
        await terminal.go("enter", "[Runs]")
        assert "tenant.id=acme" in terminal.lines[1] and "acme-" in terminal.selected
        await terminal.go("enter", "Waterfall")
        assert "search_docs" in terminal.selected and "usually" in terminal.text
        await terminal.go("escape escape", "[Overview]")


async def test_canary_leads_to_the_requests_that_the_release_sends_in_turn():
    async with overview_of("canary") as terminal:
        await terminal.shows("▌1.")
        assert "◆2.4.0" in terminal.text and all(fact in first_cause(terminal) for fact in ("2.4.0", "get_customer"))
        await terminal.go("enter", "1d34607c")
        await terminal.go("enter", "Waterfall")
        assert "get_customer" in terminal.selected and terminal.row("29× GET")
        await terminal.go("escape escape C", "version=2.4.0")
        await terminal.go("enter", "Waterfall")
        assert "get_customer" in terminal.selected and "x usual" in terminal.text


async def test_night_shows_the_cache_misses_the_loop_the_growing_context_and_the_wrong_refund():
    async with overview_of("night") as terminal:
        await terminal.shows("▌1.")
        assert all(fact in first_cause(terminal) for fact in ("23:00", "2.6.0", "cache", "94%"))
        await terminal.down_to("e6b75764")
        await terminal.go("e", "↻ loop")
        await terminal.go("escape", "[Overview]")
        await terminal.down_to("issue_refund")
        await terminal.go("t", "Session conv-3c1b04 · user u-1042")
        assert all(fact in terminal.text for fact in ('"total":490.0', '"amount":49.0', "✗ tool", "refunded $49.00"))
        await terminal.go("escape home", "[Overview]")
        await terminal.down_to("conv-6f0ae9")
        await terminal.go("enter", "session=conv-6f0ae9")
        assert " 8 runs" in terminal.lines[0]


async def test_rate_limits_leads_to_the_attempts_that_failed():
    async with overview_of("rate-limits") as terminal:
        await terminal.shows("▌1.")
        assert all(fact in first_cause(terminal) for fact in ("03:06", "gpt-4o", "429"))
        await terminal.go("enter", "[Runs]")
        await terminal.go("enter", "Waterfall")
        assert "gpt-4o" in terminal.selected and "✗ POST" in terminal.text


async def test_live_shows_the_storm_the_loop_the_hang_and_the_endless_paging():
    async with overview_of("live") as terminal:
        await terminal.shows("▌1.")
        assert all(fact in first_cause(terminal) for fact in ("04:40", "gpt-4o", "429"))
        for listed, finding in (("5ed8c10c", "get_order"), ("711e21cf", "print_label"), ("u-1021", "search_orders")):
            await terminal.press("home")
            await terminal.down_to(listed)
            await terminal.go("enter", "[Runs]")
            await terminal.go("enter", "What to fix first")
            assert finding in terminal.selected
            await terminal.go("escape escape", "[Overview]")
