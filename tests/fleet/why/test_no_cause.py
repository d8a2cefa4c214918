"""What is only chance, was always so, comes every day or lies off the critical path is no cause."""

from math import cos, pi
from random import Random

import pytest
from msgspec.structs import replace

from agenttop.demo.simulation import ToolBehaviour
from tests.fleet.why.service import ONSET, Service, minute_of, planted, run_with, tool_with

DAY = 1440


def busy(minute):
    """From 0.2 at midnight to 1 at noon."""
    return 0.6 - 0.4 * cos(2 * pi * minute / DAY)


def two_days(flood=1):
    chance = Random(2)
    minutes = sorted(chance.uniform(0, 2 * DAY) for _ in range(700 * flood))
    return [at for at in minutes if chance.random() < busy(at) / (1 if at > 2 * DAY - 600 else flood)]


@pytest.mark.parametrize("seed", range(3))
def test_a_quiet_service_has_no_cause_and_its_release_is_mentioned(seed):
    answer = Service(seed=seed).why()

    assert (answer["causes"], answer["summary"]) == ([], "No rise in latency, cost or failures beyond chance.")
    assert [release["value"] for release in answer["releases"]] == ["2"]


def test_a_tenant_that_was_always_slow_is_standing_and_no_change():
    answer = Service(planted(tool_with("search", ms=6000), {"tenant.id": "acme"}, since=0)).why("latency")

    [standing] = answer["standing"]
    assert answer["causes"] == []
    assert (standing["where"], standing["operation"]) == ({"tenant.id": "acme"}, "search")
    assert standing["started_unix_ms"] is None


def test_an_improvement_is_no_cause():
    assert Service(planted(tool_with("search", ms=6000), since=0, until=ONSET)).why()["causes"] == []


def test_a_slower_tool_that_holds_nothing_up_is_harmless():
    def fault(usual, labels, minute):
        audit = ToolBehaviour(40 if minute >= ONSET else 5, stall_rate=0)
        return replace(usual, tools={**usual.tools, "audit": audit})

    answer = Service(fault).why()

    assert answer["causes"] == []
    assert [change["operation"] for change in answer["harmless"]] == ["audit"]


def test_one_conversation_that_went_astray_is_named_and_is_no_change_in_the_service():
    def fault(usual, labels, minute):
        if minute < 115:
            return replace(usual, attributes=labels | {"session.id": f"s{minute}"})
        return replace(usual, prompt_tokens=round(9000 * (minute - 114)), attributes=labels | {"session.id": "long"})

    answer = Service(fault).why("cost")

    assert [(cause["where"], cause["runaway"]) for cause in answer["causes"]] == [({"session": "long"}, True)]
    assert answer["top_sessions"][0]["name"] == answer["growing_contexts"][0]["session"] == "long"


def test_the_rhythm_of_the_day_is_no_incident():
    def slower_at_noon(usual, labels, minute):
        return replace(usual, token_ms=10 + 6 * busy(minute))

    assert Service(slower_at_noon, starts=two_days()).why()["causes"] == []


def test_a_hump_of_traffic_in_one_day_is_said_to_be_perhaps_its_rhythm():
    chance = Random(1)
    summary = Service(starts=sorted(chance.triangular(0, 360, 120) for _ in range(400))).why("cost")["summary"]

    assert "may be just the day's rhythm. Runs are as they were" in summary


def test_a_flood_is_found_beside_the_rhythm_of_the_day():
    [cause] = Service(starts=two_days(flood=4)).why("cost")["causes"]

    assert cause["mechanism"] == "traffic"
    assert "rhythm" not in cause["message"]
    assert minute_of(cause["started_unix_ms"]) == pytest.approx(2 * DAY - 600, abs=90)


def test_too_few_runs_are_said_to_be_too_few():
    fault = planted(run_with(pause_ms=3000))

    assert Service(fault, runs=8).why()["summary"].startswith("Too few runs to tell")
    assert "would miss most faults" in Service(runs=40).why()["warnings"][0]


def test_three_extreme_runs_are_a_lead_and_no_cause():
    slow = planted(tool_with("search", ms=20_000), since=117)
    answer = Service(lambda usual, *run: slow(replace(usual, most_turns=6), *run), starts=range(120)).why("latency")

    assert answer["causes"] == []
    assert [(lead["operation"], lead["runs"]) for lead in answer["unproven"]] == [("search", 3)]
    assert "lead" in answer["summary"]


def test_an_unknown_price_is_not_searched_as_zero():
    answer = Service(planted(run_with(model="house-model"), since=0, until=ONSET)).why("cost")

    assert [cause for cause in answer["causes"] if cause["mechanism"] != "traffic"] == []
    assert any("price" in warning for warning in answer["warnings"])
