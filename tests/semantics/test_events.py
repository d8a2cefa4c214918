"""Facts that only events and log records hold."""

import json

import pytest

from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_logs_json
from agenttop.model.assembly import assemble
from agenttop.semantics.interpret import interpret
from agenttop.semantics.messages import input_messages, output_messages
from agenttop.sources.files.load import load_spans, load_traces
from tests.support import DATA, agent, chat, event, phase_ms, reported, reports_of, span, tool

DETAILS = "gen_ai.client.inference.operation.details"
USAGE = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 70, "gen_ai.usage.output_tokens": 7}


def said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def test_the_details_event_gives_a_model_span_its_messages_and_tokens():
    messages = {"gen_ai.input.messages": said("user", "Hi"), "gen_ai.output.messages": said("assistant", "Hello")}

    reading = interpret(assemble([chat(0, 100, tokens=None, events=(event(DETAILS, 100, USAGE | messages),))]))

    (call,) = reading.trace.spans
    assert [message.text for message in input_messages(call) + output_messages(call)] == ["Hi", "Hello"]
    assert reading.model_calls[0].usage.input == 70


def test_what_the_span_recorded_itself_stays():
    assert reported(chat(0, 100, events=(event(DETAILS, 100, USAGE),)))["input_tokens"] == 1000


def test_details_events_with_no_model_span_are_calls():
    root = span("request", 0, 1000, events=(event(DETAILS, 400, USAGE), event(DETAILS, 900, USAGE)))

    assert [call["input_tokens"] for call in reported(root)["llm_calls"]] == [70, 70]


def test_an_agents_total_in_a_details_event_is_no_further_call():
    root = agent("a", 0, 1000, events=(event(DETAILS, 1000, USAGE),))

    assert reported(root, chat(0, 500, root, tokens=(70, 7)))["input_tokens"] == 70


def test_records_written_at_the_end_of_a_batch_find_their_tools_by_duration():
    records = (
        event("x.tool_call", 3000, {"function_name": "sh", "duration_ms": took, "success": ok})
        for took, ok in ((100, False), (3000, True))
    )
    batch = span("batch", 0, 3000, events=tuple(records))

    report = reported(batch, tool("sh", 0, 3000, batch), tool("sh", 0, 100, batch))

    assert [call["outcome"] for call in report["tool_calls"]] == ["ok", "error"]


def test_a_models_request_for_a_tool_is_no_tool_call():
    assert reported(chat(0, 100, events=(event("llm.tool_call", 90, {"tool_name": "sh"}),)))["tool_calls"] == []


@pytest.mark.parametrize(
    ("source", "phases"), [("User", {"waiting": 4000, "tool_execution": 1000}), ("Config", {"tool_execution": 5000})]
)
def test_the_time_until_a_person_decides_is_waiting(source, phases):
    decision = event("codex.tool_decision", 4000, {"call_id": "c", "decision": "approved", "source": source})

    assert phase_ms(reported(tool("sh", 0, 5000, None, {"call_id": "c"}, events=(decision,)))) == phases


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli-default"])
def test_the_users_prompt_reaches_a_span(name):
    traces = load_traces([DATA / "agents" / name / "normal.otlp.jsonl.gz"], Settings()).traces
    prompts = {span.attributes.get("user_prompt") for trace in traces for span in interpret(trace).trace.spans}

    assert prompts == {None, "Check order 17, run the tests and deploy."}


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli"])
def test_a_coding_agents_logs_alone_tell_the_run(tmp_path, name):
    logs = load_spans([DATA / "agents" / name / "normal.otlp.jsonl.gz"], Settings()).logs
    (tmp_path / "logs.json").write_bytes(encode_otlp_logs_json(logs))

    (report,) = reports_of(tmp_path / "logs.json")

    assert (len(report["llm_calls"]), report["input_tokens"], report["output_tokens"]) == (4, 22460, 422)
    assert [call["outcome"] for call in report["tool_calls"]] == ["ok", "ok", "error"]
    assert phase_ms(report)["tool_execution"] == pytest.approx(3200, rel=0.1)
    assert all(600 < call["duration_ms"] < 800 for call in report["llm_calls"])


@pytest.mark.parametrize("name", ["gemini-cli/badargs", "codex/normal", "qwen-code-logs-only/normal"])
def test_reading_a_completed_trace_again_adds_nothing(name):
    for trace in load_traces([DATA / "agents" / f"{name}.otlp.jsonl.gz"], Settings()).traces:
        completed = interpret(trace).trace

        assert interpret(assemble(completed.spans)).trace.spans == completed.spans
