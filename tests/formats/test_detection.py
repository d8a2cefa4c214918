import gzip
import json

import pytest

from agenttop.config.limits import Limits
from agenttop.formats.decoder import Decoder
from agenttop.model.errors import InputError
from tests.formats import samples
from tests.formats.samples import FILES, TEXTS, TRACE, TRUTH, facts, read


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_spans(name):
    decoded = read(FILES[name])
    assert facts(decoded.spans) == TRUTH
    assert {span.trace_id for span in decoded.spans} == {TRACE}
    assert decoded.problems == ()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [1, 7, 100])
def test_the_size_of_the_pieces_changes_nothing(name, size):
    data, decoder = FILES[name], Decoder(Limits())
    spans = [span for start in range(0, len(data), size) for span in decoder.feed(data[start : start + size])]
    assert facts(spans + decoder.finish()) == TRUTH
    assert decoder.problems == ()


@pytest.mark.parametrize("name", ["otlp lines", "python console", "collector protobuf", "collector zstd json", "csv"])
def test_a_followed_file_gives_each_record_once_it_is_complete(name):
    data, decoder = FILES[name], Decoder(Limits(), endless=True)
    assert facts(decoder.feed(data[:-9])) == TRUTH[:1]
    assert facts(decoder.feed(data[-9:])) == TRUTH[1:]


@pytest.mark.parametrize("name", ["otlp", "otlp lines", "jaeger", "python console", "node console", "csv"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_line_ends_and_blank_lines_change_nothing(name, encoding):
    data = ("\n\n" + TEXTS[name] + "\n\n").replace("\n", "\r\n").encode(encoding)
    for stored in (data, gzip.compress(data)):
        decoded = read(stored)
        assert (facts(decoded.spans), decoded.problems) == (TRUTH, ())


def test_documents_may_follow_each_other_on_one_line():
    assert facts(read(samples.OTLP_LINES.replace("\n", "").encode()).spans) == TRUTH


def test_logs_and_metrics_in_a_collector_file_are_passed_over():
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    record = {"time_unix_nano": 5, "body": {"string_value": "hi"}, "span_id": bytes(8)}
    logs = LogsData(resource_logs=[{"scope_logs": [{"log_records": [record]}]}]).SerializeToString()
    as_json = '{"resourceLogs":[{"scopeLogs":[]}]}\n{"resourceMetrics":[]}\n' + samples.OTLP_LINES
    for data in (as_json.encode(), samples.prefixed([logs, *samples.rows(samples.protobuf)])):
        decoded = read(data)
        assert (facts(decoded.spans), decoded.problems) == (TRUTH, ())


def test_tempos_v2_protobuf_wrapper_is_opened_and_partial_is_reported():
    inner = samples.protobuf(*TRUTH[0])
    decoded = read(bytes([0x0A, len(inner)]) + inner + b"\x12\x00\x18\x01")
    assert facts(decoded.spans) == TRUTH[:1]
    assert "only part" in decoded.problems[0]


@pytest.mark.parametrize("answer", [b"", b"{}", b"[]", b'{"data":[]}', b'{"trace":{},"metrics":{}}', b'{"batches":[]}'])
def test_an_empty_answer_has_no_spans(answer):
    assert read(answer).spans == []


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (b'{"users": [], "page": 1}', "keys users, page"),
        (json.dumps([{"city": "Oslo"}]).encode(), "array of objects with the keys city"),
        (b"<!DOCTYPE html><html>", "HTML page"),
        (b"PK\x03\x04 and so on", "zip archive"),
        (bytes(range(200, 0, -1)), "binary data"),
        (b"hello there\n", "hello there"),
        (b'{\n  "a": 1,\n}', "not valid JSON.* at line [23]"),
    ],
)
def test_other_data_is_described_beside_what_is_supported(data, found):
    with pytest.raises(InputError, match=f"{found}.*reads OTLP"):
        read(data)
