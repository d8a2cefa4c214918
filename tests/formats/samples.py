"""One small trace, written out by hand in each format: a 2 s agent over a failed 0.5 s tool call."""

import gzip
import json

import zstandard
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from agenttop.config.limits import Limits
from agenttop.formats.decoder import decode

TRACE = "0af7651916cd43dd8448eb211c80319c"
ROOT, CHILD = "00f067aa0ba902b7", "b7ad6b7169203331"
S = 10**9
T0 = 1_790_000_000 * S  # 2026-09-21 14:13:20 UTC
# id, parent, name, start, end, failed
TRUTH = [
    (ROOT, None, "agent", T0, T0 + 2 * S, False),
    (CHILD, ROOT, "café", T0 + S // 4, T0 + 3 * S // 4, True),
]


def read(data, **limits):
    return decode(data if isinstance(data, bytes) else json.dumps(data).encode(), Limits(**limits))


def only_span(data):
    [span] = read(data).spans
    return span


def facts(spans):
    return sorted((s.span_id, s.parent_id, s.name, s.start_ns, s.end_ns, s.status.name == "ERROR") for s in spans)


def iso(ns, separator="T", zone="Z"):
    return f"2026-09-21{separator}14:13:{20 + (ns - T0) // S}.{ns % S:09}{zone}"


def rows(write):
    return [write(*fields) for fields in TRUTH]


def otlp_span(id, parent, name, start, end, failed):
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(end)}
    pairs = [{"key": "n", "value": {"intValue": "7"}}]
    ids = {"traceId": TRACE, "spanId": id, "parentSpanId": parent or ""}
    return {**ids, "name": name, **times, "attributes": pairs, "status": {"code": 2} if failed else {}}


def otlp(*spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "lib"}, "spans": list(spans)}]}]}


def protobuf(id, parent, name, start, end, failed):
    ids = {"trace_id": TRACE, "span_id": id, "parent_span_id": parent or ""}
    span = {key: bytes.fromhex(value) for key, value in ids.items()}
    span |= {"name": name, "start_time_unix_nano": start, "end_time_unix_nano": end, "status": {"code": 2 * failed}}
    return TracesData(resource_spans=[{"scope_spans": [{"spans": [span]}]}]).SerializeToString()


def jaeger_span(id, parent, name, start, end, failed):
    references = [{"refType": "CHILD_OF", "traceID": TRACE, "spanID": parent}] if parent else []
    times = {"startTime": start // 1000, "duration": (end - start) // 1000}
    tags = [{"key": "error", "type": "bool", "value": failed}]
    ids = {"traceID": TRACE, "spanID": id.lstrip("0"), "processID": "p1"}
    return {**ids, "operationName": name, "references": references, **times, "tags": tags}


def jaeger(*spans):
    return {"data": [{"traceID": TRACE, "spans": list(spans), "processes": {"p1": {"serviceName": "shop"}}}]}


def zipkin(id, parent, name, start, end, failed):
    times = {"timestamp": start // 1000, "duration": (end - start) // 1000}
    rest = {"localEndpoint": {"serviceName": "shop"}, "tags": {"error": ""} if failed else {}}
    return {"traceId": TRACE, "id": id, "parentId": parent, "name": name, **times, **rest}


def observation(id, parent, name, start, end, failed):
    times = {"startTime": iso(start), "endTime": iso(end)}
    level = "ERROR" if failed else "DEFAULT"
    return {
        "id": id,
        "traceId": TRACE,
        "parentObservationId": parent,
        "type": "SPAN",
        "name": name,
        "level": level,
    } | times


def python_console(id, parent, name, start, end, failed):
    span = {"name": name, "context": {"trace_id": "0x" + TRACE, "span_id": "0x" + id}, "kind": "SpanKind.INTERNAL"}
    span |= {"parent_id": parent and "0x" + parent, "start_time": iso(start), "end_time": iso(end)}
    span |= {"status": {"status_code": "ERROR" if failed else "UNSET"}, "attributes": {}, "events": []}
    return json.dumps(span, indent=4) + "\n"


def node_console(id, parent, name, start, end, failed):
    parent_context = f"{{\n    traceId: '{TRACE}',\n    spanId: '{parent}'\n  }}" if parent else "undefined"
    return f"""{{
  resource: {{
    attributes: {{ 'service.name': 'shop' }}
  }},
  traceId: '{TRACE}',
  parentSpanContext: {parent_context},
  name: '{name}',
  id: '{id}',
  kind: 2,
  timestamp: {start // 1000},
  duration: {(end - start) / 1000},
  attributes: {{ note: "it's: one\\n" +
      'two', deep: [Object] }},
  status: {{ code: {2 * failed} }},
  events: []
}}
"""


def javascript(id, parent, name, start, end, failed):
    context = {"_spanContext": {"traceId": TRACE, "spanId": id}, "parentSpanId": parent}
    return {
        **context,
        "name": name,
        "startTime": divmod(start, S),
        "endTime": divmod(end, S),
        "status": {"code": 2 * failed},
    }


def clickhouse(id, parent, name, start, end, failed):
    row = {"Timestamp": iso(start, " ", ""), "TraceId": TRACE, "SpanId": id, "ParentSpanId": parent or ""}
    return row | {"SpanName": name, "Duration": str(end - start), "StatusCode": "Error" if failed else "Unset"}


def signoz(id, parent, name, start, end, failed):
    row = {"timestamp": iso(start), "trace_id": TRACE, "span_id": id, "parent_span_id": parent or "0" * 16}
    return row | {"name": name, "duration_nano": end - start, "has_error": failed, "attributes_number": {"n": 7}}


def elastic(id, parent, name, start, end, failed):
    source = {
        "@timestamp": iso(T0),
        "timestamp": {"us": start // 1000},
        "trace": {"id": TRACE},
        "parent": {"id": parent},
    }
    source["span" if parent else "transaction"] = {"id": id, "name": name, "duration": {"us": (end - start) // 1000}}
    return {"_id": "x", "_source": source | {"event": {"outcome": "failure" if failed else "success"}}}


def honeycomb(id, parent, name, start, end, failed):
    ids = {"trace.trace_id": TRACE, "trace.span_id": id, "trace.parent_id": parent}
    return {**ids, "name": name, "Timestamp": iso(start), "duration_ms": (end - start) / 1e6, "error": failed}


def datadog(id, parent, name, start, end, failed):
    ids = {"trace_id": int(TRACE, 16), "span_id": int(id, 16), "parent_id": int(parent or "0", 16)}
    return {**ids, "name": name, "start": start, "duration": end - start, "error": int(failed), "meta": {}}


def epoch_seconds(id, parent, name, start, end, failed):
    row = {
        "traceId": TRACE,
        "id": id,
        "parent": parent,
        "operation": name,
        "started_at": start / S,
        "ended_at": end / S,
    }
    return row | {"status": "error" if failed else "ok"}


def nested_tree():
    root, child = rows(lambda id, _, name, start, end, failed: {
        "id": id, "name": name, "start_ms": start // 10**6, "end_ms": end // 10**6, "error": "boom" if failed else None
    })  # fmt: skip
    return {"trace_id": TRACE, "root": root | {"children": [child]}}


def table():
    records = rows(clickhouse)
    return {"meta": [{"name": name} for name in records[0]], "data": [list(row.values()) for row in records]}


def delimited(separator):
    records = rows(honeycomb)
    cells = [
        records[0],
        *(
            ["" if cell is None else str(cell).upper() if cell is False else cell for cell in row.values()]
            for row in records
        ),
    ]
    return "".join(separator.join(map(str, line)) + "\n" for line in cells)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def prefixed(records):
    return b"".join(len(record).to_bytes(4) + record for record in records)


OTLP_LINES = lines(otlp(span) for span in rows(otlp_span))
_GRAFANA = {"batches": [{"instrumentationLibrarySpans": [{"spans": rows(otlp_span)}]}]}

DOCUMENTS = {
    "otlp": otlp(*rows(otlp_span)),
    "array of otlp": [otlp(span) for span in rows(otlp_span)],
    "tempo v2": {"trace": otlp(*rows(otlp_span)), "metrics": {}},
    "grafana": _GRAFANA,
    "otlp as text in an envelope": {"body": json.dumps(otlp(*rows(otlp_span)))},
    "jaeger": jaeger(*rows(jaeger_span)),
    "zipkin": rows(zipkin),
    "zipkin search": [rows(zipkin)],
    "langfuse": {"trace": {"id": TRACE, "observations": rows(observation)}, "observations": rows(observation)},
    "langfuse api": {"data": rows(observation), "meta": {"page": 1}},
    "javascript": rows(javascript),
    "clickhouse": rows(clickhouse),
    "table": table(),
    "signoz": {"trace_id": TRACE, "start_time": iso(T0), "end_time": iso(T0), "name": "run", "spans": rows(signoz)},
    "elastic": {"hits": {"hits": rows(elastic)}},
    "honeycomb": rows(honeycomb),
    "datadog": [rows(datadog)],
    "epoch seconds": rows(epoch_seconds),
    "nested tree": nested_tree(),
}
TEXTS = {name: json.dumps(document, indent=2, ensure_ascii=False) for name, document in DOCUMENTS.items()} | {
    "otlp lines": OTLP_LINES,
    "flat lines": lines(rows(signoz)),
    "python console": "".join(rows(python_console)),
    "node console": "".join(rows(node_console)),
    "csv": delimited(","),
    "tsv": delimited("\t"),
}
FILES = {name: text.encode() for name, text in TEXTS.items()} | {
    "protobuf": b"".join(rows(protobuf)),
    "collector protobuf": prefixed(rows(protobuf)),
    "collector zstd protobuf": prefixed(map(zstandard.compress, rows(protobuf))),
    "collector zstd json": prefixed(zstandard.compress(line.encode()) for line in OTLP_LINES.splitlines()),
    "zstd frames": b"".join(zstandard.compress(prefixed([record])) for record in rows(protobuf)),
    "gzip members": b"".join(gzip.compress(line.encode(), mtime=0) for line in OTLP_LINES.splitlines(keepends=True)),
}
