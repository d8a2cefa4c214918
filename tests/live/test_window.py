"""Long runs, eviction and totals."""

from random import Random

import pytest
from msgspec.structs import replace

from agenttop.live.traces import recent, seen
from agenttop.model.units import dollars
from agenttop.render.top.blocks import per_minute
from tests.live.fleet import ROOT, Watched, failing, fruitful, repeated, root, steps, trace_id
from tests.support import EPOCH_NS, MS, analysed, chat, span, tool


def usage(calls):
    return {"gen_ai.usage.input_tokens": 1000 * calls, "gen_ai.usage.output_tokens": 100 * calls}


@pytest.mark.parametrize("batch", [3, 50, 1000])
def test_a_long_run_keeps_its_totals_when_its_spans_are_evicted(batch):
    calls = [call for fives in range(0, 300, 5) for call in (*fruitful(4, fives), *failing(1, fives + 4))]
    spans = steps(calls)

    watched = Watched(live={"max_spans": 200}).feed([*spans, *spans[:100], root(300, attributes=usage(300))], batch)

    row, view = watched.row(), watched.view
    assert (row.summary.span_count, row.totals.steps, row.totals.failed_calls, row.state) == (601, 600, 60, "done")
    assert (row.summary.usd.value, row.summary.efficiency) == (pytest.approx(300), 0.8)
    held = watched.held()
    assert len(held) == 601 - view.evicted_spans <= 200


def test_the_part_of_a_run_that_is_read_again_does_not_grow_with_the_run(monkeypatch):
    sizes, assemble = [], recent.assemble
    monkeypatch.setattr(recent, "assemble", lambda spans, **how: sizes.append(len(spans)) or assemble(spans, **how))

    watched = Watched().feed(steps(fruitful(2000)), batch=40)

    assert max(sizes) < 200
    assert len(watched.held()) == 4000


def test_a_loop_late_in_a_long_run_has_its_true_step_and_all_its_waste():
    watched = Watched().feed(steps([*fruitful(200), *repeated(300)]), batch=6)

    totals = watched.row().totals
    assert [alert.message.partition(";")[0].partition(" on ")[2] for alert in watched.alerts] == [
        "search: same arguments and result as step 402"
    ] * 2
    assert [alert.verdict for alert in watched.alerts] == ["continue", "halt"]
    assert (totals.loop_calls, totals.loop_ns, totals.loop_usd.value) == (300, 299_000 * MS, pytest.approx(299))


def test_a_slow_looper_is_caught_beside_a_busy_agent_in_the_same_trace():
    busy = steps(fruitful(600), name="busy", parent="b" * 16)
    slow = [each for second in (0, 290, 590) for each in steps(repeated(1), first=second, name="slow")]

    watched = Watched().feed(sorted(busy + slow, key=lambda each: each.end_ns), batch=20)

    assert [alert.agent for alert in watched.alerts] == ["slow"]


def test_a_wrapper_that_comes_long_after_its_calls_adds_no_tokens():
    late = span("step", 0, 2000, ROOT, usage(2), span_id="a" * 16, trace_id=trace_id(1))
    early, rest = steps(fruitful(2), parent=late.span_id), steps(fruitful(400, 2), first=2, parent="b" * 16)
    others = [each for n in range(70) for each in steps(fruitful(1), first=500 + n, parent=f"{n:016x}", name=str(n))]

    watched = Watched().feed([*early, *rest, *others, *steps(fruitful(300), first=600), late], batch=50)

    assert watched.row().summary.tokens.value == (2 + 400 + 70 + 300) * 1100


def test_two_records_of_one_call_count_once_whichever_comes_first():
    outer = chat(0, 100, ROOT, trace_id=trace_id(1))
    for spans in ([outer, chat(1, 99, outer)], [chat(1, 99, outer), outer]):
        view = Watched().feed(spans, batch=1).view
        assert (view.usd.value, view.signals.models[0].calls) == (pytest.approx(1), 1)


def test_old_runs_leave_the_tables_but_not_the_totals_and_are_not_counted_again():
    spans = [*steps(fruitful(2)), root(2)]
    watched = Watched(live={"window_seconds": 60}).feed(spans).wait(59)
    assert len(watched.view.roster.runs) == 1

    view = watched.wait(2).feed(spans).view

    assert (view.roster.runs, view.signals.tools, view.signals.resources) == ((), [], [])
    assert (view.span_count, view.evicted_spans, view.evicted_runs, view.usd.value) == (5, 5, 1, pytest.approx(2))


def test_a_run_that_comes_back_after_eviction_goes_on_from_its_totals():
    watched = Watched().feed(steps(fruitful(3))).wait(5000)
    assert watched.view.evicted_runs == 1

    row = watched.feed([root(3, attributes=usage(3))]).row()

    assert (row.summary.span_count, row.summary.usd.value, row.state) == (7, pytest.approx(3), "done")


def test_a_halt_outlives_its_run():
    watched = Watched().feed([*steps(repeated(3)), root(3)]).wait(100_000)

    assert (watched.view.roster.runs, watched.says()) == ((), "halt")


def test_under_the_cap_finished_runs_go_before_those_that_are_running():
    watched = Watched(live={"max_spans": 10}).feed(steps(repeated(2)))
    for run in range(2, 12):
        watched.feed([*steps(fruitful(1), run), root(1, run)])

    assert [row.trace_id for row in watched.view.roster.runs if row.state == "done"] == [trace_id(10), trace_id(11)]
    assert watched.feed(steps(repeated(1), first=2)).fired == ["loop"]


def test_large_spans_are_capped_by_their_size():
    watched = Watched(live={"max_mb": 1})
    for run in range(1, 11):
        watched.feed([tool("read", 0, 1, result="x" * 300_000, trace_id=trace_id(run))])

    assert len(watched.view.roster.runs) == 3


def test_a_duplicate_is_known_even_after_its_id_is_forgotten(monkeypatch):
    monkeypatch.setattr(seen, "_MOST_REMEMBERED", 100)
    spans = steps(fruitful(300))

    watched = Watched().feed(spans, batch=30).feed(spans, batch=30)

    assert watched.view.span_count == 600


def test_burn_is_what_the_last_minute_cost():
    watched = Watched()
    watched.now_ns = EPOCH_NS + 180_000 * MS

    rates = watched.feed(steps(fruitful(180)), batch=50).view.rates

    assert rates.usd.per_second == pytest.approx(1)
    assert watched.wait(61).view.rates.usd.per_second == 0


@pytest.mark.parametrize(("seconds", "text"), [(10, "~$60.00/min"), (100, "≥$60.00/min")])
def test_a_rate_from_less_than_a_minute_is_an_estimate_and_no_lower_bound(seconds, text):
    watched = Watched()
    watched.now_ns = EPOCH_NS + seconds * 1000 * MS

    rates = watched.feed(steps(fruitful(seconds))).view.rates

    assert per_minute(replace(rates.usd, partial=True), dollars) == text


def test_unit_costs_leave_out_unfinished_runs_and_those_with_no_call():
    spans = [*steps(fruitful(2)), root(2), root(1, run=2), *steps(fruitful(9), run=3)]

    roster = Watched().feed(spans).view.roster

    assert [roster.per_run.usd.value, roster.per_success.usd.value] == pytest.approx([2, 2])


def test_a_halted_run_that_has_ended_counts_only_as_failed():
    watched = Watched().feed(steps(repeated(3)))
    assert watched.view.roster.halted == 1

    roster = watched.feed([root(3)]).view.roster

    assert (roster.halted, roster.states["failed"]) == (0, 1)


def test_failed_runs_add_to_the_cost_of_each_success():
    good, bad = [*steps(fruitful(2)), root(2)], [*steps(failing(4), run=2), root(4, run=2, error="gave up")]

    roster = Watched().feed(good + bad).view.roster

    assert [row.state for row in roster.runs] == ["failed", "done"]
    costs = (roster.per_run, roster.per_success, roster.per_useful_step)
    assert [cost.usd.value for cost in costs] == pytest.approx([6 / 2, 6 / 1, 6 / 4])


@pytest.mark.parametrize("seed", range(3))
def test_a_long_run_is_halted_at_the_steps_at_which_the_finished_run_was_stuck(seed):
    random, calls = Random(seed), []
    while len(calls) < 130:
        cycle = fruitful(random.randint(1, 5), first=len(calls))
        calls += cycle * random.choice([1, 1, 2, 8])
    spans, watched, halted_at = steps(calls), Watched(alerts={"loop": {"verdict": "halt_and_replan"}}), []

    for number in range(2, len(spans) + 1, 2):
        before = len(watched.alerts)
        halted_at += [number for alert in watched.feed(spans[number - 2 : number]).alerts[before:] if alert.consequence]

    (whole,) = analysed(*spans).trajectory.agents
    assert halted_at == [step.number for step in whole.steps if step.alarm and step.alarm.halt] != []
