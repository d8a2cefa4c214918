"""Trouble that leaves no failed span: a tool that hangs, and attempts that a client retries by itself."""

import time

import pytest

from agenttop.live.clock import SystemClock
from agenttop.model.span import NS_PER_S
from agenttop.render.top.blocks import run_note
from tests.live.fleet import ROOT, Watched, asking, fruitful, root, steps, trace_id, written
from tests.support import chat, span, tool


def test_a_hung_tool_is_named_and_its_run_goes_on_ageing_but_not_burning():
    answered = tool("get_order", 0, 0, ROOT, {"gen_ai.tool.call.id": "call-get_order"}, trace_id=trace_id(1))
    watched = Watched().feed([asking("get_order", "print_label"), answered])

    row = watched.wait(250).row()

    assert (run_note(row), row.elapsed_ns) == ("waiting on print_label, 4m 10s", 251 * NS_PER_S)
    assert row.usd_per_minute.exact == 0
    (alert,) = watched.wait(51).alerts
    assert (alert.subject, "gpt-4o" in alert.message) == ("print_label", False)
    assert alert.message.startswith("waiting on print_label, 5m 01s")


def test_a_run_that_has_been_silent_for_a_minute_comes_before_dearer_ones_that_are_busy():
    watched = Watched().feed([asking("print_label")]).wait(61).feed(steps(fruitful(3), 2, first=58))

    assert [run.trace_id for run in watched.view.roster.runs] == [trace_id(1), trace_id(2)]


def test_in_a_finished_file_only_a_run_that_waits_for_a_tool_goes_on_ageing(cli, tmp_path):
    spans = [asking("print_label"), *steps(fruitful(1), 2), *steps(fruitful(1), 3, first=59)]

    runs = cli("top", written(tmp_path / "spans.jsonl", spans), "--once", "--json").json["runs"]

    assert [(run["wall_ms"], run["silent_ms"]) for run in runs] == [(61_000, 60_000), (1000, 59_000), (1000, 0)]


def test_a_run_that_has_ended_waits_for_nothing_and_stops_ageing():
    row = Watched().feed([asking("final_answer"), root(2)]).wait(100).row()

    assert (row.pending_tools, row.silent_ns) == ((), 0)


def test_attempts_that_fail_inside_calls_that_succeed_are_counted_and_raise_the_alert():
    spans = []
    for run, status in enumerate((429, 429, 500, 503, 429), 1):
        call = chat(-3000, 0, ROOT, trace_id=trace_id(run))
        facts = ({"http.request.method": "POST", "http.response.status_code": code} for code in (status, 200))
        spans += [span("POST", -3000, -2900, call, next(facts)), span("POST", -1000, 0, call, next(facts)), call]

    watched = Watched().feed(spans, batch=1).wait(59)

    (model,) = watched.view.signals.models
    assert (model.errors, model.rate_limits, model.server_errors) == (0, 3, 2)
    assert sum(watched.view.rates.failures.history) == 5
    assert "failed 5 of its last 9 attempts" in watched.alerts[0].message


@pytest.mark.parametrize("clock", ["time_ns", "monotonic_ns"], ids=["the clock is set", "the machine was suspended"])
def test_a_jump_of_the_clock_is_no_silence(clock, monkeypatch):
    steady, real = SystemClock(), getattr(time, clock)
    before = steady.now()

    monkeypatch.setattr(time, clock, lambda: real() + 3600 * NS_PER_S)

    assert 0 <= steady.now().steady_ns - before.steady_ns <= 2 * NS_PER_S


def test_a_sender_whose_clock_is_far_off_has_not_been_silent_for_that_long():
    assert Watched().feed(steps(fruitful(1), first=-86_400)).wait(5).row().silent_ns == 5 * NS_PER_S
