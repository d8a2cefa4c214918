"""Transcripts of real frameworks, against what their scripted model server logged."""

import re
from collections import Counter

import pytest

from agenttop.model.assembly import assemble
from agenttop.semantics.interpret import interpret
from agenttop.semantics.transcript.recorded import texts_of
from agenttop.semantics.transcript.transcribe import transcribe
from tests.semantics.test_frameworks import NO_SIGN_OF_FAILURE, recording, recordings, spans_of
from tests.support import tool
from tests.talking import assistant, exchange, turn_root, user

# What the spans of these recordings do not hold.
NO_QUESTION = "semantic-kernel"
NO_ANSWER = "llamaindex/"
RESULTS = {"get_weather": "sunny", "search_flights": "two", "search_hotels": "three"}


def transcript_of(name):
    return transcribe([interpret(assemble(spans_of(name)))])[0]


@recordings("failing|subagent")
def test_the_question_each_tool_call_and_the_answer_appear_once(name):
    entries = transcript_of(name)
    true_calls = [call for call in recording(name)[1]["tool_calls"] if call["name"] != "final_answer"]
    own = [entry for entry in entries if entry.depth == 0]
    questions, answers = ([entry.text for entry in own if entry.role == role] for role in ("user", "assistant"))
    tools = [entry for entry in entries if entry.role == "tool"]

    assert ["Plan the zanzibar trip" in text for text in questions] == ([] if re.match(NO_QUESTION, name) else [True])
    assert answers == [None if re.match(NO_ANSWER, name) else "The marzipan answer is ready now"]
    assert own[-1].role == "assistant"
    assert len(tools) == len(true_calls)
    assert all(entry.arguments is not None for entry in tools)
    if not re.match(NO_SIGN_OF_FAILURE, name):
        assert Counter(entry.error is None for entry in tools) == Counter(
            call["outcome"] == "ok" for call in true_calls
        )


@recordings("parallel")
def test_each_parallel_call_has_its_own_result(name):
    results = {entry.tool.removeprefix("trip-"): entry.text for entry in transcript_of(name) if entry.tool}

    assert {tool_name: text.split()[0] for tool_name, text in results.items()} == RESULTS


@recordings("subagent")
def test_a_sub_agent_stands_under_the_call_that_ran_it(name):
    assert [entry.depth for entry in transcript_of(name) if entry.tool] == [0, 1]


@pytest.mark.parametrize("text", ["Weather?", "Wet", "Tromsø", "rain"])
def test_the_searchable_text_has_messages_arguments_and_results(text):
    root = turn_root(0)
    call = exchange(0, root, [user("Weather?")], assistant("Wet"))
    reading = interpret(assemble([root, call, tool("look", 100, 200, root, arguments={"in": "Tromsø"}, result="rain")]))

    assert any(text in part for part in texts_of(reading))
