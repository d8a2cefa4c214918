import pytest

from tests.support import CASES, RECORDED, chat, written


def lacking(cli, path):
    traces = cli("doctor", path, "--json").json["traces"]
    return {check["name"] for check in max(traces, key=lambda trace: len(trace["checks"]))["checks"] if not check["ok"]}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pydantic-ai/loop", set()),
        ("langgraph/parallel", {"first-token time", "gap"}),
        ("vercel-ai/failing", {"session", "tool spans"}),
        ("openai-v2-no-content/loop", {"first-token time", "cached tokens", "tool arguments", "tool results"}),
    ],
)
def test_it_lists_what_each_framework_is_known_to_lack(cli, name, expected):
    assert lacking(cli, RECORDED / f"{name}.otlp.json") == expected


def test_missing_tokens_and_prices_are_told_apart(cli, tmp_path):
    assert lacking(cli, written(tmp_path, chat(0, 10, tokens=None))) & {"tokens", "prices"} == {"tokens"}
    assert lacking(cli, written(tmp_path, chat(0, 10, model="ours"))) & {"tokens", "prices"} == {"prices"}


def test_the_text_says_how_to_add_each(cli):
    text = " ".join(cli("doctor", CASES / "missing-three.otlp.json").out.split())

    assert "Gap: 1.6 s at +10.4 s has no span" in text
    assert "Add a span between gpt-4o and search" in text
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in text
