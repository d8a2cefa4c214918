"""Coding agents, gateways and failing model calls, against the truth from the model server and the tools."""

import gzip
import json
from functools import cache

import pytest

from agenttop.analysis.analyse import analyse_all
from agenttop.config.settings import Settings
from agenttop.render.core.json_text import encode
from agenttop.render.report.as_json import trace_json
from agenttop.semantics.related import join_related
from agenttop.sources.files.load import load_traces
from tests.support import DATA

AGENTS = DATA / "agents"
RECORDINGS = [f"{path.parent.name}/{path.name.split('.')[0]}" for path in sorted(AGENTS.glob("*/*.otlp.jsonl.gz"))]
NO_ARGUMENTS = ("anthropic-none", "claude-code-default", "gemini-cli-default")
RETRIES_RECORDED = ("httpx", "claude-code", "codex", "gemini", "litellm", "anthropic")
BROKEN_STREAMS = ("cancelled", "midstream")


def having(*scenarios):
    return [name for name in RECORDINGS if name.split("/")[1] in scenarios]


@cache
def truth_of(name):
    setup, scenario = name.split("/")
    return json.loads(gzip.decompress((AGENTS / setup / "truth.json.gz").read_bytes()))[scenario]


@cache
def reports(name):
    traces = join_related(load_traces([AGENTS / f"{name}.otlp.jsonl.gz"], Settings()).traces)
    return [json.loads(encode(trace_json(analysis))) for analysis in analyse_all(traces, Settings())]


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


@pytest.mark.parametrize("name", having("normal"))
def test_the_three_second_tool_is_worth_fixing(name):
    assert any(found["kind"] == "tool_execution" and found["saving_ms"] > 2500 for found in findings(name)[:2])


@pytest.mark.parametrize(
    "name", [name for name in having("ratelimit", "timeout") if any(word in name for word in RETRIES_RECORDED)]
)
def test_retries_come_before_ordinary_work(name):
    assert findings(name)[0]["kind"] not in ("prefill", "re_prefill", "decode", "llm_unsplit", "tool_execution")
