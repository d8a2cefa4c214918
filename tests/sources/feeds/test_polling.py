"""Window splitting and polling, against a store in memory that searches as Tempo does."""

import random

import pytest

from agenttop.model.assembly import spans_by_trace
from agenttop.model.errors import SourceError
from agenttop.sources.backends import scan as scanning
from agenttop.sources.backends.backend import Fetched, Hit, Page, Query
from agenttop.sources.feeds.polling import Poller
from tests.sources.servers import eventually
from tests.support import at, span


class MemoryStore:
    """Matches traces that overlap the window, and over the limit keeps arbitrary ones."""

    name = "the store"
    search_delay_seconds = 30

    def __init__(self, spans=()):
        self.spans = list(spans)
        self.indexed = self.spans
        self.failing = set()
        self.is_down = False
        self.searches = self.fetches = 0

    def search(self, query, limit):
        self.searches += 1
        if self.is_down:
            raise SourceError("the store is unreachable")
        hits = [
            Hit(trace_id, start, len(spans))
            for trace_id, spans in spans_by_trace(self.indexed).items()
            if (start := min(one.start_ns for one in spans)) <= query.end_ns
            and max(one.end_ns for one in spans) >= query.start_ns
        ]
        random.Random(self.searches).shuffle(hits)
        return Page(hits[:limit], len(hits) >= limit)

    def fetch(self, trace_id):
        self.fetches += 1
        if trace_id in self.failing:
            raise SourceError("HTTP 500")
        return Fetched([one for one in self.spans if one.trace_id == trace_id])


class SteppedPoller(Poller):
    """Polls when it is told to, at the time that it is told."""

    now_s = 0

    def now_ns(self):
        return at(self.now_s * 1000)

    def _run(self):
        pass

    def poll_at(self, *seconds):
        for self.now_s in seconds:
            self.poll()


def work(name, start_s, end_s, trace_id=None, parent=None):
    return span(name, start_s * 1000, end_s * 1000, parent, trace_id=trace_id or name)


def scanned(store, warnings):
    pages = scanning.scan(store, Query(at(0), at(1_000_000)), 20, warnings.append)
    return (hit.trace_id for page in pages for hit in page)


@pytest.fixture
def store():
    return MemoryStore()


@pytest.fixture
def poller(store, running):
    return running(SteppedPoller(store, lookback_seconds=60))


@pytest.mark.parametrize(
    "times",
    [lambda n: (n * 3, n * 3 + 1), lambda n: (5, 5.5), lambda n: (n, 1000)],
    ids=["spread out", "all in one second", "all still open"],
)
def test_a_full_answer_is_completed_with_each_trace_once(times):
    store, warnings = MemoryStore(work(f"run {n}", *times(n)) for n in range(300)), []
    assert sorted(scanned(store, warnings)) == sorted(one.trace_id for one in store.spans)
    assert warnings == []


def test_the_newest_come_first_without_reading_the_rest():
    store = MemoryStore(work(f"run {n}", n, n + 0.5) for n in range(1000))
    found = scanned(store, [])
    assert [next(found) for _ in range(3)] == ["run 999", "run 998", "run 997"]
    assert store.searches < 15


def test_what_cannot_be_completed_is_said_to_be_incomplete(monkeypatch):
    monkeypatch.setattr(scanning, "_LARGEST_PAGE", 50)
    warnings = []
    assert len(list(scanned(MemoryStore(work(f"run {n}", 5, 5.5) for n in range(60)), warnings))) >= 50
    assert "incomplete" in warnings[0]


def test_a_finished_trace_is_handed_over_once_and_then_left_alone(store, poller, sink):
    store.spans += [work("too old", -500, -400), *[work("sent twice", -5, -1)] * 2]
    poller.poll_at(*range(0, 60, 2))
    fetches = store.fetches
    poller.poll_at(*range(60, 2400, 20))
    assert (sink.names, store.fetches) == (["sent twice"], fetches)


def test_a_running_trace_is_read_by_id_ahead_of_the_search_index(store, poller, sink):
    store.spans.append(work("step 1", -5, -1, "run", parent="root"))
    store.indexed = list(store.spans)
    poller.poll_at(0)
    store.spans.append(work("step 2", 0, 1, "run", parent="root"))
    poller.poll_at(2)
    assert sink.names == ["step 1", "step 2"]
    poller.poll_at(*range(10, 900, 10))
    store.spans.append(work("root", -5, 900, "run"))
    poller.poll_at(940)
    assert sink.names == ["step 1", "step 2", "root"]


def test_a_span_that_arrives_minutes_late_is_found(store, poller, sink):
    poller.poll_at(*range(0, 240, 2))
    store.spans.append(work("late", 10, 11))
    poller.poll_at(*range(240, 280, 2))
    assert sink.names == ["late"]


def test_an_outage_is_read_afterwards_and_shows_as_lag(store, poller, sink):
    poller.poll_at(0)
    store.is_down = True
    with pytest.raises(SourceError):
        poller.poll_at(3000)
    assert poller.status().lag_seconds == 3000 + store.search_delay_seconds
    store.spans.append(work("meanwhile", 100, 101))
    store.is_down = False
    poller.poll_at(3600)
    assert (sink.names, poller.status().lag_seconds) == (["meanwhile"], store.search_delay_seconds)


def test_a_trace_that_cannot_be_fetched_is_tried_again_and_holds_up_no_other(store, poller, sink):
    store.spans += [work("fine", -9, -8), work("flaky", -5, -1)]
    store.failing.add("flaky")
    poller.poll_at(0)
    assert (sink.names, poller.status().problem) == (["fine"], "trace flaky: HTTP 500")
    store.failing.clear()
    poller.poll_at(2)
    assert (sink.names, poller.status().problem) == (["fine", "flaky"], None)


def test_a_dead_backend_is_a_problem_until_it_recovers(store, running):
    store.is_down = True
    poller = running(Poller(store, interval_seconds=0.01))
    eventually(lambda: poller.status().problem == "the store is unreachable")
    store.is_down = False
    eventually(lambda: poller.status().problem is None)
    assert not poller.status().finished


def test_polling_goes_on_after_the_clock_is_set_back(store, poller, sink):
    poller.poll_at(0, 2)
    store.spans.append(work("after the jump", -3600, -3599))
    poller.poll_at(-3598)
    assert sink.names == ["after the jump"]
