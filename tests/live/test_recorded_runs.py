"""Real frameworks, arriving a span at a time, against the truth that their scripted model server logged."""

import json
import random
from collections import Counter
from functools import cache

import pytest
from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.model.vocabulary import Kind
from agenttop.semantics.interpret import interpret
from agenttop.sources.files.load import load_traces
from tests.live.fleet import Watched
from tests.support import RECORDED

NAMES = sorted(f"{path.parent.name}/{path.name.split('.')[0]}" for path in RECORDED.glob("*/*.truth.json"))


@cache
def recording(name):
    trace = max(load_traces([RECORDED / f"{name}.otlp.json"], Settings()).traces, key=lambda trace: len(trace.spans))
    return trace, json.loads((RECORDED / f"{name}.truth.json").read_text())


def unfinished(trace):
    labels = interpret(trace).labels
    return [
        span for span, label in zip(trace.spans, labels, strict=True) if span.parent_id and label.kind != Kind.AGENT
    ]


def as_exported(spans):
    return sorted(spans, key=lambda span: (span.end_ns, -span.start_ns))


def assert_counts(watched, truth, times=1):
    tools, calls = watched.view.signals.tools, truth["tool_calls"] * times
    assert {tool.name: tool.calls for tool in tools} == Counter(call["name"] for call in calls)
    assert sum(tool.errors for tool in tools) == sum(call["outcome"] != "ok" for call in calls)
    assert sum(tool.invalid_args for tool in tools) == sum(call["outcome"] == "invalid_args" for call in calls)
    chats = [model for model in watched.view.signals.models if "embedding" not in model.name]
    assert sum(model.calls for model in chats) == len(truth["llm_calls"]) * times
    tokens = sum(call["input_tokens"] + call["output_tokens"] for call in truth["llm_calls"]) * times
    embedded = sum(model.tokens.known for model in watched.view.signals.models if model not in chats)
    assert watched.view.tokens.known - embedded == tokens


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("withheld", [False, True], ids=["whole", "root and agents withheld"])
def test_loops_failures_and_tokens_equal_the_truth(name, withheld):
    trace, truth = recording(name)
    watched = Watched().feed(as_exported(unfinished(trace) if withheld else trace.spans), batch=1)

    (row,) = watched.view.roster.runs
    looping = None if "no-content" in name else truth["looping"]
    assert row.summary.looping is looping
    assert [alert.rule for alert in watched.alerts if alert.consequence or not looping] == ["loop"] * bool(looping)
    if looping:
        assert row.state == ("looping" if withheld else "failed")
    assert_counts(watched, truth)


@pytest.mark.parametrize("name", NAMES)
def test_spans_that_come_shuffled_and_twice_count_once(name):
    trace, truth = recording(name)
    spans = list(trace.spans) * 2
    random.Random(name).shuffle(spans)

    watched = Watched().feed(spans, batch=5)

    assert watched.view.span_count == len(trace.spans)
    assert_counts(watched, truth)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(("failing", "subagent"))])
def test_a_recording_repeated_into_one_long_run_keeps_its_totals(name):
    trace, truth = recording(name)
    times, period_ns = 300 // len(trace.spans) + 1, 60 * 10**9
    spans = [
        replace(
            span,
            span_id=f"{turn}-{span.span_id}",
            parent_id=f"{turn}-{span.parent_id}" if span.parent_id else "root",
            start_ns=span.start_ns + turn * period_ns,
            end_ns=span.end_ns + turn * period_ns,
            events=tuple(replace(event, time_ns=event.time_ns + turn * period_ns) for event in span.events),
        )
        for turn in range(times)
        for span in as_exported(trace.spans)
    ]

    assert_counts(Watched().feed(spans, batch=7), truth, times)
