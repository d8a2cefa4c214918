from datetime import UTC, datetime

import pytest

from agenttop.model.errors import InputError
from agenttop.runs.filters import Filters
from agenttop.runs.times import parse_window
from agenttop.tui.shell.filter_line import filter_text, starting_in, window_text, with_filter


def ns(day, hour, minute=0):
    return int(datetime(2026, 3, day, hour, minute, tzinfo=UTC).timestamp()) * 10**9


@pytest.mark.parametrize(
    "filters",
    [
        Filters.parse(where=["tenant.id=big co", "wall>5s", "error~it's --errors"]),
        Filters.parse(service="a b", agent="x", session="s", slower_than="1.5s", errors=True, limit=7),
        Filters.parse(traceql='{ span.a = "b c" && duration > 1s }', where=["user!=u-1"]),
    ],
)
def test_the_line_that_is_offered_gives_the_same_filters(filters):
    assert with_filter(Filters(), filter_text(filters)) == filters


def test_a_new_line_keeps_the_window_and_nothing_else():
    before = Filters.parse(since="2026-03-17", agent="x", where=["a=1"])
    assert with_filter(before, "--where b=2") == Filters.parse(since="2026-03-17", where=["b=2"])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("--limit many", "a number of runs"), ("--agent", "with a value"), ("a='b", "not closed"), ("wall>5", "its unit")],
)
def test_a_bad_line_says_what_is_wrong(line, complaint):
    with pytest.raises(InputError, match=complaint):
        with_filter(Filters(), line)


@pytest.mark.parametrize(
    ("text", "since_ns", "end_ns"),
    [
        ("2h", ns(17, 12, 30), None),
        ("2h..1h", ns(17, 12, 30), ns(17, 13, 30)),
        ("14:00..15:00", ns(17, 14), ns(17, 15)),
        ("23:00..01:00", ns(16, 23), ns(17, 1)),
        ("..2026-03-17T09:00", None, ns(17, 9)),
        ("all", None, None),
    ],
)
def test_a_window_is_read_from_the_present_and_leaves_out_its_end(text, since_ns, end_ns):
    window = parse_window(text, ns(17, 14, 30))
    assert window == (since_ns, end_ns and end_ns - 1)
    assert parse_window(window_text(*window), 0) == window


def test_a_window_that_ends_before_it_starts_is_refused():
    with pytest.raises(InputError, match="is not before the end"):
        parse_window("1h..2h", ns(17, 14))


def test_a_stretch_never_widens_the_window():
    narrowed = starting_in(Filters(since_ns=20, until_ns=50), 10, 40)
    assert (narrowed.since_ns, narrowed.until_ns, narrowed.began_in_window) == (20, 39, True)
