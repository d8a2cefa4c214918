import pytest

from agenttop.config.settings import Settings
from agenttop.model.span import Origin
from agenttop.sources.files.load import load_spans
from tests.support import CASES, DATA, RECORDED, chat, tool, written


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
    assert "set gen_ai.tool.call.arguments on tool spans" in text


def advice(cli, path):
    traces = cli("doctor", path, "--json").json["traces"]
    return {check["name"]: check["fix"] for check in max(traces, key=lambda trace: len(trace["checks"]))["checks"]}


@pytest.mark.parametrize(
    ("name", "check", "words"),
    [
        ("claude-code-default/normal", "tool arguments", "OTEL_LOG_TOOL_DETAILS=1"),
        ("claude-code-default/normal", "tool results", "OTEL_LOG_TOOL_CONTENT=1"),
        # The switch is on, and the Agent tool still has no result.
        ("claude-code/subagent", "tool results", "Claude Code has no setting"),
        ("gemini-cli/normal", "first-token time", "Gemini CLI has no setting"),
    ],
)
def test_a_coding_agent_is_told_only_of_its_own_switches_that_are_off(cli, name, check, words):
    assert words in advice(cli, DATA / "agents" / f"{name}.otlp.jsonl.gz")[check]


def test_codex_without_its_logs_is_asked_for_them(cli, tmp_path):
    spans = load_spans([DATA / "agents" / "codex" / "loop.otlp.jsonl.gz"], Settings()).spans

    assert "Codex puts it in log records" in advice(cli, written(tmp_path, *spans))["tool arguments"]


@pytest.mark.parametrize(
    ("scope", "messages", "is_advised"),
    [
        ("opentelemetry.instrumentation.openai_v2", None, True),
        ("opentelemetry.util.genai", "Hi", False),
        ("app", None, False),
    ],
)
def test_the_standard_switch_is_advised_only_where_it_exists_and_is_off(cli, tmp_path, scope, messages, is_advised):
    call = chat(0, 10, attributes={"gen_ai.input.messages": messages}, origin=Origin(scope=scope))

    fix = advice(cli, written(tmp_path, call, tool("search", 10, 20)))["tool arguments"]

    assert ("CAPTURE_MESSAGE_CONTENT" in fix) == is_advised
