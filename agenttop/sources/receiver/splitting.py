"""Divides an OTLP request by trace without decoding its spans, which would take several times as long.

Only a request in which no span can be rejected is divided. Any other is decoded, so that its sender can be told.
"""

from collections.abc import Iterator
from typing import Annotated, Any
from zlib import crc32

import msgspec
from google.protobuf.message import DecodeError
from msgspec import Meta, Raw, Struct
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from agenttop.config.limits import Limits
from agenttop.formats.decoding import TooDeepError
from agenttop.formats.times import LATEST_NS, in_range
from agenttop.formats.values import attribute_map, mapping
from agenttop.model.ids import normal_parent_id, normal_trace_id
from agenttop.sources.feeds.batch import EncodedSpans, Sender, TracePart

# Protobuf refuses messages nested over 100 deep, and each level of a value takes two.
_DEEPEST_PROTOBUF_VALUE = 50
# Every part repeats the resource. A huge resource with many tiny traces must not fill the memory.
_MOST_GROWTH = 8
_SERVICE_KEY = "service.name"


class SplitRequest(Struct, frozen=True):
    parts: list[TracePart]
    sender: Sender
    latest_end_ns: int


def split_request(body: bytes, is_json: bool, limits: Limits) -> SplitRequest | None:
    """None for a request that has to be decoded, or that is empty."""
    try:
        return _split_json(body, limits) if is_json else _split_protobuf(body, limits)
    except (DecodeError, msgspec.DecodeError, UnicodeError, RecursionError, TooDeepError, _Irregular):
        return None


class _Irregular(Exception):
    """The request may hold a span that would be rejected."""


def _within_size(parts: Iterator[TracePart], body: bytes) -> list[TracePart]:
    kept, room = [], _MOST_GROWTH * len(body)
    for part in parts:
        kept.append(part)
        room -= len(part.content.body) if isinstance(part.content, EncodedSpans) else 0
        if room < 0:
            raise _Irregular
    if not kept:
        raise _Irregular
    return kept


def _split_protobuf(body: bytes, limits: Limits) -> SplitRequest:
    if limits.nesting < _DEEPEST_PROTOBUF_VALUE:
        raise _Irregular
    batches = TracesData.FromString(body).resource_spans
    groups = [(batch.resource, group) for batch in batches for group in batch.scope_spans]
    traces: dict[bytes, dict[int, list[Any]]] = {}
    latest_end_ns = 0
    for number, (_, group) in enumerate(groups):
        for span in group.spans[:]:
            if not span.span_id:
                raise _Irregular
            traces.setdefault(span.trace_id, {}).setdefault(number, []).append(span)
            if span.end_time_unix_nano > latest_end_ns:
                latest_end_ns = span.end_time_unix_nano
    if b"" in traces:
        raise _Irregular

    def part(trace_id: bytes, members: dict[int, list[Any]]) -> TracePart:
        request = TracesData()
        for number, spans in members.items():
            resource, group = groups[number]
            request.resource_spans.add(resource=resource).scope_spans.add(scope=group.scope, spans=spans)
        parents = [span.parent_span_id for spans in members.values() for span in spans]
        encoded = EncodedSpans(request.SerializeToString(), False, limits)
        return TracePart(normal_trace_id(trace_id), encoded, len(parents), not all(map(any, set(parents))))

    parts = _within_size((part(*trace) for trace in traces.items()), body)
    resource = batches[0].resource
    service = next((pair.value.string_value for pair in resource.attributes if pair.key == _SERVICE_KEY), "")
    return SplitRequest(parts, Sender(service, "", crc32(resource.SerializeToString())), in_range(latest_end_ns))


class _JsonMessage(Struct, rename="camel", frozen=True, gc=False):
    pass


class _JsonSpanHead(_JsonMessage, frozen=True):
    trace_id: str
    span_id: Annotated[str, Meta(min_length=16, max_length=16)]
    start_time_unix_nano: Annotated[int, Meta(ge=0, le=LATEST_NS)]
    end_time_unix_nano: Annotated[int, Meta(ge=0, le=LATEST_NS)]
    parent_span_id: str | None = None


class _JsonGroup(_JsonMessage, frozen=True):
    spans: list[Raw]
    scope: Raw = Raw(b"{}")


class _JsonResource(_JsonMessage, frozen=True):
    scope_spans: list[_JsonGroup]
    resource: Raw = Raw(b"{}")


class _JsonRequest(_JsonMessage, frozen=True, forbid_unknown_fields=True):
    resource_spans: list[_JsonResource]


_decode_request = msgspec.json.Decoder(_JsonRequest).decode
# Not strict, since OTLP writes 64-bit integers as strings.
_decode_head = msgspec.json.Decoder(_JsonSpanHead, strict=False).decode


def _split_json(body: bytes, limits: Limits) -> SplitRequest:
    batches = _decode_request(body).resource_spans
    groups = [(batch.resource, group) for batch in batches for group in batch.scope_spans]
    # Each level of a nested value has one list of `values`, so their number bounds the depth.
    if body.count(b'"values"') > limits.nesting:
        pieces = [piece for resource, group in groups for piece in (resource, *group.spans)]
        if any(bytes(piece).count(b'"values"') > limits.nesting for piece in pieces):
            raise _Irregular
    traces: dict[str, dict[int, list[Raw]]] = {}
    parents: dict[str, set[str | None]] = {}
    latest_end_ns = 0
    for number, (_, group) in enumerate(groups):
        for span in group.spans:
            head = _decode_head(span)
            traces.setdefault(head.trace_id, {}).setdefault(number, []).append(span)
            parents.setdefault(head.trace_id, set()).add(head.parent_span_id)
            if head.end_time_unix_nano > latest_end_ns:
                latest_end_ns = head.end_time_unix_nano

    def part(written_id: str, members: dict[int, list[Raw]]) -> TracePart:
        if not (trace_id := normal_trace_id(written_id)):
            raise _Irregular
        own = [_JsonResource([_JsonGroup(spans, groups[n][1].scope)], groups[n][0]) for n, spans in members.items()]
        encoded = EncodedSpans(msgspec.json.encode(_JsonRequest(own)), True, limits)
        has_root = None in map(normal_parent_id, parents[written_id])
        return TracePart(trace_id, encoded, sum(map(len, members.values())), has_root)

    parts = _within_size((part(*trace) for trace in traces.items()), body)
    resource = bytes(batches[0].resource)
    attributes = attribute_map(mapping(msgspec.json.decode(resource)).get("attributes"), limits.nesting)
    return SplitRequest(parts, Sender(str(attributes.get(_SERVICE_KEY, "")), "", crc32(resource)), latest_end_ns)
