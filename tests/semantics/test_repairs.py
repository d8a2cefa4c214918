"""Trees that mislead: each call counts once, and time goes to what really took it."""

import pytest

from agenttop.model.span import Origin, SpanKind
from tests.support import PUBLIC, agent, chat, event, needs_public, phase_ms, reported, reports_of, span, tool

POST = {"http.request.method": "POST"}
USAGE = {"gen_ai.usage.input_tokens": 2000, "gen_ai.usage.output_tokens": 200}


def tokens(report):
    return [call["input_tokens"] for call in report["llm_calls"]]


def test_nested_records_of_one_call_count_once_and_fill_each_other_in():
    outer = chat(0, 1000, None, {"gen_ai.usage.cache_read.input_tokens": 400})
    middle = span("generate_content", 1, 999, outer)

    report = reported(outer, middle, chat(2, 998, middle, first_token=298))

    assert [(call["input_tokens"], call["cached_tokens"], call["prefill_ms"]) for call in report["llm_calls"]] == [
        (1000, 400, 300)
    ]
    assert "counted once" in report["warnings"][0]


@pytest.mark.parametrize(("scope", "calls"), [("openai", 1), ("langchain", 2)])
def test_equal_spans_side_by_side_are_one_call_only_if_two_libraries_wrote_them(scope, calls):
    root = agent("a", 0, 1000)
    twins = chat(0, 1000, root, origin=Origin(scope="langchain")), chat(5, 995, root, origin=Origin(scope=scope))

    assert tokens(reported(root, *twins)) == [1000] * calls


def test_attempts_under_one_model_span_are_calls_of_their_own_and_a_refusal_costs_nothing():
    outer = chat(0, 3000)

    report = reported(outer, chat(0, 100, outer, tokens=None, error="429"), chat(2000, 3000, outer, tokens=None))

    assert tokens(report) == [None, 1000]
    assert (report["cost_usd"], report["cost_complete"]) == (pytest.approx(0.0035), True)


def test_backoff_between_http_attempts_is_waiting_and_not_prefill():
    call = chat(0, 5000, first_token=3400)
    refused = span("POST", 0, 100, call, POST | {"http.response.status_code": 429})

    report = reported(call, refused, span("POST", 3000, 3390, call, POST))

    assert phase_ms(report) == {"waiting": 3000, "prefill": 400, "decode": 1600}


def test_an_agents_tokens_count_only_when_nothing_below_reports_any():
    root = agent("a", 0, 2000, None, USAGE | {"gen_ai.request.model": "gpt-4o"})

    explained = reported(root, chat(0, 1000, root))
    alone = reported(root, chat(0, 1000, root, tokens=None), chat(1000, 2000, root, tokens=None))

    assert explained["input_tokens"] == 1000
    assert (alone["input_tokens"], alone["cost_usd"], alone["cost_complete"]) == (2000, pytest.approx(0.007), True)


def test_a_span_that_only_prepares_a_call_is_none():
    root = agent("a", 0, 1000)

    report = reported(root, chat(0, 2, root, tokens=None), chat(2, 1000, root))

    assert (tokens(report), phase_ms(report)) == ([1000], {"input_assembly": 2, "llm_unsplit": 998})


def test_real_calls_that_record_no_usage_are_kept():
    root = agent("a", 0, 2000)

    assert tokens(reported(root, chat(0, 900, root, tokens=None), chat(900, 2000, root, tokens=None))) == [None, None]


def test_a_tool_below_a_model_span_ends_the_call_and_its_model_call_is_separate():
    root = agent("a", 0, 5000)
    call = chat(0, 5000, root, first_token=400)
    search = tool("search", 1000, 4990, call)

    report = reported(root, call, search, chat(2000, 3000, search, tokens=(7, 7)))

    assert tokens(report) == [1000, 7]
    assert phase_ms(report) == {
        "prefill": 400,
        "decode": 600,
        "llm_unsplit": 1000,
        "tool_execution": 2990,
        "unaccounted": 10,
    }


def test_a_tool_that_merely_runs_beside_a_model_call_does_not_end_it():
    root = agent("a", 0, 5000)
    call = chat(0, 5000, root, {"gen_ai.response.finish_reasons": ["stop"]}, first_token=400)

    report = reported(root, call, tool("prefetch", 1000, 4990, root))

    assert phase_ms(report) == {"prefill": 400, "decode": 4600}


def test_a_stream_runs_on_past_the_wrappers_that_closed_with_it():
    root = agent("a", 0, 3000)
    wrapper = span("stream_chat", 0, 4, root)
    call = chat(1, 3, wrapper, events=(event("First Token Stream Event", 601),))

    report = reported(root, wrapper, call, tool("search", 2000, 3000, root))

    assert phase_ms(report) == {"unaccounted": 1, "prefill": 600, "decode": 1399, "tool_execution": 1000}


def test_a_stream_with_no_event_runs_on_with_its_request():
    root = agent("a", 0, 2000)
    call = chat(0, 3, root)

    assert phase_ms(reported(root, call, span("POST", 2, 2000, call, POST))) == {"llm_unsplit": 2000}


def test_a_request_that_spans_the_whole_stream_does_not_contradict_the_first_token():
    call = chat(0, 5000, first_token=300)

    (found,) = reported(call, span("POST", 5, 4700, call, POST))["llm_calls"]

    assert (found["split"], found["prefill_ms"]) == ("measured", 300)


def test_a_summary_span_is_neither_a_call_nor_on_the_path():
    root = agent("a", 0, 1000)
    summary = span("execute_tool (merged)", 0, 1000, root, {"gen_ai.operation.name": "execute_tool"})

    report = reported(root, summary, tool("a", 0, 400, root), tool("b", 0, 900, root))

    assert sorted(each["name"] for each in report["tool_calls"]) == ["a", "b"]
    assert phase_ms(report) == {"tool_execution": 900, "unaccounted": 100}


def test_agent_client_and_server_spans_of_an_mcp_call_are_one_call():
    mcp = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "read"}
    call = tool("files_read", 0, 100)
    client = span("tools/call read", 1, 99, call, mcp)
    server = span(
        "tools/call read",
        5,
        95,
        client,
        mcp | {"error.type": "tool_error"},
        kind=SpanKind.SERVER,
        origin=Origin("files"),
    )

    report = reported(call, client, server)

    assert [(each["outcome"], each["mcp_server"]) for each in report["tool_calls"]] == [("error", "files")]


def test_a_sub_agent_recorded_beside_its_caller_is_timed_under_the_tool_that_waits():
    root = span("workflow", 0, 5000)
    boss, helper = agent("boss", 0, 5000, root), agent("helper", 1010, 3990, root)
    calls = chat(0, 1000, boss), chat(1010, 3990, helper), chat(4000, 5000, boss)

    report = reported(root, boss, helper, tool("ask", 1000, 4000, boss), *calls)

    assert phase_ms(report) == {"llm_unsplit": 4980, "tool_execution": 20}


def test_chunks_sent_beside_the_agent_take_neither_its_time_nor_its_saving():
    root = span("POST /chat", 0, 5010)
    worker = agent("a", 0, 5000, root)
    sends = [span("http send", start, start + 1, root) for start in range(1005, 5006, 100)]

    report = reported(root, worker, chat(0, 5000, worker, first_token=1000), *sends)

    assert (phase_ms(report)["decode"], report["findings"][0]["saving_ms"]) == (4000, 4000)


def test_an_orphan_inside_the_root_is_timed_under_it():
    report = reported(agent("a", 0, 1000), chat(100, 900, "f" * 16))

    assert (report["complete"], phase_ms(report)) == (False, {"llm_unsplit": 800, "unaccounted": 200})


@needs_public
def test_helm_spends_over_nine_tenths_of_its_time_on_model_calls():
    (report,) = reports_of(PUBLIC / "agentevals/helm.json")

    assert phase_ms(report)["llm_unsplit"] > 0.9 * report["wall_ms"]
    assert report["findings"][0]["saving_ms"] > 0.9 * report["wall_ms"]


@needs_public
@pytest.mark.parametrize(
    ("name", "usage"),
    [
        ("agentevals/helm.json", (3776, 130)),
        ("strands-evals/adk_live_spans.json", (379, 84)),
        ("strands-evals/smolagents_live_spans.json", (6256, 163)),
        ("langfuse/microsoft-agent-2025-12-17.trace.json", (293, 106)),
    ],
)
def test_other_projects_traces_give_their_true_usage(name, usage):
    (report,) = reports_of(PUBLIC / name)

    assert (report["input_tokens"], report["output_tokens"]) == usage
