import json

import pytest

from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.messages import input_messages, output_messages
from tests.support import span

ARGUMENTS = {"city": "Oslo"}


@pytest.mark.parametrize(
    "conversation",
    [
        [
            {"role": "user", "content": "Hi"},
            {
                "role": "assistant",
                "tool_calls": [{"id": "c", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}],
            },
            {"role": "tool", "tool_call_id": "c", "content": "Rain"},
        ],
        [
            {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "weather", "input": ARGUMENTS}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Rain"}]},
        ],
        {
            "contents": [
                {"role": "user", "parts": [{"text": "Hi"}]},
                {"role": "model", "parts": [{"function_call": {"id": "c", "name": "weather", "args": ARGUMENTS}}]},
                {"role": "user", "parts": [{"function_response": {"id": "c", "response": "Rain"}}]},
            ]
        },
    ],
)
def test_providers_conversations_read_alike(conversation):
    messages = input_messages(span("chat", 0, 1, None, {"input.value": json.dumps(conversation)}))

    assert [(message.role, message.kind, message.text, message.call_id) for message in messages] == [
        ("user", "text", "Hi", None),
        ("assistant", "tool_call", '{"city":"Oslo"}', "c"),
        ("tool", "tool_result", "Rain", "c"),
    ]


def test_numbered_keys_are_read_in_numeric_order():
    attributes = {f"llm.output_messages.{n}.message.content": f"part {n}" for n in (10, 2, 1)}

    assert [message.text for message in output_messages(span("chat", 0, 1, None, attributes))] == [
        "part 1",
        "part 2",
        "part 10",
    ]


def test_a_value_of_no_known_shape_is_shown_whole():
    assert [message.text for message in input_messages(span("chat", 0, 1, None, {"input.value": '{"x": 1}'}))] == [
        '{"x":1}'
    ]


@pytest.mark.parametrize(
    "recorded",
    [
        '{"page": 1, "city": "Oslo"}',
        "{'city': 'Oslo', 'page': 1}",
        {"args": [], "kwargs": {"city": "Oslo", "page": 1}},
        {"input_str": "x", "metadata": {"step": 4}, "inputs": {"city": "Oslo", "page": 1}},
        {"name": "weather", "id": "call_7", "type": "tool_call", "args": {"city": "Oslo", "page": 1}},
    ],
)
def test_arguments_lose_their_envelope(recorded):
    assert unwrap_arguments(recorded).text == '{"city":"Oslo","page":1}'


def test_a_results_own_id_and_status_are_no_envelope():
    results = [{"id": 1, "content": "x"}, {"id": 2, "content": "x"}, {"status": "queued", "content": "x"}, "x"]

    assert len({unwrap_result(result).text for result in results}) == 4
