"""Libraries and gateways with no recording here, in the shapes that their documents and bug reports give."""

import json

import pytest

from agenttop.model.span import Origin, SpanKind
from tests.support import agent, analysed, chat, event, phase_ms, reported, span, tool

# gpt-5 costs $1.25 for a million tokens in, $0.125 cached and $10 out.
TOKENS, STANDARD, HALF_CACHED = (10_000, 1000), 0.0225, 0.016875
ANSWER = {"prompt_tokens": 10_000, "completion_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 5000}}


def priced(attributes, model="gpt-5", tokens=TOKENS, **fields):
    return reported(chat(0, 1000, None, attributes, model=model, tokens=tokens, **fields))


@pytest.mark.parametrize(
    ("attributes", "usd"),
    [
        ({"acme.tokens.cache_read": 5000}, HALF_CACHED),
        ({"gen_ai.usage.prompt_tokens_details.cached_read_tokens": 5000}, HALF_CACHED),
        ({"mlflow.spanOutputs": json.dumps({"usage": ANSWER})}, HALF_CACHED),
        ({"gen_ai.usage.cache_miss_tokens": 5000}, STANDARD),
        ({"gen_ai.usage.cache_read_cost": 5000}, STANDARD),
        ({"acme.session.usage.cached_tokens": 5000, "acme.usage.total_tokens": 99_000}, STANDARD),
        ({"acme.service_tier": "flex"}, STANDARD / 2),
        ({"openai.response.service_tier": "flexflex"}, STANDARD / 2),
        ({"acme.request.service_tier": "flex", "acme.response.service_tier": "default"}, STANDARD),
    ],
)
def test_the_cache_and_the_tier_under_any_name(attributes, usd):
    assert priced(attributes)["cost_usd"] == pytest.approx(usd, abs=1e-9)


@pytest.mark.parametrize(
    "attributes",
    [
        {"acme.tokens.input": 10_000, "acme.tokens.output": 1000},
        {"llm.usage.inputTokens": 10_000, "llm.usage.outputTokens": 1000},
        {"braintrust.metrics": json.dumps({"prompt_tokens": 10_000, "completion_tokens": 1000})},
    ],
)
def test_counts_under_a_prefix_of_the_librarys_own(attributes):
    report = reported(span("ask", 0, 1000, None, {"model": "gpt-5"} | attributes))

    assert report["cost_usd"] == pytest.approx(STANDARD)


@pytest.mark.parametrize(
    "attributes", [{"acme.tokens.input": 10_000}, {"model": "gpt-5", "acme.session.tokens.input": 10_000}]
)
def test_a_count_with_no_model_or_of_a_whole_session_is_no_call(attributes):
    assert reported(span("count", 0, 10, None, attributes))["llm_calls"] == []


@pytest.mark.parametrize(
    ("attributes", "service", "source"),
    [
        ({"gen_ai.usage.cost.amount": 0.5, "gen_ai.usage.cost.source": "provider"}, "", "billed"),
        ({"gen_ai.usage.cost.amount": 0.5, "gen_ai.usage.cost.source": "local"}, "", "list_price"),
        ({"gen_ai.usage.cost.amount": 0.5, "gen_ai.usage.cost.currency": "EUR"}, "openrouter", "list_price"),
        ({"gen_ai.usage.total_cost": 0.5}, "openrouter", "billed"),
        ({"gen_ai.usage.input_cost": 0.4, "gen_ai.usage.output_cost": 0.1}, "openrouter", "billed"),
        ({"gen_ai.usage.cost": 0.5, "gen_ai.response.id": "gen-1790000000-abc"}, "", "billed"),
        ({"gen_ai.usage.cost": 0.5}, "payments-gateway", "list_price"),
        ({"http.response.header.x-litellm-response-cost": ["0.5"]}, "", "billed"),
    ],
)
def test_a_cost_is_the_bill_when_a_gateway_gave_it(attributes, service, source):
    call = priced(attributes, origin=Origin(service))["llm_calls"][0]

    assert (call["cost_source"], call["cost_usd"]) == (source, pytest.approx(0.5 if source == "billed" else STANDARD))


@pytest.mark.parametrize(
    ("recorded", "listed"),
    [
        ("openai:gpt-4o", "gpt-4o"),
        ("gpt-4o-2024-08-06gpt-4o-2024-08-06", "gpt-4o-2024-08-06"),
        ("anthropic/claude-4.5-sonnet-20250929", "claude-sonnet-4-5"),
    ],
)
def test_other_spellings_of_a_model(recorded, listed):
    assert priced({}, recorded)["cost_usd"] == priced({}, listed)["cost_usd"] > 0


@pytest.mark.parametrize(
    ("model", "unpriced"), [("gemini-2.5-flash-image", "image"), ("gpt-4o-search-preview", "hosted_tools")]
)
def test_a_model_that_bills_more_than_text_has_a_lower_bound(model, unpriced):
    assert priced({}, model)["llm_calls"][0]["unpriced"] == [unpriced]


@pytest.mark.parametrize(("output", "complete"), [(1, False), (300, True)])
def test_a_stream_that_broke_before_its_final_count_has_a_lower_bound(output, complete):
    assert priced({}, tokens=(10_000, output), first_token=200, error="overloaded")["cost_complete"] is complete


@pytest.mark.parametrize("tokens", [(1000, 100), None])
def test_a_summary_beside_its_calls_counts_once_and_takes_no_time(tokens):
    root = agent("a", 0, 3000)
    run = span("acme.run", 0, 3000, root)
    counts = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 2000, "gen_ai.usage.output_tokens": 200}
    steps = [chat(0, 1000, run, tokens=tokens), tool("t", 1000, 2000, run), chat(2000, 3000, run, tokens=tokens)]

    report = reported(root, run, *steps, span("acme.model.usage", 0, 3000, root, counts))

    assert (report["input_tokens"], report["output_tokens"]) == (2000, 200)
    assert phase_ms(report) == {"llm_unsplit": 2000, "tool_execution": 1000}


def test_a_long_call_beside_short_ones_is_no_summary():
    root = agent("a", 0, 3000)
    calls = [chat(0, 3000, root, tokens=(2000, 300)), chat(0, 1000, root), chat(1000, 2000, root)]

    assert reported(root, *calls)["input_tokens"] == 4000


def test_a_failed_call_is_known_by_the_name_of_those_that_have_tokens():
    root, model = agent("a", 0, 2000), {"gen_ai.request.model": "gpt-5"}
    failed = span("ask", 0, 500, root, model, error="429 Too Many Requests")
    answered = span("ask", 1000, 2000, root, model | {"gen_ai.usage.input_tokens": 10})

    assert [bool(call["error"]) for call in reported(root, failed, answered)["llm_calls"]] == [True, False]


@pytest.mark.parametrize(
    "retry",
    [
        event("llm.retry_scheduled", 100, {"retry.delay_seconds": 2}),
        event("rate_limited", 100, {"retry_after": "2"}),
        event("retry", 100, {"backoff": 2000}),
        event("exception", 2100, {"exception.type": "APITimeoutError", "exception.message": "no answer"}),
    ],
)
def test_an_attempt_that_an_event_tells_of_is_waiting(retry):
    assert phase_ms(reported(chat(0, 3000, events=(retry,)))) == {"waiting": 2100, "llm_unsplit": 900}


def test_an_exception_that_no_client_retries_is_no_attempt():
    logged = event("exception", 2100, {"exception.type": "KeyError", "exception.message": "usage"})

    assert phase_ms(reported(chat(0, 3000, events=(logged,)))) == {"llm_unsplit": 3000}


def test_an_attempt_with_a_span_of_its_own_is_waiting():
    call = chat(0, 3000)
    attempts = span("llm_request_run", 0, 100, call, error="429"), span("llm_request_run", 2100, 3000, call)

    assert phase_ms(reported(call, *attempts)) == {"waiting": 2100, "llm_unsplit": 900}


@pytest.mark.parametrize("name", ["before_tool_callback", "acme.hook.PreToolUse", "hook: lint"])
def test_a_hook_that_names_its_tool_is_no_tool_call(name):
    root = agent("a", 0, 1000)
    hook = span(name, 0, 400, root, {"gen_ai.tool.name": "shell"}, error="no output")

    assert [one["outcome"] for one in reported(root, hook, tool("shell", 400, 1000, root))["tool_calls"]] == ["ok"]


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        ([{"role": "assistant", "parts": [], "finish_reason": "length"}], "token_limit"),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "token_limit"),
        ([{"role": "assistant", "content": '{"finish_reason": "length"}', "finish_reason": "stop"}], None),
    ],
)
def test_a_cut_off_answer_that_only_the_answer_shows(answer, ending):
    assert priced({"gen_ai.output.messages": json.dumps(answer)})["llm_calls"][0]["ended_early"] == ending


@pytest.mark.parametrize("attributes", [{"copilot_chat.time_to_first_token": 400}, {"acme.ttft_ms": 400}])
def test_first_token_times_in_milliseconds(attributes):
    assert phase_ms(priced(attributes)) == {"prefill": 400, "decode": 600}


@pytest.mark.parametrize(
    ("attributes", "tokens"), [({"http.response.status_code": 429}, None), ({"finish_reason": "error"}, TOKENS)]
)
def test_a_failure_that_a_model_spans_status_does_not_admit(attributes, tokens):
    report = priced(attributes, tokens=tokens)

    assert report["llm_calls"][0]["error"] and report["spans"][0]["error"]


@pytest.mark.parametrize(("first_code", "waiting_ms"), [(8, 2100), (0, None)])
def test_attempts_over_grpc(first_code, waiting_ms):
    call = chat(0, 3000)
    requests = [
        span(
            "Generate",
            start,
            end,
            call,
            {"rpc.grpc.status_code": code},
            error="quota" if code else None,
            kind=SpanKind.CLIENT,
        )
        for start, end, code in ((0, 100, first_code), (2100, 3000, 0))
    ]

    assert phase_ms(reported(call, *requests)).get("waiting") == waiting_ms


def test_a_hook_marked_as_a_tool_counts_only_where_nothing_else_records_tools():
    root = agent("a", 0, 1000)
    hook = span("PostToolUse:shell", 600, 1000, root, {"openinference.span.kind": "TOOL", "tool.name": "shell"})

    assert len(reported(root, hook)["tool_calls"]) == 1
    assert [one["duration_ms"] for one in reported(root, tool("shell", 0, 600, root), hook)["tool_calls"]] == [600]


@pytest.mark.parametrize(("call_id", "calls"), [("call_Ab12Cd34Ef56Gh78", 1), ("call_1", 2)])
def test_a_handler_that_was_registered_twice_records_one_tool_call(call_id, calls):
    root, ids = agent("a", 0, 1000), {"gen_ai.tool.call.id": call_id}

    assert len(reported(root, tool("t", 0, 1000, root, ids), tool("t", 1, 999, root, ids))["tool_calls"]) == calls


@pytest.mark.parametrize(
    ("start", "end", "scope", "calls", "bills"),
    [(1001, 1002, "logger", 1, 1), (2000, 2100, "client", 2, 1), (2000, 3000, "client", 2, 2)],
    ids=["logged afterwards", "fetched again", "a scripted model's id"],
)
def test_one_answer_is_billed_once(start, end, scope, calls, bills):
    root, same = agent("a", 0, 3000), {"gen_ai.response.id": "resp_Ab12Cd34Ef56Gh78"}
    first, second = (
        chat(*times, root, same, model="gpt-5", tokens=TOKENS, origin=Origin(scope=library))
        for times, library in (((0, 1000), "client"), ((start, end), scope))
    )

    report = reported(root, first, second)

    assert (len(report["llm_calls"]), report["cost_usd"]) == (calls, pytest.approx(bills * STANDARD))


@pytest.mark.parametrize(("tokens_in", "expected"), [(2000, 2000), (700, 2700)])
def test_an_agents_total_counts_once_if_its_calls_are_in_another_branch(tokens_in, expected):
    root = span("request", 0, 3000)
    branch = span("pipeline", 0, 3000, root)
    total = agent("a", 0, 3000, root, {"gen_ai.usage.input_tokens": tokens_in, "gen_ai.usage.output_tokens": 200})

    assert reported(root, branch, total, chat(0, 1000, branch), chat(2000, 3000, branch))["input_tokens"] == expected


@pytest.mark.parametrize(("end", "expected"), [(2001, 2000), (3000, 4000)])
def test_a_sum_written_in_an_instant_after_the_last_call_is_no_call(end, expected):
    root = agent("a", 0, 3000)
    calls = chat(0, 1000, root), chat(1000, 2000, root), chat(2000, end, root, tokens=(2000, 200))

    assert reported(root, *calls)["input_tokens"] == expected


def test_counting_a_prompts_tokens_costs_nothing():
    counted = {"gen_ai.request.model": "claude-sonnet-4-5", "gen_ai.usage.input_tokens": 50_000}

    assert reported(span("anthropic.messages.count_tokens", 0, 100, None, counted))["llm_calls"] == []


@pytest.mark.parametrize(("second_input", "expected"), [(5, [22_000, 22_005]), (23_000, [12_000, 23_000])])
def test_one_call_proves_that_its_library_leaves_out_the_cache(second_input, expected):
    root = agent("a", 0, 2000)
    calls = [
        chat(start, start + 1000, root, {"gen_ai.usage.cache_read.input_tokens": cached}, tokens=(tokens_in, 200))
        for start, tokens_in, cached in ((0, 12_000, 10_000), (1000, second_input, 22_000))
    ]

    assert [call["input_tokens"] for call in reported(root, *calls)["llm_calls"]] == expected


def test_geminis_answer_shows_that_its_cache_was_added_twice():
    usage = {"prompt_token_count": 10_000, "candidates_token_count": 1000, "cached_content_token_count": 8000}
    attributes = {"llm.token_count.total": 19_000, "output.value": json.dumps({"usage_metadata": usage})}

    report = priced(attributes, "gemini-2.5-flash", (18_000, 1000))

    assert (report["input_tokens"], report["output_tokens"]) == (10_000, 1000)


def test_a_tier_of_null_is_no_tier():
    assert priced({"service_tier": "null"})["cost_complete"]


def test_the_retry_after_a_failed_call_is_no_attempt_inside_it():
    retry = event("acme.api_retry", 100, {"retry_delay_ms": 2000})

    assert analysed(chat(0, 100, tokens=None, error="429", events=(retry,))).model_calls[0].failed_attempts == ()


@pytest.mark.parametrize(
    ("scope", "expected"),
    [("@arizeai/openinference-instrumentation-langchain", (10_000, 9000)), ("", (28_000, 18_000))],
)
def test_a_cache_that_langchain_js_counted_twice(scope, expected):
    report = priced({"gen_ai.usage.cache_read.input_tokens": 18_000}, "claude-sonnet-4-5", origin=Origin(scope=scope))

    assert (report["input_tokens"], report["llm_calls"][0]["cached_tokens"]) == expected
