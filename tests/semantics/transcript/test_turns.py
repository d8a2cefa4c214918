"""Coding agents and gateways, whose turns are spread over traces and log records."""

import pytest

from agenttop.analysis.conversation import read_conversation
from agenttop.config.settings import Settings
from agenttop.sources.files.load import load_traces
from tests.support import DATA, agent, group_traces, span
from tests.talking import assistant, exchange, user


def turns_of(traces):
    turns = read_conversation(traces, Settings()).turns
    return [[entry for entry in turn.entries if entry.role != "system"] for turn in turns]


@pytest.mark.parametrize("setup", ["claude-code", "codex", "gemini-cli", "anthropic-otel", "responses-openinference"])
def test_three_turns_of_one_tool_each(setup):
    turns = turns_of(load_traces([DATA / "agents" / setup / "chat3.otlp.jsonl.gz"], Settings()).traces)

    assert [[entry.role for entry in turn] for turn in turns] == [["user", "tool", "assistant"]] * 3
    assert [turn[0].text for turn in turns[1:]] == ["Now run the tests.", "And order 18?"]
    assert "212 passed" in turns[1][1].text and "all" in turns[1][1].arguments.text


def test_bare_model_calls_stay_turns_of_their_own():
    calls = [exchange(at * 1000, None, [user("yes")], assistant("Sure?"), trace_id=f"{at + 1:032x}") for at in range(3)]

    assert [[entry.text for entry in turn] for turn in turns_of(group_traces(calls))] == [["yes", "Sure?"]] * 3


def test_several_turns_that_only_agent_spans_record():
    root = span("POST /", 0, 3000)
    runs = [agent("clerk", at, at + 900, root, {"input.value": "yes", "output.value": f"at {at}"}) for at in (0, 1000)]

    assert [entry.text for entry in turns_of(group_traces([root, *runs]))[0]] == ["yes", "at 0", "yes", "at 1000"]
