"""Shards in real worker processes."""

import os
import signal
import subprocess
from zlib import crc32

import pytest
from msgspec.structs import replace

from agenttop.live.requests import GetRun, GetSnapshot, GetSpans, GetStatus
from agenttop.live.shards import pool
from agenttop.model.logs import LogRecord
from agenttop.model.span import Origin
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.receiver import Receiver, intake
from tests.live.fleet import (
    ROOT,
    Watched,
    failing,
    fruitful,
    is_running,
    post,
    receiving,
    repeated,
    root,
    steps,
    trace_id,
    verdict,
    watching,
)
from tests.sources.servers import eventually
from tests.support import at, tool


def workers_of(parent):
    listed = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True).splitlines()
    return [int(line.split()[0]) for line in listed if int(line.split()[1]) == parent and "shards.worker" in line]


def sent_by(service, spans):
    return [replace(span, origin=Origin(service, {"service.name": service})) for span in spans]


def test_two_workers_give_what_one_process_does():
    runs = [[*steps([*fruitful(run % 4), *failing(run % 2, 9)], run), root(5, run)] for run in range(1, 13)]
    session = {"gen_ai.conversation.id": "s"}
    fragments = [
        tool("poll", n, n + 1, None, session, arguments={}, result="no", trace_id=trace_id(n)) for n in (20, 21, 32, 33)
    ]
    assert {crc32(span.trace_id.encode()) % 2 for span in fragments} == {0, 1}
    spans = [*(span for run in runs for span in run), *steps(repeated(3), 13)]
    late = tool("shell", 0, 10, ROOT, {"call_id": "c-1"}, trace_id=trace_id(14))
    log = LogRecord("note", at(5), {"call_id": "c-1"})
    alone = Watched().feed([*spans, *fragments, late]).view

    with receiving(workers=2) as (service, address):
        for batch in (spans, spans[::2], *([fragment] for fragment in fragments[:3]), [late]):
            post(address, batch)
        assert [verdict(address, run) for run in (12, 13, 32)] == ["continue", "halt", "halt"]
        post(address, fragments[3:])
        service.take(FeedBatch(logs=[log]))
        assert [event.name for event in service.ask(GetSpans(trace_id(14))).spans[0].events] == ["note"]

    view = service.ask(GetSnapshot())
    assert (view.span_count, view.run_count, view.tokens) == (alone.span_count, alone.run_count, alone.tokens)
    assert {run.trace_id: run.totals for run in view.roster.runs} == {
        run.trace_id: run.totals for run in alone.roster.runs
    }
    assert workers_of(os.getpid()) == []


def test_a_worker_that_dies_is_restarted_and_reported_and_no_acknowledged_span_is_lost():
    notices = []
    with receiving(workers=1, notify=notices.append, alerts={"budget": {"run_usd": 4.5}}) as (service, address):
        post(address, steps(fruitful(3)))
        assert verdict(address, 1) == "continue"
        (worker,) = workers_of(os.getpid())
        os.kill(worker, signal.SIGSTOP)
        post(address, steps(fruitful(2, 3), first=3))

        os.kill(worker, signal.SIGKILL)

        assert verdict(address, 1) == "halt"
        assert service.ask(GetRun(trace_id(1))).summary.usd.exact == pytest.approx(5)
        assert (service.ask(GetSnapshot()).usd.exact, service.ask(GetStatus()).span_count) == (pytest.approx(5), 10)
    assert notices == ["a worker process died (killed) and was restarted"]


def test_under_a_flood_its_sender_is_slowed_and_named_and_the_others_are_not(monkeypatch):
    monkeypatch.setattr(intake, "_PATIENCE_S", 0.01)
    with receiving(workers=1, live={"max_mb": 0.4}) as (service, address):
        (worker,) = workers_of(os.getpid())
        os.kill(worker, signal.SIGSTOP)
        try:
            flood = [post(address, sent_by("flood", steps(fruitful(10), run))).status_code for run in range(2, 14)]
            quiet = [post(address, sent_by("quiet", steps(repeated(1), first=n))).status_code for n in range(3)]
        finally:
            os.kill(worker, signal.SIGCONT)

        assert (set(flood), quiet, verdict(address, 1)) == ({200, 503}, [200] * 3, "halt")
        warnings = " ".join(service.ask(GetStatus()).source.warnings)

    assert ("flood at 127.0.0.1 is being slowed" in warnings, "quiet" in warnings) == (True, False)
    assert service.ask(GetStatus()).span_count == 20 * flood.count(200) + 6


def test_a_worker_that_hangs_is_reported_and_holds_up_a_verdict_only_for_a_while(monkeypatch):
    notices = []
    with receiving(workers=1, notify=notices.append) as (_, address):
        (worker,) = workers_of(os.getpid())
        os.kill(worker, signal.SIGSTOP)
        try:
            post(address, steps(repeated(3)))
            with monkeypatch.context() as patch:
                patch.setattr(pool, "_PATIENCE_S", 0.1)
                assert verdict(address, 1) == "continue"
        finally:
            os.kill(worker, signal.SIGCONT)

        assert verdict(address, 1) == "halt"
    assert notices == ["a worker gave no answer in 0.1 s, so verdicts may be late"]


def test_no_worker_outlives_a_watch_that_is_killed():
    with watching("--listen", 0, "--workers", 1) as (watch, _):
        (worker,) = workers_of(watch.pid)

    eventually(lambda: not is_running(worker))


def test_a_message_that_cannot_be_passed_to_a_worker_is_reported_and_holds_up_no_verdict():
    notices = []
    unsendable = tool("search", 0, 10, ROOT, {"callback": lambda: None}, trace_id=trace_id(2))
    with receiving(workers=1, notify=notices.append) as (service, address):
        service.take(FeedBatch.of([unsendable]))
        eventually(lambda: len(notices) == 2)

        post(address, steps(repeated(3)))

        assert verdict(address, 1) == "halt"
    assert notices[1] == "a worker died twice on the same spans, so 1 span could not be read"


def test_stalls_are_still_found_after_a_fault_in_looking_for_them(monkeypatch):
    notices = []
    with receiving(notify=notices.append, alerts={"stalled": {"after_seconds": 0.1}}) as (service, address):
        with monkeypatch.context() as patch:
            patch.setattr(Receiver, "status", lambda _: 1 / 0)
            eventually(lambda: notices)

        post(address, steps(fruitful(1)))

        eventually(lambda: service.ask(GetStatus()).alert_count)
    assert notices[0].startswith("the check for stalled and old runs failed (ZeroDivisionError)")
