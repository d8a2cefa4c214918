"""Incidents that were staged with a real framework against a scripted model server, so their causes are known."""

import re
from datetime import UTC, datetime

import pytest

from tests.support import DATA

CANARY, NIGHT, RATE_LIMITS, LIVE = (
    DATA / "incidents" / f"{name}.jsonl.gz" for name in ("canary", "night", "rate-limits", "live")
)
EVENING = ("2026-12-25T18:00Z..2026-12-25T22:00Z", "2026-12-25T23:00Z..", "--file", NIGHT)


def about(day, hour, minute, within_minutes=5):
    return pytest.approx(datetime(2026, 12, day, hour, minute, tzinfo=UTC).timestamp() * 1000, abs=within_minutes * 6e4)


def test_the_canary_sends_29_requests_in_place_of_one(cli):
    [cause] = cli("why", CANARY, "--json").json["causes"]

    assert (cause["where"], cause["operation"]) == ({"service.version": "2.4.0"}, "get_customer")
    assert (cause["mechanism"], cause["started_unix_ms"]) == ("more_calls", about(24, 14, 0))
    assert (cause["evidence"][0]["before"], cause["evidence"][0]["after"]) == pytest.approx((1, 29))


def test_the_night_loses_its_cache_to_a_system_prompt_and_one_conversation_grows(cli):
    answer = cli("why", NIGHT, "--json").json

    cause = answer["causes"][0]
    assert (cause["metric"], cause["mechanism"], cause["prompt_changed"]) == ("cost", "cache_misses", True)
    assert (cause["where"], cause["started_unix_ms"]) == ({"service.version": "2.6.0"}, about(25, 23, 0))
    assert (cause["evidence"][0]["before"], cause["evidence"][0]["after"]) == pytest.approx((0.06, 1), abs=0.01)
    assert answer["looped"]["example_trace_id"].startswith("e6b75764")
    [growth] = answer["growing_contexts"]
    assert (growth["session"], growth["turns"], round(growth["usd"], 2)) == ("conv-6f0ae9", 8, 0.72)


def test_the_rate_limits_are_counted_by_status(cli):
    causes = cli("why", RATE_LIMITS, "--json").json["causes"]

    assert {(each["operation"], each["mechanism"]) for each in causes} == {("gpt-4o", "errors")}
    assert {each["metric"] for each in causes} == {"latency", "failures"}
    assert causes[0]["started_unix_ms"] == about(26, 3, 6)
    assert {each["pattern"]: each["failed_attempts"] for each in causes[0]["errors"]} == {"429": 29, "5xx": 12}


def test_a_storm_that_passed_has_an_end_and_a_hung_run_is_named(cli):
    answer = cli("why", LIVE, "--json").json

    cause = answer["causes"][0]
    assert {each["metric"] for each in answer["causes"]} == {"latency", "failures"}
    assert answer["unfinished"]["example_trace_id"].startswith("711e21cf")
    assert (cause["mechanism"], cause["ended_unix_ms"]) == ("errors", about(26, 4, 42, 1))


def test_diff_calls_a_storm_of_429s_by_its_name(cli):
    answer = cli("diff", "..2026-12-26T03:06Z", "2026-12-26T03:06Z..", "--file", RATE_LIMITS, "--json").json

    assert answer["causes"][0]["mechanism"] == "errors"
    assert "429" in answer["moved"][0]["message"]
    assert "typical call" not in answer["moved"][0]["message"]


def test_diff_names_the_lost_cache_and_puts_no_arrow_beside_an_interval_that_spans_zero(cli):
    out = cli("diff", *EVENING).out

    assert "94% → 0% of input cached" in out
    assert "system prompt changed" in " ".join(out.split())
    assert [line for line in out.splitlines() if "▲" in line and re.search(r" -[\d.]+ ?\S* to \+", line)] == []


def test_the_tail_of_a_profile_names_the_canary(cli):
    assert "2.4.0" in " ".join(cli("profile", CANARY).out.split()).partition("slowest runs take")[2][:400]
