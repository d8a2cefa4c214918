import random

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from agenttop.config.analysis import Price
from agenttop.config.settings import Settings
from agenttop.model.units import moment
from tests.support import EPOCH_NS, agent, chat, reported, span, tool


def cost(model, provider=None, tokens=(1000, 100), settings=None, **more):
    attributes = {"gen_ai.provider.name": provider} | {f"gen_ai.usage.{key}.input_tokens": n for key, n in more.items()}
    return reported(chat(0, 10, None, attributes, model=model, tokens=tokens), settings=settings)["cost_usd"]


def test_rates_read_once_give_what_genai_prices_gives_for_each_call():
    rng = random.Random(1)
    models = [
        (provider.id, model.id)
        for provider in providers
        if provider.id in ("openai", "anthropic", "google", "deepseek")
        for model in provider.models
    ]
    compared = 0
    for provider, model in rng.sample(models, 60):
        tokens_in = rng.choice([5000, 200_000, 300_000])
        usage = Usage(input_tokens=tokens_in, output_tokens=700, cache_read_tokens=2000, cache_write_tokens=500)
        try:
            theirs = calc_price(usage, model, provider_id=provider, genai_request_timestamp=moment(EPOCH_NS))
        except LookupError:
            continue
        if theirs.total_price:
            compared += 1
            assert cost(model, provider, (tokens_in, 700), cache_read=2000, cache_write=500) == pytest.approx(
                float(theirs.total_price)
            )
    assert compared > 40


@pytest.mark.parametrize(
    ("model", "provider", "usd"),
    [
        ("openai/gpt-4o", None, 0.0035),
        ("gpt-4o-2024-08-06", "gcp.vertex.agent", 0.0035),
        ("claude-sonnet-4-5", "openai", 0.0045),
        ("models/gemini-2.5-flash", None, 0.00055),
        ("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", "langchain", 0.0045),
        ("Qwen/Qwen3-8B", None, None),
        ("deepseek-ai/DeepSeek-R1", None, None),
        ("fireworks_ai/no-such-listing/gpt-oss-20b", "litellm", None),
        ("llama-3.3-70b-versatile", "groq.chat", 0.00059 + 0.000079),
        ("mistral-small", "ollama", None),
    ],
)
def test_model_names_as_frameworks_write_them(model, provider, usd):
    assert cost(model, provider) == pytest.approx(usd)


def test_the_config_prices_a_self_hosted_model():
    settings = Settings(prices={"qwen/*": Price(input=1, output=4, cache_read=0.5)})

    assert cost("Qwen/Qwen3-8B", settings=settings, cache_read=400) == pytest.approx((600 + 200 + 400) / 1e6)


def test_a_cost_that_a_library_worked_out_is_used_only_where_no_price_is_known():
    reports = [reported(chat(0, 10, None, {"llm.cost.total": 9.0}, model=model)) for model in ("gpt-4o", "ours")]

    assert [report["cost_usd"] for report in reports] == pytest.approx([0.0035, 9.0])


def test_input_cost_goes_to_prefill_or_re_prefill_and_output_cost_to_decode():
    root = agent("a", 0, 30)

    phases = reported(root, chat(0, 10, root), tool("t", 10, 20, root), chat(20, 30, root, tokens=(3000, 50)))["phases"]

    assert {name: (phase["tokens"], phase["cost_usd"]) for name, phase in phases.items() if phase["tokens"]} == {
        "prefill": (1000, pytest.approx(0.0025)),
        "re_prefill": (3000, pytest.approx(0.0075)),
        "decode": (150, pytest.approx(0.0015)),
    }


def test_a_total_that_lacks_a_part_says_so():
    root = agent("a", 0, 20)

    report = reported(root, chat(0, 10, root), chat(10, 20, root, model="ours"))

    assert (report["cost_usd"], report["cost_complete"]) == (pytest.approx(0.0035), False)
    assert "No price is known for ours" in report["warnings"][0]


@pytest.mark.parametrize("operation", ["audio", "speech", "text_to_speech", "transcription"])
def test_a_speech_call_with_no_counts_makes_the_cost_a_lower_bound(operation):
    root = agent("voice", 0, 5000)
    speech = span("voice step", 2000, 4000, root, {"gen_ai.operation.name": operation, "gen_ai.request.model": "tts-1"})

    report = reported(root, chat(0, 1000, root, tokens=(1000, 100)), speech)

    assert (report["cost_usd"], report["cost_complete"]) == (pytest.approx(1000 * 2.5e-6 + 100 * 10e-6), False)
