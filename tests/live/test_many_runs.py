"""What shows only across runs: shared calls, fragments, runaways, and runs picked by `--where`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from agenttop.live.requests import AddHistory, FinishedRun
from agenttop.model.span import Origin
from tests.live.fleet import ROOT, Watched, failing, fruitful, repeated, root, steps, trace_id
from tests.support import chat, tool

RESPONSE = {"gen_ai.response.id": "chatcmpl-9xQ2mLr7TzV0aBcD"}


def record(run, service, start=0, **how):
    return chat(start, start + 500, None, RESPONSE, trace_id=trace_id(run), origin=Origin(service), **how)


@pytest.mark.parametrize("client", [{}, {"tokens": None}], ids=["both have tokens", "only the gateway has"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_call_that_two_traces_record_counts_once(client, order):
    view = Watched().feed([record(1, "app", **client), record(2, "gateway")][::order], batch=1).view

    assert (view.usd.exact, view.tokens.exact, view.signals.models[0].calls) == (pytest.approx(1), 1100, 1)


def test_an_answer_that_a_cache_repeats_later_is_another_call():
    assert Watched().feed([record(1, "app"), record(2, "gateway", 60_000)]).view.signals.models[0].calls == 2


def fragments(calls, session="s-1", first=1, prompts=()):
    return [
        tool(
            name,
            number * 1000,
            number * 1000 + 400,
            attributes={"gen_ai.conversation.id": session} | ({"user_prompt": "again"} if number in prompts else {}),
            arguments=arguments,
            result=result,
            trace_id=trace_id(number),
        )
        for number, (name, arguments, result) in enumerate(calls, first)
    ]


def test_a_loop_across_the_traces_of_a_session_halts_its_later_traces_and_no_other_session():
    watched = Watched().feed(fragments(repeated(2)) + fragments(repeated(2), "other", first=10), batch=1)
    assert watched.fired == []

    watched.feed(fragments(repeated(2), first=3), batch=1)

    assert [(alert.rule, alert.trace_id) for alert in watched.alerts] == [("loop", trace_id(3))]
    assert [watched.says(run) for run in (3, 4, 10)] == ["halt", "halt", "continue"]
    assert (watched.view.span_count, watched.view.signals.tools[0].calls) == (6, 6)
    watched.lift(4)
    assert watched.says(3) == "continue"


def test_a_person_who_asks_the_same_thing_again_is_no_loop():
    assert Watched().feed(fragments(repeated(6), prompts=(1, 3, 5)), batch=1).fired == []


def finished(runs, calls=2):
    return [span for run in runs for span in (*steps(fruitful(calls), run), root(calls, run))]


def test_a_run_far_beyond_its_agents_others_is_warned_of_once():
    watched = Watched(alerts={"runaway": {"min_usd": 1000}}).feed(finished(range(2, 22), calls=5))

    assert watched.feed(steps(fruitful(15))).fired == []
    watched.feed(steps(fruitful(9, 15), first=15), batch=2)

    assert (watched.fired, watched.says()) == (["runaway"], "continue")
    assert watched.alerts[0].message.endswith("32 steps; of 20 recent runs of support, 95% took at most 10")


def test_a_run_far_beyond_the_usual_cost_is_warned_of_by_what_came_before_the_start():
    watched = Watched()
    watched.ask(AddHistory((FinishedRun(None, "support", 4, 0.5),) * 20))

    assert watched.feed(steps(fruitful(1))).fired == []
    assert "has spent $2.00" in watched.feed(steps(fruitful(1, 1), first=1)).alerts[0].message


def test_nothing_is_usual_after_a_few_runs_or_for_another_agent():
    assert Watched().feed(finished(range(2, 21))).feed(steps(fruitful(40))).fired == []
    assert Watched().feed(finished(range(2, 30))).feed(steps(fruitful(40), name="research")).fired == []


def test_runs_outside_the_filter_are_not_shown_counted_or_halted():
    watched = Watched(where=["agent=refunds"])

    view = watched.feed([*steps(repeated(3), 1), *steps(repeated(3), 2, name="refunds")]).view

    assert ([run.agent for run in view.roster.runs], view.run_count, view.span_count) == (["refunds"], 1, 6)
    assert (view.usd.value, watched.says(1), watched.says(2)) == (pytest.approx(3), "continue", "halt")


@pytest.mark.parametrize("before", [0, 100], ids=["short run", "long run"])
def test_a_run_whose_root_makes_it_match_then_counts_in_full(before):
    watched = Watched(where=["user=u-7"], alerts={"budget": {"run_usd": 1.5}})
    assert watched.feed(steps(fruitful(before + 2)), batch=20).fired == []

    view = watched.feed([root(before + 2, attributes={"user.id": "u-7"})]).view

    assert (watched.fired, view.usd.value) == (["budget"], pytest.approx(before + 2))
    assert (view.signals.tools[0].calls, view.span_count) == (before + 2, 2 * before + 5)


@pytest.mark.parametrize(("typed", "meant"), [("agnet", "agent"), ("gen_ai.agent.nam", "gen_ai.agent.name")])
def test_a_mistyped_key_is_named_before_any_run_ends(typed, meant):
    view = Watched(where=[f"{typed}=support"]).feed([*steps(fruitful(1), 1), *steps(fruitful(1), 2)], batch=1).view

    assert view.warnings[0] == f"no run has the key '{typed}'; did you mean '{meant}'?"
    assert (view.run_count, view.left_out_runs) == (0, 2)


def test_the_warnings_of_a_filter_go_once_a_run_matches():
    watched = Watched(where=["user=u-7"]).feed([*steps(fruitful(1)), root(1)])
    assert "no run has named its user" in watched.view.warnings[0]

    watched.feed([*steps(fruitful(1), 2), root(1, 2, {"user.id": "u-8"})])
    assert [text[:35] for text in watched.view.warnings] == ["no run has matched --where user=u-7"]

    view = watched.feed([*steps(fruitful(1), 3), root(1, 3, {"user.id": "u-7"})]).view
    assert (view.warnings, view.run_count, view.left_out_runs) == ((), 1, 2)


@pytest.mark.parametrize(
    ("service", "advice"), [("shop", "use --where service=shop"), ("unknown_service:python", "set OTEL_SERVICE_NAME")]
)
def test_a_run_that_matches_only_as_it_ends_is_warned_of(service, advice):
    spans = [*steps(fruitful(2)), root(2, attributes={"user.id": "u-7"})]
    origin = replace(spans[0].origin, service=service)

    view = Watched(where=["user=u-7"]).feed([replace(span, origin=origin) for span in spans], batch=2).view

    (warning,) = view.warnings
    assert f"too late to halt it; {advice}" in warning
    assert (view.run_count, view.left_out_runs) == (1, 0)


def test_a_call_that_was_cut_short_does_not_say_that_its_model_records_no_tokens():
    def bare(start):
        return chat(start, start + 500, ROOT, tokens=None, trace_id=trace_id(2))

    watched = Watched(alerts={"budget": {"fleet_usd": 50}}).feed([*steps(fruitful(1)), bare(0)])
    assert watched.notices == []

    assert watched.feed([bare(1000)]).notices[0].startswith("some calls to gpt-4o record no tokens")


def test_a_run_that_stops_matching_is_taken_back():
    watched = Watched(where=["outcome=unknown"]).feed(steps(fruitful(2)))
    assert len(watched.view.roster.runs) == 1

    view = watched.feed([root(2)]).view

    assert (view.roster.runs, view.signals.tools, view.usd.value) == ((), [], 0)


@settings(max_examples=10)
@given(st.randoms(use_true_random=True))
def test_tables_kept_up_as_runs_come_and_go_equal_those_of_the_runs_that_are_left(random):
    def run(number):
        spans = steps([*fruitful(random.randint(1, 3)), *failing(random.randint(0, 2), 9, "fetch")], number)
        return [replace(span, end_ns=span.end_ns - random.randint(0, 3) * 10**8) for span in spans]

    runs, watched = [run(number) for number in range(1, 9)], Watched(live={"window_seconds": 350})
    for spans in runs:
        for span in spans:
            assert watched.feed([span]).view.span_count
        watched.wait(100)

    kept, fresh = watched.view.signals, Watched().feed([span for spans in runs[-3:] for span in spans]).view.signals

    def figures(signals):
        tools = [
            (each.name, each.calls, each.errors, each.p50_ns, each.p95_ns, each.commonest_errors)
            for each in signals.tools
        ]
        return tools, [(each.calls, each.tokens) for each in signals.models], signals.resources

    assert figures(kept) == figures(fresh)
