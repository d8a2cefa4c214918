import json

import pytest
from msgspec.structs import replace

from tests.support import CASES, PUBLIC, RECORDED, agent, chat, needs_public, reported, reports_of, span, tool


def finding(report, kind):
    return next(each for each in report["findings"] if each["kind"] == kind)


def test_a_parallel_tool_says_who_takes_over():
    found = finding(reports_of(CASES / "six-parallel-tools.otlp.json")[0], "tool_execution")

    assert found["title"] == "c holds the path for 9.0 s; making it instant saves only 2.0 s, because e takes over"
    assert found["saving_ms"] == 2000


def test_the_rival_is_named_through_the_wrapper_that_a_framework_puts_round_it():
    report = reports_of(RECORDED / "langgraph/parallel.otlp.json")[0]

    assert "because find_hotels takes over" in finding(report, "tool_execution")["title"]


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*/parallel.otlp.json")), ids=lambda path: path.parent.name)
def test_there_are_three_to_five_ranked_by_saving(path):
    report = max(reports_of(path), key=lambda report: report["span_count"])
    savings = [each["saving_ms"] for each in report["findings"]]

    assert 3 <= len(savings) <= 5
    assert savings == sorted(savings, reverse=True)


def test_re_prefill_points_to_the_result_that_swelled_the_prompt():
    root = agent("a", 0, 6000)
    tools = tool("small", 1000, 1100, root, result="ok"), tool("dump", 1000, 1050, root, result="row " * 9000)

    report = reported(root, chat(0, 1000, root), *tools, chat(1100, 6000, root, tokens=(20_000, 9), first_token=4800))

    assert report["findings"][0]["lever"] == "Trim or summarise what dump returns."


def test_decode_points_to_reasoning_and_a_gap_to_its_place():
    decode = finding(reports_of(CASES / "prefill-decode.otlp.json")[0], "decode")
    gap = finding(reports_of(CASES / "missing-three.otlp.json")[0], "unaccounted")

    assert "reasoning effort" in decode["lever"]
    assert (gap["saving_ms"], gap["lever"]) == (1600, 'Add a span after gpt-4o, inside "invoke_agent assistant".')


def test_tools_of_one_answer_that_ran_in_turn_could_overlap():
    root = agent("a", 0, 7000)
    tools = tool("a", 1000, 3000, root), tool("b", 3000, 6000, root), tool("c", 6000, 7000, root)

    assert finding(reported(root, chat(0, 1000, root), *tools), "serial_tools")["saving_ms"] == 3000


def test_a_failure_costs_its_own_time_and_the_call_that_asked_for_it():
    root = agent("a", 0, 5000)
    failed = tool("crm", 1000, 4000, root, error="timeout")

    found = finding(reported(root, chat(0, 1000, root), failed, chat(4000, 5000, root)), "failures")

    assert (found["saving_ms"], found["cost_usd"]) == (4000, pytest.approx(0.0035))


def test_context_that_missed_the_cache_is_priced():
    root, cold = agent("a", 0, 30), {"gen_ai.usage.cache_read.input_tokens": 0}
    calls = chat(0, 10, root, cold, tokens=(10_000, 10)), chat(20, 30, root, cold, tokens=(10_100, 10))

    found = finding(reported(root, *calls, tool("t", 10, 20, root)), "uncached_context")

    assert found["cost_usd"] == pytest.approx(10_000 * (2.5 - 1.25) / 1e6)


def test_an_empty_instant_has_no_findings():
    assert reported(span("ping", 5, 5))["findings"] == []


@needs_public
@pytest.mark.parametrize(
    "name",
    [
        *(f"crisp/{n}.json" for n in (4, 6, 7, 8, 9, 12, 18)),
        "jaeger-ui/traceWithSingleChildLongerThanParentAndStartsAfterParent.json",
    ],
)
def test_published_critical_paths_hold(name):
    published = json.loads((PUBLIC / "expected.json").read_text())[name]["critical_path_us"]
    (report,) = reports_of(PUBLIC / name)

    own = {
        each["span_id"].lstrip("0"): round(each["critical_ms"] * 1000)
        for each in report["spans"]
        if each["critical_ms"]
    }
    assert {key.lower(): us for key, us in own.items()} == {
        key.lower().lstrip("0"): us for key, us in published.items()
    }


def test_closing_a_gap_moves_all_that_follows_it():
    root = agent("a", 0, 22_000)
    tools = tool("slow", 20_000, 22_000, root), tool("quick", 20_500, 21_900, root)

    assert finding(reported(root, *tools), "unaccounted")["saving_ms"] == 20_000


def test_a_log_write_in_the_middle_of_a_tool_does_not_cap_its_saving():
    root = agent("a", 0, 20_000)

    report = reported(root, tool("slow", 0, 20_000, root), span("log", 9000, 9010, root))

    assert report["tool_calls"][0]["saving_ms"] == 20_000


def test_parallel_tools_that_finish_together_are_one_finding():
    root = agent("a", 0, 9000)
    tools = (tool(name, 1000, end, root) for name, end in (("a", 9000), ("b", 8900), ("c", 8800)))

    first = reported(root, chat(0, 1000, root), *tools)["findings"][0]

    assert (first["title"], first["saving_ms"]) == ("3 parallel tools hold the path for 8.0 s", 8000)


def test_a_request_that_timed_out_blames_the_tool_that_ran_on():
    root = agent("a", 0, 10_000, error="deadline exceeded")

    first = reported(root, chat(0, 1000, root), tool("slow_db", 1000, 30_000, root))["findings"][0]

    assert first["title"] == "slow_db holds the path for 9.0 s"


def test_a_tool_with_no_end_is_what_the_run_hung_on_and_its_duration_stays_unknown():
    root = agent("a", 0, 60_000)

    report = reported(root, chat(0, 2000, root), replace(tool("hung", 2000, 2000, root), end_ns=0))

    assert report["findings"][0]["title"] == "hung holds the path for 58.0 s"
    assert (report["tool_calls"][0]["duration_ms"], report["trajectory"]["efficiency"]) == (None, None)


def test_the_sleep_after_a_rate_limit_is_charged_to_the_failure():
    root = agent("a", 0, 5000)

    report = reported(root, chat(0, 200, root, tokens=None, error="429"), chat(4000, 5000, root))

    assert [(each["kind"], each["saving_ms"]) for each in report["findings"]] == [
        ("failures", 4000),
        ("llm_unsplit", 1200),
    ]
    assert report["gaps"][0]["likely"] == "waiting"


def test_batches_with_different_slowest_tools_are_still_one_finding():
    root = agent("a", 0, 18_000)
    first = chat(0, 1000, root), tool("a", 1000, 9000, root), tool("b", 1000, 8900, root)
    second = chat(9000, 10_000, root), tool("a", 10_000, 17_900, root), tool("b", 10_000, 18_000, root)

    findings = reported(root, *first, *second)["findings"]

    assert [(each["title"], each["saving_ms"]) for each in findings if each["kind"] == "tool_execution"] == [
        ("2 parallel tools hold the path for 16.0 s", 16_000)
    ]
