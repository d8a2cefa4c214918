"""What a trace store must offer, in terms that belong to no one store."""

from collections.abc import Hashable, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from agenttop.model.assembly import assemble
from agenttop.model.errors import SourceError
from agenttop.model.span import NS_PER_MS, NS_PER_S, Span
from agenttop.model.text import one_line
from agenttop.model.trace import Trace

SERVICE_KEY = "service.name"
_SERVICES_NAMED = 12


class TraceTooLargeError(SourceError):
    """The store has the trace, and will not send it."""


class AnyOf(Struct, frozen=True):
    """Some span or its resource has `value` under one of `keys`."""

    keys: tuple[str, ...]
    value: str
    # False when a run can also match without it, as one whose agent is named only in a span's name does.
    exact: bool = True


class Query(Struct, frozen=True):
    """Conditions on a trace; different spans may meet them.

    A backend applies those that it can and may return more, so check what comes back.
    """

    start_ns: int
    end_ns: int
    service: str | None = None
    # The most selective first.
    attributes: tuple[AnyOf, ...] = ()
    min_duration_ns: int | None = None
    errors: bool = False
    traceql: str | None = None

    @property
    def is_narrowed(self) -> bool:
        return bool(self.service or self.attributes or self.min_duration_ns or self.errors)


class Fetched(Struct, frozen=True):
    spans: Sequence[Span]
    warnings: tuple[str, ...] = ()
    # The store said that it left spans out.
    partial: bool = False
    # Where a browser shows it.
    url: str | None = None

    def as_trace(self, correct_skew: bool) -> Trace:
        trace = assemble(self.spans, correct_skew=correct_skew, warnings=self.warnings)
        return replace(trace, complete=trace.complete and not self.partial, url=self.url)


class Hit(Struct, frozen=True):
    trace_id: str
    start_ns: int
    # Differs between two searches when the trace has grown.
    revision: Hashable = None
    # Set when the search returned the whole trace.
    fetched: Fetched | None = None


class Page(Struct, frozen=True):
    hits: Sequence[Hit]
    # The answer reached the limit, so more may match.
    full: bool
    warnings: tuple[str, ...] = ()
    # The highest limit that the server takes, if it has said so.
    largest: int | None = None


class Backend(Protocol):
    """Every method may be called from several threads, and raises a SourceError when the store fails."""

    # Such as "Tempo at http://tempo:3200". Safe to print.
    name: str
    # How long a new span can take to show in a search.
    search_delay_seconds: float

    def fetch(self, trace_id: str) -> Fetched:
        """Raises TraceNotFoundError rather than return no spans."""

    def search(self, query: Query, limit: int) -> Page:
        """One round of requests. `sources.backends.scan` completes a full page."""

    def can_match(self, attribute: AnyOf) -> bool:
        """Whether a search for the attribute finds every span that has it."""

    def covering(self, query: Query) -> list[Query]:
        """The searches that also find runs whose matching span lies outside the window, the main one first."""

    def trace_url(self, trace_id: str) -> str:
        """Where a browser shows the trace. It holds no credentials."""

    def services(self) -> list[str]: ...

    def check(self) -> list[str]:
        """Tries the store out, and says what it found, a fact a line."""


def widened(query: Query, margin_ns: int) -> Query:
    return replace(query, start_ns=max(query.start_ns - margin_ns, 0), end_ns=query.end_ns + margin_ns)


def go_duration(ns: int) -> str:
    """As both backends read it. Rounded down, so that a lower bound loses nothing."""
    return f"{ns // NS_PER_S}s" if ns % NS_PER_S == 0 else f"{ns // NS_PER_MS}ms"


def name_services(services: Sequence[str]) -> str:
    more = f" and {len(services) - _SERVICES_NAMED:,} more" if len(services) > _SERVICES_NAMED else ""
    return ", ".join(one_line(name, 60) for name in services[:_SERVICES_NAMED]) + more
