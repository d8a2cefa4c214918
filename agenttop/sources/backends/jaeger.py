"""Jaeger. No one API covers every version: the classic one is used while it is there, else v3."""

import json
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from agenttop.config.limits import Limits
from agenttop.config.sources import SourceSettings
from agenttop.model import units
from agenttop.model.assembly import spans_by_trace
from agenttop.model.errors import InputError
from agenttop.sources.backends.backend import SERVICE_KEY, Fetched, Hit, Page, Query, go_duration
from agenttop.sources.backends.client import BackendClient
from agenttop.sources.backends.reply import Reply
from agenttop.sources.backends.threads import concurrently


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
        for fetched in concurrently(partial(self._search, query, limit), _searches(query, self.services())):
            found = _hits(fetched)
            hits += found
            warnings += fetched.warnings
            full |= len(found) >= limit
        return Page(hits, full, tuple(warnings))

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
    if query.attributes:
        keys, value = query.attributes[0].keys, query.attributes[0].value
        by_service = [_JaegerSearch(value, {})] if SERVICE_KEY in keys and value in services else []
        return by_service + [
            _JaegerSearch(name, {key: value}) for name in services for key in keys if key != SERVICE_KEY
        ]
    if query.errors:
        return [_JaegerSearch(name, {"error": "true"}) for name in services]
    if query.min_duration_ns:
        return [_JaegerSearch(name, {}, query.min_duration_ns) for name in services]
    return [_JaegerSearch(name, {}) for name in services if query.service in (None, name)]


def _hits(fetched: Fetched) -> list[Hit]:
    by_trace = spans_by_trace(fetched.spans)
    return [Hit(key, min(span.start_ns for span in spans), fetched=Fetched(spans)) for key, spans in by_trace.items()]


def _is_unknown_route(reply: Reply) -> bool:
    """Before 2.16 an unknown path gives the UI's page, and later a plain 404."""
    return (reply.status == 200 and reply.is_html) or (reply.status == 404 and bool(reply.body) and not reply.is_json)


def _rfc3339(ns: int) -> str:
    return f"{units.moment(ns):%Y-%m-%dT%H:%M:%S.%f}Z"
