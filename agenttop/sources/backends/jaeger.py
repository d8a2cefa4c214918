"""Jaeger. No one API covers every version: the classic one is used while it is there, else v3."""

import heapq
import json
import re
import time
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from agenttop.config.limits import Limits
from agenttop.config.sources import SourceSettings
from agenttop.model import units
from agenttop.model.assembly import spans_by_trace
from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S, Span
from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Fetched, Hit, Page, Query, go_duration, widened
from agenttop.sources.backends.client import BackendClient
from agenttop.sources.backends.reply import Reply
from agenttop.sources.backends.threads import concurrently

_OWN_SERVICE = re.compile(r"jaeger(-(all-in-one|query|collector|ingester|agent|remote-storage))?")
# Elasticsearch reads a tag's value as a regular expression, and Cassandra indexes no long value.
_SEARCHABLE_VALUE = re.compile(r"[\w.:/@=, -]{1,255}", re.ASCII)
# Values are compared as text, and each storage writes a fraction in its own way.
_FRACTION = re.compile(r"-?\d+\.\d+|-?[\d.]+e-\d+")
# A list is stored as JSON text, in which one item cannot be found. By convention its key is a plural.
_KEY_OF_LIST = re.compile(r".*(?<![su])s")
_MINUTE_NS = 60 * NS_PER_S
# Stretches before an instant, from and to. A span that began in one and is open at the instant lasts at least `from`.
_LOOK_BACK_MINUTES = ((0, 20), (20, 24 * 60))
# Cassandra reads this many index rows, one a span, for each trace that is asked for.
_ROWS_PER_TRACE = 3
_LARGEST_LIMIT = 50_000


class _ClassicServices(Struct):
    data: list[str] | None


class _V3Services(Struct):
    services: list[str] | None = None


class _JaegerSearch(NamedTuple):
    """Jaeger searches one service at a time, and has no `or`."""

    service: str
    tags: dict[str, str]
    min_duration_ns: int | None = None


class Jaeger(BackendClient):
    search_delay_seconds = 0.0

    def __init__(self, source: SourceSettings, limits: Limits, label: str | None = None) -> None:
        super().__init__("Jaeger", "x-tenant", source, limits, label)
        self._has_classic_search = True

    def fetch(self, trace_id: str) -> Fetched:
        # Raw, because Jaeger's own skew adjustment moves spans without a trace of what was recorded.
        reply = self._server.get(f"/api/traces/{self._hex(trace_id)}", {"raw": "true"})
        if _is_unknown_route(reply):
            v3_reply = self._server.get(f"/api/v3/traces/{self._hex(trace_id)}", {"raw_traces": "true"})
            reply = reply if _is_unknown_route(v3_reply) else v3_reply
        if reply.says_not_found or (reply.status == 404 and not _is_unknown_route(reply)):
            raise self._not_found(trace_id)
        return self._trace_in(reply, trace_id)

    def search(self, query: Query, limit: int) -> Page:
        if query.traceql:
            raise InputError(f"--traceql needs Tempo, and the source is {self.name}")
        hits: list[Hit] = []
        warnings: list[str] = []
        full = False
        for page in concurrently(partial(self._page, query, limit), _searches(query, self.services())):
            hits += page.hits
            warnings += page.warnings
            full |= page.full
        return Page(hits, full, tuple(warnings))

    def can_match(self, attribute: AnyOf) -> bool:
        searchable = _SEARCHABLE_VALUE.fullmatch(attribute.value) and not _FRACTION.fullmatch(attribute.value)
        return bool(searchable) and not any(map(_KEY_OF_LIST.fullmatch, attribute.keys))

    def covering(self, query: Query) -> list[Query]:
        """Jaeger finds a span by when it began. The margin covers short runs, and long ones are found by length."""
        ends_in_the_past = query.is_narrowed and query.end_ns < time.time_ns()
        edges = (query.end_ns, query.start_ns) if ends_in_the_past else (query.start_ns,)
        long_runs = [
            Query(
                max(edge_ns - furthest * _MINUTE_NS, 0),
                edge_ns - nearest * _MINUTE_NS,
                min_duration_ns=max(max(nearest, 1) * _MINUTE_NS, query.min_duration_ns or 0),
            )
            for edge_ns in edges
            for nearest, furthest in _LOOK_BACK_MINUTES
            if edge_ns > nearest * _MINUTE_NS
        ]
        return [widened(query, _MINUTE_NS), *long_runs]

    def services(self) -> list[str]:
        reply = self._server.get("/api/services") if self._has_classic_search else None
        if reply and not _is_unknown_route(reply) and reply.status != 404:
            return sorted(self._parse(reply, _ClassicServices).data or ())
        services = self._parse(self._server.get("/api/v3/services"), _V3Services).services
        self._has_classic_search = False
        return sorted(services or ())

    def check(self) -> list[str]:
        services = self.services()
        api = "classic" if self._has_classic_search else "v3"
        return [f"{self.name} answers on its {api} API.", self._describe_services(services, "so far")]

    def _page(self, query: Query, limit: int, search: _JaegerSearch) -> Page:
        """An answer with fewer traces than the limit may still be cut. Then a higher limit is asked for."""
        asked = limit
        while True:
            fetched = self._search(query, asked, search)
            by_trace = spans_by_trace(fetched.spans)
            rows = _rows_if_cut(by_trace.values(), query, search, asked) if len(by_trace) < limit else 0
            if not rows or asked >= _LARGEST_LIMIT:
                hits = [self._hit(trace_id, spans) for trace_id, spans in by_trace.items()]
                return Page(hits, bool(rows) or len(hits) >= limit, fetched.warnings)
            asked = min(rows, _LARGEST_LIMIT)

    def _hit(self, trace_id: str, spans: Sequence[Span]) -> Hit:
        start_ns = min(span.start_ns for span in spans)
        return Hit(trace_id, start_ns, fetched=Fetched(spans, url=self.trace_url(trace_id)))

    def _search(self, query: Query, limit: int, search: _JaegerSearch) -> Fetched:
        ask = self._search_classic if self._has_classic_search else self._search_v3
        reply = ask(query, limit, search)
        nothing = reply.says_not_found or (reply.status == 200 and not reply.body.strip())
        return Fetched(()) if nothing else self._spans_in(reply)

    def _search_classic(self, query: Query, limit: int, search: _JaegerSearch) -> Reply:
        parameters: dict[str, str | int] = {
            "service": search.service,
            "start": query.start_ns // 1000,
            "end": query.end_ns // 1000,
            "limit": limit,
            "raw": "true",
        }
        if search.tags:
            parameters["tags"] = json.dumps(search.tags)
        if search.min_duration_ns:
            parameters["minDuration"] = go_duration(search.min_duration_ns)
        return self._server.get("/api/traces", parameters)

    def _search_v3(self, query: Query, limit: int, search: _JaegerSearch) -> Reply:
        parameters: dict[str, str | int] = {
            "query.service_name": search.service,
            "query.start_time_min": _rfc3339(query.start_ns),
            "query.start_time_max": _rfc3339(query.end_ns),
            "query.num_traces": limit,
            "query.raw_traces": "true",
        }
        if search.min_duration_ns:
            # The oldest gateway reads a protobuf duration, which has no unit but seconds.
            parameters["query.duration_min"] = f"{search.min_duration_ns // 10**6 / 1000:.3f}s"
        if not search.tags:
            return self._server.get("/api/v3/traces", parameters)
        # New versions read this spelling, the oldest reject it, and those between ignore every spelling.
        reply = self._server.get("/api/v3/traces", parameters | {"query.attributes": json.dumps(search.tags)})
        if reply.status != 400:
            return reply
        indexed = {f"query.attributes[{key}]": value for key, value in search.tags.items()}
        return self._server.get("/api/v3/traces", {**parameters, **indexed})


def _searches(query: Query, services: list[str]) -> list[_JaegerSearch]:
    """Jaeger wants one span to meet every condition, so only the most selective is sent, to every service."""
    if query.service is not None and query.service not in services:
        return []
    known, services = services, [name for name in services if name == query.service or not _OWN_SERVICE.fullmatch(name)]
    if query.attributes:
        keys, value = query.attributes[0].keys, query.attributes[0].value
        by_service = [_JaegerSearch(value, {})] if SERVICE_KEY in keys and value in known else []
        return by_service + [
            _JaegerSearch(name, {key: value}) for name in services for key in keys if key != SERVICE_KEY
        ]
    if query.errors:
        return [_JaegerSearch(name, {"error": "true"}) for name in services]
    if query.min_duration_ns:
        return [_JaegerSearch(name, {}, query.min_duration_ns) for name in services]
    return [_JaegerSearch(name, {}) for name in services if query.service in (None, name)]


def _rows_if_cut(traces: Iterable[Sequence[Span]], query: Query, search: _JaegerSearch, limit: int) -> int:
    """The index rows of these traces, if Cassandra's limit on rows may have hidden other traces. Otherwise 0."""
    starts = [
        [
            span.start_ns
            for span in spans
            if span.origin.service == search.service and query.start_ns <= span.start_ns <= query.end_ns
        ]
        for spans in traces
    ]
    rows, most_rows = sum(map(len, starts)), _ROWS_PER_TRACE * limit
    if rows < most_rows:
        return 0
    if search.tags or search.min_duration_ns:
        return rows
    # Cassandra reads the newest rows, so a trace that has only older ones shows that this is another storage.
    oldest_read_ns = min(heapq.nlargest(most_rows, set(chain.from_iterable(starts))))
    return 0 if any(own and max(own) < oldest_read_ns for own in starts) else rows


def _is_unknown_route(reply: Reply) -> bool:
    """Before 2.16 an unknown path gives the UI's page, and later a plain 404."""
    return (reply.status == 200 and reply.is_html) or (reply.status == 404 and bool(reply.body) and not reply.is_json)


def _rfc3339(ns: int) -> str:
    return f"{units.moment(ns):%Y-%m-%dT%H:%M:%S.%f}Z"
