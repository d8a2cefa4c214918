"""When each rule fires, and what verdict follows."""

import pytest

from tests.live.fleet import ROOT, Watched, failing, fruitful, repeated, root, steps, trace_id
from tests.support import chat

LONG_QUERY = "how do I get a refund for a broken laptop bought last year in the online shop"
LOOPS = {
    "one call": repeated(3),
    "A-B-A-B": [("read", {"path": "a"}, "old"), ("write", {"path": "a"}, "denied")] * 6,
    "reworded": [("search", {"query": f"{LONG_QUERY} {word}"}, "nothing") for word in ("please", "now", "again")],
    "the same failure": [("fetch", {"id": 1}, OSError("no"))] * 3,
}
NO_LOOPS = {
    "two calls": repeated(2),
    "an advancing poll": [("status", {"job": 7}, f"{done}% done") for done in range(0, 100, 10)],
    "a batch": [("send", {"to": f"user-{number}", "text": LONG_QUERY}, "ok") for number in range(12)],
    "paging": [("list", {"page": page}, f"items of page {page}") for page in range(12)],
    "two failures, then a success": [*[("fetch", {"id": 1}, OSError("no"))] * 2, ("fetch", {"id": 1}, "here")],
}


@pytest.mark.parametrize("calls", LOOPS.values(), ids=LOOPS)
def test_a_loop_fires_once_and_halts_its_run(calls):
    watched = Watched().feed(steps(calls), batch=1)

    assert (watched.fired, watched.says(), watched.row().state) == (["loop"], "halt", "looping")
    assert watched.says(run=2) == "continue"


@pytest.mark.parametrize("calls", NO_LOOPS.values(), ids=NO_LOOPS)
def test_a_busy_run_is_left_alone(calls):
    watched = Watched().feed(steps(calls), batch=1)

    assert (watched.fired, watched.says(), watched.row().state) == ([], "continue", "running")


def test_a_verdict_gives_its_rule_and_reason():
    watched = Watched()
    watched.feed(steps(repeated(3)))

    answer = watched.verdict()

    assert (answer.verdict, answer.rule) == ("halt", "loop")
    assert answer.reason == "$2.00 wasted on search: same arguments and result as step 2; 3 calls, 2.0 s"


def test_a_run_that_looped_and_ended_fires_and_has_failed():
    watched = Watched().feed([*steps(repeated(3)), root(3)])

    assert (watched.fired, watched.row().state, watched.row().summary.looping) == (["loop"], "failed", True)


def test_work_that_outlives_a_root_which_only_launched_it_is_still_running():
    watched = Watched().feed([root(0.01), *steps(fruitful(2), parent="a" * 16)])

    assert watched.row().state == "running"


def test_a_lifted_halt_stays_lifted_until_the_next_episode():
    watched = Watched().feed(steps(repeated(3)))
    watched.lift(1)

    assert watched.feed(steps(repeated(200), first=3), batch=3).says() == "continue"
    watched.feed(steps([*fruitful(12), *repeated(3, "browse")], first=203), batch=2)
    assert (watched.fired, watched.says()) == (["loop", "manual", "loop"], "halt")


def test_a_replan_is_over_once_the_run_learns_something():
    watched = Watched(alerts={"loop": {"verdict": "halt_and_replan"}}).feed(steps(repeated(3)))

    assert watched.says() == "halt_and_replan"
    assert watched.feed(steps(fruitful(1), first=3)).says() == "continue"


@pytest.mark.parametrize("batch", [1, 2, 100])
@pytest.mark.parametrize("before", [0, 200], ids=["short run", "long run"])
def test_a_relapse_after_one_new_result_fires_again(before, batch):
    watched = Watched(alerts={"loop": {"verdict": "halt_and_replan"}})
    watched.feed(steps([*fruitful(before, first=1), *repeated(15)]), batch=20)

    watched.feed(steps([*fruitful(1, name="list"), *repeated(100)], first=before + 15), batch)

    verdicts = [alert.verdict for alert in watched.alerts if alert.consequence]
    assert (verdicts, watched.says()) == (["halt_and_replan"] * 2, "halt_and_replan")


def test_a_relapse_after_a_lift_halts_again():
    watched = Watched().feed(steps(repeated(3)))
    watched.lift(1)

    assert watched.feed(steps([*fruitful(1, name="list"), *repeated(1)], first=3)).says() == "continue"
    assert watched.feed(steps(repeated(1), first=5)).says() == "halt"


def edits(times):
    return [call for n in range(times) for call in (("edit", {"file": n}, f"wrote {n}.py"), ("lint", {}, "clean"))]


@pytest.mark.parametrize("times", [4, 100])
def test_a_check_between_fruitful_steps_warns_once_and_the_run_can_succeed(times):
    watched = Watched().feed([*steps(edits(times)), root(2 * times)], batch=2)

    assert [(alert.rule, alert.verdict) for alert in watched.alerts] == [("loop", "continue")]
    assert (watched.says(), watched.row().state, watched.row().summary.looping) == ("continue", "done", True)


def test_a_harmless_loop_halts_once_the_agent_gets_stuck_in_it():
    watched = Watched().feed(steps([*edits(4), *[("lint", {}, "clean")] * 5]), batch=1)

    assert [alert.verdict for alert in watched.alerts] == ["continue", "halt"]


def test_a_loop_that_is_over_when_it_is_seen_only_warns_but_fails_the_run_however_long_ago():
    watched = Watched().feed(steps([*repeated(3), *fruitful(1)]))
    watched.feed([*steps(fruitful(200, first=1), first=4), root(204)], batch=20)

    assert ([alert.verdict for alert in watched.alerts], watched.row().state) == (["continue"], "failed")


def test_the_sterner_verdict_wins():
    watched = Watched(alerts={"loop": {"verdict": "halt_and_replan"}, "budget": {"run_usd": 3.5}})

    assert watched.feed(steps([*repeated(4), *fruitful(1)]), batch=2).verdict().rule == "budget"


def test_a_dry_run_fires_but_halts_nobody():
    watched = Watched(alerts={"dry_run": True}).feed(steps(repeated(3)))

    assert (watched.alerts[0].consequence, watched.says()) == ("would halt", "continue")


@pytest.mark.parametrize("ceiling", [{"run_usd": 3.5}, {"run_tokens": 3300}])
def test_a_run_is_halted_once_it_is_over_its_budget(ceiling):
    watched = Watched(alerts={"budget": ceiling}).feed(steps(fruitful(3)))

    assert watched.says() == "continue"
    watched.feed(steps(fruitful(5, first=3), first=3), batch=1)
    assert (watched.fired, watched.says()) == (["budget"], "halt")


def test_the_fleet_budget_counts_evicted_runs_fires_once_and_halts_every_run():
    watched = Watched(alerts={"budget": {"fleet_usd": 5.5}}).feed([*steps(fruitful(3)), root(3)]).wait(3000)
    watched.feed(steps(fruitful(2), run=2))
    assert watched.fired == []

    watched.feed(steps(fruitful(1), run=3)).feed(steps(fruitful(1), run=4))

    assert [(alert.rule, alert.fleet_wide) for alert in watched.alerts] == [("budget", True)]
    assert [watched.says(run) for run in (2, 3, 4, 5)] == ["halt"] * 4
    watched.lift(4)
    assert watched.says(4) == "continue"


@pytest.mark.parametrize("ceiling", [{"run_usd": 19.999}, {"run_tokens": 21_999}])
def test_a_budget_that_is_barely_passed_does_not_name_one_figure_twice(ceiling):
    (alert,) = Watched(alerts={"budget": ceiling}).feed(steps(fruitful(20))).alerts

    assert "just over its budget" in alert.message


@pytest.mark.parametrize(
    ("call", "told"), [({"model": "home-made"}, "no known price"), ({"tokens": None}, "no tokens")]
)
def test_a_call_that_a_budget_cannot_count_is_warned_of(call, told):
    watched = Watched(alerts={"budget": {"run_usd": 1}}).feed([chat(0, 1, ROOT, trace_id=trace_id(1), **call)])

    assert [told in notice for notice in watched.notices] == [True]
    assert (watched.row().summary.usd.value, watched.row().usd_remaining) == (None, None)


def test_a_failing_tool_fires_once_and_again_only_after_it_has_recovered():
    watched = Watched().feed(steps([*failing(4), *fruitful(4, first=4)]))
    assert watched.fired == []

    watched.feed(steps(failing(20), run=2), batch=1)
    assert (watched.fired, watched.says(2)) == (["tool_errors"], "continue")
    assert "search failed 5 of its last 9 calls" in watched.alerts[0].message

    watched.feed(steps(fruitful(50), run=3)).feed(steps(failing(13), run=4))
    assert watched.fired == ["tool_errors"] * 2


def test_rare_failures_do_not_fire():
    calls = [call for tens in range(0, 100, 10) for call in (*fruitful(9, tens), *failing(1, tens + 9))]

    assert Watched().feed(steps(calls), batch=1).fired == []


def test_a_failing_model_fires_across_runs():
    calls = [chat(0, 1, ROOT, tokens=None, error="429", trace_id=trace_id(run)) for run in range(1, 9)]

    assert [(alert.rule, alert.subject) for alert in Watched().feed(calls).alerts] == [("model_errors", "gpt-4o")]


def test_a_silent_run_stalls_once_for_each_silence():
    watched = Watched().feed(steps(fruitful(1))).feed([root(1, run=2)])

    assert watched.wait(299).fired == []
    assert (watched.wait(2).wait(100).fired, watched.row().state) == (["stalled"], "stalled")
    assert watched.feed(steps(fruitful(1, 1), first=1)).row().state == "running"
    assert watched.wait(301).fired == ["stalled"] * 2


def test_a_short_window_does_not_hide_a_stall():
    assert Watched(live={"window_seconds": 10}).feed(steps(fruitful(1))).wait(200).wait(101).fired == ["stalled"]


def test_a_tool_outside_the_list_fires_once_for_each_run():
    watched = Watched(alerts={"unapproved_tool": {"allow": ["read_*"]}})
    watched.feed(steps([*fruitful(2, name="read_file"), *fruitful(2, name="drop_table")]), batch=1)

    assert [(alert.rule, alert.subject) for alert in watched.alerts] == [("unapproved_tool", "drop_table")]
    assert watched.says() == "halt"


def test_a_rule_that_is_off_does_not_fire():
    watched = Watched(alerts={"loop": {"enabled": False}}).feed(steps(repeated(5)))

    assert (watched.fired, watched.row().state) == ([], "looping")
