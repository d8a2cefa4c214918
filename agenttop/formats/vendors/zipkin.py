"""Zipkin's v2 JSON. The halves of a shared span keep their one id, and assembly puts the server under its client."""

from typing import Any

from agenttop.formats.decoding import BadSpanError, Decoding
from agenttop.formats.framing.json_text import embedded
from agenttop.formats.times import NS_PER_US, end_after, instant, length
from agenttop.formats.values import attribute_map, first_of, items, mapping, origin_of, shared, span_kind, text
from agenttop.formats.vendors.tags import status_from_tags, take_scope
from agenttop.model.ids import normal_parent_id, normal_span_id, normal_trace_id
from agenttop.model.span import Event, Span, SpanKind

_FIELDS = frozenset(
    {"traceId", "id", "parentId", "name", "kind", "timestamp", "duration", "tags", "annotations", "debug"}
)


def matches(record: dict[str, Any]) -> bool:
    if "traceId" not in record or "id" not in record:
        return False
    if "localEndpoint" in record or "remoteEndpoint" in record or "shared" in record:
        return True
    # Endpoints are optional. Without them, only its times in microseconds tell it from other flat spans.
    start = record.get("timestamp")
    return record.keys() <= _FIELDS and isinstance(start, int) and 10**14 <= start < 10**17


def read(record: dict[str, Any], decoding: Decoding) -> None:
    decoding.add(_span, record, decoding.limits.nesting)


def _span(row: dict[str, Any], levels: int) -> Span:
    trace_id, span_id = shared(normal_trace_id(row["traceId"])), normal_span_id(row["id"])
    if not trace_id or not span_id:
        raise BadSpanError("it has no trace id or no span id")
    tags = attribute_map(row.get("tags"), levels)
    if peer := text(mapping(row.get("remoteEndpoint")).get("serviceName")):
        tags.setdefault("peer.service", peer)
    endpoint = mapping(row.get("localEndpoint"))
    resource = {"service.name": text(endpoint.get("serviceName"))}
    if address := text(first_of(endpoint, "ipv4", "ipv6")):
        resource["host.ip"] = address
    origin = take_scope(tags, origin_of(resource))
    status, message = status_from_tags(tags, failed=tags.get("error", False) not in (False, "false"))
    start = instant(row.get("timestamp"), NS_PER_US)
    return Span(
        trace_id,
        span_id,
        normal_parent_id(row.get("parentId")),
        shared(text(row.get("name"))),
        start,
        end_after(start, length(row.get("duration"), NS_PER_US)),
        tags,
        origin,
        span_kind(row.get("kind")) or (SpanKind.SERVER if row.get("shared") else SpanKind.UNSPECIFIED),
        status,
        message,
        tuple(_event(mapping(annotation), levels) for annotation in items(row.get("annotations"))),
    )


def _event(annotation: dict[str, Any], levels: int) -> Event:
    """Exporters write an event with attributes as `name|{...}|0`, `"name":{...}` or `{"name":{...}}`."""
    value, time_ns = text(annotation.get("value")), instant(annotation.get("timestamp"), NS_PER_US)
    name, _, rest = value.partition("|")
    if rest.startswith("{"):
        return Event(name, time_ns, attribute_map(rest[: rest.rfind("}") + 1], levels))
    wrapped = mapping(embedded("{" + value + "}" if value.startswith('"') else value))
    if len(wrapped) == 1:
        [(name, attributes)] = wrapped.items()
        if isinstance(attributes, dict):
            return Event(name, time_ns, attribute_map(attributes, levels))
    return Event(value, time_ns)
