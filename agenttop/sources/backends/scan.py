"""Completes a search that a limit cut off. No backend has paging, so the window is split."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median_low

from msgspec.structs import replace

from agenttop.model import units
from agenttop.model.errors import AgenttopError, TraceNotFoundError
from agenttop.model.span import NS_PER_S
from agenttop.sources.backends.backend import Backend, Fetched, Hit, Query, TraceTooLargeError
from agenttop.sources.backends.threads import concurrently

_LARGEST_PAGE = 10_000
_FAILURES_OF_A_DEAD_BACKEND = 8


def scan(backend: Backend, query: Query, page_size: int, warn: Callable[[str], None]) -> Iterator[list[Hit]]:
    """Yields each matching trace once, newest first, asking only for as many as are read.

    `warn` is told of each reason to think that the result is incomplete.
    """
    seen: set[str] = set()
    windows = [(query.start_ns, query.end_ns, page_size)]
    while windows:
        start_ns, end_ns, limit = windows.pop()
        page = backend.search(replace(query, start_ns=start_ns, end_ns=end_ns), limit)
        if page.full:
            largest = min(page.largest or _LARGEST_PAGE, _LARGEST_PAGE)
            middle_ns = _middle(page.hits, start_ns, end_ns, may_ask_for_more=limit < largest)
            if start_ns < middle_ns < end_ns:
                windows += [(start_ns, middle_ns, limit), (middle_ns, end_ns, limit)]
                continue
            if limit < largest:
                windows.append((start_ns, end_ns, min(limit * 4, largest)))
                continue
            warn(
                f"the result is incomplete: {backend.name} has over {largest:,} matches near "
                f"{units.timestamp(middle_ns)}; add a filter"
            )
        for warning in page.warnings:
            warn(warning)
        if fresh := fresh_hits(page.hits, seen):
            yield fresh


def fresh_hits(hits: Sequence[Hit], seen: set[str]) -> list[Hit]:
    """Those that are not in `seen`, newest first. They are added to it."""
    fresh = {hit.trace_id: hit for hit in hits if hit.trace_id not in seen}
    seen.update(fresh)
    return sorted(fresh.values(), key=lambda hit: (-hit.start_ns, hit.trace_id))


def _middle(hits: Sequence[Hit], start_ns: int, end_ns: int, may_ask_for_more: bool) -> int:
    """Where to split a window, in whole seconds: those are the finest that every backend understands."""
    starts = [hit.start_ns // NS_PER_S * NS_PER_S for hit in hits]
    median_ns = median_low(starts or [start_ns])
    if may_ask_for_more or start_ns < median_ns < end_ns:
        return median_ns
    # Most of the page began in or before the window's first second, and may hide traces that began later.
    first_second_ends_ns = (start_ns // NS_PER_S + 1) * NS_PER_S
    return first_second_ends_ns if median_ns == start_ns // NS_PER_S * NS_PER_S else median_ns


def fetch_hits(backend: Backend, hits: Sequence[Hit]) -> Iterator[tuple[Hit, Fetched]]:
    """In order. A trace that cannot be fetched comes with no spans and a warning, and costs only itself."""

    def fetch(hit: Hit) -> Fetched | AgenttopError:
        try:
            return hit.fetched or backend.fetch(hit.trace_id)
        except AgenttopError as error:
            return error

    outcomes = map(fetch, hits) if all(hit.fetched for hit in hits) else concurrently(fetch, hits)
    failures_in_a_row = 0
    for hit, outcome in zip(hits, outcomes, strict=True):
        if isinstance(outcome, Fetched):
            failures_in_a_row = 0
            yield hit, outcome
        elif isinstance(outcome, TraceNotFoundError | TraceTooLargeError):
            yield hit, Fetched((), (str(outcome),))
        elif (failures_in_a_row := failures_in_a_row + 1) < _FAILURES_OF_A_DEAD_BACKEND:
            yield hit, Fetched((), (f"trace {hit.trace_id}: {outcome}",))
        else:
            raise outcome
