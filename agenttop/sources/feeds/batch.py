"""What a live source hands over at one time, divided by trace."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from agenttop.config.limits import Limits
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.model.assembly import spans_by_trace
from agenttop.model.logs import LogRecord
from agenttop.model.span import Span


class EncodedSpans(Struct, frozen=True, gc=False):
    """An OTLP request that has been checked but not decoded, so that a worker process can do that work."""

    body: bytes
    is_json: bool
    limits: Limits

    def decode(self) -> list[Span]:
        if self.is_json:
            return decode_otlp_json(self.body, self.limits).spans
        from agenttop.formats.otlp.protobuf_reader import decode_otlp_protobuf

        return decode_otlp_protobuf(self.body, self.limits).spans


class TracePart(Struct, frozen=True, gc=False):
    """The spans that one batch holds of one trace."""

    trace_id: str
    content: Sequence[Span] | EncodedSpans
    span_count: int
    has_root: bool

    @classmethod
    def of(cls, trace_id: str, spans: Sequence[Span]) -> "TracePart":
        return cls(trace_id, spans, len(spans), any(span.parent_id is None for span in spans))

    def spans(self) -> Sequence[Span]:
        return self.content.decode() if isinstance(self.content, EncodedSpans) else self.content


class Sender(Struct, frozen=True, gc=False):
    """A process that sends spans, as far as its address and its resource tell it from the others."""

    service: str = ""
    host: str = ""
    resource_checksum: int = 0


class FeedBatch(Struct, frozen=True):
    parts: Sequence[TracePart] = ()
    logs: Sequence[LogRecord] = ()
    sender: Sender = Sender()
    # Set in a replay, whose clock it is.
    received_ns: int | None = None
    # False when a file does not say which spans were sent together. Each then counts as sent when it ended.
    sent_together: bool = True

    @classmethod
    def of(cls, spans: Iterable[Span], logs: Sequence[LogRecord] = ()) -> "FeedBatch":
        return cls([TracePart.of(trace_id, group) for trace_id, group in spans_by_trace(spans).items()], logs)

    def __iter__(self) -> Iterator[Span]:
        return (span for part in self.parts for span in part.spans())

    @property
    def span_count(self) -> int:
        return sum(part.span_count for part in self.parts)
