"""One shard on its own: messages in, events out."""

import pickle

import pytest

from agenttop.analysis.trajectory import fingerprint
from agenttop.live.clock import Now
from agenttop.live.fleet.rules import ErrorRateRule
from agenttop.live.messages import AddSpans, Arrival, Details, RunRead, ShardPlan, Tick
from agenttop.live.traces import recent
from agenttop.live.traces.rules import RunBudgetRule
from agenttop.live.traces.shard import Shard
from agenttop.model.span import NS_PER_S
from agenttop.sources.feeds.batch import FeedBatch, Sender
from tests.live.fleet import ROOT, Watched, fruitful, repeated, root, settings_of, steps, trace_id
from tests.support import agent, tool


def events_of(batches, senders=None, **plan):
    """Every batch is waiting before the first is read. Messages and events are copied as between processes."""
    shard = Shard(pickle.loads(pickle.dumps(ShardPlan(settings=settings_of(), **plan))))
    for number, spans in enumerate(batches, 1):
        arrival = Arrival(number, Now(), Sender(senders[number - 1] if senders else ""))
        shard.receive(pickle.loads(pickle.dumps(AddSpans(arrival, FeedBatch.of(spans).parts))))
    for now_ns in (0, NS_PER_S):
        shard.receive(Tick(Now(now_ns, now_ns)))
        while shard.has_backlog:
            shard.read_next()
    return pickle.loads(pickle.dumps(shard.take_events()))


def readings(events):
    return [event for event in events if isinstance(event, RunRead)]


def ended(runs):
    return [span for run in runs for span in (*steps(fruitful(2), run), root(2, run))]


@pytest.mark.parametrize(("split", "verdict"), [(6, None), (4, "continue")], ids=["stuck after a request", "never"])
def test_the_verdict_on_a_loop_does_not_depend_on_how_many_requests_are_read_at_once(split, verdict):
    spans = steps([*repeated(3), *fruitful(1, name="list")])

    (read,) = readings(events_of([spans[:split], spans[split:]]))

    assert [trigger.verdict for trigger in read.triggers] == [verdict]
    assert Watched().feed(spans[:split]).feed(spans[split:]).says() == (verdict or "halt")


def test_a_run_that_can_still_be_halted_does_not_wait_for_those_that_have_ended():
    order = [read.row.trace_id for read in readings(events_of([ended(range(2, 12)), steps(repeated(3))]))]

    assert order.index(trace_id(1)) == 1


def test_a_quiet_sender_does_not_wait_behind_a_flood():
    order = [read.row.trace_id for read in readings(events_of([ended(range(2, 12)), ended([1])], ["flood", "quiet"]))]

    assert order.index(trace_id(1)) == 1


def test_rows_read_in_a_burst_get_the_same_details_afterwards():
    spans = ended(range(1, 120))

    events = events_of([spans], details=Details.WHEN_IDLE, workers=1)

    later, at_once = Watched(), Watched()
    later.apply(events)
    at_once.apply(events_of([spans], details=Details.AT_ONCE))
    assert readings(events)[0].row.awaits_details
    assert (later.view.roster, later.view.signals) == (at_once.view.roster, at_once.view.signals)
    assert [resource.calls for resource in later.view.signals.resources] == [2 * 119, 2 * 119]


@pytest.mark.parametrize(("rule", "name"), [(RunBudgetRule, "budget"), (ErrorRateRule, "tool_errors")])
def test_a_rule_that_raises_is_shown_and_logged_and_the_others_go_on(rule, name, monkeypatch, caplog):
    def broken(*_):
        yield {}["no such key"]

    monkeypatch.setattr(rule, "on_reading", broken)

    watched = Watched(alerts={"budget": {"fleet_usd": 1}}).feed(steps(repeated(3)))

    assert watched.fired == ["loop", "budget"]
    assert watched.view.problems[0].startswith(f"the {name} rule failed on a run (KeyError)")
    assert "no such key" in caplog.text


def test_a_run_that_cannot_be_read_costs_only_itself(monkeypatch):
    assemble = recent.assemble
    monkeypatch.setattr(
        recent, "assemble", lambda spans, **how: assemble(spans * (spans[0].trace_id != trace_id(1)), **how)
    )

    watched = Watched().feed([*steps(fruitful(1)), *steps(repeated(3), 2)])

    assert (watched.says(2), "could not be understood" in watched.notices[0]) == ("halt", True)


@pytest.mark.parametrize("stagger", [0, 1], ids=["at once", "in turn"])
def test_one_looping_sub_agent_among_300_is_halted_at_its_third_equal_call(stagger):
    def round_of(turn):
        calls = [fruitful(1, turn * 300 + number) if number != 7 else repeated(1) for number in range(300)]
        return [
            span
            for number, call in enumerate(calls)
            for span in steps(call, first=turn * 300 + number * stagger, parent=f"a{number:015x}")
        ]

    watched = Watched().feed(round_of(0) + round_of(1), batch=200)
    assert watched.fired == []

    watched.feed(round_of(2), batch=200)
    assert (watched.fired, watched.says(), watched.row().state) == (["loop"], "halt", "looping")
    assert watched.row().totals.steps == 1800


def test_a_stuck_sub_agent_is_not_forgotten_while_others_of_its_name_come_and_end():
    spans = steps(repeated(3), parent="b" * 16)
    for number in range(60):
        own_id = f"a{number:015x}"
        spans += steps(fruitful(4, 4 * number), parent=own_id)
        spans.append(agent("support", 0, 4000, ROOT, span_id=own_id, trace_id=trace_id(1)))

    watched = Watched().feed(spans, batch=50)

    assert ([alert.verdict for alert in watched.alerts], watched.row().state) == (["halt"], "looping")


def test_a_large_file_that_is_written_again_and_again_is_never_compared_word_by_word(monkeypatch):
    compared, words_of = [], fingerprint.words_of
    monkeypatch.setattr(fingerprint, "words_of", lambda text: compared.append(len(text)) or words_of(text))
    source = "".join(f"def handler_{number}(request):\n    return render(request)\n" for number in range(2000))
    calls = [
        call
        for version in range(5)
        for call in (
            ("write_file", {"content": f"{source}VERSION = {version}"}, "File written"),
            ("run_tests", {"path": "tests"}, f"{9 - version} failed"),
        )
    ]

    watched = Watched().feed(steps(calls), batch=4)

    assert (watched.says(), len(source) > 100_000) == ("continue", True)
    assert 0 < max(compared) <= 1000


def test_long_error_messages_count_towards_the_cap_on_memory():
    watched = Watched(live={"max_mb": 1})
    for run in range(1, 11):
        watched.feed([tool("read", 0, 1, ROOT, error="x" * 300_000, trace_id=trace_id(run))])

    assert len(watched.view.roster.runs) == 3
