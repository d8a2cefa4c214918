import random

import pytest
from msgspec.structs import replace

from agenttop.fleet.diff.gate import apply_gate
from agenttop.fleet.diff.intervals import compare_means, compare_percentiles, mean_of
from tests.fleet.traffic import SECONDS_APART, Traffic, by_name, compared, numbered, write
from tests.support import EPOCH_NS, agent, chat, span, tool


@pytest.fixture
def diff(cli, tmp_path):
    def run(base, new, *options):
        return cli("diff", base.write(tmp_path / "base.jsonl"), new.write(tmp_path / "new.jsonl"), *options)

    return run


def causes(finished):
    return {each["metric"]: each["cause"] for each in finished.json["gate"]["regressions"]}


def test_two_runs_against_two_have_no_verdict_and_no_arrows(diff):
    out = diff(Traffic(runs=2), Traffic(runs=2, seed=2, factors={"web_search": 9})).out
    assert out.startswith("Too few runs to tell (2 vs 2): p50 +")
    assert "▲" not in out


def test_a_tool_slowed_by_45_percent_is_named_and_fails_the_gate(diff):
    finished = diff(Traffic(), Traffic(seed=2, factors={"web_search": 1.45}), "--fail-over", "10%")
    assert finished.code == 1
    assert "Cause: web_search" in finished.out
    assert "Cause: web_search" in finished.err


def test_the_interval_of_a_slowed_tool_holds_the_true_change(diff):
    finished = diff(Traffic(), Traffic(seed=2, factors={"web_search": 1.45}), "--json")
    call = by_name(finished.json["operations"])["web_search"]["call_ms"]
    assert finished.code == 0
    assert 0 < call["interval"][0] < 0.45 * 1500 < call["interval"][1]
    assert finished.json["moved"][0]["name"] == "web_search"


def test_a_small_tool_that_slowed_is_named_though_the_gate_passes(diff):
    finished = diff(Traffic(), Traffic(seed=2, factors={"run_sql": 1.45}), "--fail-over", "10%", "--json")
    assert finished.code == 0
    assert [each["name"] for each in finished.json["moved"]] == ["run_sql"]


@pytest.mark.parametrize("runs", [8, 25, 100])
def test_two_samples_of_one_distribution_pass_the_gate(runs):
    comparisons = [compared(Traffic(runs, seed), Traffic(runs, seed + 100)) for seed in range(6)]
    assert all(apply_gate(comparison, 0.1).passed for comparison in comparisons)
    assert sum(bool(comparison.moved) for comparison in comparisons) <= 1


@pytest.mark.parametrize("share", [None, 0.5, 0.95])
def test_an_interval_seldom_takes_noise_for_a_change(share):
    chance, alarms = random.Random(1), 0
    for _ in range(50):
        base, new = (sorted(chance.lognormvariate(0, 0.6) for _ in range(60)) for _ in range(2))
        by_mean = compare_means(mean_of(base), mean_of(new), 0.01)
        alarms += (compare_percentiles(base, new, share, 0.01) if share else by_mean).moved
    assert alarms <= 2


def test_the_interval_of_a_mean_is_that_of_students_t():
    base, new = [1, 2, 3, 4, 5, 6], [11, 12, 13, 14, 15, 16]
    margin = 2.228 * (2 * 3.5 / 6) ** 0.5
    assert compare_means(mean_of(base), mean_of(new), 0.05).interval == pytest.approx(
        (10 - margin, 10 + margin), abs=0.02
    )


def test_a_regression_in_the_tail_alone_fails_the_gate(diff):
    new = Traffic(150, seed=2, factors={"run_sql": 20}, affected=0.12)
    found = causes(diff(Traffic(150), new, "--fail-over", "10%", "--json"))
    assert found["p95"] == "run_sql"
    assert "p50" not in found


def test_a_proven_cause_fails_the_gate_where_the_totals_are_too_noisy(cli, tmp_path):
    def runs(name, tool_ms):
        spans = []
        for run in range(10):
            model_ms = 500 * (run + 1)
            root = span("main", 0, model_ms + tool_ms + run, **numbered(run))
            spans += [root, chat(0, model_ms, root), tool("look", model_ms, model_ms + tool_ms + run, root)]
        return write(tmp_path / name, spans)

    finished = cli("diff", runs("a.jsonl", 2000), runs("b.jsonl", 2900), "--fail-over", "10%", "--json")
    assert finished.json["wall_ms"]["p50"]["direction"] == "noise"
    assert (finished.code, causes(finished)["p50"]) == (1, "look")
    assert [each["name"] for each in finished.json["moved"]] == ["look"]


def test_a_rise_in_cost_fails_the_gate_and_names_the_model(diff):
    finished = diff(Traffic(), Traffic(seed=2, prompt_tokens=3000), "--fail-over", "10%", "--json")
    assert (finished.code, causes(finished)) == (1, {"cost": "gpt-4o"})
    assert finished.json["input_tokens"]["change"] == pytest.approx(2000, rel=0.05)


def test_an_improvement_or_a_rise_under_the_threshold_passes(diff):
    slow = Traffic(seed=2, factors={"web_search": 1.45})
    faster = diff(slow, Traffic(), "--fail-over", "10%")
    assert (faster.code, faster.out[:6]) == (0, "Faster")
    assert diff(Traffic(), slow, "--fail-over", "80%").code == 0


def test_an_unknown_cost_is_no_improvement_and_tokens_stand_in(diff):
    finished = diff(Traffic(), Traffic(seed=2, model="home-made", prompt_tokens=3000), "--fail-over", "10%", "--json")
    cost = finished.json["cost_usd"]
    assert (cost["new"], cost["direction"]) == (None, "unknown")
    assert (finished.code, causes(finished), finished.json["gate"]["unchecked"]) == (
        1,
        {"tokens": "home-made"},
        ["cost"],
    )
    assert "could not check cost" in finished.err


@pytest.mark.parametrize(("tokens", "direction"), [(500, "unknown"), (5000, "up")])
def test_a_partly_known_cost_can_prove_a_rise_and_never_a_fall(cli, tmp_path, tokens, direction):
    root = agent("a", 0, 200)
    base = write(tmp_path / "base.jsonl", [root, chat(0, 100, root)])
    new = [root, chat(0, 100, root, tokens=(tokens, 100)), chat(100, 200, root, model="home-made")]
    assert cli("diff", base, write(tmp_path / "new.jsonl", new), "--json").json["cost_usd"]["direction"] == direction


def test_model_spans_that_went_missing_are_no_saving(cli, tmp_path):
    root = agent("a", 0, 200)
    base, new = write(tmp_path / "a.jsonl", [root, chat(0, 100, root)]), write(tmp_path / "b.jsonl", [root])
    assert cli("diff", base, new, "--json").json["cost_usd"]["direction"] == "unknown"


def test_tools_that_appeared_or_vanished_are_listed_and_a_renamed_one_is_no_cause(diff):
    base = Traffic(factors={"run_sql": 10})
    new = Traffic(seed=2, last_tool="run_query", factors={"run_query": 10, "web_search": 1.8})
    finished = diff(base, new, "--fail-over", "10%", "--json")
    assert (finished.json["tools_appeared"], finished.json["tools_vanished"]) == (["run_query"], ["run_sql"])
    assert causes(finished)["p50"] == "web_search"


def test_two_single_traces_have_no_interval_and_the_gate_takes_the_plain_change(cli, tmp_path):
    def trace(name, calls):
        root = agent("a", 0, 600 + 200 * calls)
        tools = [tool("look", 600 + 200 * n, 800 + 200 * n, root) for n in range(calls)]
        return write(tmp_path / name, [root, chat(0, 600, root), *tools])

    base, new = trace("a.jsonl", 2), trace("b.jsonl", 3)
    finished = cli("diff", base, new, "--fail-over", "19%", "--json")
    wall = finished.json["wall_ms"]["p50"]
    assert (wall["base"], wall["new"], wall["interval"]) == (1000, 1200, None)
    assert (finished.code, causes(finished)) == (1, {"p50": "look"})
    assert finished.json["tool_calls_per_turn"]["change"] == 1
    assert "no confidence interval" in finished.json["warnings"][0]
    assert cli("diff", base, new, "--fail-over", "20%").code == 0


def test_one_trace_is_judged_by_the_spread_of_the_many(diff):
    assert diff(Traffic(), Traffic(1, seed=2), "--fail-over", "1%").code == 0
    assert diff(Traffic(), Traffic(1, seed=2, factors={"web_search": 4}), "--fail-over", "1%").code == 1


def test_time_that_is_split_on_one_side_only_has_not_moved(diff):
    phases = diff(Traffic(2, first_tokens=False), Traffic(2), "--json").json["phases"]
    assert "decode" not in phases
    assert phases["llm_unsplit"]["critical_ms"]["direction"] == "same"


def test_the_sides_can_be_time_windows_of_one_file(cli, tmp_path):
    later = Traffic(40, seed=2, factors={"web_search": 2}, first_run=60)
    path = write(tmp_path / "day.jsonl", Traffic().spans() + later.spans())
    border = EPOCH_NS // 10**9 + 60 * SECONDS_APART
    result = cli("diff", f"..{border}", f"{border}..", "--file", path, "--json").json
    assert (result["base"]["trace_count"], result["new"]["trace_count"]) == (60, 40)
    assert result["moved"][0]["name"] == "web_search"


def test_a_trace_on_the_border_of_two_windows_counts_where_it_began(cli, tmp_path):
    border = EPOCH_NS // 10**9 + SECONDS_APART + 1
    result = cli("diff", f"..{border}", f"{border}..", "--file", Traffic(5).write(tmp_path / "t.jsonl"), "--json").json
    assert (result["base"]["trace_count"], result["new"]["trace_count"]) == (2, 3)


def test_the_sides_can_be_ids_in_one_file(cli, tmp_path):
    spans = Traffic(3).spans()
    base, _, new = (each for each in spans if each.parent_id is None)
    wall = cli("diff", base.trace_id, new.trace_id[:8], "--file", write(tmp_path / "t.jsonl", spans), "--json").json
    assert wall["wall_ms"]["p50"]["change"] == pytest.approx((new.duration_ns - base.duration_ns) / 1e6)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("1h..2h", "1h..now"), 2, "write the earlier time first"),
        (("soon..now", "1h..now"), 2, "'soon'"),
        (("2001-01-01..2001-01-02", "t.jsonl"), 3, "2001-01-01..2001-01-02: no traces"),
        (("t.jsonl", "missing.jsonl"), 2, "missing.jsonl"),
        (("-", "-"), 2, "only one side"),
        (("t.jsonl", "t.jsonl", "--fail-over", "0.1"), 2, "such as 10%"),
    ],
)
def test_a_bad_side_or_threshold_gets_a_clear_error(cli, tmp_path, monkeypatch, arguments, code, message):
    monkeypatch.chdir(tmp_path)
    Traffic(2).write(tmp_path / "t.jsonl")
    finished = cli("diff", *arguments, "--file", "t.jsonl")
    assert (finished.code, finished.out) == (code, "")
    assert message in finished.err


def test_the_same_input_gives_the_same_answer_with_names_as_text(diff):
    first, second = (diff(Traffic(), Traffic(seed=2, last_tool="\x1b[2J<b>"), "--markdown").out for _ in range(2))
    assert first == second
    assert "\\<b\\>" in first
    assert "\x1b" not in first


def test_a_run_that_looks_faster_because_it_never_ended_is_warned_of(cli, tmp_path):
    root = agent("a", 0, 9000)
    base = write(tmp_path / "base.jsonl", [root, chat(0, 500, root)])
    new = write(tmp_path / "new.jsonl", [replace(root, end_ns=0), chat(0, 500, root)])
    warnings = cli("diff", base, new, "--json").json["warnings"]
    assert any("the run's end, are missing from 1 of 1 new trace" in warning for warning in warnings)
