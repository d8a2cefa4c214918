"""More frameworks and instrumentations, against the truth that their scripted model server logged."""

import json
import re
from functools import cache

import pytest

from agenttop.config.settings import Settings
from agenttop.semantics.messages import input_messages, output_messages
from agenttop.sources.files.load import load_traces
from tests.support import DATA, MS, reported

FRAMEWORKS = DATA / "frameworks"
NAMES = sorted(f"{path.parent.name}/{path.name.split('.')[0]}" for path in FRAMEWORKS.glob("*/*.gz"))
MODEL_PHASES = ("prefill", "re_prefill", "decode", "llm_unsplit")

# What the spans of these recordings do not hold.
NO_TOKENS = "llamaindex/|llamaindex-twice/"
NO_CACHE = "pydantic-ai-v1|semantic-kernel|smolagents"
NO_TOOL_SPANS = "anthropic-|crewai-openllmetry"
NO_SIGN_OF_FAILURE = "(anthropic|llamaindex)-openllmetry/(failing|refused)"
NO_AGENT_NAMES = "haystack|llamaindex/|llamaindex-openllmetry|langgraph-openlit|langgraph-react"
HAS_FIRST_TOKENS = "anthropic-|langgraph-(langfuse|mlflow|otel)|llamaindex-|openai-langfuse|openai-agents-otel"
# The client paused inside a model span, so the span is far longer than the server's time.
STALLED = "adk/busy|langgraph-openinference/failing"


def recordings(matching="", *, without=()):
    names = [name for name in NAMES if re.search(matching, name) and not any(re.match(no, name) for no in without)]
    assert names
    return pytest.mark.parametrize("name", names)


@cache
def spans_of(name):
    return max(
        (trace.spans for trace in load_traces([FRAMEWORKS / f"{name}.otlp.json.gz"], Settings()).traces), key=len
    )


@cache
def recording(name):
    folder, scenario = name.split("/")
    return reported(*spans_of(name)), json.loads((FRAMEWORKS / folder / "truth.json").read_text())["scenarios"][
        scenario
    ]


def answered(report):
    failed = {span["span_id"] for span in report["spans"] if span["error"]}
    return [call for call in report["llm_calls"] if call["span_id"] not in failed]


def column(rows, field):
    return [row[field] for row in rows]


@recordings()
def test_each_model_call_counts_once_with_its_true_tokens(name):
    report, truth = recording(name)
    calls, true = answered(report), truth["llm_calls"]

    assert column(calls, "re_prefill") == column(true, "after_tool_result")
    assert [model.removeprefix("openai/") for model in column(calls, "model")] == column(true, "model")
    assert len(report["llm_calls"]) - len(calls) == column(truth["rejected_requests"], "status").count(400)
    for field in ("input_tokens", "output_tokens"):
        assert column(calls, field) == ([None] * len(true) if re.match(NO_TOKENS, name) else column(true, field))
    if not re.match(f"{NO_TOKENS}|{NO_CACHE}", name):
        assert [cached or 0 for cached in column(calls, "cached_tokens")] == column(true, "cached_tokens")


@recordings("/(parallel|loop|busy|failing|subagent)", without=[STALLED])
def test_model_time_on_the_path_is_close_to_the_truth(name):
    report, truth = recording(name)
    true_ms = [(call["end_ns"] - call["start_ns"]) / MS for call in truth["llm_calls"]]

    assert column(report["llm_calls"], "duration_ms") == pytest.approx(true_ms, abs=130)
    on_path = sum(report["phases"][phase]["critical_ms"] for phase in MODEL_PHASES)
    assert on_path == pytest.approx(sum(true_ms), abs=130 * len(true_ms))


@recordings(f"^({HAS_FIRST_TOKENS}).*/parallel")
def test_streamed_calls_are_split_near_the_true_first_token(name):
    report, truth = recording(name)

    for call, true in zip(report["llm_calls"], truth["llm_calls"], strict=True):
        true_ms = true["first_token_ns"] and (true["first_token_ns"] - true["start_ns"]) / MS
        assert call["prefill_ms"] == (true_ms and pytest.approx(true_ms, abs=150))


@recordings(without=[NO_SIGN_OF_FAILURE])
def test_tool_calls_and_their_failures_equal_the_truth(name):
    report, truth = recording(name)
    found = sorted(report["tool_calls"], key=lambda tool: tool["name"])
    true = sorted(truth["tool_calls"], key=lambda tool: tool["name"])

    assert column(found, "name") == column(true, "name")
    for tool, real in zip(found, true, strict=True):
        # Where the framework checks no types, the mistyped argument raises inside the tool.
        unchecked = real["outcome"] == "error" and real["name"].endswith("convert_currency")
        assert tool["outcome"] in (("error", "invalid_args") if unchecked else (real["outcome"],))


@recordings("/parallel", without=[NO_TOOL_SPANS])
def test_only_the_slowest_of_parallel_tools_is_critical_but_all_serial_ones_are(name):
    report, truth = recording(name)
    parallel = {tool["name"]: tool["parallel"] for tool in truth["tool_calls"]}

    assert {tool["name"]: (tool["parallel"], tool["on_critical_path"]) for tool in report["tool_calls"]} == {
        tool: (overlapped, not overlapped or tool.endswith("search_flights")) for tool, overlapped in parallel.items()
    }


@recordings("/(loop|busy|failing)")
def test_looping_equals_the_truth_even_before_the_outer_spans_arrive(name):
    whole, truth = recording(name)
    kinds = {span["span_id"]: span["kind"] if span["parent_id"] else "root" for span in whole["spans"]}

    for withheld in ((), ("root",), ("root", "agent")):
        report = reported(*(span for span in spans_of(name) if kinds[span.span_id] not in withheld))
        assert report["trajectory"]["looping"] is truth["looping"]


@recordings("/subagent", without=[NO_AGENT_NAMES])
def test_a_sub_agent_has_its_own_calls(name):
    assert column(recording(name)[0]["llm_calls"], "agent") == ["assistant", "researcher", "researcher", "assistant"]


@recordings("/busy", without=["adk-litellm|semantic-kernel|haystack|llamaindex/"])
def test_the_question_and_the_tool_call_are_readable_messages(name):
    first = recording(name)[0]["llm_calls"][0]["span_id"]
    span = next(span for span in spans_of(name) if span.span_id == first)

    question = [message.text for message in input_messages(span) if message.role == "user"][-1]
    (request,) = (message for message in output_messages(span) if message.kind == "tool_call")

    assert "Plan the zanzibar trip please" in question
    assert not question.startswith(("{", "["))
    assert (request.tool, json.loads(request.text)) == ("web_search", {"query": "zanzibar ferry", "page": 1})


def test_a_request_that_the_client_sent_again_is_not_a_measured_prefill():
    report, _ = recording("anthropic-openinference/ratelimit")

    assert report["llm_calls"][1]["split"] == "estimated"
    assert any("sent again" in warning for warning in report["warnings"])
