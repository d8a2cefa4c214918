"""The JSON of Jaeger's classic API and of its UI's downloads."""

from typing import Any

from msgspec.structs import replace

from agenttop.formats.decoding import BadSpanError, Damage, Decoding, TooDeepError
from agenttop.formats.times import NS_PER_US, end_after, instant, length
from agenttop.formats.values import first_of, items, mapping, origin_of, shared, span_kind, text, typed_value
from agenttop.formats.vendors.tags import status_from_tags, take_scope
from agenttop.model.ids import normal_parent_id, normal_span_id, normal_trace_id
from agenttop.model.losses import BACKEND_WARNINGS
from agenttop.model.span import Event, Link, Origin, Span, SpanKind

_TYPES = {"int64": "int", "float64": "double", "bool": "bool", "binary": "bytes"}
_ADDED_BY_JAEGER = ("internal.span.format", "w3c.tracestate")


def matches(record: dict[str, Any]) -> bool:
    """A trace, or one span as Elasticsearch stores it."""
    spans = record.get("spans")
    if isinstance(spans, list):
        return "processes" in record or any(_is_span(mapping(span)) for span in spans[:3])
    return _is_span(record)


def _is_span(record: dict[str, Any]) -> bool:
    return "spanID" in record and "operationName" in record and "startTime" in record


def read(record: dict[str, Any], decoding: Decoding) -> None:
    levels = decoding.limits.nesting
    try:
        origins = {key: _origin(process, levels) for key, process in mapping(record.get("processes")).items()}
    except (TooDeepError, RecursionError):
        decoding.skip(Damage.RECORD, decoding.too_deep)
        return
    rows = [mapping(row) for row in items(record.get("spans", [record]))]
    starts = {normal_span_id(row.get("spanID")): instant(row.get("startTime"), NS_PER_US) for row in rows}
    for row in rows:
        decoding.add(_span, row, record, origins, starts, levels)


def _origin(process: object, levels: int) -> Origin:
    fields = mapping(process)
    return origin_of({**_tags(fields.get("tags"), levels), "service.name": text(fields.get("serviceName"))})


def _tags(tags: object, levels: int) -> dict[str, Any]:
    return {
        shared(text(tag.get("key"))): typed_value(_TYPES.get(text(tag.get("type")), ""), tag.get("value"), levels)
        for tag in items(tags)
        if isinstance(tag, dict)
    }


def _span(
    row: dict[str, Any], trace: dict[str, Any], origins: dict[str, Origin], starts: dict[str, int], levels: int
) -> Span:
    trace_id = shared(normal_trace_id(row.get("traceID") or trace.get("traceID")))
    span_id = normal_span_id(row.get("spanID"))
    if not trace_id or not span_id:
        raise BadSpanError("it has no trace id or no span id")
    tags = _tags(row.get("tags"), levels)
    for key in _ADDED_BY_JAEGER:
        tags.pop(key, None)
    if warnings := items(row.get("warnings")) + items(trace.get("warnings") if trace is not row else None):
        tags[BACKEND_WARNINGS] = [text(warning) for warning in warnings]
    origin = take_scope(tags, origins.get(text(row.get("processID"))) or _origin(row.get("process"), levels))
    kind = span_kind(tags.pop("span.kind")) if span_kind(tags.get("span.kind")) else SpanKind.UNSPECIFIED
    status, message = status_from_tags(tags, failed=tags.get("error") in (True, "true", "True"))
    start = instant(row.get("startTime"), NS_PER_US)
    parent_id, links = _references(row, trace_id)
    span = Span(
        trace_id,
        span_id,
        parent_id,
        shared(text(row.get("operationName"))),
        start,
        end_after(start, length(row.get("duration"), NS_PER_US)),
        tags,
        origin,
        kind,
        status,
        message,
        tuple(_event(mapping(log), levels) for log in items(row.get("logs"))),
        links,
    )
    return span if parent_id or not links else _adopt_linked_parent(span, starts)


def _references(row: dict[str, Any], trace_id: str) -> tuple[str | None, tuple[Link, ...]]:
    """The parent is the first CHILD_OF in the same trace. Every other reference is a link."""
    parent_id = normal_parent_id(first_of(row, "parentSpanID", "parentSpanId"))
    links = []
    for reference in map(mapping, items(row.get("references"))):
        target_trace = normal_trace_id(reference.get("traceID")) or trace_id
        if (target := normal_parent_id(reference.get("spanID"))) is None:
            continue
        if target_trace == trace_id and reference.get("refType") != "FOLLOWS_FROM" and parent_id in (None, target):
            parent_id = target
        else:
            links.append(Link(target_trace, target))
    return parent_id, tuple(links)


def _adopt_linked_parent(span: Span, starts: dict[str, int]) -> Span:
    """Jaeger rewrites the parent reference as FOLLOWS_FROM when a span also links to its parent.

    A consumer really does only follow from its producer, and a span that starts later is nobody's parent.
    """
    for link in span.links if span.kind != SpanKind.CONSUMER else ():
        started = starts.get(link.span_id)
        if link.trace_id == span.trace_id and link.span_id != span.span_id and (started or 0) <= span.start_ns:
            return replace(span, parent_id=link.span_id)
    return span


def _event(log: dict[str, Any], levels: int) -> Event:
    fields = _tags(log.get("fields"), levels)
    return Event(text(fields.pop("event", None)) or "log", instant(log.get("timestamp"), NS_PER_US), fields)
