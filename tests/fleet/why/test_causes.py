"""Each planted fault is found: when, who, where and how."""

from itertools import count

import pytest
from msgspec.structs import replace

from agenttop.fleet.why import explain as entry
from agenttop.fleet.why.errors import error_pattern, telling_words
from agenttop.fleet.why.result import ErrorGroup, Metric
from agenttop.render.why.sentences import cause_details, distinct_causes, error_text
from agenttop.runs.filters import Filters
from tests.fleet.why.service import MINUTES, ONSET, RELEASE, Service, minute_of, planted, run_with, tool_with

ACME, EU, NEW = {"tenant.id": "acme"}, {"cloud.region": "eu"}, {"service.version": "2"}
SLOW_SEARCH = tool_with("search", ms=9000)


@pytest.mark.parametrize(
    ("metric", "change", "where", "operation", "mechanism"),
    [
        ("latency", SLOW_SEARCH, {}, "search", "slower"),
        ("latency", SLOW_SEARCH, ACME | EU, "search", "slower"),
        ("latency", SLOW_SEARCH, {"tenant.id": ["acme", "hooli"]}, "search", "slower"),
        ("latency", run_with(token_ms=60), EU, "gpt-4.1", "slower"),
        ("latency", run_with(pause_ms=2000), EU, None, "slower"),
        ("latency", run_with(rate_limit_rate=0.4), {}, "gpt-4.1", "errors"),
        ("cost", tool_with("lookup", repeats=6), ACME, "lookup", "more_calls"),
        ("cost", tool_with("lookup", result_tokens=8000), ACME, "lookup", "more_tokens"),
        ("cost", run_with(answer_tokens=2000), EU, "gpt-4.1", "more_tokens"),
        ("cost", run_with(cache_hit_rate=0), EU, "gpt-4.1", "cache_misses"),
        ("cost", run_with(model="gpt-4"), EU, "gpt-4", "traffic"),
        ("failures", tool_with("lookup", error_rate=0.7), EU, "lookup", "errors"),
        ("failures", run_with(rejection_rate=0.7), ACME, None, "errors"),
    ],
)
def test_a_fault_is_named_with_its_start_and_two_runs(metric, change, where, operation, mechanism):
    service = Service(planted(change, where))

    [cause] = service.why(metric)["causes"]

    assert (cause["where"], cause["operation"], cause["mechanism"]) == (where, operation, mechanism)
    assert minute_of(cause["started_unix_ms"]) == pytest.approx(ONSET, abs=10)
    assert cause["ended_unix_ms"] is None
    assert cause["after"] > cause["before"]
    assert cause["example_trace_id"] in service.affected
    assert cause["normal_trace_id"] in {trace.trace_id for trace in service.traces} - service.affected


def test_the_evidence_has_the_planted_figures_and_a_nearby_release_is_cleared():
    [cause] = Service(planted(SLOW_SEARCH, ACME)).why("latency")["causes"]

    evidence = cause["evidence"][0]
    assert (evidence["before"], evidence["after"]) == pytest.approx((600, 9000), rel=0.3)
    assert cause["share"] > 0.8
    assert [release["value"] for release in cause["cleared"]] == ["2"]


def test_a_bad_release_is_blamed_from_its_first_run():
    service = Service(planted(SLOW_SEARCH, NEW, since=0))

    [cause] = service.why("latency")["causes"]

    first_ns = min(trace.spans[0].start_ns for trace in service.traces if trace.trace_id in service.affected)
    assert (cause["where"], cause["release"]["value"], cause["cleared"]) == (NEW, "2", [])
    assert cause["started_unix_ms"] == pytest.approx(first_ns / 1e6, abs=1)


def test_a_release_is_blamed_when_its_fault_strikes_some_runs_and_spares_its_first():
    turns = count()

    def every_other(usual):
        turn = next(turns)
        return replace(usual, pause_ms=3000) if turn > 2 and turn % 2 else None

    [cause] = Service(planted(every_other, NEW, since=0)).why("latency")["causes"]

    assert (cause["where"], cause["release"]["value"]) == (NEW, "2")


@pytest.mark.parametrize(
    ("metric", "change", "mechanism"),
    [
        ("latency", {"first_token_ms": 3000}, "slower"),
        ("latency", {"rate_limit_rate": 0.5}, "errors"),
        ("cost", {"answer_tokens": 4000}, "more_tokens"),
    ],
)
def test_a_new_model_is_compared_with_the_others(metric, change, mechanism):
    cause = Service(planted(run_with(model="gpt-4o", **change), NEW)).why(metric)["causes"][0]

    assert (cause["operation"], cause["mechanism"]) == ("gpt-4o", mechanism)


def test_a_new_caller_that_floods_the_service_is_named():
    def flood(usual, labels, minute):
        return replace(usual, attributes=labels | {"tenant.id": "bot"}) if minute % 1 else None

    answer = Service(flood, starts=sorted([*range(120), *(70.1 + number / 4 for number in range(199))])).why("cost")

    assert (answer["causes"][0]["where"], answer["causes"][0]["mechanism"]) == ({"tenant.id": "bot"}, "traffic")
    assert "new traffic" in answer["summary"]


def test_a_fault_that_ended_says_when():
    answer = Service(planted(SLOW_SEARCH, since=40, until=80)).why("latency")

    [cause] = answer["causes"]
    assert [minute_of(cause[key]) for key in ("started_unix_ms", "ended_unix_ms")] == pytest.approx([40, 80], abs=3)
    assert " until " in answer["summary"]


def test_two_faults_at_once_are_both_reported_the_weightier_first():
    search, pauses = planted(tool_with("search", ms=20_000), ACME), planted(run_with(pause_ms=800), EU)

    def both(usual, *run):
        return pauses(search(usual, *run) or usual, *run) or search(usual, *run)

    causes = Service(both).why("latency")["causes"]

    assert [(cause["where"], cause["operation"]) for cause in causes] == [(ACME, "search"), (EU, None)]
    assert sum(cause["share"] for cause in causes) == pytest.approx(1, abs=0.2)


def by_agent(usual, labels):
    """The agent `faq` is quick and cheap, and has a tool of its own."""
    if labels["team"] != "faq":
        return replace(usual, attributes={"cloud.region": labels["cloud.region"]}, extra_turns=2)
    tools, attributes = {"kb": usual.tools["lookup"]}, {"cloud.region": labels["cloud.region"]}
    return replace(usual, agent="faq", model="gpt-4.1-nano", tools=tools, attributes=attributes, most_turns=1)


AGENTS = {"team": ("faq", "claims", "quotes"), "cloud.region": ("eu", "us")}


def test_an_agent_that_moves_to_the_model_of_the_rest_is_named_with_its_own_prices():
    def fault(usual, labels, minute):
        moves = minute >= ONSET and labels["cloud.region"] == "us"
        return replace(by_agent(usual, labels), model="gpt-4.1") if moves else by_agent(usual, labels)

    [cause] = Service(fault, runs=400, keys=AGENTS).why("cost")["causes"]

    assert cause["where"] == {"gen_ai.agent.name": "faq", "cloud.region": "us"}
    assert "$0.100 → $2.00 a million" in cause["message"]


def test_a_fault_in_a_quick_agent_does_not_make_the_other_runs_seem_longer():
    def fault(usual, labels, minute):
        own = by_agent(usual, labels)
        return tool_with("kb", ms=9000)(own) if own.agent == "faq" and minute >= ONSET else own

    causes = Service(fault, runs=400, keys=AGENTS).why("latency")["causes"]

    assert [cause["operation"] for cause in causes] == ["kb"]


def test_runs_that_count_as_failed_for_looping_have_the_loop_as_their_one_cause():
    service = Service(planted(tool_with("lookup", repeats=6), ACME))
    runs = service.runs()

    found = entry.explain(runs)

    [cause] = distinct_causes(found)
    assert (cause.operation, cause.mechanism) == ("lookup", "more_calls")
    assert cause.metric is not Metric.FAILURES
    assert "a run that loops counts as failed" in " ".join(cause_details(cause, found))
    assert error_text(found.errors[0]).endswith("runs count as failed because they looped.")
    listed = runs.where(Filters().narrowed(*entry.conditions_of(found.errors[0])))
    assert {each.trace_id for each in listed.summaries()} <= service.affected
    assert len(listed) >= found.errors[0].runs


@pytest.mark.parametrize(
    ("messages", "condition"),
    [
        (["Timeout", "ReadTimeout after 3 s"], "error~timeout"),
        (["Request timed out", "deadline exceeded"], "error=*deadline exceeded*|*timed out*"),
    ],
)
def test_the_filter_for_timeouts_has_the_words_of_their_messages(messages, condition):
    assert error_pattern(messages[0]) == error_pattern(messages[1]) == "timeout"

    group = ErrorGroup("search", "timeout", 2, 2, 0, 0, "a", telling_words("timeout", messages))

    _, found = entry.conditions_of(group)
    assert str(found) == condition
    assert all(map(found.passes, messages))


def test_a_hundred_runs_are_enough_for_a_plain_fault():
    assert Service(planted(SLOW_SEARCH, EU), runs=100).why()["causes"][0]["where"] == EU


def test_the_field_of_an_argument_can_be_the_slice():
    def fault(usual, labels, minute):
        index = "archive" if int(minute * 1000) % 3 == 0 else "current"
        usual = replace(usual, arguments={"index": index})
        return SLOW_SEARCH(usual) if index == "archive" and minute >= ONSET else usual

    assert Service(fault).why("latency")["causes"][0]["where"] == {"arg.index": "archive"}


@pytest.mark.parametrize("key", ["app.answer.style", "session.type", "support.level"])
def test_a_setting_whose_name_sounds_like_an_outcome_can_be_the_slice(key):
    service = Service(planted(SLOW_SEARCH, {key: "b"}), runs=120, keys={key: ("a", "b")})

    assert service.why("latency")["causes"][0]["where"] == {key: "b"}


def test_a_status_that_only_restates_the_failure_is_never_the_slice():
    def fault(usual, labels, minute):
        fails = minute >= ONSET and int(minute * 1000) % 2
        status = {"http.response.status_code": "500" if fails else "200"}
        return replace(usual, rejection_rate=float(fails), attributes=labels | status)

    answer = Service(fault).why("failures")

    assert [cause["where"] for cause in answer["causes"] + answer["standing"]] == [{}]


def test_more_runs_are_traffic_and_the_parts_of_the_cost_add_up():
    starts = [number * 0.6 for number in range(100)] + [60 + number * 0.2 for number in range(300)]

    answer = Service(starts=starts).why("cost")

    [cause], split = answer["causes"], answer["cost_split"]
    assert (cause["mechanism"], cause["where"]) == ("traffic", {})
    assert cause["after"] / cause["before"] == pytest.approx(3, rel=0.2)
    parts = [split[name] for name in ("traffic", "model_mix", "calls", "tokens", "cache")]
    assert sum(parts) == pytest.approx(split["after"] - split["before"])
    assert parts[0] == pytest.approx(sum(parts), rel=0.2)


@pytest.mark.parametrize(("prompt", "changed"), [("You are terse.", True), ("You are a helpful assistant.", False)])
def test_a_lost_cache_names_the_system_prompt_only_if_that_changed(prompt, changed):
    fault = planted(run_with(cache_hit_rate=0, system_prompt=prompt), NEW, since=RELEASE)

    [cause] = Service(fault).why("cost")["causes"]

    assert (cause["mechanism"], cause["prompt_changed"], cause["tools_changed"]) == ("cache_misses", changed, False)


def test_the_conditions_of_a_cause_list_its_runs():
    runs = Service(planted(SLOW_SEARCH, ACME)).runs()
    [cause] = entry.explain(runs, [Metric.LATENCY]).causes

    listed = runs.where(Filters(since_ns=cause.started_ns, began_in_window=True).narrowed(*entry.conditions_of(cause)))

    assert len(listed) == cause.runs


def test_a_sample_finds_the_fault_scales_its_count_and_says_so(monkeypatch):
    monkeypatch.setattr(entry, "_SAMPLE", 200)
    service = Service(planted(run_with(pause_ms=3000), EU, since=MINUTES / 2), runs=500)

    answer = service.why("latency")

    assert answer["searched_count"] < 260
    assert answer["causes"][0]["where"] == EU
    assert answer["causes"][0]["runs"] == pytest.approx(len(service.affected), rel=0.25)
    assert any("sample" in warning for warning in answer["warnings"])
