"""Requests whose ended runs wait as bytes until their turn."""

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agenttop.config.limits import Limits
from agenttop.formats.otlp.encoding import encode_otlp_protobuf
from agenttop.formats.otlp.protobuf_reader import decode_otlp_lazily
from agenttop.live.session import Session
from agenttop.sources.receiver import Receiver
from tests.live.fleet import ROOT, Watched, fruitful, repeated, steps, trace_id
from tests.support import agent

RUNS, TURNS = (1, 2, 3), 4


def root(run, seconds=TURNS):
    return agent("support", 0, seconds * 1000, span_id=ROOT, trace_id=trace_id(run))


def shipped(spans):
    return decode_otlp_lazily(encode_otlp_protobuf(spans), Limits())


@given(st.randoms(use_true_random=True))
def test_every_span_counts_once_however_it_is_batched_repeated_and_asked_about(random):
    spans = [span for run in RUNS for span in (*steps(fruitful(TURNS), run), root(run))]
    sent = spans + random.choices(spans, k=random.randint(0, 20))
    random.shuffle(sent)
    watched = Watched()

    while sent:
        size = random.randint(1, 12)
        watched.add(random.choice([shipped, shipped, list])(sent[:size]))
        del sent[:size]
        if random.random() < 0.3:
            watched.says(random.choice(RUNS))
    watched.read_all()

    view = watched.view
    assert (view.span_count, view.unread_runs, watched.backlog.size) == (len(spans), 0, 0)
    for run in RUNS:
        row = watched.row(run)
        assert (row.state, row.totals.steps, row.totals.usd.value) == ("done", 2 * TURNS, pytest.approx(TURNS))


def test_a_run_that_can_still_be_halted_does_not_wait_for_those_that_have_ended():
    watched = Watched()
    watched.add(shipped([*steps(fruitful(TURNS), 1), root(1), *steps(repeated(3), 2)]))

    assert watched.says(2) != "continue"
    assert (watched.view.span_count, watched.view.unread_runs) == (6, 1)
    assert watched.backlog.size > 0


def test_a_verdict_takes_in_spans_that_are_still_packed():
    watched = Watched(alerts={"budget": {"run_usd": TURNS - 1}})
    watched.add(shipped([*steps(fruitful(TURNS), 1), root(1)]))

    assert watched.verdict(trace_id(1))["rule"] == "budget"


def test_a_run_whose_latest_spans_are_still_packed_has_not_stalled():
    watched = Watched(alerts={"stalled": {"after_seconds": 10}}).feed(steps(fruitful(TURNS)))
    launcher = root(1, seconds=0)
    watched.add(shipped([launcher, *steps(fruitful(1, TURNS), first=TURNS, parent="e" * 16)]))

    assert watched.wait(11).fired == []
    assert watched.wait(11).fired == ["stalled"]


@pytest.mark.parametrize("read_backlog", [True, False])
def test_stopping_reads_the_backlog_unless_told_not_to(monkeypatch, read_backlog):
    monkeypatch.setattr(Session, "_read_some", lambda _: None)
    watched, receiver = Watched(), Receiver("127.0.0.1:0", None)
    session = Session(watched)
    session.start(receiver)
    body = encode_otlp_protobuf([*steps(fruitful(TURNS)), root(1)])
    headers = {"content-type": "application/x-protobuf"}
    httpx.post(f"http://{receiver.http_address}/v1/traces", content=body, headers=headers, trust_env=False)

    session.stop(read_backlog)

    assert (watched.window.span_count, len(watched.backlog)) == ((2 * TURNS + 1, 0) if read_backlog else (0, 1))
