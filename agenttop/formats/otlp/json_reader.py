"""OTLP as JSON, with the variations of Tempo, Grafana and Jaeger's v3 API.

Well-formed documents are decoded straight into typed records, several times faster than through dictionaries.
Anything odd goes span by span through the flat reader, where a bad span costs only itself.
"""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from agenttop.config.limits import Limits
from agenttop.formats.decoding import Damage, Decoded, Decoding, TooDeepError
from agenttop.formats.framing.json_text import parse_json
from agenttop.formats.otlp import json_logs
from agenttop.formats.times import LATEST_NS
from agenttop.formats.values import (
    attribute_map,
    first_of,
    items,
    mapping,
    origin_of,
    shared,
    span_kind,
    status_code,
    typed_value,
)
from agenttop.formats.vendors import flat
from agenttop.model.errors import InputError, LimitError
from agenttop.model.ids import SPAN_DIGITS, normal_parent_id, normal_span_id, normal_trace_id
from agenttop.model.span import Event, Link, Origin, Span

_BATCH_KEYS = ("resourceSpans", "batches", "resource_spans")
_SCOPE_KEYS = ("scopeSpans", "instrumentationLibrarySpans", "scope_spans", "instrumentation_library_spans")
_REQUEST_KEYS = _BATCH_KEYS + json_logs.BATCH_KEYS
_OTHER_SIGNALS = (*json_logs.BATCH_KEYS, "resourceMetrics", "resourceProfiles", "resource_metrics")
_HEX_DIGITS = b"0123456789abcdef"

_Time = Annotated[int, Meta(ge=0, le=LATEST_NS)]
_Id = Annotated[str, Meta(min_length=1)]


class _Message(Struct, rename="camel", frozen=True, gc=False):
    pass


class _Value(_Message, frozen=True, forbid_unknown_fields=True):
    string_value: str | None = None
    int_value: Annotated[int, Meta(ge=-(2**63), le=LATEST_NS)] | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: Any = None
    kvlist_value: Any = None
    bytes_value: str | None = None


class _Pair(_Message, frozen=True):
    key: str
    value: _Value


class _Event(_Message, frozen=True):
    time_unix_nano: _Time
    name: _Id
    attributes: tuple[_Pair, ...] = ()


class _Link(_Message, frozen=True):
    trace_id: str
    span_id: str
    attributes: tuple[_Pair, ...] = ()


class _Status(_Message, frozen=True):
    code: int | str = 0
    message: str = ""


class _Span(_Message, frozen=True, kw_only=True):
    # In the order in which they are usually written, which msgspec finds soonest.
    trace_id: _Id
    span_id: _Id
    parent_span_id: str | None = None
    name: str = ""
    kind: int | str = 0
    start_time_unix_nano: _Time
    end_time_unix_nano: _Time
    attributes: tuple[_Pair, ...] = ()
    status: _Status = _Status()
    events: tuple[_Event, ...] = ()
    links: tuple[_Link, ...] = ()
    dropped_attributes_count: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class _Scope(_Message, frozen=True):
    name: str = ""
    version: str = ""


class _ScopeSpans(_Message, frozen=True):
    spans: list[_Span]
    scope: _Scope = _Scope()


class _Resource(_Message, frozen=True):
    attributes: tuple[_Pair, ...] = ()


class _Batch(_Message, frozen=True):
    scope_spans: list[_ScopeSpans]
    resource: _Resource = _Resource()


class _Document(_Message, frozen=True):
    resource_spans: list[_Batch]
    # A document that also holds logs is not regular.
    resource_logs: None = None


class _SkimmedSpan(_Message, frozen=True):
    trace_id: _Id


class _SkimmedScope(_Message, frozen=True):
    spans: list[_SkimmedSpan]


class _SkimmedBatch(_Message, frozen=True):
    scopes: list[_SkimmedScope] = field(name="scopeSpans")


class _SkimmedDocument(_Message, frozen=True):
    batches: list[_SkimmedBatch] = field(name="resourceSpans")
    resource_logs: None = None


# Not strict, since OTLP writes 64-bit integers as strings.
_decode_document = msgspec.json.Decoder(_Document, strict=False).decode
_skim_document = msgspec.json.Decoder(_SkimmedDocument).decode
_trace_id = lru_cache(maxsize=4096)(normal_trace_id)
_parent_id = lru_cache(maxsize=4096)(normal_parent_id)
_kind = lru_cache(maxsize=64)(span_kind)
_status = lru_cache(maxsize=64)(status_code)


def decode_otlp_json(data: bytes, limits: Limits) -> Decoded:
    """One export request of spans or logs. `skipped` counts those that were rejected."""
    decoding = Decoding(limits)
    if not read_well_formed(data, decoding):
        try:
            document = parse_json(data)
        except ValueError as error:
            raise InputError(f"not valid JSON: {error}") from None
        except RecursionError:
            raise LimitError(f"the JSON is {decoding.too_deep}") from None
        if not isinstance(document, dict) or not isinstance(first_of(document, *_REQUEST_KEYS) or [], list):
            raise InputError("not an OTLP request: expected an object with a `resourceSpans` or `resourceLogs` list")
        read(document, decoding)
    return decoding.result()


def read_well_formed(data: bytes | memoryview, decoding: Decoding) -> bool:
    """The fast way. False, with nothing read, for anything but a regular OTLP document."""
    try:
        decoding.spans += _skim(data) if decoding.skim else _convert(_decode_document(data), decoding.limits.nesting)
    except (msgspec.DecodeError, UnicodeError, RecursionError, TooDeepError):
        return False
    decoding.recognised = True
    return True


def _skim(data: bytes | memoryview) -> list[Span]:
    ids = {span.trace_id for batch in _skim_document(data).batches for scope in batch.scopes for span in scope.spans}
    return [Span(_trace_id(trace_id), "", None, "", 0, 0) for trace_id in ids]


def _convert(document: _Document, levels: int) -> list[Span]:
    spans: list[Span] = []
    for batch in document.resource_spans:
        resource = _attributes(batch.resource.attributes, levels)
        for group in batch.scope_spans:
            _convert_spans(group.spans, origin_of(resource, group.scope.name, group.scope.version), levels, spans)
    return spans


def _convert_spans(records: list[_Span], origin: Origin, levels: int, spans: list[Span]) -> None:
    """Neighbours mostly share their trace and parent, and comparing those is quicker than looking them up."""
    written_trace = trace_id = ""
    written_parent = parent_id = None
    are_plain = _are_normal([span.span_id for span in records])
    for span in records:
        if span.trace_id != written_trace:
            written_trace, trace_id = span.trace_id, _trace_id(span.trace_id)
        if span.parent_span_id != written_parent:
            written_parent, parent_id = span.parent_span_id, _parent_id(span.parent_span_id)
        spans.append(
            Span(
                trace_id,
                span.span_id if are_plain else normal_span_id(span.span_id),
                parent_id,
                shared(span.name),
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                _attributes(span.attributes, levels),
                origin,
                _kind(span.kind),
                _status(span.status.code),
                span.status.message,
                _events(span.events, levels) if span.events else (),
                _links(span.links, levels) if span.links else (),
                span.dropped_attributes_count,
            )
        )


def _are_normal(span_ids: list[str]) -> bool:
    """Checks them all at once."""
    return set(map(len, span_ids)) == {SPAN_DIGITS} and not "".join(span_ids).encode().translate(None, _HEX_DIGITS)


def _attributes(pairs: tuple[_Pair, ...], levels: int) -> dict[str, Any]:
    attributes = {}
    for pair in pairs:
        value = pair.value
        attributes[shared(pair.key)] = (
            value.string_value or value.int_value or value.double_value or _rarer_value(value, levels)
        )
    return attributes


def _rarer_value(value: _Value, levels: int) -> Any:
    for scalar in (value.double_value, value.bool_value, value.int_value, value.string_value):
        if scalar is not None:
            return scalar
    for kind, content in (("array", value.array_value), ("kvlist", value.kvlist_value), ("bytes", value.bytes_value)):
        if content is not None:
            return typed_value(kind, content, levels)
    return None


def _events(events: tuple[_Event, ...], levels: int) -> tuple[Event, ...]:
    return tuple(Event(shared(one.name), one.time_unix_nano, _attributes(one.attributes, levels)) for one in events)


def _links(links: tuple[_Link, ...], levels: int) -> tuple[Link, ...]:
    return tuple(
        Link(_trace_id(one.trace_id), normal_span_id(one.span_id), _attributes(one.attributes, levels)) for one in links
    )


def matches(record: dict[str, Any]) -> bool:
    return any(isinstance(record.get(key), list) for key in _BATCH_KEYS + _SCOPE_KEYS + _OTHER_SIGNALS)


def read(record: dict[str, Any], decoding: Decoding) -> None:
    """A whole document or one batch. Metrics, which the Collector may write to the same file, give nothing."""
    json_logs.read(record, decoding)
    for batch in items(first_of(record, *_BATCH_KEYS)) or [record]:
        if not isinstance(batch, dict):
            decoding.skip(Damage.RECORD, "a batch of spans is not an object")
            continue
        try:
            resource = attribute_map(mapping(batch.get("resource")).get("attributes"), decoding.limits.nesting)
        except (TooDeepError, RecursionError):
            decoding.skip(Damage.RECORD, decoding.too_deep)
            continue
        for group in map(mapping, items(first_of(batch, *_SCOPE_KEYS))):
            scope = mapping(first_of(group, "scope", "instrumentationLibrary", "instrumentation_library"))
            _read_spans(group.get("spans"), origin_of(resource, scope.get("name"), scope.get("version")), decoding)


def _read_spans(rows: object, origin: Origin, decoding: Decoding) -> None:
    for row in rows if isinstance(rows, list) else [rows] if rows else []:
        decoding.add(flat.read_span, mapping(row), decoding, origin)
