"""Log records in files, alone and beside spans."""

import gzip
import json
import struct

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from agenttop.config.limits import Limits
from agenttop.config.settings import Settings
from agenttop.formats.decoder import decode
from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_logs_json
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.formats.otlp.protobuf_reader import decode_otlp_logs
from agenttop.model.assembly import in_start_order
from agenttop.model.errors import InputError
from agenttop.model.logs import LogRecord
from agenttop.model.span import Origin
from agenttop.sources.files.load import load_spans, load_traces, stream_traces
from tests.support import DATA, TRACE_ID, at, span

SPAN_ID = "00f067aa0ba902b7"


def text(value):
    return {"string_value": value}


def protobuf(**fields):
    return LogsData(
        resource_logs=[{"scope_logs": [{"scope": {"name": "s"}, "log_records": [fields]}]}]
    ).SerializeToString()


def as_json(*records):
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).encode()


def test_a_protobuf_record_is_read_from_a_request_and_from_both_kinds_of_file():
    ids = {"trace_id": bytes.fromhex(TRACE_ID), "span_id": bytes.fromhex(SPAN_ID)}
    data = protobuf(observed_time_unix_nano=at(5), event_name="gen_ai.choice", body=text("Hello there"), **ids)
    expected = [LogRecord("gen_ai.choice", at(5), {"log.body": "Hello there"}, TRACE_ID, SPAN_ID, Origin(scope="s"))]

    assert decode_otlp_logs(data, Limits()).logs == expected
    assert decode(data, Limits()).logs == expected
    assert decode(struct.pack(">I", len(data)) + data, Limits()).logs == expected


def test_a_metric_is_no_log_record():
    metrics = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "tokens", "unit": "1"}]}]}])

    assert decode(metrics.SerializeToString(), Limits()).logs == []


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"eventName": "event src/a.rs:7", "attributes": [{"key": "event.name", "value": text("codex.x")}]}, "codex.x"),
        ({"body": text("claude_code.x"), "attributes": [{"key": "event.name", "value": text("x")}]}, "claude_code.x"),
        ({"body": text("It rains")}, "log"),
    ],
)
def test_the_name(record, name):
    assert [log.name for log in decode_otlp_json(as_json(record), Limits()).logs] == [name]


def test_empty_ids_are_none_and_a_bad_record_costs_only_itself():
    decoded = decode_otlp_json(as_json(7, {"traceId": "0" * 32, "spanId": "", "timeUnixNano": "x"}), Limits())

    assert (decoded.logs, decoded.skipped) == ([LogRecord("log", 0)], 1)


@pytest.mark.parametrize("name", ["claude-code/normal", "gemini-cli/normal", "anthropic-otel-events/normal"])
def test_encoding_loses_nothing(name):
    logs = load_spans([DATA / "agents" / f"{name}.otlp.jsonl.gz"], Settings()).logs

    assert logs and decode_otlp_json(encode_otlp_logs_json(logs), Limits()).logs == logs


@pytest.mark.parametrize("name", ["gemini-cli/normal", "anthropic-otel-events/normal"])
@pytest.mark.parametrize("logs_file", ["a.jsonl", "z.jsonl"])
def test_logs_in_a_file_of_their_own_give_the_same_traces_loaded_or_streamed(tmp_path, name, logs_file):
    recording = DATA / "agents" / f"{name}.otlp.jsonl.gz"
    for line in gzip.decompress(recording.read_bytes()).splitlines(keepends=True):
        with (tmp_path / (logs_file if b'"resourceLogs"' in line[:20] else "m.jsonl")).open("ab") as file:
            file.write(line)
    expected = load_traces([recording], Settings())

    assert any(span.events for trace in expected.traces for span in trace.spans)
    assert load_traces([tmp_path], Settings()) == expected
    assert in_start_order(stream_traces([tmp_path], Settings())) == expected.traces


def test_one_document_may_hold_both(tmp_path):
    both = json.loads(encode_otlp_json([span("a", 0, 9, span_id=SPAN_ID)]))
    both |= json.loads(encode_otlp_logs_json([LogRecord("x", at(1), {}, TRACE_ID, SPAN_ID)]))
    (tmp_path / "both.json").write_text(json.dumps(both))

    (trace,) = stream_traces([tmp_path], Settings())

    assert [event.name for event in trace.spans[0].events] == ["x"]


def test_logs_that_tell_of_no_call_ask_for_the_traces(tmp_path):
    (tmp_path / "app.json").write_bytes(as_json({"body": text("Started")}))

    with pytest.raises(InputError, match=r"app\.json: no spans, only 1 log record"):
        load_traces([tmp_path / "app.json"], Settings())
