"""Spans and log records to OTLP. Reading the result gives the same ones back."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from agenttop.model.ids import SPAN_DIGITS, TRACE_DIGITS, derived_id
from agenttop.model.logs import LogRecord
from agenttop.model.span import Attributes, Origin, Span

_HEX = re.compile("[0-9a-f]+")


def encode_otlp_json(spans: Iterable[Span]) -> bytes:
    """One line, without its line break."""
    return msgspec.json.encode(_JSON.document(spans))


def encode_otlp_logs_json(logs: Iterable[LogRecord]) -> bytes:
    """One line, without its line break."""
    return msgspec.json.encode(_JSON.logs_document(logs))


def encode_otlp_protobuf(spans: Iterable[Span]) -> bytes:
    """Protobuf has room only for real ids, so one that is not hex is replaced by its hash."""
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    return TracesData(**_PROTOBUF.document(spans)).SerializeToString()


@cache
def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _json_double(value: float) -> float | str:
    return value if math.isfinite(value) else json.dumps(value)


def _binary_id(written: str, digits: int) -> bytes:
    return bytes.fromhex(written if len(written) == digits and _HEX.fullmatch(written) else derived_id(written, digits))


class _Encoding(msgspec.Struct, frozen=True):
    """Builds the message as dictionaries. The two encodings differ only in how they spell these."""

    name: Callable[[str], str]
    id: Callable[[str, int], object]
    integer: Callable[[int], object]
    double: Callable[[float], object]
    binary: Callable[[bytes], object]

    def document(self, spans: Iterable[Span]) -> dict[str, Any]:
        batches = [
            self._batch(origin, "scope_spans", "spans", map(self._span, members))
            for origin, members in groupby(spans, attrgetter("origin"))
        ]
        return {self.name("resource_spans"): batches}

    def logs_document(self, logs: Iterable[LogRecord]) -> dict[str, Any]:
        batches = [
            self._batch(origin, "scope_logs", "log_records", map(self._log, members))
            for origin, members in groupby(logs, attrgetter("origin"))
        ]
        return {self.name("resource_logs"): batches}

    def _batch(self, origin: Origin, groups: str, field: str, members: Iterable[dict[str, Any]]) -> dict[str, Any]:
        resource = {"service.name": origin.service, **origin.resource} if origin.service else origin.resource
        scope = self._message(name=origin.scope, version=origin.scope_version)
        group = {"scope": scope, self.name(field): list(members)}
        return {"resource": {"attributes": self._pairs(resource)}, self.name(groups): [group]}

    def _log(self, log: LogRecord) -> dict[str, Any]:
        return self._message(
            time_unix_nano=self.integer(max(log.time_ns, 0)),
            event_name=log.name,
            attributes=self._pairs(log.attributes),
            trace_id=log.trace_id and self.id(log.trace_id, TRACE_DIGITS),
            span_id=log.span_id and self.id(log.span_id, SPAN_DIGITS),
        )

    def _span(self, span: Span) -> dict[str, Any]:
        return self._message(
            trace_id=self.id(span.trace_id, TRACE_DIGITS),
            span_id=self.id(span.span_id, SPAN_DIGITS),
            parent_span_id=span.parent_id and self.id(span.parent_id, SPAN_DIGITS),
            name=span.name,
            kind=int(span.kind),
            start_time_unix_nano=self.integer(max(span.start_ns, 0)),
            end_time_unix_nano=self.integer(max(span.end_ns, 0)),
            attributes=self._pairs(span.attributes),
            dropped_attributes_count=span.dropped_attributes,
            events=[
                self._message(
                    time_unix_nano=self.integer(max(event.time_ns, 0)),
                    name=event.name,
                    attributes=self._pairs(event.attributes),
                )
                for event in span.events
            ],
            links=[
                self._message(
                    trace_id=self.id(link.trace_id, TRACE_DIGITS),
                    span_id=self.id(link.span_id, SPAN_DIGITS),
                    attributes=self._pairs(link.attributes),
                )
                for link in span.links
            ],
            status=self._message(code=int(span.status), message=span.status_message),
        )

    def _message(self, **fields: Any) -> dict[str, Any]:
        return {self.name(name): value for name, value in fields.items() if value}

    def _pairs(self, attributes: Attributes) -> list[dict[str, Any]]:
        return [{"key": key, "value": self._value(value)} for key, value in attributes.items()]

    def _value(self, value: Any) -> dict[str, Any]:
        match value:
            case str():
                kind = "string_value"
            case bool():
                kind = "bool_value"
            case int() if -(2**63) <= value < 2**63:
                kind, value = "int_value", self.integer(value)
            case float():
                kind, value = "double_value", self.double(value)
            case bytes():
                kind, value = "bytes_value", self.binary(value)
            case list() | tuple():
                kind, value = "array_value", {"values": [self._value(item) for item in value]}
            case Mapping():
                kind, value = "kvlist_value", {"values": self._pairs(value)}
            case None:
                return {}
            case _:
                kind, value = "string_value", str(value)
        return {self.name(kind): value}


# msgspec writes bytes as base64, which is what OTLP asks for.
_JSON = _Encoding(_camel_case, lambda written, _: written, str, _json_double, bytes)
_PROTOBUF = _Encoding(str, _binary_id, int, float, bytes)
