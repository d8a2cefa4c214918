"""OTLP as protobuf. Importing this module imports the protobuf runtime, so others import it late."""

from functools import cache, lru_cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from agenttop.config.limits import Limits
from agenttop.formats.decoding import BadSpanError, Damage, Decoded, Decoding, TooDeepError
from agenttop.formats.times import in_range
from agenttop.formats.values import origin_of
from agenttop.model.errors import InputError
from agenttop.model.ids import SPAN_DIGITS, TRACE_DIGITS
from agenttop.model.logs import LogRecord, named_fields
from agenttop.model.span import Event, Link, Origin, Span, SpanKind, Status

_KINDS = {kind.value: kind for kind in SpanKind}
_STATUSES = {status.value: status for status in Status}
_NO_KIND, _NO_STATUS = SpanKind.UNSPECIFIED, Status.UNSET


def decode_otlp_protobuf(data: bytes, limits: Limits) -> Decoded:
    """One export request. `skipped` counts the spans that were rejected."""
    decoding = Decoding(limits)
    if not read(data, decoding):
        raise InputError("not a valid OTLP protobuf message")
    return decoding.result()


def read(data: bytes, decoding: Decoding) -> bool:
    """False, with nothing read, when `data` is no TracesData message."""
    if (message := _parse(data)) is None:
        return False
    decoding.recognised = True
    _read_message(message, decoding)
    return True


def _read_message(message: Any, decoding: Decoding) -> None:
    levels = decoding.limits.nesting
    for batch in message.resource_spans:
        try:
            resource = _attributes(batch.resource.attributes, levels)
        except TooDeepError:
            decoding.skip(Damage.RECORD, decoding.too_deep)
            continue
        for group in batch.scope_spans:
            origin = origin_of(resource, _text(group.scope.name), _text(group.scope.version))
            for span in group.spans[:]:
                decoding.add(_span, span, origin, levels)


def holds_spans(data: bytes) -> bool:
    """Logs, metrics and Tempo's wrapper can all parse as TracesData, but not with ids of the right length."""
    message = _parse(data)
    return message is not None and any(
        len(span.span_id) * 2 == SPAN_DIGITS or len(span.trace_id) * 2 == TRACE_DIGITS
        for batch in message.resource_spans
        for group in batch.scope_spans
        for span in group.spans
    )


def decode_otlp_logs(data: bytes, limits: Limits) -> Decoded:
    """One export request of logs. `skipped` counts the records that were rejected."""
    decoding = Decoding(limits)
    if not _read_logs(data, decoding):
        raise InputError("not a valid OTLP protobuf message of logs")
    return decoding.result()


def read_other_signal(data: bytes, decoding: Decoding) -> bool:
    """Logs are read, and metrics give nothing. False when `data` is neither."""
    from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

    return _read_logs(data, decoding) or _parse_as(MetricsData, data) is not None


def _read_logs(data: bytes, decoding: Decoding) -> bool:
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    if (message := _parse_as(LogsData, data)) is None:
        return False
    levels = decoding.limits.nesting
    for batch in message.resource_logs:
        try:
            resource = _attributes(batch.resource.attributes, levels)
        except TooDeepError:
            decoding.skip(Damage.LOG, decoding.too_deep)
            continue
        for group in batch.scope_logs:
            origin = origin_of(resource, group.scope.name, group.scope.version)
            for record in group.log_records[:]:
                # A metric parses as a log record too, but as one with no time.
                if record.time_unix_nano or record.observed_time_unix_nano or record.attributes:
                    decoding.add_log(_log, record, origin, levels)
    return True


def _log(record: Any, origin: Origin, levels: int) -> LogRecord:
    name, attributes = named_fields(
        record.event_name, _attributes(record.attributes, levels), _value(record.body, levels)
    )
    time_ns = in_range(record.time_unix_nano or record.observed_time_unix_nano)
    trace_id = _trace_id(record.trace_id) if any(record.trace_id) else None
    return LogRecord(_name(name), time_ns, attributes, trace_id, _parent_id(record.span_id), origin)


def _parse(data: bytes) -> Any:
    message = _parse_as(trace_pb2.TracesData, data)
    return _parse_as(_traces_with_unchecked_text(), data) if message is None else message


def _parse_as(message_type: Any, data: bytes) -> Any:
    try:
        return message_type.FromString(data)
    except (DecodeError, UnicodeError):
        return None


@cache
def _traces_with_unchecked_text() -> Any:
    """TracesData with bytes for strings. Tempo cuts long values mid-character, and protobuf then refuses it all."""
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2):
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for message in (inner for outer in file.message_type for inner in (outer, *outer.nested_type)):
            for field in message.field:
                if field.type == field.TYPE_STRING:
                    field.type = field.TYPE_BYTES
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(trace_pb2.TracesData.DESCRIPTOR.full_name))


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


# One string object for all the spans that repeat a name or a key.
_name = lru_cache(maxsize=8192)(_text)


def _span(span: Any, origin: Origin, levels: int) -> Span:
    trace_id, span_id, status = span.trace_id, span.span_id, span.status
    if not trace_id or not span_id:
        raise BadSpanError("it has no trace id or no span id")
    message, events, links = status.message, span.events, span.links
    return Span(
        _trace_id(trace_id),
        span_id.hex().zfill(SPAN_DIGITS),
        _parent_id(span.parent_span_id),
        _name(span.name),
        in_range(span.start_time_unix_nano),
        in_range(span.end_time_unix_nano),
        _attributes(span.attributes, levels),
        origin,
        _KINDS.get(span.kind, _NO_KIND),
        _STATUSES.get(status.code, _NO_STATUS),
        _text(message) if message else "",
        tuple(_event(event, levels) for event in events) if events else (),
        tuple(_link(link, levels) for link in links) if links else (),
        span.dropped_attributes_count,
    )


@lru_cache(maxsize=4096)
def _trace_id(raw: bytes) -> str:
    return raw.hex().zfill(TRACE_DIGITS)


@lru_cache(maxsize=4096)
def _parent_id(raw: bytes) -> str | None:
    return raw.hex().zfill(SPAN_DIGITS) if any(raw) else None


def _event(event: Any, levels: int) -> Event:
    return Event(_name(event.name), in_range(event.time_unix_nano), _attributes(event.attributes, levels))


def _link(link: Any, levels: int) -> Link:
    return Link(_trace_id(link.trace_id), link.span_id.hex().zfill(SPAN_DIGITS), _attributes(link.attributes, levels))


def _attributes(pairs: Any, levels: int) -> dict[str, Any]:
    attributes = {}
    # A slice is much quicker to walk than protobuf's own container, which ends by raising an exception.
    for pair in pairs[:]:
        wrapper = pair.value
        value = wrapper.string_value or wrapper.int_value or wrapper.double_value
        attributes[_name(pair.key)] = value if value and type(value) is not bytes else _value(wrapper, levels)
    return attributes


def _value(wrapper: Any, levels: int) -> Any:
    kind = wrapper.WhichOneof("value")
    if kind is None:
        return None
    value = getattr(wrapper, kind)
    if kind not in ("array_value", "kvlist_value"):
        return _text(value) if kind == "string_value" else value
    if levels <= 0:
        raise TooDeepError
    if kind == "array_value":
        return [_value(item, levels - 1) for item in value.values]
    return _attributes(value.values, levels - 1)
