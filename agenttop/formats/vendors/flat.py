"""Spans as plain records: console exporters, JavaScript dumps, database rows, and trees of an unlisted shape."""

from hashlib import blake2b
from typing import Any

from agenttop.formats import times
from agenttop.formats.decoding import BadSpanError, Decoding
from agenttop.formats.framing.json_text import embedded
from agenttop.formats.values import attribute_map, items, mapping, origin_of, shared, span_kind, status_code, text
from agenttop.formats.vendors.columns import FlatRow, squashed
from agenttop.formats.vendors.run_rows import describe_run
from agenttop.model.ids import normal_parent_id, normal_span_id, normal_trace_id
from agenttop.model.span import NS_PER_MS, NS_PER_S, Event, Link, Origin, Span, SpanKind, Status

UNNAMED_TRACE = "unnamed"

_UNIT_NAMES = {1: "nanoseconds", times.NS_PER_US: "microseconds", NS_PER_MS: "milliseconds", NS_PER_S: "seconds"}
# A number below this is no date in any unit, so its size says nothing of its unit.
_SMALLEST_DATE = 10**8
_LOG_LEVELS = frozenset({"level", "levelname", "severity", "severity_text", "log.level"})
_DATADOG_KEYS = frozenset({"service", "resource", "meta", "metrics"})
_NO_ERROR = ("", "false", "f", "no", "0", "0.0", "null", "none")


def matches(row: FlatRow) -> bool:
    """Whether a record is a span, and not a log line, a score or the trace that wraps the spans."""
    fields = row.layout.fields
    id_key = squashed(row.key("span_id"))
    timed = "end" in fields or "duration" in fields
    has_parent = "parent_id" in fields
    if "span" in id_key:
        # A log line may name the span that it was written in, but it has no parent or start of its own.
        timed = timed and (has_parent or _LOG_LEVELS.isdisjoint(row.columns))
        return timed or squashed(row.key("start")).startswith("start") or (has_parent and "start" in fields)
    if "start" not in fields or (row.key("children") == "spans" and not has_parent):
        return False
    if id_key and has_parent:
        return True
    return timed and "name" in fields and (bool(id_key) or "children" in fields or "trace_id" in fields or has_parent)


def read_tree(row: FlatRow, trace_id: str, decoding: Decoding) -> None:
    """Reads a span and any nested inside it. `trace_id` is what the enclosing document says, if anything."""
    pending: list[tuple[FlatRow, Span | None, int]] = [(row, None, 0)]
    while pending:
        row, parent, position = pending.pop()
        span = decoding.add(_tree_span, row, parent, position, trace_id, decoding)
        children = enumerate(items(row["children"]))
        pending += [(FlatRow(child), span or parent, index) for index, child in children if isinstance(child, dict)]


def read_span(record: dict[str, Any], decoding: Decoding, origin: Origin) -> Span:
    """A span from inside an OTLP document, where ids are required and the origin is given."""
    row = FlatRow(record)
    trace_id, span_id = normal_trace_id(row["trace_id"]), normal_span_id(row["span_id"])
    if not trace_id or not span_id:
        raise BadSpanError("it has no trace id or no span id")
    return _span(row, trace_id, span_id, _parent_id(row), origin, decoding)


def _tree_span(row: FlatRow, parent: Span | None, position: int, trace_id: str, decoding: Decoding) -> Span:
    if "start" not in row.layout.fields and "end" not in row.layout.fields:
        raise BadSpanError("it has no field for its start, such as start_time or timestamp")
    span_id = normal_span_id(row["span_id"])
    if not span_id:
        if "span_id" in row.layout.fields or not row["name"]:
            raise BadSpanError("it has no span id")
        place = (parent and parent.span_id, position, text(row["name"]), text(row["start"]))
        span_id = blake2b(ascii(place).encode(), digest_size=8).hexdigest()
    parent_id = _parent_id(row) or (parent.span_id if parent else None)
    trace_id = normal_trace_id(row["trace_id"]) or (parent.trace_id if parent else trace_id)
    if not trace_id:
        is_whole_tree = parent_id is None and any(isinstance(child, dict) for child in items(row["children"]))
        trace_id = normal_trace_id(span_id) if is_whole_tree else UNNAMED_TRACE
    origin = _origin(row, decoding.limits.nesting)
    return _span(
        row, trace_id, span_id, parent_id, parent.origin if parent and origin == Origin() else origin, decoding
    )


def _parent_id(row: FlatRow) -> str | None:
    value = row["parent_id"]
    return normal_parent_id(value[-1] if isinstance(value, list) and value else value)


def _span(row: FlatRow, trace_id: str, span_id: str, parent_id: str | None, origin: Origin, decoding: Decoding) -> Span:
    levels = decoding.limits.nesting
    start, end = _interval(row, decoding)
    attributes = _attributes(row, levels)
    describe_run(row, attributes, start, levels)
    status, message = _status(row)
    dropped = times.number(row["dropped"]) or 0
    return Span(
        shared(trace_id),
        span_id,
        parent_id,
        shared(text(row["name"]) or text(row["role"])),
        start,
        end,
        attributes,
        origin,
        _kind(row),
        status,
        message,
        _events(row, levels),
        _links(row, levels),
        int(dropped) if 0 < dropped < 2**32 else 0,
    )


def _kind(row: FlatRow) -> SpanKind:
    """The JavaScript API numbers span kinds from INTERNAL = 0, one below OTLP."""
    kind = row["kind"]
    if not isinstance(kind, int):
        return span_kind(kind)
    from_sdk = isinstance(row["start"], list) or "spancontext" in squashed(row.key("span_id"))
    return span_kind(kind + 1 if from_sdk or _is_from_node_console(row) else kind)


def _interval(row: FlatRow, decoding: Decoding) -> tuple[int, int]:
    unit = row.unit("start")
    counted = times.number(row["start"])
    start, end = times.instant(row["start"], unit), times.instant(row["end"], row.unit("end"))
    if counted is not None and unit is None and 0 < max(counted, times.number(row["end"]) or 0) < _SMALLEST_DATE:
        decoding.note(f"Read `{row.key('start')}` as seconds: it names no unit and is no date.")
    if (
        not start
        and counted is None
        and isinstance(row["start"], str)
        and not row["start"].startswith(("0001", "1970"))
    ):
        raise BadSpanError(f"cannot read the time {row['start'][:40]!r}; write it as ISO 8601 or an epoch number")
    if end or row["duration"] is None:
        return start, end
    start_unit = unit or (times.epoch_unit(counted) if counted else None)
    unit = row.unit("duration") or _known_unit(row, start_unit) or _guess_unit(row, start_unit, decoding)
    return start, times.end_after(start, times.length(row["duration"], unit))


def _known_unit(row: FlatRow, start_unit: int | None) -> int | None:
    """Of a duration that names none, in a shape whose maker is known."""
    if "spanname" in map(squashed, row.layout.fields.get("name", ())) and row.key("duration") == "Duration":
        return 1  # ClickHouse's otel_traces table
    from_datadog = start_unit == 1 and row.key("start") == "start" and not _DATADOG_KEYS.isdisjoint(row.columns)
    from_node = start_unit == times.NS_PER_US and _is_from_node_console(row)
    return start_unit if from_datadog or from_node else None


def _is_from_node_console(row: FlatRow) -> bool:
    return row.key("span_id") == "id" and row.key("start") == "timestamp" and "attributes" in row.columns


def _guess_unit(row: FlatRow, start_unit: int | None, decoding: Decoding) -> int:
    in_seconds = times.number(row["start"]) == 0 or squashed(row.key("duration")) == "latency"
    unit = start_unit or (NS_PER_S if in_seconds else NS_PER_MS)
    if times.number(row["duration"]) is not None:
        key = row.key("duration")
        decoding.note(f"Read `{key}` as {_UNIT_NAMES[unit]}; if that is wrong, name it {key}_ns, _us, _ms or _s.")
    return unit


def _attributes(row: FlatRow, levels: int) -> dict[str, Any]:
    columns = row.columns
    attributes = attribute_map({name: columns[key] for key, name in row.layout.attributes.items()}, levels)
    for key in row.layout.attribute_maps:
        attributes |= attribute_map(columns[key], levels)
    return attributes


def _origin(row: FlatRow, levels: int) -> Origin:
    resource = attribute_map({name: row.columns[key] for key, name in row.layout.resource.items()}, levels)
    resource |= attribute_map(row["resource"], levels)
    if service := text(row["service"]):
        resource["service.name"] = service
    return origin_of(resource, row["scope"], row["scope_version"])


def _status(row: FlatRow) -> tuple[Status, str]:
    status, error = embedded(row["status"]), row["error"]
    message = text(row["message"]) or text(mapping(status).get("message"))
    if error and not (isinstance(error, str) and error.strip().lower() in _NO_ERROR):
        described = text(mapping(error).get("message")) or (error if isinstance(error, str) else "")
        return Status.ERROR, message or ("" if described.lower() in ("true", "1") else described)
    if isinstance(status, dict):
        status = status.get("code", status.get("status_code"))
    return status_code(status), message


def _events(row: FlatRow, levels: int) -> tuple[Event, ...]:
    records = items(embedded(row["events"]))
    if names := items(embedded(row["event_names"])):
        # ClickHouse keeps each field of the events in an array of its own.
        stamps, attributes = items(embedded(row["event_times"])), items(embedded(row["event_attributes"]))
        parts = zip(names, stamps, attributes + [None] * len(names), strict=False)
        records = [{"name": name, "time": stamp, "attributes": fields} for name, stamp, fields in parts]
    events = []
    for event in (FlatRow(record) for record in map(embedded, records) if isinstance(record, dict)):
        fields = _attributes(event, levels)
        # Jaeger's early v3 API keeps the name among the attributes.
        name = text(event["name"]) or text(fields.pop("event", None))
        events.append(Event(shared(name), times.instant(event["start"], event.unit("start")), fields))
    return tuple(events)


def _links(row: FlatRow, levels: int) -> tuple[Link, ...]:
    links = (FlatRow(record) for record in items(embedded(row["links"])) if isinstance(record, dict))
    return tuple(
        Link(normal_trace_id(link["trace_id"]), normal_span_id(link["span_id"]), _attributes(link, levels))
        for link in links
    )
