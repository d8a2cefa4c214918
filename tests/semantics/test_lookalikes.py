"""Each repair beside the healthy trace that looks most like its fault."""

import pytest

from agenttop.model.span import Origin, Status
from tests.support import agent, chat, event, reported, span, tool

FRAMEWORK, CLIENT = Origin(scope="framework"), Origin(scope="client")
ASKS = {"gen_ai.output.messages": '[{"role": "assistant", "parts": [{"type": "tool_call", "name": "search"}]}]'}
ANSWERS = {"gen_ai.output.messages": '[{"role": "assistant", "parts": [{"type": "text", "content": "Done"}]}]'}


def test_parallel_calls_that_two_libraries_record_pair_up_by_response_id():
    root = agent("a", 0, 1000)
    outer = [chat(0, 1000, root, {"gen_ai.response.id": name}, tokens=None, origin=FRAMEWORK) for name in "xy"]
    inner = [
        chat(5, 995, root, {"gen_ai.response.id": name}, tokens=(tokens, 1), origin=CLIENT)
        for name, tokens in (("y", 20), ("x", 10))
    ]

    calls = reported(root, *outer, *inner)["llm_calls"]

    assert {call["span_id"]: call["input_tokens"] for call in calls} == {outer[0].span_id: 10, outer[1].span_id: 20}


@pytest.mark.parametrize("other", [{"tokens": (7, 7)}, {"tokens": None, "model": "claude-sonnet-4-5"}])
def test_different_calls_at_the_same_time_stay_apart(other):
    root = agent("a", 0, 1000)

    report = reported(root, chat(0, 1000, root, origin=FRAMEWORK), chat(5, 995, root, origin=CLIENT, **other))

    assert len(report["llm_calls"]) == 2


@pytest.mark.parametrize(("last_answer", "wall_ms"), [(ASKS, 3000), (ANSWERS, 1000)])
def test_a_root_runs_on_only_if_it_closed_while_awaiting_a_tool(last_answer, wall_ms):
    root = agent("a", 0, 1000)

    report = reported(root, chat(0, 999, root, last_answer), tool("search", 1010, 2000, root), chat(2000, 3000, root))

    assert report["wall_ms"] == wall_ms


@pytest.mark.parametrize(("name", "duration_ms"), [("OpenAI.astream_chat", 800), ("OpenAI.achat", 2)])
def test_only_a_function_that_returns_a_stream_runs_through_the_silence_after_it(name, duration_ms):
    root = agent("a", 0, 1000)

    report = reported(root, span(name, 0, 2, root), tool("search", 800, 1000, root))

    assert report["llm_calls"][0]["duration_ms"] == duration_ms


@pytest.mark.parametrize(
    ("raised_ms", "fields", "outcome"),
    [
        (500, {}, "ok"),
        (999.5, {}, "error"),
        (999.5, {"result": "from the fallback"}, "ok"),
        (1060, {"status": Status.OK}, "error"),
    ],
)
def test_an_exception_fails_an_unmarked_tool_only_if_nothing_followed_it(raised_ms, fields, outcome):
    call = tool("search", 0, 1000, events=(event("exception", raised_ms, {"exception.message": "down"}),), **fields)

    assert reported(call)["tool_calls"][0]["outcome"] == outcome


def test_a_graphs_model_node_that_is_marked_as_an_agent_is_only_a_turn():
    root = agent("assistant", 0, 3000)
    nodes = [span("agent", start, start + 1000, root, {"openinference.span.kind": "AGENT"}) for start in (0, 2000)]
    calls = chat(0, 1000, nodes[0]), chat(2000, 3000, nodes[1])

    report = reported(root, *nodes, *calls, tool("search", 1000, 2000, root))

    assert [(call["agent"], call["re_prefill"]) for call in report["llm_calls"]] == [
        ("assistant", False),
        ("assistant", True),
    ]


def test_a_sub_agent_that_answers_in_one_call_stays_an_agent():
    root = agent("assistant", 0, 2000)
    critic = agent("critic", 1000, 2000, root)

    report = reported(root, tool("search", 0, 1000, root), critic, chat(1000, 2000, critic, ANSWERS))

    assert report["llm_calls"][0]["agent"] == "critic"


@pytest.mark.parametrize(("key", "kind"), [("acme.tool.name", "tool"), ("acme.offered.0.tool.name", "other")])
def test_a_tool_is_recognised_under_an_unknown_prefix(key, kind):
    assert reported(span("step", 0, 10, None, {key: "search"}))["spans"][0]["kind"] == kind
