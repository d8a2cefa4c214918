"""Finds the traces that may match a query, sending the backend no condition that would lose one."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from agenttop.sources.backends.backend import Backend, Hit, Query
from agenttop.sources.backends.scan import fresh_hits, scan

# A window with fewer traces than this is cheap enough to read whole.
_SMALL_WINDOW = 200


def find_candidates(backend: Backend, query: Query, page_size: int, warn: Callable[[str], None]) -> Iterator[list[Hit]]:
    """Yields each trace once, roughly newest first. The caller checks every condition on what it gets.

    `warn` is told of each reason to think that the result is incomplete.
    """
    query = replace(query, attributes=tuple(filter(backend.can_match, query.attributes)))
    seen: set[str] = set()
    for hits in _searched(backend, query, page_size, warn):
        if fresh := fresh_hits([hit for hit in hits if _may_overlap(hit, query)], seen):
            yield fresh


def _searched(backend: Backend, query: Query, page_size: int, warn: Callable[[str], None]) -> Iterator[list[Hit]]:
    for each in backend.covering(query):
        yield from scan(backend, each, page_size, warn)
    if _may_lose_runs(query):
        page = backend.search(Query(query.start_ns, query.end_ns, query.service), _SMALL_WINDOW)
        if not page.full:
            yield list(page.hits)


def _may_lose_runs(query: Query) -> bool:
    """A backend knows a failure only by a span's status, and a run's length only once one span covers it."""
    if query.traceql:
        return False
    return not query.attributes[0].exact if query.attributes else bool(query.errors or query.min_duration_ns)


def _may_overlap(hit: Hit, query: Query) -> bool:
    if hit.start_ns > query.end_ns:
        return False
    return hit.fetched is None or any(span.end_ns >= query.start_ns for span in hit.fetched.spans)
