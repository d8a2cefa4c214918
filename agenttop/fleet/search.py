"""Finds the traces that match some filters, on a backend or among those of a file."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from agenttop.analysis.timing.timeline import build_timeline
from agenttop.config.settings import Settings
from agenttop.model import units
from agenttop.model.errors import InputError, SourceError
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.runs.times import parse_duration, parse_moment
from agenttop.semantics.attributes import first_text
from agenttop.semantics.identity import AGENT_NAME_KEYS, SESSION_KEYS
from agenttop.semantics.interpret import interpret
from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Backend, Query, name_services
from agenttop.sources.backends.scan import fetch_hits, scan
from agenttop.sources.files.load import Progress

_BACKEND_LIMIT = 1000
_HOUR_NS = 3600 * NS_PER_S
_CLOCK_AHEAD_NS = 60 * NS_PER_S
_PAGE_SIZES = (50, 500)

Warn = Callable[[str], None]


class Filters(Struct, frozen=True):
    since_ns: int | None = None
    until_ns: int | None = None
    service: str | None = None
    agent: str | None = None
    session: str | None = None
    slower_than_ns: int | None = None
    errors: bool = False
    traceql: str | None = None
    # 0 is all. None is all of a file, and _BACKEND_LIMIT from a backend.
    limit: int | None = None

    @classmethod
    def parse(
        cls,
        since: str | None = None,
        until: str | None = None,
        service: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        slower_than: str | None = None,
        errors: bool = False,
        traceql: str | None = None,
        limit: int | None = None,
    ) -> "Filters":
        """From what a person typed. Empty text is no filter."""
        now_ns = time.time_ns()
        since_ns = parse_moment(since, "--since", now_ns) if since else None
        until_ns = parse_moment(until, "--until", now_ns) if until else None
        if since_ns is not None and until_ns is not None and since_ns >= until_ns:
            raise InputError(
                f"--since ({units.timestamp(since_ns)}) is not before --until ({units.timestamp(until_ns)})"
            )
        slower_ns = parse_duration(slower_than, "--slower-than") if slower_than else None
        names = (service or None, agent or None, session or None)
        return cls(since_ns, until_ns, *names, slower_ns, errors, traceql or None, limit)

    def window(self) -> tuple[int, int]:
        """What a backend is asked for. A session is usually looked up days after the complaint."""
        now_ns = time.time_ns()
        end_ns = now_ns + _CLOCK_AHEAD_NS if self.until_ns is None else self.until_ns
        if self.since_ns is None:
            return max(min(end_ns, now_ns) - (7 * 24 if self.session else 1) * _HOUR_NS, 0), end_ns
        if self.since_ns >= end_ns:
            raise InputError(
                f"the window starts in the future ({units.timestamp(self.since_ns)}); times with no zone are UTC"
            )
        return self.since_ns, end_ns

    def matches(self, trace: Trace, settings: Settings) -> bool:
        """Everything but TraceQL, which only Tempo can judge."""
        return self._overlaps(trace) and self._has_names(trace) and self._went_badly(trace, settings)

    def _overlaps(self, trace: Trace) -> bool:
        if self.until_ns is not None and trace.spans[0].start_ns > self.until_ns:
            return False
        return self.since_ns is None or any(span.end_ns >= self.since_ns for span in trace.spans)

    def _has_names(self, trace: Trace) -> bool:
        if self.service and self.service not in services_of(trace):
            return False
        if self.agent and self.agent not in (_values(trace, AGENT_NAME_KEYS) or services_of(trace)):
            return False
        return not self.session or self.session in _values(trace, SESSION_KEYS)

    def _went_badly(self, trace: Trace, settings: Settings) -> bool:
        """By the same measures as the report."""
        if not self.errors and self.slower_than_ns is None:
            return True
        reading = interpret(trace, settings.rules)
        if self.errors and not reading.errors:
            return False
        timeline = build_timeline(reading)
        wall_ns = timeline.ends[timeline.root] - timeline.starts[timeline.root]
        return self.slower_than_ns is None or wall_ns > self.slower_than_ns


def search_traces(traces: Iterable[Trace], filters: Filters, settings: Settings, warn: Warn) -> Iterator[Trace]:
    if filters.traceql:
        raise InputError("--traceql searches Tempo; it cannot filter files or ids")
    matching = (trace for trace in traces if filters.matches(trace, settings))
    if not filters.limit:
        yield from matching
        return
    newest = heapq.nlargest(filters.limit + 1, matching, key=lambda trace: trace.spans[0].start_ns)
    if len(newest) > filters.limit:
        warn(_cut_off(filters.limit))
    yield from newest[: filters.limit]


def search_backend(
    backend: Backend, filters: Filters, settings: Settings, warn: Warn, progress: Progress | None = None
) -> Iterator[Trace]:
    """Newest first. `warn` hears why the result is incomplete; `progress`, traces fetched and traces found so far."""
    limit = _BACKEND_LIMIT if filters.limit is None else filters.limit
    # A full page is split in two, and the newer half should be enough.
    page_size = min(max(3 * limit or _PAGE_SIZES[1], _PAGE_SIZES[0]), _PAGE_SIZES[1])
    matched = fetched_count = found_count = 0
    failures: list[str] = []
    for hits in scan(backend, _query(filters), page_size, warn):
        found_count += len(hits)
        for _, fetched in fetch_hits(backend, hits):
            fetched_count += 1
            if progress:
                progress(fetched_count, min(found_count, fetched_count + limit - matched) if limit else found_count)
            if not fetched.spans:
                failures += fetched.warnings
                warn(f"the result is incomplete: {failures[-1]}")
            elif filters.matches(trace := fetched.as_trace(settings.correct_skew), settings):
                if limit and matched == limit:
                    warn(_cut_off(limit))
                    return
                matched += 1
                yield trace
    if failures and len(failures) == fetched_count:
        raise SourceError(failures[0])


def why_nothing(backend: Backend, filters: Filters) -> str:
    """What to try after a search of a backend found no trace."""
    if filters.service:
        with suppress(SourceError):
            if (services := backend.services()) and filters.service not in services:
                known = name_services(services)
                return f"{backend.name} has no recent service {one_line(filters.service)!r}, only {known}"
    start, end = map(units.timestamp, filters.window())
    delay = backend.search_delay_seconds
    late = f"; new traces can take {delay:g} s to show" if delay else ""
    # Whoever chose a window knows how, and in `diff` that is no flag.
    wider = "an earlier --since" if filters.since_ns is None and filters.until_ns is None else "a wider window"
    return f"no traces match in {backend.name} from {start} to {end}; try {wider} or fewer filters{late}"


def services_of(trace: Trace) -> list[str]:
    """In order of appearance."""
    return list(dict.fromkeys(span.origin.service for span in trace.spans if span.origin.service))


def _query(filters: Filters) -> Query:
    wanted = ((SESSION_KEYS, filters.session), ((*AGENT_NAME_KEYS, SERVICE_KEY), filters.agent))
    attributes = tuple(AnyOf(keys, value) for keys, value in wanted if value)
    return Query(
        *filters.window(), filters.service, attributes, filters.slower_than_ns, filters.errors, filters.traceql
    )


def _values(trace: Trace, keys: tuple[str, ...]) -> set[str]:
    """Under every key: a trace may hold a conversation id and a session id, or several agents."""
    holders = (attributes for span in trace.spans for attributes in (span.attributes, span.origin.resource))
    found = (first_text(attributes, (key,)) for attributes in holders for key in keys if key in attributes)
    return set(filter(None, found))


def _cut_off(limit: int) -> str:
    return f"the result is incomplete: more than these newest {limit:,} match; raise --limit (0 is all) or add a filter"
