"""Expected dollars are tokens times the providers' published prices, for a call of 10,000 tokens in and 1,000 out."""

import json

import pytest

from agenttop.config.analysis import Price
from agenttop.config.settings import Settings
from agenttop.model.span import Origin
from tests.support import chat, reported, span

GPT_5, SONNET = 0.0125 + 0.01, 0.03 + 0.015
SEARCH = {"type": "web_search_call", "action": {"type": "search"}}
GROUNDED = {"usageMetadata": {}, "candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]}
WRITTEN = {"gen_ai.usage.cache_creation.input_tokens": 8000}


def report(model, attributes, scope="", settings=None):
    attributes = {key: json.dumps(value) if type(value) in (dict, list) else value for key, value in attributes.items()}
    call = chat(0, 10, None, attributes, model=model, tokens=(10_000, 1000), origin=Origin(scope=scope))
    return reported(call, settings=settings)


def answer(**usage):
    return {"output.value": {"usage": usage}}


@pytest.mark.parametrize(
    ("model", "attributes", "usd"),
    [
        ("gpt-5", {"gen_ai.openai.response.service_tier": "priority"}, 2 * GPT_5),
        ("gpt-5", {"openai.request.service_tier": "priority", "openai.response.service_tier": "default"}, GPT_5),
        ("gpt-5", {"openai.request.service_tier": "auto"}, GPT_5),
        ("gpt-5", {"llm.invocation_parameters": {"service_tier": "flex"}}, GPT_5 / 2),
        ("gpt-5", {"output.value": {"service_tier": "flex", "usage": {}}}, GPT_5 / 2),
        ("gpt-5", {"ai.response.providerMetadata": {"openai": {"serviceTier": "flex"}}}, GPT_5 / 2),
        ("gpt-5", {"gen_ai.usage.input_token_details": "{'priority': 10000}"}, 2 * GPT_5),
        ("claude-sonnet-4-6", answer(service_tier="batch"), SONNET / 2),
        ("claude-sonnet-4-6", answer(service_tier="standard", inference_geo="not_available"), SONNET),
        ("claude-sonnet-4-6", WRITTEN | {"cache_creation_1h_tokens": 2000}, 0.006 + 0.0225 + 0.012 + 0.015),
        ("claude-sonnet-4-6", WRITTEN | {"input.value": {"cache_control": {"ttl": "1h"}}}, 0.006 + 0.048 + 0.015),
        ("claude-sonnet-4-6", WRITTEN | answer(cacheDetails=[{"ttl": "1h", "inputTokens": 8000}]), 0.069),
        ("claude-sonnet-4-6", {"gen_ai.usage.details.web_search_requests": 3}, SONNET + 0.03),
        (
            "gpt-realtime",
            answer(
                input_token_details={
                    "audio_tokens": 6000,
                    "cached_tokens": 3000,
                    "cached_tokens_details": {"audio_tokens": 2000},
                }
            ),
            (3000 * 4 + 4000 * 32 + 3000 * 0.4 + 1000 * 16) / 1e6,
        ),
        ("gemini-2.5-flash", answer(promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 4000}]), 0.0083),
        ("gemini-2.5-pro", {"gen_ai.usage.audio.input_tokens": 4000}, GPT_5),
        ("gemini-2.5-flash-image", {"gen_ai.usage.image.output_tokens": 1000}, 0.003 + 0.03),
        ("gpt-image-1", {"gen_ai.usage.image.input_tokens": 4000}, 0.03 + 0.04 + 0.04),
        (
            "gpt-5",
            {
                "output.value": {
                    "usage": {},
                    "output": [
                        SEARCH,
                        SEARCH,
                        SEARCH | {"action": {"type": "open_page"}},
                        {"type": "file_search_call"},
                    ],
                }
            },
            GPT_5 + 0.02 + 0.0025,
        ),
        (
            "gpt-5",
            {"gen_ai.output.messages": [{"parts": [{"type": "server_tool_call", "name": "web_search"}]}]},
            GPT_5 + 0.01,
        ),
        ("gpt-5", {"gen_ai.output.messages": [{"parts": [{"type": "tool_call", "name": "web_search"}]}]}, GPT_5),
        ("gemini-2.5-flash", {"output.value": GROUNDED}, 0.0055 + 0.035),
        ("gemini-3-flash-preview", {"output.value": GROUNDED}, 0.008 + 2 * 0.014),
    ],
)
def test_tiers_caches_modalities_and_fees(model, attributes, usd):
    found = report(model, attributes)

    assert (found["cost_usd"], found["cost_complete"]) == (pytest.approx(usd), True)
    assert sum(phase["cost_usd"] or 0 for phase in found["phases"].values()) == pytest.approx(usd)


@pytest.mark.parametrize(
    ("model", "attributes", "at_least", "unpriced"),
    [
        ("claude-sonnet-4-6", answer(service_tier="priority"), SONNET, "service_tier"),
        (
            "amazon.nova-pro-v1:0",
            {"output.value": {"usage": {}, "serviceTier": {"type": "flex"}}},
            0.0056,
            "service_tier",
        ),
        ("claude-sonnet-4-6", answer(inference_geo="us"), SONNET, "region"),
        ("claude-sonnet-4-6", {"gen_ai.usage.total_tokens": 21_000}, SONNET + 0.003, "cache_use"),
        ("claude-sonnet-4-6", answer(iterations=[{"type": "compaction"}, {"type": "message"}]), SONNET, "hosted_tools"),
        ("gpt-realtime", {}, 0.04 + 0.016, "audio"),
        ("gpt-4o-audio-preview", {"gen_ai.usage.audio.input_tokens": 9000}, 0.035, "audio"),
        (
            "gpt-5",
            {"output.value": {"usage": {}, "output": [{"type": "code_interpreter_call"}]}},
            GPT_5,
            "hosted_tools",
        ),
    ],
)
def test_what_cannot_be_priced_makes_a_lower_bound(model, attributes, at_least, unpriced):
    found = report(model, attributes)

    assert (found["cost_usd"], found["cost_complete"]) == (pytest.approx(at_least), False)
    assert found["llm_calls"][0]["unpriced"] == [unpriced]
    assert "is a lower bound" in found["warnings"][0]


@pytest.mark.parametrize(
    ("model", "provider", "host", "usd"),
    [
        ("llama-3.3-70b-versatile", "openai", "api.groq.com", 0.0059 + 0.00079),
        ("openai/gpt-oss-120b", "openai", "https://api.groq.com/openai/v1", 0.0015 + 0.0006),
        ("groq/llama-3.3-70b-versatile", "openai", "localhost", 0.0059 + 0.00079),
        ("anthropic/claude-sonnet-4.5", "openai", "openrouter.ai", SONNET),
        ("anthropic/claude-sonnet-4.5", "gateway", None, SONNET),
        ("claude-sonnet-4-5@20250929", "anthropic", "aiplatform.googleapis.com", SONNET),
        ("google/gemini-2.5-pro", "openai", "us-central1-aiplatform.googleapis.com", GPT_5),
        ("gpt-5", "openai", "litellm.default.svc:4000", GPT_5),
        ("nova-pro-v1:0", "aws.bedrock", None, 0.008 + 0.0032),
        ("nova-pro-v1:0", "aws", None, 0.008 + 0.0032),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", "aws.bedrock", None, 0.0112),
        ("llama3-3-70b-instruct-v1:0", None, "bedrock-runtime.us-east-1.amazonaws.com", 0.0072 + 0.00072),
        ("openai/gpt-oss-120b", "openai", "127.0.0.1", None),
        ("mistral-small", "openai", "http://[::1]:11434/v1", None),
        ("deepseek-r1", "deepseek", "10.0.0.7", None),
        ("gpt-oss-120b", "openai", "llm.example.com", None),
    ],
)
def test_the_server_decides_whose_prices_apply(model, provider, host, usd):
    assert report(model, {"gen_ai.provider.name": provider, "server.address": host})["cost_usd"] == pytest.approx(usd)


def test_the_server_is_also_found_on_the_http_request_of_a_call():
    call = chat(0, 10, model="llama-3.3-70b-versatile", tokens=(10_000, 1000))
    request = span("POST", 1, 9, call, {"http.method": "POST", "http.url": "https://api.groq.com/openai/v1/chat"})

    assert reported(call, request)["cost_usd"] == pytest.approx(0.0059 + 0.00079)


@pytest.mark.parametrize(
    ("attributes", "scope", "usd", "source"),
    [
        (answer(cost=0.5), "", 0.5, "billed"),
        (answer(cost=0.025, is_byok=True, cost_details={"upstream_inference_cost": 0.5}), "", 0.525, "billed"),
        (answer(cost=0.5, is_byok=False, cost_details={"upstream_inference_cost": 0.5}), "", 0.5, "billed"),
        (answer(cost_in_usd_ticks=5 * 10**9), "", 0.5, "billed"),
        (answer(cost={"total_cost": 0.5}), "", 0.5, "billed"),
        ({"gen_ai.cost.total_cost": 0.5}, "litellm", 0.5, "billed"),
        ({"llm.cost.total": 0.5, "server.address": "openrouter.ai"}, "", 0.5, "billed"),
        ({"gen_ai.usage.cost": 0.5, "server.address": "openrouter.ai"}, "openlit.instrumentation", GPT_5, "list_price"),
        ({"gen_ai.cost.total_cost": 0}, "litellm", GPT_5, "list_price"),
        ({"hidden_params": {"api_base": None, "cache_key": "k", "response_cost": 0.0}}, "litellm", 0, "replayed"),
    ],
)
def test_what_was_billed_beats_the_list_price(attributes, scope, usd, source):
    call = report("gpt-5", attributes, scope)["llm_calls"][0]

    assert (call["cost_usd"], call["cost_source"]) == (pytest.approx(usd), source)


def test_the_difference_from_the_list_price_is_shown():
    found = report("gpt-4o", answer(cost=0.07))

    assert found["llm_calls"][0]["list_cost_usd"] == pytest.approx(0.035)
    assert any("$0.0700, against a list price of $0.0350" in line for line in found["assumptions"])
    assert (found["phases"]["prefill"]["cost_usd"], found["phases"]["decode"]["cost_usd"]) == pytest.approx(
        (0.05, 0.02)
    )


def test_the_users_own_price_comes_first_and_fees_are_added_to_it():
    settings = Settings(prices={"claude-*": Price(input=1, output=10)})
    attributes = answer(cost=0.5, server_tool_use={"web_search_requests": 2})

    assert report("claude-sonnet-4-6", attributes, settings=settings)["cost_usd"] == pytest.approx(0.02 + 0.02)
