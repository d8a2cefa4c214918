"""Log records in OTLP's JSON."""

from typing import Any

from agenttop.formats.decoding import Damage, Decoding, TooDeepError
from agenttop.formats.times import in_range, number
from agenttop.formats.values import any_value, attribute_map, first_of, items, mapping, origin_of, shared, text
from agenttop.model.ids import normal_parent_id, normal_trace_id
from agenttop.model.logs import LogRecord, named_fields
from agenttop.model.span import Origin

BATCH_KEYS = ("resourceLogs", "resource_logs")
_SCOPE_KEYS = ("scopeLogs", "scope_logs", "instrumentationLibraryLogs")
_TIME_KEYS = ("timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano")


def read(document: dict[str, Any], decoding: Decoding) -> None:
    levels = decoding.limits.nesting
    for batch in map(mapping, items(first_of(document, *BATCH_KEYS))):
        try:
            resource = attribute_map(mapping(batch.get("resource")).get("attributes"), levels)
        except (TooDeepError, RecursionError):
            decoding.skip(Damage.LOG, decoding.too_deep)
            continue
        for group in map(mapping, items(first_of(batch, *_SCOPE_KEYS))):
            scope = mapping(group.get("scope"))
            origin = origin_of(resource, scope.get("name"), scope.get("version"))
            for row in items(first_of(group, "logRecords", "log_records")):
                if isinstance(row, dict):
                    decoding.add_log(_record, row, origin, levels)
                else:
                    decoding.skip(Damage.LOG, "it is not an object")


def _record(row: dict[str, Any], origin: Origin, levels: int) -> LogRecord:
    name, attributes = named_fields(
        text(first_of(row, "eventName", "event_name")),
        attribute_map(row.get("attributes"), levels),
        any_value(row.get("body"), levels),
    )
    trace_id = normal_trace_id(first_of(row, "traceId", "trace_id"))
    return LogRecord(
        shared(name),
        next(filter(None, (in_range(int(number(row.get(key)) or 0)) for key in _TIME_KEYS)), 0),
        attributes,
        trace_id if trace_id.strip("0") else None,
        normal_parent_id(first_of(row, "spanId", "span_id")),
        origin,
    )
