import statistics
from collections import Counter

import pytest

from agenttop.model.span import Origin
from tests.fleet.traffic import Traffic, by_name, numbered, write
from tests.support import CASES, DATA, RECORDED, agent, chat, span, tool


@pytest.fixture
def profiled(cli, tmp_path):
    def run(spans, *options):
        finished = cli("profile", write(tmp_path / "traces.jsonl", spans), "--json", *options)
        assert finished.code == 0, finished.err
        return finished.json

    return run


def assert_totals_match(profile, reports):
    reports = [report for report in reports if not report["name"].startswith("create_agent")]
    assert profile["trace_count"] == len(reports)
    for name, phase in profile["phases"].items():
        expected = sum(report["phases"][name]["critical_ms"] for report in reports)
        assert phase["critical_ms"] == pytest.approx(expected, abs=1e-3), name
    wall, usd = (sum(report[field] or 0 for report in reports) for field in ("wall_ms", "cost_usd"))
    for rows in (profile["operations"], profile["hierarchy"]):
        assert sum(row["critical_ms"] for row in rows) == pytest.approx(wall)
        assert sum(row["share"] for row in rows) == pytest.approx(1)
        assert sum(row["cost_usd"] or 0 for row in rows) == pytest.approx(usd)
    assert (profile["cost_usd"] or 0) == pytest.approx(usd)
    tools = Counter(call["name"] for report in reports for call in report["tool_calls"])
    assert {row["name"]: row["count"] for row in profile["operations"] if row["kind"] == "tool"} == tools


@pytest.mark.parametrize("folder", sorted(RECORDED.iterdir()), ids=lambda folder: folder.name)
def test_totals_equal_the_sum_of_the_single_reports_of_each_framework(cli, folder):
    files = sorted(folder.glob("*.otlp.json"))
    assert_totals_match(cli("profile", *files, "--json").json, cli("report", *files, "--json").json["traces"])


@pytest.mark.parametrize("path", sorted(CASES.glob("*.otlp.json")), ids=lambda path: path.name)
def test_totals_equal_the_report_of_each_awkward_case(cli, path):
    assert_totals_match(cli("profile", path, "--json").json, cli("report", path, "--json").json["traces"])


def test_estimated_splits_add_up_to_those_of_the_reports(cli):
    path = DATA / "real-model" / "calls.otlp.json"
    profile = cli("profile", path, "--json").json
    assert_totals_match(profile, cli("report", path, "--json").json["traces"])
    assert profile["phases"]["decode"]["estimated"]


def test_the_fit_reaches_the_first_traces_too(profiled):
    measured, fitted = (profiled(Traffic(first_tokens=recorded).spans())["phases"] for recorded in (True, False))
    assert fitted["llm_unsplit"]["critical_ms"] == 0
    assert fitted["decode"]["critical_ms"] == pytest.approx(measured["decode"]["critical_ms"], rel=0.03)
    assert (measured["decode"]["estimated"], fitted["decode"]["estimated"]) == (False, True)


def test_too_few_calls_stay_unsplit(profiled):
    phases = profiled(Traffic(runs=3, first_tokens=False).spans())["phases"]
    assert phases["decode"]["critical_ms"] == 0 < phases["llm_unsplit"]["critical_ms"]


def test_a_long_tool_that_is_always_off_the_path_ranks_low(profiled):
    spans = []
    for run in range(10):
        root = agent("a", 0, 1000, **numbered(run))
        spans += [root, tool("audit_log", 20, 950, root), tool("fetch", 0, 600, root), tool("parse", 600, 1000, root)]
    rows = [row for row in profiled(spans)["operations"] if row["kind"] == "tool"]
    assert [(row["name"], row["critical_ms"], row["vital"]) for row in rows] == [
        ("fetch", 6000, True),
        ("parse", 4000, True),
        ("audit_log", 0, False),
    ]
    assert rows[-1]["total_ms"] == 9300


def test_a_row_has_the_spread_of_its_calls_and_names_the_slowest(profiled):
    durations = [100 + 7 * run for run in range(101)]
    spans = []
    for run, ms in enumerate(durations):
        root = agent("a", 0, ms, **numbered(run))
        spans += [root, tool("t", 0, ms, root, arguments="x" * 10, result="y" * 90, error="no" if run < 3 else None)]
    profile = profiled(spans)
    row = by_name(profile["operations"])["t"]
    assert (row["p50_ms"], row["p95_ms"], row["p99_ms"]) == pytest.approx((durations[50], durations[95], durations[99]))
    assert row["variance_ms2"] == pytest.approx(statistics.variance(durations))
    assert (row["count"], row["errors"], row["payload_bytes"]) == (101, 3, 100)
    assert row["example_trace_id"] == numbered(100)["trace_id"]
    for buckets in (profile["histogram"], profile["over_time"]):
        assert sum(bucket["count"] for bucket in buckets) == 101
    for bucket in profile["histogram"]:
        assert bucket["count"] == sum(bucket["from_ms"] <= ms < bucket["to_ms"] for ms in durations)


def test_the_hierarchy_runs_from_workflow_to_agent_to_call(profiled):
    root = span("ticket", 0, 1000, attributes={"gen_ai.operation.name": "invoke_workflow"})
    helper = agent("helper", 100, 900, root)
    turn = span("turn 1", 100, 900, helper)
    search = tool("search", 400, 900, turn)
    (top,) = profiled([root, helper, turn, chat(100, 400, turn), search, span("GET", 450, 850, search)])["hierarchy"]
    (middle,) = top["children"]
    assert [(row["name"], row["critical_ms"]) for row in (top, middle, *middle["children"])] == [
        ("ticket", 1000),
        ("helper", 800),
        ("search", 500),
        ("gpt-4o", 300),
    ]
    assert top["tokens"] == 1100


def test_ids_and_step_numbers_in_names_share_a_row(profiled):
    spans = []
    for run in range(30):
        root = span(f"POST /tickets/{run}", 0, 400, **numbered(run))
        session = f"{run:08x}-1111-2222-3333-444455556666"
        spans += [root, span(f"step_{run}", 0, 100, root), span(f"load {session}", 100, 200, root)]
        spans += [tool(f"shard_{run % 2}", 200, 300, root), chat(300, 400, root, model="gpt-4o-2024-08-06")]
    names = {row["name"] for row in profiled(spans)["operations"]}
    assert names == {"POST /tickets/*", "step_*", "load *", "shard_0", "shard_1", "gpt-4o"}


def test_endless_names_and_nesting_give_a_bounded_tree(profiled):
    spans = [agent("a0", 0, 4000)]
    for depth in range(1, 1500):
        spans.append(agent(f"a{depth}", depth, 4000 - depth, spans[-1]))
    profile = profiled(spans)
    assert len(profile["operations"]) < 600
    assert sum(row["count"] for row in profile["operations"]) == 1500
    assert profile["hierarchy"][0]["critical_ms"] == 4000


def test_the_tail_is_blamed_on_what_is_slow_only_there(profiled):
    tail = profiled(Traffic(runs=150, factors={"run_sql": 30}, affected=0.06).spans())["tail"]
    assert tail["causes"][0]["name"] == "run_sql"
    assert tail["slow"]["phases_ms"]["tool_execution"] > tail["median"]["phases_ms"]["tool_execution"] + 4000


@pytest.mark.parametrize(
    ("model_ms", "tool_ms", "bound"), [(600, 300, "inference"), (300, 600, "tool"), (200, 200, "overhead")]
)
def test_the_verdict_names_the_largest_share(profiled, model_ms, tool_ms, bound):
    root = agent("a", 0, 1000)
    verdict = profiled([root, chat(0, model_ms, root), tool("t", model_ms, model_ms + tool_ms, root)])["verdict"]
    assert verdict["bound"] == f"{bound}-bound"
    assert verdict["shares"][bound] == pytest.approx(0.6)
    assert "60%" in verdict["levers"][0]["evidence"]


@pytest.mark.parametrize(("second_start", "verdict", "lost_ms"), [(100, "overlaps", 0), (400, "serialised", 300)])
def test_tools_asked_for_together_are_seen_to_overlap_or_not(profiled, second_start, verdict, lost_ms):
    root = agent("a", 0, 800)
    tools = [tool("x", 100, 400, root), tool("y", second_start, second_start + 300, root)]
    found = profiled([root, chat(0, 100, root), *tools, chat(700, 800, root)])["parallelism"]
    assert (found["verdict"], found["lost_ms"]) == (verdict, lost_ms)


def tickets():
    spans = []
    for run, (category, outcome) in enumerate([("refund", "success"), ("refund", "gave_up"), ("faq", "success")]):
        attributes, origin = (
            {"task.category": category, "agent.outcome": outcome},
            Origin("s", {"service.version": "2"}),
        )
        root = agent("a", 0, 500, None, attributes, origin=origin, **numbered(run))
        spans += [root, chat(0, 100, root, {"gen_ai.usage.cost": 0.25}, model="private", origin=origin)]
        spans += [tool(f"t{number}", 100, 200, root, origin=origin) for number in range(3 * (category == "refund"))]
    return spans


def test_groups_have_their_own_baselines(profiled):
    refund, faq = profiled(tickets(), "--group-by", "task.category")["groups"]
    fields = ("name", "trace_count", "steps", "tokens", "tool_calls_per_turn", "success_rate", "cost_per_success_usd")
    assert [refund[field] for field in fields] == ["refund", 2, 4, 1100, 3, 0.5, 0.5]
    assert [faq[field] for field in fields] == ["faq", 1, 1, 1100, 0, 1, 0.25]


def test_shorthands_group_too_and_keys_combine(profiled):
    groups = profiled(tickets(), "--group-by", "model", "--group-by", "version")["groups"]
    assert [(group["name"], group["trace_count"]) for group in groups] == [("private / 2", 3)]


def test_a_mistyped_attribute_gets_a_suggestion(cli, tmp_path):
    finished = cli("profile", write(tmp_path / "t.jsonl", tickets()), "--group-by", "task.catgory")
    assert finished.code == 2
    assert "did you mean 'task.category'" in finished.err


def test_an_unknown_price_is_not_zero(profiled):
    profile = profiled(Traffic(runs=3, model="home-made").spans())
    assert profile["cost_usd"] is by_name(profile["operations"])["home-made"]["cost_usd"] is None
    assert profile["groups"][0]["cost_per_success_usd"] is None
    assert any("home-made" in warning for warning in profile["warnings"])


def conversation(prompts, results, cached=0):
    """Model calls with these prompt sizes and no output, and between them one tool call each."""
    root = agent("a", 0, 200 * len(prompts))
    cache = {"gen_ai.usage.cache_read.input_tokens": cached}
    spans = [chat(200 * n, 200 * n + 100, root, cache, tokens=(size, 0)) for n, size in enumerate(prompts)]
    spans += [
        tool(name, 200 * n + 100, 200 * n + 200, root, arguments={"q": name}, result=result)
        for n, (name, result) in enumerate(results)
    ]
    return [root, *spans]


def waste_of(profile, kind):
    return by_name(item for item in profile["waste"]["items"] if item["kind"] == kind)


def test_a_repeated_call_is_waste_with_the_model_call_that_asked_for_it(profiled):
    waste = waste_of(profiled(conversation([100] * 4, [("look", "same")] * 3)), "repeated_call")
    assert (waste["look"]["calls"], waste["look"]["time_ms"], waste["look"]["tokens"]) == (2, 400, 200)


def test_a_large_result_is_paid_for_by_every_later_prompt(profiled):
    results = [("dump", "row " * 5000), ("small", "ok"), ("tiny", "fine")]
    waste = waste_of(profiled(conversation([1000, 6000, 6010, 6020], results)), "large_result")
    assert {name: item["tokens"] for name, item in waste.items()} == {"dump": 3 * 5000}


def test_a_small_result_is_not_blamed_for_a_prompt_that_grew(profiled):
    assert waste_of(profiled(conversation([1000, 6000], [("small", "ok")])), "large_result") == {}


@pytest.mark.parametrize(("cached", "resent"), [(0, 2000 + 2100), (1500, 500 + 600)])
def test_context_that_misses_the_cache_is_waste(profiled, cached, resent):
    profile = profiled(conversation([2000, 2100, 2200], [("x", "1"), ("y", "2")], cached))
    assert waste_of(profile, "uncached_context")["gpt-4o"]["tokens"] == resent


@pytest.mark.parametrize(
    ("changes", "factors"),
    [
        (["web_search=0.5"], {"web_search": 0.5}),
        (["read_file=+200%"], {"read_file": 3}),
        (["decode=0.25"], {"decode": 0.25}),
        (["gpt-4o=50%"], {"decode": 0.5, "prefill": 0.5}),
        (["tool:web_search=0", "run_sql=2x"], {"web_search": 1e-9, "run_sql": 2}),
    ],
)
def test_a_what_if_matches_traffic_really_generated_that_way(profiled, changes, factors):
    options = [word for change in changes for word in ("--what-if", change)]
    predicted = profiled(Traffic().spans(), *options)["what_if"][-1]["wall_ms"]
    walls = sorted(each.duration_ns / 1e6 for each in Traffic(factors=factors).spans() if each.parent_id is None)
    cuts = statistics.quantiles(walls, n=20, method="inclusive")
    assert (predicted["p50"], predicted["p95"]) == pytest.approx((cuts[9], cuts[18]), rel=0.003)


def test_a_what_if_on_decode_uses_the_fit_and_says_so(profiled):
    (scenario,) = profiled(Traffic(first_tokens=False).spans(), "--what-if", "decode=0.5")["what_if"]
    real = profiled(Traffic(factors={"decode": 0.5}).spans())["wall_ms"]
    assert scenario["wall_ms"]["p50"] == pytest.approx(real["p50"], rel=0.01)
    assert scenario["estimated"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--what-if", "web_serch=0.5"), "did you mean 'web_search'"),
        (("--what-if", "web_search"), "NAME=FACTOR"),
        (("--what-if", "web_search=-1"), "NAME=FACTOR"),
        (("--what-if", "web_search=nan"), "NAME=FACTOR"),
        (("--scale", "0"), "above zero"),
        (("--scale", "inf"), "above zero"),
    ],
)
def test_a_bad_question_gets_a_clear_error(cli, tmp_path, options, message):
    finished = cli("profile", Traffic(runs=2).write(tmp_path / "t.jsonl"), *options)
    assert (finished.code, finished.out) == (2, "")
    assert message in finished.err


def test_a_forecast_scales_rates_and_concurrency(profiled):
    spans = []
    for run in range(60):
        root = agent("a", 1000 * run, 1000 * run + 2500, **numbered(run))
        spans += [root, chat(1000 * run, 1000 * run + 2500, root, {"gen_ai.usage.cost": 0.01}, model="private")]
    forecast = profiled(spans, "--scale", "10")["forecast"]
    assert (forecast["tokens"], forecast["cost_usd"]) == pytest.approx((660_000, 6))
    (model,) = forecast["resources"]
    assert (model["calls_per_minute"], model["cost_per_hour_usd"]) == pytest.approx((600, 360))
    assert (model["mean_concurrency"], model["peak_concurrency"]) == pytest.approx((25, 30))


def test_filters_that_match_nothing_are_not_an_empty_profile(cli, tmp_path):
    finished = cli("profile", Traffic(runs=2).write(tmp_path / "t.jsonl"), "--agent", "nobody")
    assert (finished.code, finished.out) == (3, "")


def test_a_trace_that_takes_no_time_is_profiled(cli, tmp_path):
    path = write(tmp_path / "t.jsonl", [span("instant", 0, 0)])
    finished = cli("profile", path, "--scale", "2", "--what-if", "instant=2")
    assert finished.code == 0
    assert "No model or tool call was found in 1 of 1 trace" in finished.out


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_the_document_has_every_part_and_keeps_names_as_text(cli, tmp_path, output):
    path = Traffic(runs=30, last_tool="[b]|\x1b[2J<i>").write(tmp_path / "t.jsonl")
    text = cli("profile", path, "--format", output, "--what-if", "decode=0.5", "--scale", "10").out
    parts = (
        "Tool-bound",
        "What if",
        "Forecast at 10x",
        "Assumptions",
        "Hierarchy",
        "Flame graph",
        "slow tail",
        "Waste",
    )
    assert [part for part in parts if part not in text] == []
    assert "\x1b" not in text
    assert ("[b]|" in text) == (output == "text")


def test_a_what_if_on_decode_is_unknown_where_no_call_is_split(profiled):
    spans = Traffic(runs=3, first_tokens=False).spans()
    decode, inference, _ = profiled(spans, "--what-if", "decode=0.5", "--what-if", "inference=0.5")["what_if"]
    assert decode["wall_ms"] is decode["changed_traces"] is None
    assert (inference["changed_traces"], inference["lower_bound"]) == (3, False)


def test_a_what_if_on_decode_is_a_bound_where_some_calls_are_unsplit(cli, profiled, tmp_path):
    root = agent("a", 0, 2000)
    spans = [root, chat(0, 1000, root, first_token=200), chat(1000, 2000, root, model="other", tokens=None)]
    (scenario,) = profiled(spans, "--what-if", "decode=0.5")["what_if"]
    assert (scenario["wall_ms"]["p50"], scenario["lower_bound"]) == (1600, True)
    assert "≤1.6 s" in cli("profile", write(tmp_path / "t.jsonl", spans), "--what-if", "decode=0.5").out


def test_an_operation_that_is_the_whole_tail_is_the_first_lever(profiled):
    first = profiled(Traffic(runs=100, factors={"run_sql": 60}, affected=0.06).spans())["verdict"]["levers"][0]
    assert first["evidence"].startswith("The slowest runs")
    assert "run_sql" in first["evidence"]


def test_levers_are_in_the_order_of_their_shares(profiled):
    root = agent("a", 0, 1000)
    levers = profiled([root, chat(0, 450, root), tool("x", 450, 750, root), tool("y", 750, 1000, root)])["verdict"]
    assert [
        lever["evidence"].split(" holds ")[1][:3] for lever in levers["levers"] if " holds " in lever["evidence"]
    ] == [
        "45%",
        "30%",
        "25%",
    ]


def test_a_forecast_with_no_model_calls_says_that_tokens_and_cost_are_unknown(cli, tmp_path):
    out = cli("profile", write(tmp_path / "t.jsonl", [agent("a", 0, 900)]), "--scale", "2").out
    assert "an unknown number of tokens, at an unknown cost" in out
