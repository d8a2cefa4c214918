"""The rows of calls and attributes in a run's summary."""

import json

from agenttop.runs.summarise import summarise
from agenttop.runs.summary import CallType
from tests.support import agent, analysed, chat, span, tool


def values_of(key, *spans):
    return [row.value for row in summarise(analysed(*spans)).attributes if row.key == key]


def test_a_second_equal_call_is_a_repeat_even_if_only_the_messages_show_it():
    def turn(start, answered, asks):
        result = {"type": "tool_call_response", "id": answered, "response": "It is sunny."}
        request = {"type": "tool_call", "id": asks, "name": "weather", "arguments": {"city": "Oslo"}}
        messages = {
            "gen_ai.input.messages": json.dumps([{"role": "tool", "parts": [result]}] if answered else []),
            "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [request]}] if asks else []),
        }
        return chat(start, start + 100, root, messages)

    root = agent("guide", 0, 1000)
    run = summarise(analysed(root, turn(0, None, "a"), turn(200, "a", "b"), turn(400, "b", None)))

    assert not run.looping
    assert [call.repeat for call in run.calls if call.type is CallType.TOOL] == [False, True]


def test_values_that_python_takes_for_equal_are_kept_apart():
    root = agent("guide", 0, 1000)
    steps = [span("step", at, at + 1, root, {"flag": value}) for at, value in enumerate(["a", 1, True, "a", [2, "b"]])]

    assert values_of("flag", root, *steps) == ["a", "1", "true", "2", "b"]


def test_a_key_keeps_32_values_and_marks_that_it_has_more():
    root = agent("guide", 0, 1000)
    calls = [tool("fetch", page, page + 1, root, arguments={"page": page}) for page in range(33)]
    kept = [str(page) for page in range(32)]

    assert values_of("arg.page", root, *calls[:32]) == kept
    assert values_of("arg.page", root, *calls) == [*kept, None]
