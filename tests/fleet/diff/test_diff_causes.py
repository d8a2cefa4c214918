import random

import pytest

from agenttop.fleet.diff.intervals import compare_percentiles
from tests.fleet.traffic import numbered, write
from tests.support import agent, chat, tool


def runs(count, search_ms=lambda run: 2000, query_ms=lambda run: 1400, serial=False, failing=0, **model):
    """A model call of 500 ms, then two tools. Each run's tools take as many ms more as its number."""
    spans = []
    for run in range(count):
        searched = 500 + search_ms(run) + run
        begun = searched if serial else 500
        queried = begun + query_ms(run) + run
        root = agent("a", 0, max(searched, queried), error="boom" if run < failing else None, **numbered(run))
        spans += [root, chat(0, 500, root, **model), tool("search", 500, searched, root)]
        spans.append(tool("query", begun, queried, root))
    return spans


def slow_in(count):
    return lambda run: 16_000 if run < count else 1400


@pytest.fixture
def diff(cli, tmp_path):
    def run(base, new, *options):
        return cli("diff", write(tmp_path / "a.jsonl", base), write(tmp_path / "b.jsonl", new), "--json", *options).json

    return run


def test_a_few_runs_far_beyond_the_base_fail_the_gate_with_their_own_figures(diff):
    result = diff(runs(100), runs(100, query_ms=slow_in(7)), "--fail-over", "20%")
    regression = result["gate"]["regressions"][0]
    assert (regression["metric"], regression["cause"]) == ("p95", "query")
    assert "in 7 of 100 runs a call takes about 16.0 s, against 1.5 s" in regression["message"]
    assert result["summary"].startswith("Slower: p95")
    assert [each["name"] for each in result["moved"]] == ["query"]


def test_a_tail_that_went_away_is_an_improvement(diff):
    assert diff(runs(100, query_ms=slow_in(7)), runs(100))["wall_ms"]["p95"]["direction"] == "down"


def test_a_rare_slow_mode_on_both_sides_is_seldom_taken_for_a_change():
    chance = random.Random(1)

    def sample():
        return sorted(chance.gauss(5, 0.5) + 15 * (chance.random() < 0.04) for _ in range(100))

    assert sum(compare_percentiles(sample(), sample(), 0.95, 0.01).moved for _ in range(60)) <= 2


def test_a_rise_that_may_be_noise_is_not_headlined_as_no_change(diff):
    result = diff(runs(40), runs(40, query_ms=slow_in(3)), "--fail-over", "20%")
    assert result["gate"]["passed"]
    assert result["summary"].startswith("Possibly slower: p95")
    assert all(wall["interval"][0] >= -wall["base"] for wall in result["wall_ms"].values() if wall)


def test_an_interval_never_reaches_below_nothing(diff):
    mean = diff(runs(6, query_ms=slow_in(1)), runs(6))["wall_ms"]["mean"]
    assert mean["interval"][0] == -mean["base"]


@pytest.mark.parametrize(("failing", "said"), [(30, True), (1, False)])
def test_a_fall_in_success_beyond_noise_leads_the_headline(diff, failing, said):
    result = diff(runs(50), runs(50, search_ms=lambda run: 1500, failing=failing))
    assert (result["success_rate"]["base"], result["success_rate"]["new"]) == (1, 1 - failing / 50)
    assert result["summary"].startswith("Success fell 100% → 40%" if said else "Faster")


def test_tools_that_now_run_in_sequence_are_not_called_slower(diff):
    message = diff(runs(20), runs(20, serial=True), "--fail-over", "20%")["gate"]["regressions"][0]["message"]
    assert "query: its calls are as before, but it no longer overlaps other work, adding 1.4 s" in message


def test_a_cause_adds_no_more_than_the_run_grew(diff):
    result = diff(runs(1), runs(1, query_ms=lambda run: 2300), "--fail-over", "5%")
    assert result["gate"]["regressions"][0]["message"].endswith("(1.4 s → 2.3 s), adding 300 ms to a run.")
    assert "(the whole run: +300 ms)" in result["moved"][0]["message"]


@pytest.mark.parametrize(
    "naming", [{"model": "gpt-4o-2024-08-06"}, {"attributes": {"gen_ai.response.model": "gpt-4o-0806"}}]
)
def test_one_model_under_two_names_is_no_swap(diff, naming):
    models = [each for each in diff(runs(2), runs(2, **naming))["operations"] if each["kind"] == "llm"]
    assert [(each["name"], each["status"]) for each in models] == [("gpt-4o", "both")]


def test_a_change_too_small_to_show_has_no_sign(cli, tmp_path):
    base, new = write(tmp_path / "a.jsonl", runs(1)), write(tmp_path / "b.jsonl", runs(1, tokens=(1001, 100)))
    assert " <$0.0001" in cli("diff", base, new).out


def test_the_operations_of_very_many_runs_come_from_a_sample_and_the_totals_from_all(diff, monkeypatch):
    monkeypatch.setattr("agenttop.fleet.diff.sampling._MOST_DETAILED_RUNS", 20)

    result = diff(runs(60), runs(60, search_ms=lambda run: 3000), "--fail-over", "10%")

    assert (result["new"]["trace_count"], result["wall_ms"]["mean"]["change"]) == (60, 1000)
    assert result["operations"][0]["critical_ms"]["change"] == pytest.approx(1000)
    assert result["gate"]["regressions"][0]["cause"] == "search"
    assert any("sample" in each for each in result["assumptions"])
