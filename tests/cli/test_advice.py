"""Hints, advice and headers that must fit the reader's case."""

import json

import pytest

from agenttop.model.span import Origin
from tests.support import DATA, agent, chat, reported, span, written
from tests.tui.driving import launched

AGENTS = DATA / "agents"
FRAGMENTS = AGENTS / "gemini-cli" / "loop.otlp.jsonl.gz"


def test_a_profile_names_the_rate_limit_behind_a_wait(cli):
    text = " ".join(cli("profile", AGENTS / "responses-otel-httpx" / "ratelimit.otlp.jsonl.gz").out.split())
    assert "after a rate limit in 1 run. Raise the rate limit" in text
    assert "Add capacity" not in text


def test_a_coding_agents_user_is_not_told_to_instrument_it(cli):
    text = " ".join(cli("report", AGENTS / "claude-code" / "ratelimit.otlp.jsonl.gz").out.split())
    assert "Check the provider's rate limits" in text
    assert "HTTP client" not in text


@pytest.mark.parametrize(("value", "cut"), [(json.dumps({"a": "x" * 2039}), False), ('{"a": "' + "}" * 2041, True)])
def test_whole_json_of_a_limits_length_was_not_cut(value, cut):
    assert len(value) == 2048
    assert any("length limit" in each for each in reported(span("a", 0, 1, None, {"b": value}))["warnings"]) is cut


@pytest.mark.parametrize(("version", "shown"), [("v22.1.0", None), ("22.1.0", None), ("0.9.0", "0.9.0")])
def test_the_runtimes_version_is_not_the_agents(version, shown):
    origin = Origin("cli", {"service.version": version, "process.runtime.version": "22.1.0"})
    assert reported(chat(0, 1, origin=origin))["version"] == shown


def test_a_hashed_user_is_shortened_in_text_only(cli, tmp_path):
    root = agent("a", 0, 1, None, {"user.id": "ab" * 32})
    path = written(tmp_path, root, chat(0, 1, root))
    assert "user abababababab…" in cli("report", path).out
    assert cli("report", path, "--json").json["traces"][0]["user"] == "ab" * 32


def test_trace_in_a_pipe_suggests_joining_and_joins(cli):
    assert "add --join" in cli("trace", FRAGMENTS).err
    assert "Loop on" in cli("trace", FRAGMENTS, "--join").out


async def test_trace_on_a_screen_suggests_joining():
    async with launched("trace", FRAGMENTS) as screen:
        await screen.shows("--join")


async def test_trace_on_a_screen_joins():
    async with launched("trace", FRAGMENTS, "--join") as screen:
        await screen.shows("Loop on")
