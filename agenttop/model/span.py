"""A span as it was recorded, whatever format it came in."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, TypeAlias

from msgspec import Struct

# Values are str, bool, int, float, bytes, None, or lists and string-keyed dicts of those.
Attributes: TypeAlias = Mapping[str, Any]

NS_PER_MS = 1_000_000
NS_PER_S = 1_000_000_000


class SpanKind(IntEnum):
    """OTLP's span kinds, with OTLP's numbers."""

    UNSPECIFIED = 0
    INTERNAL = 1
    SERVER = 2
    CLIENT = 3
    PRODUCER = 4
    CONSUMER = 5


class Status(IntEnum):
    UNSET = 0
    OK = 1
    ERROR = 2


# gc=False throughout: these hold no cycles, and the collector would otherwise walk millions of them.
class Origin(Struct, frozen=True, gc=False):
    """The process and library that emitted a span. One instance serves all the spans of a batch."""

    service: str = ""
    resource: Attributes = {}
    scope: str = ""
    scope_version: str = ""


class Event(Struct, frozen=True, gc=False):
    name: str
    time_ns: int
    attributes: Attributes = {}


class Link(Struct, frozen=True, gc=False):
    trace_id: str
    span_id: str
    attributes: Attributes = {}


class Span(Struct, frozen=True, gc=False):
    """Ids are padded lower-case hex, or as written when they are not hex. Times count from the Unix epoch."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes = {}
    origin: Origin = Origin()
    kind: SpanKind = SpanKind.UNSPECIFIED
    status: Status = Status.UNSET
    status_message: str = ""
    events: tuple[Event, ...] = ()
    links: tuple[Link, ...] = ()
    dropped_attributes: int = 0

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


# Marks the spans that `export` adds for gaps. They are dropped on reading, so an export is analysed like its original.
GAP_MARKER = "agenttop.gap"
