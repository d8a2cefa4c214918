"""Follows a backend. None has a cursor, so windows overlap, and each span is handed over only the first time."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from agenttop.model.errors import AgenttopError
from agenttop.model.span import NS_PER_S
from agenttop.sources.backends.backend import Backend, Hit, Query
from agenttop.sources.backends.scan import fetch_hits, scan
from agenttop.sources.feeds.feed import PullingFeed

_PAGE_SIZE = 500
# A span is sent when it ends but found by when it started, and clocks differ. Every poll reaches
# a little behind the last one, and a sweep now and then reaches far behind.
_OVERLAP_S = 30
_SWEEP_OVERLAP_S = 300
_SWEEP_EVERY_S = 30
_CLOCK_AHEAD_S = 60
# A trace is fetched again by id until it has a root and has been quiet this long.
_SETTLE_S = 30
_FORGET_S = 1800
_LONGEST_RETRY_S = 10


@dataclass(slots=True)
class _Known:
    """Times are the poller's clock, in seconds."""

    changed_at: float
    fetched_at: float = 0.0
    revision: Hashable = None
    has_root: bool = False
    failed: bool = False
    span_keys: set[tuple[str, int, int, str]] = field(default_factory=set)

    def is_due(self, now: float) -> bool:
        """The longer a trace has been quiet, the less often it is asked for."""
        quiet_s = self.fetched_at - self.changed_at
        settled = self.has_root and not self.failed and quiet_s > _SETTLE_S
        wait_s = _SETTLE_S / 2 if self.has_root else min(quiet_s / 4, _SETTLE_S)
        return not settled and now - self.fetched_at > wait_s


class Poller(PullingFeed):
    """Starts with what the last `lookback_seconds` hold."""

    def __init__(
        self, backend: Backend, lookback_seconds: float = 300, service: str | None = None, interval_seconds: float = 2
    ) -> None:
        super().__init__(backend.name)
        self._backend = backend
        self._service = service
        self._interval_s = interval_seconds
        self._known: dict[str, _Known] = {}
        self._earliest = self._clock() - lookback_seconds
        self._polled_at: float | None = None
        self._swept_at = self._earliest

    def poll(self) -> None:
        """One round. A round that fails moves nothing forward, so the next covers the outage."""
        now = self._clock()
        sweep = self._polled_at is None or abs(now - self._swept_at) > _SWEEP_EVERY_S
        start = self._swept_at - _SWEEP_OVERLAP_S if sweep else (self._polled_at or now) - _OVERLAP_S
        start = max(start - self._backend.search_delay_seconds, self._earliest)
        # After the system's clock has been set back, both of those lie ahead.
        if start > now:
            start = self._earliest = now - _SWEEP_OVERLAP_S
        query = Query(int(start * NS_PER_S), int((now + _CLOCK_AHEAD_S) * NS_PER_S), self._service)
        problems: list[str] = []
        for hits in scan(self._backend, query, _PAGE_SIZE, problems.append):
            self._collect([hit for hit in hits if self._is_news(hit)], now, problems)
        open_traces = [Hit(key, 0, known.revision) for key, known in self._known.items() if known.is_due(now)]
        self._collect(open_traces, now, problems)
        self._known = {key: known for key, known in self._known.items() if now - known.changed_at < _FORGET_S}
        self._problem = problems[0] if problems else None
        self._polled_at = now
        if sweep:
            self._swept_at = now

    def _run(self) -> None:
        retry_s = self._interval_s
        while True:
            began = time.monotonic()
            try:
                self.poll()
            except AgenttopError as error:
                self._problem = str(error)
                self._pause(retry_s)
                retry_s = min(retry_s * 2, _LONGEST_RETRY_S)
            else:
                retry_s = self._interval_s
                # A slow backend gets at least as much rest as work.
                self._pause(max(self._interval_s, min(time.monotonic() - began, _LONGEST_RETRY_S)))

    def _lag_seconds(self) -> float | None:
        if self._polled_at is None:
            return None
        return self._clock() - self._polled_at + self._backend.search_delay_seconds

    def now_ns(self) -> int:
        return time.time_ns()

    def _clock(self) -> float:
        return self.now_ns() / NS_PER_S

    def _is_news(self, hit: Hit) -> bool:
        known = self._known.get(hit.trace_id)
        return known is None or hit.fetched is not None or hit.revision != known.revision

    def _collect(self, hits: list[Hit], now: float, problems: list[str]) -> None:
        for hit, fetched in fetch_hits(self._backend, hits):
            known = self._known.setdefault(hit.trace_id, _Known(changed_at=now))
            by_key = {(span.span_id, span.start_ns, span.end_ns, span.name): span for span in fetched.spans}
            fresh = [span for key, span in by_key.items() if key not in known.span_keys]
            self._deliver_spans(sorted(fresh, key=lambda span: span.end_ns))
            known.span_keys.update(by_key)
            known.fetched_at, known.revision, known.failed = now, hit.revision, not fetched.spans
            if known.failed:
                problems += fetched.warnings
            if fresh:
                known.changed_at = now
                known.has_root |= any(span.parent_id is None for span in fresh)
