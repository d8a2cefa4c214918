"""Finds the traces that match some filters one by one, with no tables: on a backend, or among a few at hand."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from agenttop.analysis.analyse import analyse_reading
from agenttop.config.settings import Settings
from agenttop.model import units
from agenttop.model.errors import InputError, SourceError
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.runs.attributes import ARGUMENT_PREFIX
from agenttop.runs.conditions import TEXT, Operator
from agenttop.runs.filters import Filters, cut_off_notice, expects_values, reads_spans, unknown_key_notice, values_of
from agenttop.runs.summarise import summarise
from agenttop.runs.summary import RunSummary
from agenttop.semantics.identity import AGENT_NAME_KEYS, SESSION_KEYS, USER_KEYS
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading
from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Backend, Query, name_services
from agenttop.sources.backends.candidates import find_candidates
from agenttop.sources.backends.scan import fetch_hits
from agenttop.sources.files.load import Progress

_BACKEND_LIMIT = 1000
_PAGE_SIZES = (50, 500)

Warn = Callable[[str], None]


def trace_matches(trace: Trace, filters: Filters, settings: Settings) -> bool:
    if replace(filters, traceql=None, limit=None) == Filters():
        return True
    return filters.matches(*_summarised(trace, settings))


def _summarised(trace: Trace, settings: Settings) -> tuple[RunSummary, Reading]:
    reading = interpret(trace, settings.rules)
    return summarise(analyse_reading(reading, settings, {})), reading


def search_traces(traces: Iterable[Trace], filters: Filters, settings: Settings, warn: Warn) -> Iterator[Trace]:
    if filters.traceql:
        raise InputError("--traceql searches Tempo; it cannot filter files, ids or a store")
    matching = _matching(traces, filters, settings, warn)
    if not filters.limit:
        yield from matching
        return
    newest = heapq.nlargest(filters.limit + 1, matching, key=lambda trace: trace.spans[0].start_ns)
    if len(newest) > filters.limit:
        warn(cut_off_notice(filters.limit))
    yield from newest[: filters.limit]


def _matching(traces: Iterable[Trace], filters: Filters, settings: Settings, warn: Warn) -> Iterator[Trace]:
    """At the end, names each key of a condition that no run has."""
    unseen = {condition.key for condition in filters.where if expects_values(condition.key)}
    known: set[str] = set()
    for trace in traces:
        if unseen:
            run, reading = _summarised(trace, settings)
            unseen = {key for key in unseen if not values_of(key, run, reading)}
            known.update(row.key for row in run.attributes)
        if trace_matches(trace, filters, settings):
            yield trace
    for key in sorted(unseen):
        warn(unknown_key_notice(key, sorted(known)))


def search_backend(
    backend: Backend, filters: Filters, settings: Settings, warn: Warn, progress: Progress | None = None
) -> Iterator[Trace]:
    """Newest first. `warn` hears why the result is incomplete; `progress`, traces fetched and traces found so far."""
    limit = _BACKEND_LIMIT if filters.limit is None else filters.limit
    # A full page is split in two, and the newer half should be enough.
    page_size = min(max(3 * limit or _PAGE_SIZES[1], _PAGE_SIZES[0]), _PAGE_SIZES[1])
    matched = fetched_count = found_count = 0
    failures: list[str] = []
    for hits in find_candidates(backend, _query(filters), page_size, warn):
        found_count += len(hits)
        for _, fetched in fetch_hits(backend, hits):
            fetched_count += 1
            if progress:
                progress(fetched_count, min(found_count, fetched_count + limit - matched) if limit else found_count)
            if not fetched.spans:
                failures += fetched.warnings
                warn(f"the result is incomplete: {failures[-1]}")
            elif trace_matches(trace := fetched.as_trace(settings.correct_skew), filters, settings):
                if limit and matched == limit:
                    warn(cut_off_notice(limit))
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


def _query(filters: Filters) -> Query:
    """Asks only for what every matching run is sure to have. All conditions are checked again here."""
    exact = {each.key: each.literal for each in filters.where if each.operator is Operator.IS and each.literal}
    session = filters.session_asked
    attributes = [AnyOf(SESSION_KEYS, session)] if session else []
    attributes += [AnyOf(USER_KEYS, exact["user"])] if "user" in exact else []
    attributes += [AnyOf((key,), value) for key, value in exact.items() if _is_attribute(key)]
    if agent := filters.agent or exact.get("agent"):
        attributes.append(AnyOf((*AGENT_NAME_KEYS, SERVICE_KEY), agent, exact=False))
    longer = [int(each.number) for each in filters.where if each.key == "wall" and each.operator is Operator.ABOVE]
    slower_than_ns = max(filter(None, [filters.slower_than_ns, *longer]), default=filters.slower_than_ns)
    service = filters.service or exact.get("service")
    return Query(*filters.window(), service, tuple(attributes), slower_than_ns, filters.errors, filters.traceql)


def _is_attribute(key: str) -> bool:
    return reads_spans(key) and key != TEXT and not key.startswith(ARGUMENT_PREFIX)
