"""Grafana Tempo, by its v2 API where there is one, else v1."""

import re
import time
from contextlib import suppress

from msgspec import Struct, field

from agenttop.config.limits import Limits
from agenttop.config.sources import SourceSettings
from agenttop.model.errors import InputError, SourceError
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Fetched, Hit, Page, Query, TraceTooLargeError, widened
from agenttop.sources.backends.client import BackendClient
from agenttop.sources.backends.http import Parameters
from agenttop.sources.backends.reply import Reply
from agenttop.sources.backends.threads import concurrently
from agenttop.sources.backends.traceql import is_expressible, to_traceql

_USUAL_LONGEST_WINDOW_S = 168 * 3600
_MOST_WINDOWS = 100
_WINDOW_LIMIT = re.compile(rb"start and end exceeds (?:(\d+)h)?(\d+)m")
_RESULT_LIMIT = re.compile(rb"exceeds max limit (\d+)")
# Tempo 3 searches nothing newer than 30 s ago, and refuses a window that this leaves empty.
_BEFORE_CUTOFF_S, _LONGEST_CUTOFF_S = 60, 600
# A condition is checked block by block, and the block with a run's matching span may lie outside the window.
_MARGIN_NS = 600 * NS_PER_S


class _ServiceStats(Struct, rename="camel"):
    span_count: int = 0


class _TraceSummary(Struct, rename="camel"):
    trace_id: str = field(name="traceID")
    start_time_unix_nano: int = 0
    duration_ms: float = 0
    root_trace_name: str = ""
    service_stats: dict[str, _ServiceStats] = {}


class _SearchAnswer(Struct):
    traces: list[_TraceSummary] | None = None
    metrics: dict[str, object] | None = None


class _TraceAnswer(Struct):
    status: str | int = ""
    message: str = ""


class _TagValues(Struct, rename="camel"):
    tag_values: list[str] | None = None
    metrics: dict[str, object] | None = None


class _BuildInfo(Struct):
    version: str


class Tempo(BackendClient):
    search_delay_seconds = 30.0

    def __init__(self, source: SourceSettings, limits: Limits, label: str | None = None) -> None:
        super().__init__("Tempo", "x-scope-orgid", source, limits, label)
        self._has_v2 = True
        self._longest_window_s = _USUAL_LONGEST_WINDOW_S
        self._most_results: int | None = None

    def fetch(self, trace_id: str) -> Fetched:
        reply = self._get_trace(trace_id)
        if reply.status == 404 and (not reply.body.strip() or reply.says_not_found):
            raise self._not_found(trace_id)
        if reply.status == 422:
            raise TraceTooLargeError(
                f"trace {trace_id} is larger than {self.name} will send; raise max_bytes_per_trace in its overrides"
            )
        answer = self._parse(reply, _TraceAnswer)
        fetched = self._trace_in(reply, trace_id)
        if answer.status in ("PARTIAL", 1):
            partial = (
                f"Tempo sent a partial trace, so totals are too low ({one_line(answer.message) or 'no reason given'}); "
                "raise max_bytes_per_trace in its overrides."
            )
            return Fetched(fetched.spans, (partial,), partial=True, url=fetched.url)
        return fetched

    def search(self, query: Query, limit: int) -> Page:
        traceql, longest_s = to_traceql(query), self._longest_window_s
        limit = min(limit, self._most_results or limit)
        end_s = -(-query.end_ns // NS_PER_S)
        starts = range(max(query.start_ns // NS_PER_S, 1), end_s, longest_s)
        if len(starts) > _MOST_WINDOWS:
            raise InputError(
                f"{self.name} searches {longest_s / 3600:g} h at a time; choose a window that starts later"
            )

        def ask(start_s: int) -> Reply:
            asked: Parameters = {"q": traceql, "start": start_s, "end": min(start_s + longest_s, end_s), "limit": limit}
            reply = self._server.get("/api/search", asked)
            if reply.status == 400 and start_s > time.time() - _LONGEST_CUTOFF_S:
                earlier_s = min(start_s, int(time.time())) - _BEFORE_CUTOFF_S
                return self._server.get("/api/search", {**asked, "start": earlier_s})
            return reply

        hits: list[Hit] = []
        full = False
        for reply in concurrently(ask, starts):
            if 0 < (allowed_s := _allowed_window_s(reply)) < longest_s:
                self._longest_window_s = allowed_s
                return self.search(query, limit)
            if 0 < (most := _allowed_results(reply)) < limit:
                self._most_results = most
                return self.search(query, most)
            if reply.status == 400 and query.traceql:
                raise InputError(str(self._server.failure(reply)))
            summaries = self._parse_list(reply, _SearchAnswer).traces or []
            hits += map(_hit, summaries)
            full |= len(summaries) >= limit
        return Page(hits, full, largest=self._most_results)

    def can_match(self, attribute: AnyOf) -> bool:
        return is_expressible(attribute)

    def covering(self, query: Query) -> list[Query]:
        return [widened(query, _MARGIN_NS) if query.is_narrowed and not query.traceql else query]

    def services(self) -> list[str]:
        now_s = int(time.time())
        reply = self._server.get(f"/api/search/tag/{SERVICE_KEY}/values", {"start": now_s - 3600, "end": now_s})
        return sorted(self._parse_list(reply, _TagValues).tag_values or ())

    def check(self) -> list[str]:
        # The version needs no tenant, so only a search proves that the settings work.
        services = self.services()
        version = "unknown"
        with suppress(SourceError):
            version = one_line(self._parse(self._server.get("/api/status/buildinfo"), _BuildInfo).version, 40)
        return [
            f"{self.name} answers; its version is {version}.",
            self._describe_services(services, "in the last hour"),
            f"A new trace opens by id at once, but can take {self.search_delay_seconds:g} s to show in a search.",
        ]

    def _get_trace(self, trace_id: str) -> Reply:
        if self._has_v2:
            # Pruning would replace repeated spans, such as the calls of a loop, by one summary.
            reply = self._server.get(f"/api/v2/traces/{self._hex(trace_id)}", {"span_pruning": "false"})
            if reply.status != 404:
                return reply
        reply = self._server.get(f"/api/traces/{self._hex(trace_id)}")
        if reply.status == 200:
            self._has_v2 = False
        return reply


def _hit(summary: _TraceSummary) -> Hit:
    span_count = sum(stats.span_count for stats in summary.service_stats.values())
    revision = (summary.duration_ms, summary.root_trace_name, span_count)
    # Tempo strips every leading zero.
    return Hit(summary.trace_id.lower().zfill(32), summary.start_time_unix_nano, revision)


def _allowed_window_s(reply: Reply) -> int:
    stated = _WINDOW_LIMIT.search(reply.body) if reply.status == 400 else None
    return int(stated[1] or 0) * 3600 + int(stated[2]) * 60 if stated else 0


def _allowed_results(reply: Reply) -> int:
    stated = _RESULT_LIMIT.search(reply.body) if reply.status == 400 else None
    return int(stated[1]) if stated else 0
