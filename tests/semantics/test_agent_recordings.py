"""Coding agents, gateways and failing model calls, against the truth from the model server and the tools."""

import gzip
import json
import re
from functools import cache

import pytest

from agenttop.analysis.analyse import analyse_all
from agenttop.config.settings import Settings
from agenttop.render.core.json_text import encode
from agenttop.render.report.as_json import trace_json
from agenttop.semantics.calls.records import Ending
from agenttop.semantics.related import join_related
from agenttop.sources.files.load import load_traces
from tests.support import DATA, MS

AGENTS = DATA / "agents"
RECORDINGS = [f"{path.parent.name}/{path.name.split('.')[0]}" for path in sorted(AGENTS.glob("*/*.otlp.jsonl.gz"))]
NO_ARGUMENTS = ("anthropic-none", "claude-code-default", "gemini-cli-default")
RETRIES_RECORDED = ("httpx", "claude-code", "codex", "gemini", "litellm", "anthropic", "copilot", "opencode")
BROKEN_STREAMS = ("cancelled", "midstream")


def having(*scenarios):
    return [name for name in RECORDINGS if name.split("/")[1] in scenarios]


@cache
def truth_of(name):
    setup, scenario = name.split("/")
    return json.loads(gzip.decompress((AGENTS / setup / "truth.json.gz").read_bytes()))[scenario]


@cache
def analyses(name):
    traces = join_related(load_traces([AGENTS / f"{name}.otlp.jsonl.gz"], Settings()).traces)
    return [analysis for analysis in analyse_all(traces, Settings()) if analysis.has_calls]


@cache
def reports(name):
    return [json.loads(encode(trace_json(analysis))) for analysis in analyses(name)]


def model_calls(name):
    return [call for analysis in analyses(name) for call in analysis.model_calls]


def calls(name, kind):
    return [call for report in reports(name) for call in report[kind]]


def findings(name):
    busiest = max(reports(name), key=lambda one: (len(one["llm_calls"]) + len(one["tool_calls"]), one["wall_ms"]))
    return busiest["findings"]


@pytest.mark.parametrize("name", RECORDINGS)
def test_tool_calls_and_their_outcomes(name):
    outcomes = [tool["outcome"] == "ok" for tool in calls(name, "tool_calls")]
    assert outcomes == [tool["outcome"] == "ok" for tool in truth_of(name)["tool_calls"]]


@pytest.mark.parametrize("name", [name for name in RECORDINGS if not name.endswith(BROKEN_STREAMS)])
def test_model_calls_and_tokens(name):
    found, want = calls(name, "llm_calls"), truth_of(name)["totals"]
    assert sum(not call["error"] for call in found) == want["model_calls"]
    for key in ("input_tokens", "output_tokens"):
        assert sum(call[key] or 0 for call in found) == want[key]


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name.split("/")[0] not in NO_ARGUMENTS])
def test_a_loop_is_found_and_comes_first(name):
    looping = any(report["trajectory"]["looping"] for report in reports(name))
    assert looping == truth_of(name)["looping"]
    if looping:
        assert findings(name)[0]["kind"] in ("loop", "failures")


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name.split("/")[0] in NO_ARGUMENTS])
def test_without_arguments_no_loop_is_made_up(name):
    assert truth_of(name)["looping"] or not any(report["trajectory"]["looping"] for report in reports(name))


@pytest.mark.parametrize("name", having("normal"))
def test_the_three_second_tool_is_worth_fixing(name):
    assert any(found["kind"] == "tool_execution" and found["saving_ms"] > 2500 for found in findings(name)[:2])


@pytest.mark.parametrize(
    "name", [name for name in having("ratelimit", "timeout") if any(word in name for word in RETRIES_RECORDED)]
)
def test_retries_come_before_ordinary_work(name):
    assert findings(name)[0]["kind"] not in ("prefill", "re_prefill", "decode", "llm_unsplit", "tool_execution")


@pytest.mark.parametrize(
    "name", [name for name in having("ratelimit", "timeout") if re.search("httpx|claude|codex|litellm|anthropic", name)]
)
def test_attempts_inside_a_call_are_counted_and_their_time_is_waiting(name):
    truth = truth_of(name)
    rejected = truth["rejected_requests"]
    retried = next(call for call in truth["llm_calls"] if call["start_ns"] > rejected[0]["start_ns"])

    (call,) = (call for call in model_calls(name) if call.failed_attempts)

    assert len(call.failed_attempts) == len(rejected)
    assert call.backoff_ns == pytest.approx(retried["start_ns"] - rejected[0]["start_ns"], rel=0.1)
    assert sum(report["phases"]["waiting"]["critical_ms"] for report in reports(name)) >= call.backoff_ns / MS - 1


ENDINGS = {"maxtokens": Ending.TOKEN_LIMIT, "midstream": Ending.BROKEN_STREAM, "cancelled": Ending.CANCELLED}


# Claude Code records a stream that broke as one that ended well.
@pytest.mark.parametrize("name", [name for name in RECORDINGS if name != "claude-code/midstream"])
def test_an_answer_that_ended_early_is_known(name):
    expected = ENDINGS.get(name.split("/")[1])

    assert [call.ended_early for call in model_calls(name) if call.ended_early] == ([expected] if expected else [])
