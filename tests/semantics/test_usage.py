"""One call, as each provider and library records it: 1,000 fresh input tokens, 600 cached, 400 written to the cache."""

import json

import pytest

from agenttop.model.span import Origin
from agenttop.semantics.attributes import keys_of
from agenttop.semantics.calls.billing import Billing
from agenttop.semantics.calls.records import Usage
from agenttop.semantics.calls.usage import read_usage, settled_usage
from tests.support import chat, reported

ANTHROPIC = {
    "input_tokens": 1000,
    "output_tokens": 100,
    "cache_read_input_tokens": 600,
    "cache_creation_input_tokens": 400,
}
BEDROCK = {"inputTokens": 1000, "outputTokens": 100, "cacheReadInputTokens": 600, "cacheWriteInputTokens": 400}
CHAT_COMPLETIONS = {
    "prompt_tokens": 2000,
    "completion_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 400},
}
LANGCHAIN = {
    "input_tokens": 2000,
    "output_tokens": 100,
    "input_token_details": {"cache_read": 600, "cache_creation": 0, "ephemeral_5m_input_tokens": 400},
}
PARTS = {"gen_ai.usage.cache_read.input_tokens": 600, "gen_ai.usage.cache_creation.input_tokens": 400}
AI_SDK = {"ai.usage.inputTokens": 1000, "ai.usage.outputTokens": 100, "ai.usage.cachedInputTokens": 600}
GEMINI = {"promptTokenCount": 2000, "candidatesTokenCount": 100, "thoughtsTokenCount": 50}


def counts(attributes, tokens=None, scope="", model="claude-sonnet-4-6"):
    attributes = {key: json.dumps(value) if type(value) is dict else value for key, value in attributes.items()}
    call = reported(chat(0, 10, None, attributes, model=model, tokens=tokens, origin=Origin(scope=scope)))["llm_calls"][
        0
    ]
    return tuple(call[f"{name}_tokens"] for name in ("input", "output", "cached", "cache_write", "reasoning"))


@pytest.mark.parametrize(
    ("attributes", "tokens", "scope"),
    [
        (PARTS, (2000, 100), ""),
        (PARTS, (2000, 100), "openinference.instrumentation.bedrock"),
        (PARTS, (1000, 100), "opentelemetry.instrumentation.botocore.bedrock-runtime"),
        (PARTS | {"gen_ai.usage.total_tokens": 2100}, (1000, 100), "strands"),
        (PARTS | {"output.value": {"usage": ANTHROPIC}}, (1000, 100), ""),
        (PARTS | {"output.value": {"usage": ANTHROPIC}}, (2000, 100), ""),
        (PARTS | {"output.value": {"usage": BEDROCK}}, (2000, 100), "opentelemetry.instrumentation.bedrock"),
        ({"output.value": {"usage": ANTHROPIC}}, None, ""),
        ({"output.value": {"usage": BEDROCK}}, (1000, 100), ""),
        ({"output.value": {"usage": CHAT_COMPLETIONS}}, (2000, 100), ""),
        ({"output.value": {"generations": [[{"message": {"kwargs": {"usage_metadata": LANGCHAIN}}}]]}}, None, ""),
        ({"metadata.usage_object": repr(CHAT_COMPLETIONS | {"cache_read_input_tokens": 600})}, None, ""),
        ({"gen_ai.usage.input_token_details": repr(LANGCHAIN["input_token_details"])}, (2000, 100), "langsmith"),
        (
            AI_SDK
            | {
                "ai.model.provider": "amazon-bedrock",
                "ai.response.providerMetadata": {"bedrock": {"usage": {"cacheWriteInputTokens": 400}}},
            },
            (1000, 100),
            "ai",
        ),
        (
            AI_SDK
            | {
                "ai.model.provider": "anthropic.messages",
                "ai.response.providerMetadata": {"anthropic": {"cacheCreationInputTokens": 400}},
            },
            None,
            "ai",
        ),
        (
            AI_SDK
            | {
                "ai.usage.inputTokens": 2000,
                "ai.model.provider": "anthropic.messages",
                "ai.response.providerMetadata": {"anthropic": {"usage": ANTHROPIC}},
            },
            None,
            "ai",
        ),
        (
            {
                "langfuse.observation.usage_details": {
                    "input": 1000,
                    "output": 100,
                    "input_cache_read": 600,
                    "input_cache_creation": 400,
                }
            },
            None,
            "",
        ),
    ],
)
def test_input_includes_the_cache(attributes, tokens, scope):
    assert counts(attributes, tokens, scope)[:4] == (2000, 100, 600, 400)


@pytest.mark.parametrize(
    ("attributes", "tokens"),
    [
        ({"gen_ai.usage.total_tokens": 2150}, (2000, 100)),
        ({"gen_ai.usage.total_tokens": 2150, "gen_ai.usage.reasoning_tokens": 0}, (2000, 100)),
        ({"gen_ai.usage.total_tokens": 2150, "gen_ai.usage.reasoning_tokens": 50}, (2000, 150)),
        ({"output.value": {"usageMetadata": GEMINI}}, (2000, 100)),
        ({"output.value": {"usageMetadata": GEMINI}}, (2000, 150)),
        ({"ai.response.providerMetadata": {"google": {"usageMetadata": GEMINI}}}, (2000, 100)),
        ({"output.value": {"usage": {"prompt_tokens": 2000, "completion_tokens": 100, "total_tokens": 2150}}}, None),
        ({"thoughts_token_count": 50, "tool_token_count": 300, "total_token_count": 2150}, (1700, 100)),
    ],
)
def test_output_includes_thinking(attributes, tokens):
    assert counts(attributes, tokens, model="gemini-2.5-pro") == (2000, 150, None, None, 50)


def test_what_only_claudes_total_shows_is_input():
    assert counts({"llm.token_count.total": 2100}, (1000, 100)) == (2000, 100, None, None, None)


@pytest.mark.parametrize("plain_input", [0, 1400, 2000])
def test_langfuse_counts_of_a_tier(plain_input):
    details = {"input": plain_input, "input_flex": 1400, "input_flex_cache_read": 600, "output": 100, "total": 2100}

    assert counts({"langfuse.observation.usage_details": details})[:3] == (2000, 100, 600)


@pytest.mark.parametrize("junk", [None, "", "{", "x", -1, 1e400, True, [], [[]], [{"modality": 3}], {"a": {"b": {}}}])
def test_values_of_the_wrong_type_are_ignored(junk):
    usage = dict.fromkeys(("input", "cost", "prompt_tokens_details", "cache_read", "server_tool_use"), junk)
    answer = {"usage": usage, "output": junk, "candidates": junk, "generations": junk}
    keys = ("ai.response.providerMetadata", "hidden_params", "gen_ai.usage.input_token_details", "server.address")

    assert counts({"output.value": answer} | dict.fromkeys(keys, junk), (2000, 100))[:2] == (2000, 100)


def test_settled_usage_is_read_back_the_same_whatever_the_emitter():
    billing = Billing(host="openrouter.ai", served_tier="flex", billed_usd=0.5, replayed=False, cache_write_1h=100)
    usage = Usage(2000, 100, 600, 400, 50, billing)
    origin = Origin(scope="opentelemetry.instrumentation.bedrock")
    call = chat(0, 10, None, PARTS | {"gen_ai.usage.total_tokens": 9999} | settled_usage(usage), origin=origin)

    assert read_usage(call, keys_of(call.attributes)) == usage


@pytest.mark.parametrize(
    ("scope", "version", "cached"),
    [
        ("pydantic-ai", "2.82.0", 0),
        ("pydantic-ai", "1.0.10", None),
        ("opentelemetry.instrumentation.openai_v2", "2", None),
    ],
)
def test_a_missing_cache_count_is_zero_only_from_an_emitter_that_omits_zeros(scope, version, cached):
    call = chat(0, 10, origin=Origin(scope=scope, scope_version=version))

    assert read_usage(call, keys_of(call.attributes)).cached == cached


@pytest.mark.parametrize(
    "details",
    [
        {"input_text": 2000, "input_cache_read": 600, "output_reasoning": 50},
        {"input_modality_1": 1400, "cached_content_token_count": 600, "thoughts_token_count": 50},
    ],
)
def test_langfuse_counts_by_modality(details):
    usage = {"input": 0, "output": 100, "total": 2150} | details

    assert counts({"langfuse.observation.usage_details": usage}, model="gemini-2.5-pro") == (2000, 150, 600, None, 50)
