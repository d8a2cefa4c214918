"""Real frameworks against the truth that their scripted model server logged."""

import json
from functools import cache

import pytest

from agenttop.config.settings import Settings
from agenttop.sources.files.load import load_traces
from tests.support import MS, RECORDED, reported, reports_of

every_recording = pytest.mark.parametrize(
    "name", sorted(f"{path.parent.name}/{path.name.split('.')[0]}" for path in RECORDED.glob("*/*.truth.json"))
)
MODEL_PHASES = ("prefill", "re_prefill", "decode", "llm_unsplit")


@cache
def recording(name):
    report = max(reports_of(RECORDED / f"{name}.otlp.json"), key=lambda report: report["span_count"])
    return report, json.loads((RECORDED / f"{name}.truth.json").read_text())


def test_all_recordings_are_here():
    assert len(every_recording.args[1]) == 45


@every_recording
def test_model_calls_and_their_tokens_equal_the_truth(name):
    report, truth = recording(name)

    assert [(call["input_tokens"], call["output_tokens"], call["re_prefill"]) for call in report["llm_calls"]] == [
        (call["input_tokens"], call["output_tokens"], call["after_tool_result"]) for call in truth["llm_calls"]
    ]
    for call, true in zip(report["llm_calls"], truth["llm_calls"], strict=True):
        assert call["model"].startswith(true["model"])
        assert call["cached_tokens"] in (None, true["cached_tokens"])
        assert call["reasoning_tokens"] in (None, true["reasoning_tokens"])


@every_recording
def test_model_time_is_close_to_the_truth(name):
    report, truth = recording(name)
    allowed = 250 if name.startswith("strands") else 100
    true_ms = [(call["end_ns"] - call["start_ns"]) / MS for call in truth["llm_calls"]]

    assert [call["duration_ms"] for call in report["llm_calls"]] == pytest.approx(true_ms, abs=allowed)
    on_path = sum(report["phases"][phase]["critical_ms"] for phase in MODEL_PHASES)
    assert on_path == pytest.approx(sum(true_ms), abs=allowed * len(true_ms))


@every_recording
def test_streamed_calls_are_split_near_the_true_first_token_and_others_not_at_all(name):
    report, truth = recording(name)
    has_evidence = truth["ttft_in_trace"] or name.startswith("openai-v2")

    for call, true in zip(report["llm_calls"], truth["llm_calls"], strict=True):
        if true["streamed"] and has_evidence:
            assert call["prefill_ms"] == pytest.approx((true["first_token_ns"] - true["start_ns"]) / MS, abs=250)
            assert call["split"] == ("estimated" if name.startswith(("openlit", "openai-v2")) else "measured")
        else:
            assert (call["split"], call["prefill_ms"]) == ("none", None)


@every_recording
def test_tool_calls_equal_the_truth(name):
    report, truth = recording(name)

    assert sorted(
        (tool["name"], tool["outcome"], tool["parallel"], tool["span_id"] is not None) for tool in report["tool_calls"]
    ) == sorted(
        (tool["name"], tool["outcome"], tool["parallel"], tool["visible_in_trace"]) for tool in truth["tool_calls"]
    )


@pytest.mark.parametrize("name", [name for name in every_recording.args[1] if name.endswith("parallel")])
def test_the_slowest_parallel_tool_is_critical_and_the_sleep_is_a_gap(name):
    report, truth = recording(name)

    for tool in report["tool_calls"]:
        slowest = tool["name"] == truth["slowest_parallel_tool"]
        assert (tool["on_critical_path"], tool["slack_ms"] > 0) == (slowest, not slowest)
    assert max(gap["duration_ms"] for gap in report["gaps"]) == pytest.approx(truth["uninstrumented_ms"], abs=50)


@every_recording
@pytest.mark.parametrize("withheld", [(), ("root",), ("root", "agent"), ("root", "agent", "workflow")])
def test_loops_and_failures_equal_the_truth_even_before_the_outer_spans_arrive(name, withheld):
    whole, truth = recording(name)
    kinds = {span["span_id"]: span["kind"] if span["parent_id"] else "root" for span in whole["spans"]}
    traces = load_traces([RECORDED / f"{name}.otlp.json"], Settings()).traces
    spans = max((trace.spans for trace in traces), key=len)
    if "workflow" in withheld and name.startswith("langgraph"):
        withheld = withheld[:2]  # Each of its steps has a parent of its own, which is exported right after it.

    report = reported(*(span for span in spans if kinds[span.span_id] not in withheld))

    assert report["trajectory"]["looping"] is (None if "no-content" in name else truth["looping"])
    assert sorted(tool["outcome"] for tool in report["tool_calls"]) == sorted(
        tool["outcome"] for tool in truth["tool_calls"]
    )


@pytest.mark.parametrize("name", [name for name in every_recording.args[1] if name.endswith("subagent")])
def test_a_sub_agent_has_its_own_calls(name):
    report, _ = recording(name)

    assert [call["agent"] for call in report["llm_calls"]] == ["assistant", "researcher", "researcher", "assistant"]
    assert report["trajectory"]["tool_depth"] == 2


@pytest.mark.parametrize("scenario", ["parallel", "loop", "busy", "failing", "subagent"])
def test_cost_equals_the_price_that_pydantic_ai_worked_out_itself(scenario):
    (trace,) = load_traces([RECORDED / f"pydantic-ai/{scenario}.otlp.json"], Settings()).traces
    theirs = sum(span.attributes.get("operation.cost", 0) for span in trace.spans)

    assert recording(f"pydantic-ai/{scenario}")[0]["cost_usd"] == pytest.approx(theirs)
