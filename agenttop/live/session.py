"""Runs a monitor on a thread of its own, fed by a feed.

Spans and questions share one queue, so an answer takes in every span that was acknowledged before it was asked for.
"""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from math import inf
from typing import TypeVar

from agenttop.analysis.cost.prices import load_price_list
from agenttop.config.limits import MB
from agenttop.live.monitor import Monitor
from agenttop.live.snapshot import Snapshot
from agenttop.model.span import Span
from agenttop.sources.feeds.feed import Feed, FeedStatus

Answer = TypeVar("Answer")

# A growing run is read at most once a round, however many spans it sends.
_ROUND_S = 0.1
_CHORES_S = 0.5
# Past either bound a sender is kept waiting, and in the end refused.
_UNREAD_SHARE_OF_CAP = 0.5
_QUEUED_JOBS = 8
_PATIENCE_S, _GLANCE_S = 2.0, 0.005
# A batch is often followed by another. Runs that have ended give way to its decoding, so a burst is taken first.
_GIVE_WAY_S_PER_SPAN, _LONGEST_GIVE_WAY_S = 100e-6, 0.05
# Anything longer is no burst but the usual load.
_LONGEST_BURST_S = 3


class Session:
    """Any thread may call it. Until it has a feed, it answers from what the monitor holds, under this name."""

    def __init__(self, monitor: Monitor, name: str = "", replays: bool = False) -> None:
        self.monitor, self._name, self._replays = monitor, name, replays
        self.feed: Feed | None = None
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._open = False
        # Held to queue a job, so that none is queued behind the last.
        self._door = threading.Lock()
        self._ended = threading.Event()
        self._round: deque[str] = deque()
        self._next_round = self._next_chores = self._giving_way_until = self._burst_began = 0.0

    def start(self, feed: Feed) -> None:
        # Loading the price list takes most of a second, which the first alert cannot spare.
        load_price_list()
        self.feed, self._open, self.monitor.now_ns = feed, True, feed.now_ns()
        threading.Thread(target=self._run, args=(feed,), name="monitor", daemon=True).start()
        try:
            feed.start(self._take)
        except BaseException:
            self._close()
            raise

    def stop(self, read_backlog: bool = True) -> None:
        """Every span that was acknowledged is read before this returns, unless nothing would come of that."""
        if self._open and self.feed:
            self.feed.stop()
            self._close(read_backlog)

    def ask(self, question: Callable[[Monitor], Answer]) -> Answer:
        answer: Future[Answer] = Future()

        def job() -> None:
            try:
                answer.set_result(question(self.monitor))
            except Exception as error:
                answer.set_exception(error)

        if not self._submit(job):
            with self._door:
                if self.feed:
                    self._ended.wait()
                job()
        return answer.result()

    def verdict(self, trace_id: str) -> dict[str, object]:
        return self.ask(lambda monitor: monitor.verdict(trace_id))

    def snapshot(self) -> Snapshot:
        return self.ask(lambda monitor: monitor.snapshot(self.status()))

    def warn(self, warning: str) -> None:
        self.ask(lambda monitor: monitor.warn(warning))

    def status(self) -> FeedStatus:
        return self.feed.status() if self.feed else FeedStatus(self._name, finished=True)

    def _submit(self, job: Callable[[], object]) -> bool:
        with self._door:
            if self._open:
                self._jobs.put(job)
            return self._open

    def _close(self, read_backlog: bool = True) -> None:
        with self._door:
            # One last job in either case, to wake the thread.
            self._jobs.put(self.monitor.read_all if read_backlog else lambda: None)
            self._open = False
        self._ended.wait()

    def _take(self, spans: Sequence[Span]) -> bool:
        deadline = time.monotonic() + _PATIENCE_S
        most_unread = self.monitor.settings.live.max_mb * MB * _UNREAD_SHARE_OF_CAP
        while self.monitor.backlog.size > most_unread or self._jobs.qsize() > _QUEUED_JOBS:
            if time.monotonic() > deadline:
                return False
            time.sleep(_GLANCE_S)
        self._give_way(len(spans))
        return self._submit(partial(self.monitor.play if self._replays else self.monitor.add, spans))

    def _give_way(self, spans: int) -> None:
        now = time.monotonic()
        if not self.monitor.backlog.ending:
            self._burst_began = now
        if now - self._burst_began < _LONGEST_BURST_S:
            self._giving_way_until = now + min(spans * _GIVE_WAY_S_PER_SPAN, _LONGEST_GIVE_WAY_S)

    def _run(self, feed: Feed) -> None:
        try:
            self._work(feed)
        finally:
            self._open = False
            self._ended.set()

    def _work(self, feed: Feed) -> None:
        monitor = self.monitor
        while self._open or not self._jobs.empty():
            try:
                job = self._jobs.get(timeout=self._idle_seconds())
            except queue.Empty:
                job = None
            now_ns = feed.now_ns()
            # A replay's clock is ahead of the spans that are still queued.
            if not self._replays or (job is None and self._jobs.empty()):
                monitor.now_ns = now_ns
            if job:
                job()
            self._read_some()
            if time.monotonic() >= self._next_chores:
                self._do_chores(feed)

    def _idle_seconds(self) -> float:
        wake = min(
            self._next_chores,
            self._next_round if self.monitor.backlog.growing else inf,
            self._giving_way_until if self.monitor.backlog.ending else inf,
        )
        return 0 if self._round else max(wake - time.monotonic(), 0)

    def _read_some(self) -> None:
        """Runs that can still be halted take turns with those that have ended, so they never wait behind a backlog."""
        monitor = self.monitor
        if monitor.backlog.growing and not self._round and time.monotonic() >= self._next_round:
            self._round.extend(monitor.backlog.growing)
            self._next_round = time.monotonic() + _ROUND_S
        if self._round:
            monitor.read(self._round.popleft())
        if monitor.backlog.ending and time.monotonic() >= self._giving_way_until:
            monitor.read(next(iter(monitor.backlog.ending)))

    def _do_chores(self, feed: Feed) -> None:
        self._next_chores = time.monotonic() + _CHORES_S
        status = feed.status()
        # Silence says nothing of a run while its source is down.
        if status.problem is None:
            self.monitor.find_stalls()
        self.monitor.evict()
