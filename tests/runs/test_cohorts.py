"""Groups and cohorts of one source, and what fleet figures leave out."""

import pandas as pd
import pytest

from agenttop.api import summaries
from agenttop.model.span import Origin
from tests.runs.fleet import RUNS, run_spans, write_fleet, write_lines
from tests.support import agent, chat, span


@pytest.fixture
def fleet(tmp_path):
    return write_fleet(tmp_path / "fleet.jsonl")


def test_groups_have_their_spend_cache_hits_and_failures(cli, fleet):
    # The even runs read 144,000 tokens, half of them cached at half the price. The odd ones read 156,000.
    old_usd, new_usd = 144_000 * 0.75 * 2.5e-6, 156_000 * 2.5e-6
    new, old = cli("profile", fleet, "--group-by", "version", "--sort", "cost", "--json").json["groups"]

    assert (old["name"], old["cache_hit_rate"], old["failure_rate"]) == ("2.3.1", 0.5, pytest.approx(4 / 12))
    assert (new["name"], new["cache_hit_rate"], new["failure_rate"]) == ("2.4.0", 0, 0)
    assert [old["cost_usd"], new["cost_usd"]] == pytest.approx([old_usd, new_usd])
    assert old["share_of_spend"] == pytest.approx(old_usd / (old_usd + new_usd))


@pytest.mark.parametrize(("order", "first"), [("failures", "eu"), ("cache", "us"), ("share", "us")])
def test_groups_by_an_argument_are_sorted_worst_first(cli, fleet, order, first):
    groups = cli("profile", fleet, "--group-by", "arg.filter.region", "--sort", order, "--json").json["groups"]

    assert (groups[0]["name"], len(groups)) == (first, 2)


def test_groups_by_a_value_that_only_the_spans_hold(cli, fleet):
    groups = cli("profile", fleet, "--group-by", "gen_ai.usage.output_tokens", "--json").json["groups"]

    assert [(group["name"], group["trace_count"]) for group in groups] == [("0", RUNS)]


@pytest.mark.parametrize("base", [["--base-where", "agent=support"], []])
def test_diff_compares_two_cohorts_of_one_source(cli, fleet, base):
    compared = cli("diff", fleet, *base, "--new-where", "agent=billing", "--json").json

    assert (compared["base"]["trace_count"], compared["new"]["trace_count"]) == (21, 3)


def test_diff_with_one_side_and_no_cohort_says_what_is_missing(cli, fleet):
    finished = cli("diff", fleet)

    assert (finished.code, "--base-where" in finished.err) == (2, True)


def test_traces_with_no_agent_work_are_left_out_and_named(cli, tmp_path):
    checks = [[span("GET /health", at, at + 1, trace_id=f"{at + 1:032x}")] for at in range(9)]
    profile = cli("profile", write_lines(tmp_path / "mixed.jsonl", [run_spans(2), *checks]), "--json").json

    assert (profile["trace_count"], profile["wall_ms"]["p50"]) == (1, 3000)
    assert "left out 9 traces with no agent, model or tool span" in profile["warnings"]


def call(trace, start, response_id, service, parent=None):
    facts = {"gen_ai.response.id": f"chatcmpl-{response_id}9f8e7d6c5b4a"}
    ids = {"trace_id": f"{trace:032x}", "origin": Origin(service, {"service.name": service})}
    return chat(start, start + 900, parent, facts, tokens=(1000, 0), **ids)


@pytest.mark.parametrize(
    ("gateway", "traces", "calls"),
    [
        ([call(2, 10, "a", "gateway")], 1, 1),
        ([call(2, 10, "a", "gateway", "f" * 16), call(2, 2000, "b", "gateway", "f" * 16)], 2, 2),
        # An answer that a cache replays later keeps its id, but is another call.
        ([call(2, 60_000, "a", "gateway")], 2, 2),
    ],
)
def test_a_call_that_two_traces_record_counts_once(cli, tmp_path, gateway, traces, calls):
    root = agent("support", 0, 1000, trace_id=f"{1:032x}")
    path = write_lines(tmp_path / "both.jsonl", [[root, call(1, 0, "a", "app", root)], gateway])
    profile = cli("profile", path, "--json").json

    assert (profile["trace_count"], profile["input_tokens"]) == (traces, 1000 * calls)
    assert profile["cost_usd"] == pytest.approx(0.0025 * calls)
    assert [row["count"] for row in profile["operations"] if row["name"] == "gpt-4o"] == [calls]


def test_the_api_gives_rows_for_pandas(fleet):
    frame = pd.DataFrame(summaries(fleet, where="agent=billing", keys=["tenant.id"]))

    assert frame["wall_ms"].tolist() == [1000, 9000, 17000]
    assert frame.groupby("tenant.id")["input_tokens"].sum().to_dict() == {
        "tenant-0": 1000,
        "tenant-1": 17000,
        "tenant-2": 9000,
    }
