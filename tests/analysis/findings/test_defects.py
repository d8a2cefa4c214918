import json

import pytest
from msgspec.structs import replace

from agenttop.analysis.analyse import analyse_all
from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble
from agenttop.model.span import SpanKind
from agenttop.render.core.markdown import markdown
from agenttop.render.report import blocks
from tests.support import RECORDED, agent, chat, reported, reports_of, span, tool, written


def kinds(report):
    return [(each["kind"], each["class"]) for each in report["findings"]]


def request(url, start, end, parent, **fields):
    attributes = {"http.request.method": "GET", "url.full": f"https://shop.example{url}"}
    return span("GET", start, end, parent, attributes, kind=SpanKind.CLIENT, **fields)


def with_requests(urls, step=100):
    root = agent("a", 0, 4000)
    fetch = tool("get_customer", 1000, 4000, root)
    requests = [request(url, 1000 + n * step, 1100 + n * step, fetch) for n, url in enumerate(urls)]
    return reported(root, chat(0, 1000, root), fetch, *requests)


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*/loop.otlp.json")), ids=lambda path: path.parent.name)
def test_a_recorded_loop_leads(path):
    report = max(reports_of(path), key=lambda report: report["span_count"])

    assert (kinds(report)[0] == ("loop", "defect")) is bool(report["trajectory"]["looping"])
    assert report["healthy"] is not True


def test_a_stuck_agent_leads_however_little_it_has_cost():
    root = agent("a", 0, 60_030)
    repeats = [tool("get", at, at + 10, root, arguments={}, result="no") for at in (60_000, 60_010, 60_020)]

    assert kinds(reported(root, chat(0, 60_000, root), *repeats)) == [("loop", "defect"), ("llm_unsplit", "ordinary")]


@pytest.mark.parametrize(("failing_ms", "first"), [(1000, "failures"), (10, "llm_unsplit")])
def test_a_failure_leads_when_it_matters_and_is_always_listed(failing_ms, first):
    root = agent("a", 0, 10_000)

    report = reported(root, tool("crm", 0, failing_ms, root, error="503"), chat(failing_ms, 10_000, root))

    assert (kinds(report)[0][0], report["healthy"]) == (first, False)
    assert ("failures", "defect") in kinds(report)


def test_attempts_inside_a_call_are_failures_with_advice_about_their_cause():
    root = agent("a", 0, 9000)
    call = chat(0, 9000, root)
    attempts = [
        span("POST", start, end, call, {"http.request.method": "POST", "http.response.status_code": status})
        for start, end, status in ((0, 100, 429), (2000, 9000, 200))
    ]

    report = reported(root, call, *attempts)

    assert kinds(report) == [("failures", "defect"), ("llm_unsplit", "ordinary")]
    assert report["findings"][0]["saving_ms"] == 2000
    assert "rate limit" in report["findings"][0]["lever"]


def test_like_requests_in_turn_are_counted():
    first = with_requests(["/customer", *(f"/orders/{n}" for n in range(28))])["findings"][0]

    assert first["title"] == "get_customer sends 29 requests in turn, which take 2.9 s"
    assert (first["class"], first["saving_ms"]) == ("defect", 2800)
    assert first["evidence"].startswith("GET /orders/{id} and 1 other")


@pytest.mark.parametrize(
    ("urls", "step"),
    [([f"/orders/{n}" for n in range(29)], 1), ([f"/{name}" for name in "abcdefgh"], 100), (["/a/1", "/a/2"], 100)],
    ids=["concurrent", "unlike", "few"],
)
def test_other_requests_are_no_series(urls, step):
    assert with_requests(urls, step)["healthy"] is not False


def test_a_tool_called_page_after_page_is_a_series():
    root = agent("a", 0, 12_000)
    steps = [
        step
        for n in range(12)
        for step in (
            chat(n * 1000, n * 1000 + 900, root),
            tool("orders", n * 1000 + 900, n * 1000 + 1000, root, arguments={"page": n}, result=f"rows of {n}"),
        )
    ]

    first = reported(root, *steps)["findings"][0]

    assert (first["kind"], first["saving_ms"]) == ("series", 11_000)


def test_a_cache_that_worked_and_then_missed_is_a_defect():
    root = agent("a", 0, 3000)
    warm, cold = ({"gen_ai.usage.cache_read.input_tokens": tokens} for tokens in (9000, 0))
    calls = chat(0, 1000, root, warm, tokens=(10_000, 10)), chat(2000, 3000, root, cold, tokens=(10_100, 10))

    assert kinds(reported(root, *calls, tool("t", 1000, 2000, root)))[0] == ("uncached_context", "defect")


def test_a_tool_with_no_end_is_a_defect():
    root = agent("a", 0, 60_000)

    report = reported(root, chat(0, 40_000, root), replace(tool("hung", 40_000, 40_000, root), end_ns=0))

    assert kinds(report)[0] == ("tool_execution", "defect")


def test_a_tool_that_was_asked_for_and_never_seen_is_named():
    asks = json.dumps([{"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "print_label"}]}])

    first = reported(chat(0, 500, "00000000000000ff", {"gen_ai.output.messages": asks}))["findings"][0]

    assert (first["kind"], first["title"]) == ("hang", "The trace stops while the agent waits on print_label")


def test_a_last_answer_cut_off_at_the_limit_leads():
    root = agent("a", 0, 1000)

    report = reported(root, chat(0, 1000, root, {"gen_ai.response.finish_reasons": ["length"]}))

    assert kinds(report)[0] == ("cut_off", "defect")


@pytest.mark.parametrize(("name", "cached"), [("issue_refund", False), ("getOrder", True)])
def test_only_a_look_up_is_worth_caching(name, cached):
    assert ("cache" in reported(tool(name, 0, 9000))["findings"][0]["lever"]) is cached


@pytest.mark.parametrize(
    ("arguments", "error", "heading"),
    [
        ({}, None, "Nothing looks wrong. What took the most time"),
        (None, None, "Nothing looks wrong in what was recorded. What took the most time"),
        ({}, "gave up", "What to fix first"),
    ],
)
def test_the_report_says_whether_anything_looks_wrong(cli, tmp_path, arguments, error, heading):
    root = agent("a", 0, 2000, error=error)
    path = written(tmp_path, root, chat(0, 1000, root), tool("t", 1000, 2000, root, arguments=arguments))

    assert heading in cli("report", path).out.splitlines()


def test_the_markdown_report_says_whose_run_it_is(cli, tmp_path):
    root = agent("support", 0, 1000, None, {"user.id": "u-7", "session.id": "s-1", "gen_ai.agent.version": "2.4"})

    printed = cli("report", written(tmp_path, root, chat(0, 1000, root)), "--markdown").out

    assert "Agent support · version 2.4 · user u-7 · session s-1" in printed


@pytest.mark.parametrize(("tokens", "first"), [(1000, "late_answer"), (50_000, "prefill")])
def test_a_late_first_token_is_blamed_on_the_prompt_only_if_that_grew(tokens, first):
    root = agent("a", 0, 6000)
    calls = chat(0, 1000, root, first_token=400), chat(1000, 6000, root, tokens=(tokens, 100), first_token=4400)

    assert kinds(reported(root, *calls))[0][0] == first


@pytest.mark.parametrize(
    ("error", "advice"),
    [("400 prompt is too long: 212345 tokens", "context window"), ("401 invalid x-api-key", "API key")],
)
def test_advice_on_a_refused_model_call_fits_the_refusal(error, advice):
    assert advice in reported(chat(0, 50, tokens=None, error=error))["findings"][0]["lever"]


@pytest.mark.parametrize(
    ("error", "advice"), [("permission denied", "Grant"), ("gateway timeout", "timed out"), ("no such row", "Fix")]
)
def test_a_failed_tool_is_named_with_advice_that_fits_its_error(error, advice):
    first = reported(tool("refund", 0, 900, error=error))["findings"][0]

    assert (first["title"], advice in first["lever"]) == ("1 failed call to refund cost 900 ms", True)


def test_the_advice_is_about_the_error_that_is_quoted():
    root = agent("a", 0, 9200)
    quick = [tool(name, at, at + 100, root, error="no such row") for name, at in (("a", 0), ("b", 100))]

    first = reported(root, *quick, tool("c", 200, 9200, root, error="timed out"))["findings"][0]

    assert first["evidence"].endswith("Costliest error: timed out")
    assert "timed out" in first["lever"]


def test_model_time_that_a_loop_causes_is_blamed_on_the_loop():
    root = agent("a", 0, 6000)
    asks = [chat(at, at + 900, root) for at in range(0, 6000, 1000)]
    repeats = [tool("get", at + 900, at + 1000, root, arguments={}, result="no") for at in range(0, 6000, 1000)]

    loop, model_time, *_ = reported(root, *asks, *repeats)["findings"]

    assert (loop["kind"], model_time["lever"]) == ("loop", "Most of this is spent on the loop: fix that first.")


def test_a_stream_that_was_dropped_is_mentioned():
    root = agent("a", 0, 2000)
    whole = chat(0, 1000, root, {"gen_ai.response.finish_reasons": ["stop"]}, first_token=300)

    first = reported(root, whole, chat(1000, 2000, root, tokens=(1000, 1), first_token=300))["findings"][0]

    assert (first["title"], first["class"]) == ("1 stream was likely dropped in mid-answer", "defect")


def test_a_loop_that_cannot_be_ruled_out_is_named(cli, tmp_path):
    root = agent("a", 0, 400)
    path = written(tmp_path, root, *(tool("search", at, at + 100, root) for at in range(0, 400, 100)))

    assert "search is called 4 times in a row" in cli("report", path).out


def test_a_cost_that_is_a_lower_bound_is_marked_in_the_table_of_calls(cli, tmp_path):
    printed = cli(
        "report", written(tmp_path, chat(0, 1000, tokens=None, attributes={"gen_ai.usage.input_tokens": 4000}))
    )

    row = next(line for line in printed.out.splitlines() if line.startswith("gpt-4o "))
    assert row.endswith("≥$0.0100")


def test_the_markdown_report_links_to_the_backend_that_the_trace_came_from():
    trace = replace(assemble([chat(0, 1000)]), url="https://jaeger.example/trace/1f")

    (analysis,) = analyse_all([trace], Settings())

    assert "[Open in the backend](https://jaeger.example/trace/1f)" in markdown(blocks.report(analysis))


@pytest.mark.parametrize(("run_error", "ending"), [(None, "failed, without holding the run up"), ("gave up", "failed")])
def test_a_failure_off_the_path_is_played_down_only_if_the_run_survived(run_error, ending):
    root = agent("a", 0, 1000, error=run_error)

    report = reported(root, tool("slow", 0, 1000, root), tool("crm", 0, 100, root, error="503"))

    assert f"1 call to crm {ending}" in [finding["title"] for finding in report["findings"]]
