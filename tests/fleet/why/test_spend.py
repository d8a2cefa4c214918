"""A rise in spend is put down to the user, the conversation or the kind of run that made it."""

from itertools import count

import pytest
from msgspec.structs import replace

from agenttop.fleet.why.explain import conditions_of, explain
from agenttop.fleet.why.result import Metric
from agenttop.render.why.context import spenders_texts
from agenttop.render.why.sentences import headline
from agenttop.runs.filters import Filters
from tests.fleet.why.service import ONSET, Service, minute_of
from tests.support import EPOCH_NS


def with_users(since=ONSET, until=10**6, heavy_users=("hog",)):
    """Every fifth run of the stretch has a long prompt, in two conversations for each heavy user."""
    numbers = count()

    def fault(usual, labels, minute):
        number = next(numbers)
        if since <= minute < until and number % 5 == 0:
            user = heavy_users[number // 5 % len(heavy_users)]
            identity = {"user.id": user, "session.id": f"{user}-{number % 4 > 0}"}
            return replace(usual, prompt_tokens=90_000, attributes=labels | identity)
        user = "hog" if number % 5 == 0 else f"u{number % 31}"
        return replace(usual, attributes=labels | {"user.id": user, "session.id": f"s{number}"})

    return Service(fault)


def stretch(begin, end):
    return (EPOCH_NS + begin * 60 * 10**9, EPOCH_NS + end * 60 * 10**9)


def test_a_user_who_makes_most_of_the_rise_is_the_cause():
    service = with_users()

    answer = service.why("cost")

    [cause] = answer["causes"]
    assert (cause["where"], cause["mechanism"], cause["runaway"]) == ({"user": "hog"}, "more_tokens", True)
    assert minute_of(cause["started_unix_ms"]) == pytest.approx(ONSET, abs=5)
    assert (cause["ended_unix_ms"], answer["unproven"]) == (None, [])
    assert cause["share"] > 0.9
    assert "user=hog accounts for" in answer["summary"]


def test_a_runaway_that_stopped_says_when():
    [cause] = with_users(40, 70).why("cost")["causes"]

    assert [minute_of(cause[key]) for key in ("started_unix_ms", "ended_unix_ms")] == pytest.approx([40, 70], abs=5)


def test_a_user_who_always_spent_most_is_no_cause():
    assert with_users(since=0).why("cost")["causes"] == []


def test_a_short_conversation_of_ordinary_turns_is_no_runaway():
    def fault(usual, labels, minute):
        return replace(usual, attributes=labels | {"session.id": "chat" if minute % 1 else f"s{minute}"})

    starts = sorted([*range(120), *(100.05 + turn / 2 for turn in range(12))])

    assert Service(fault, starts=starts).why("cost")["causes"] == []


def test_in_a_chosen_stretch_the_runaway_and_the_top_spenders_are_of_that_stretch():
    runs = with_users().runs()

    found = explain(runs, [Metric.COST], stretch(90, 120))

    [cause] = found.causes
    listed = runs.where(Filters(since_ns=cause.started_ns, began_in_window=True).narrowed(*conditions_of(cause)))
    # A fifth of the 50 runs of half an hour.
    assert (cause.runs, len(listed), found.top_users[0].runs) == (10, 10, 10)
    assert next(spenders_texts(found)).startswith("Users that spent most in this stretch: hog")


def test_a_large_rise_with_no_cause_is_not_headlined_as_nothing():
    found = explain(with_users(114, heavy_users="abc").runs(), [Metric.COST], stretch(114, 120))

    assert found.causes == []
    assert headline(found).startswith("Spend is up")


def test_a_shift_to_dearer_runs_says_that_spend_rose_and_traffic_did_not():
    numbers = count()

    def fault(usual, labels, minute):
        if next(numbers) % (2 if minute >= ONSET else 10):
            return None
        return replace(usual, prompt_tokens=30_000, attributes=labels | {"tenant.id": "orbit"})

    cause = Service(fault, runs=400).why("cost")["causes"][0]

    for words in ("spend is up", "greater share of tenant.id=orbit", "runs are dearer", "took the place of other runs"):
        assert words in cause["message"]
