"""Each dialect's spelling of one and the same call."""

import json

import pytest

from agenttop.config.analysis import SpanRule
from agenttop.config.settings import Settings
from agenttop.model.span import Origin
from agenttop.model.vocabulary import Kind, Phase
from tests.support import agent, analysed, chat, event, phase_ms, reported, span, tool


def alone(name, attributes, **fields):
    root = agent("a", 0, 2000)
    return reported(root, span(name, 0, 2000, root, attributes, **fields))


@pytest.mark.parametrize(
    ("name", "attributes", "kind"),
    [
        ("x", {"gen_ai.operation.name": "generate_content"}, "llm"),
        ("x", {"mcp.method.name": "tools/call"}, "tool"),
        ("x", {"mcp.method.name": "tools/list"}, "other"),
        ("x", {"openinference.span.kind": "RERANKER"}, "rerank"),
        ("x", {"llm.request.type": "embedding"}, "embedding"),
        ("x", {"traceloop.span.kind": "task"}, "workflow"),
        ("x", {"ai.operationId": "ai.streamObject.doStream"}, "llm"),
        ("x", {"langfuse.observation.type": "retriever"}, "retrieval"),
        ("x", {"langsmith.span.kind": "retriever", "gen_ai.operation.name": "embeddings"}, "retrieval"),
        ("x", {"langsmith.span.kind": "prompt", "gen_ai.operation.name": "chat"}, "prompt"),
        ("x", {"mlflow.spanType": '"CHAT_MODEL"'}, "llm"),
        ("x", {"acme.span.kind": "EMBEDDER"}, "embedding"),
        ("x", {"gen_ai.latency.e2e": 1.9}, "llm"),
        ("x", {"tool_name": "shell", "call_id": "c1"}, "tool"),
        ("x", {"gen_ai.request.model": "gpt-4o"}, "other"),
        ("x", {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 5}, "llm"),
        ("running tool", {}, "tool"),
        ("litellm_request", {}, "llm"),
        ("claude_code.tool.blocked_on_user", {}, "wait"),
        ("VectorIndexRetriever.retrieve", {}, "retrieval"),
        ("OpenAI._prepare_chat_with_tools", {"openinference.span.kind": "LLM"}, "prompt"),
        ("execute_tool (merged)", {"gen_ai.operation.name": "execute_tool"}, "other"),
    ],
)
def test_kind(name, attributes, kind):
    assert alone(name, attributes)["spans"][1]["kind"] == kind


def openinference(prompt, completion, read, reasoning):
    names = ("prompt", "completion", "prompt_details.cache_read", "completion_details.reasoning")
    return {f"llm.token_count.{name}": n for name, n in zip(names, (prompt, completion, read, reasoning), strict=True)}


def langfuse(**usage):
    return {"langfuse.observation.usage_details": json.dumps(usage)}


@pytest.mark.parametrize(
    "attributes",
    [
        openinference("1000", "100", "300", "40"),
        openinference(700, 60, 300, 40) | {"llm.token_count.total": 1100},
        {"input_tokens": 700, "output_tokens": 100, "cache_read_tokens": 300, "gen_ai.usage.reasoning_tokens": 40},
        langfuse(input=700, output=60, input_cached_tokens=300, output_reasoning=40),
        langfuse(input=1000, output=100, input_cache_read=300, output_reasoning=40, total=1100),
        langfuse(
            prompt_tokens=1000,
            completion_tokens=100,
            prompt_tokens_details={"cached_tokens": 300},
            completion_tokens_details={"reasoning_tokens": 40},
        ),
        langfuse(input_tokens=700, output_tokens=100, cache_read_input_tokens=300, reasoning=40),
        {
            "mlflow.chat.tokenUsage": {
                "input_tokens": 1000,
                "output_tokens": 100,
                "cache_read_input_tokens": 300,
                "reasoning": 40,
            }
        },
        {
            "gen_ai.usage.prompt_tokens": 1000,
            "gen_ai.usage.completion_tokens": 100,
            "gen_ai.usage.input_token_details": "{'audio': 0, 'cache_read': 300}",
            "gen_ai.usage.output_token_details": "{'reasoning': 40}",
        },
    ],
)
def test_input_includes_the_cache_and_output_includes_reasoning(attributes):
    (call,) = alone("call_llm", attributes)["llm_calls"]

    assert [call[f"{part}_tokens"] for part in ("input", "output", "cached", "reasoning")] == [1000, 100, 300, 40]


@pytest.mark.parametrize(("model", "expected"), [("claude-sonnet-4-5", 1300), ("gpt-4o", 1000)])
def test_openlit_leaves_the_cache_out_for_anthropic_only(model, expected):
    call = chat(
        0, 10, None, {"gen_ai.usage.cache_read.input_tokens": 300}, model=model, origin=Origin(scope="openlit.x")
    )

    assert reported(call)["input_tokens"] == expected


@pytest.mark.parametrize("tokens", [None, (0, 0), (-5, "many"), (float("nan"), 10**400)])
def test_missing_or_senseless_tokens_are_unknown(tokens):
    report = reported(chat(0, 10, tokens=tokens))

    assert (report["llm_calls"][0]["input_tokens"], report["cost_usd"]) == (None, None)


@pytest.mark.parametrize(
    ("attributes", "fields", "prefill_ms"),
    [
        ({"ai.stream.msToFirstChunk": 500}, {}, 500),
        ({"ttft_ms": "500"}, {}, 500),
        ({"gen_ai.server.time_to_first_token": 0.5}, {}, 500),
        ({"gen_ai.server.time_to_first_token": 500}, {}, 500),
        ({"gen_ai.server.time_to_first_token": 1, "gen_ai.system": "strands-agents"}, {}, 1),
        ({"langfuse.observation.completion_start_time": '"2026-09-21T14:13:20.500Z"'}, {}, 500),
        ({}, {"events": (event("llm.content.completion.chunk", 900), event("llm.content.completion.chunk", 500))}, 500),
        ({"gen_ai.server.time_to_first_token": 1.99}, {}, None),
        ({"gen_ai.response.time_to_first_chunk": 0}, {}, None),
        ({"gen_ai.response.time_to_first_chunk": 2.5}, {}, None),
    ],
)
def test_first_token(attributes, fields, prefill_ms):
    assert alone("call_llm", attributes, **fields)["llm_calls"][0]["prefill_ms"] == prefill_ms


def test_a_vllm_span_below_the_client_gives_the_queue_and_no_second_call():
    client = chat(0, 2000, model="Qwen/Qwen3-8B")
    latency = {"gen_ai.latency.time_in_queue": 0.6, "gen_ai.latency.time_to_first_token": 0.9}

    report = reported(client, span("llm_request", 10, 1990, client, latency | {"gen_ai.usage.prompt_tokens": 1000}))

    assert phase_ms(report) == {"waiting": 600, "prefill": 310, "decode": 1090}
    assert [(call["queue_ms"], call["input_tokens"]) for call in report["llm_calls"]] == [(600, 1000)]


def test_sglang_stage_spans_give_the_queue_and_the_split():
    call = chat(0, 2000)
    stages = (("prefill_waiting", 0, 600), ("prefill_forward", 600, 900), ("decode_loop", 900, 2000))

    report = reported(call, *(span(*stage, call) for stage in stages))

    assert phase_ms(report) == {"waiting": 600, "prefill": 300, "decode": 1100}


@pytest.mark.parametrize(
    ("attributes", "fields", "outcome"),
    [
        ({"error.type": "tool_error"}, {}, "error"),
        ({"gen_ai.tool.status": "error"}, {}, "error"),
        ({"logfire.level_num": 17}, {}, "error"),
        ({"langfuse.observation.level": "ERROR"}, {}, "error"),
        ({"success": False}, {}, "error"),
        ({"gen_ai.tool.call.result": '{"content": [{"type": "text", "text": "no"}], "isError": true}'}, {}, "error"),
        ({}, {"events": (event("log", 1, {"event.name": "codex.tool_result", "success": "false"}),)}, "error"),
        ({"error.type": "-32602", "rpc.response.status_code": "-32602"}, {}, "invalid_args"),
        ({}, {"error": "search() missing 1 required positional argument: 'query'"}, "invalid_args"),
        ({}, {"events": (event("exception", 1, {"exception.type": "KeyError"}),)}, "ok"),
        ({"gen_ai.tool.call.result": '{"error": null, "rows": ["Error: in a log line"]}'}, {}, "ok"),
        ({"error": False}, {}, "ok"),
    ],
)
def test_tool_outcome(attributes, fields, outcome):
    assert reported(tool("t", 0, 10, None, attributes, **fields))["tool_calls"][0]["outcome"] == outcome


def test_a_person_inside_a_claude_code_tool_is_waiting_and_its_body_is_the_same_call():
    call = span("claude_code.tool", 0, 5000, None, {"tool_name": "Bash"})
    body = span("claude_code.tool.execution", 4000, 5000, call, {"success": False, "error": "exit 1"})

    report = reported(call, span("claude_code.tool.blocked_on_user", 0, 4000, call), body)

    assert phase_ms(report) == {"waiting": 4000, "tool_execution": 1000}
    assert [(each["name"], each["outcome"]) for each in report["tool_calls"]] == [("Bash", "error")]


def test_a_teams_rules_name_its_own_spans():
    rules = (SpanRule(name="kb.*", kind=Kind.RETRIEVAL), SpanRule(attributes={"lock": True}, phase=Phase.WAITING))
    root = agent("a", 0, 30)
    spans = (root, span("kb.lookup", 0, 10, root), span("acquire", 10, 30, root, {"lock": "true"}))

    assert phase_ms(reported(*spans, settings=Settings(rules=rules))) == {"retrieval": 10, "waiting": 20}


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("find", {"genkit:metadata:subtype": "tool", "genkit:input": '{"q":"a"}', "genkit:output": "none"}),
        ("find", {"lmnr.span.type": "TOOL", "lmnr.span.input": '{"q":"a"}', "lmnr.span.output": "none"}),
        (
            "tool_call find",
            {"spring.ai.kind": "tool_call", "spring.ai.tool.definition.name": "find"}
            | {"spring.ai.tool.call.arguments": '{"q":"a"}', "spring.ai.tool.call.result": "none"},
        ),
        (
            "function_tool",
            {"lk.function_tool.name": "find", "lk.pii.function_tool.arguments": '{"q":"a"}'}
            | {"lk.pii.function_tool.output": "none"},
        ),
    ],
)
def test_a_tools_name_arguments_and_result(name, attributes):
    (call,) = analysed(span(name, 0, 10, None, attributes)).tool_calls

    assert (call.name, call.arguments, call.result) == ("find", '{"q":"a"}', "none")


def test_a_genkit_model_call():
    answer = json.dumps({"usage": {"inputTokens": 11, "outputTokens": 3}})
    attributes = {"genkit:metadata:subtype": "model", "genkit:name": "openai/gpt-4o", "genkit:output": answer}

    (call,) = alone("openai/gpt-4o", attributes)["llm_calls"]

    assert (call["model"], call["input_tokens"], call["output_tokens"]) == ("openai/gpt-4o", 11, 3)
