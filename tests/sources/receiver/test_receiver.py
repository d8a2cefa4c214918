import gzip
import json
import socket
import zlib

import grpc
import httpx
import pytest
import zstandard
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from agenttop.config.limits import Limits
from agenttop.model.errors import InputError
from agenttop.sources.receiver import Receiver, intake
from agenttop.sources.receiver.listening import HostPort, PortInUseError
from tests.sources.servers import PUSHED, ZEROS, free_ports

ANY_PORT = "127.0.0.1:0"
JSON = "application/json"
PROTOBUF = "application/x-protobuf"
PUSHED_SPANS = 13
CLIENT = httpx.Client(trust_env=False, timeout=30)


def one_span(name="work"):
    span = {"trace_id": b"t" * 16, "span_id": b"s" * 8, "name": name, "start_time_unix_nano": 1790 * 10**15}
    span["end_time_unix_nano"] = span["start_time_unix_nano"] + 1
    return ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": [span]}]}]).SerializeToString()


def post(receiver, body, content_type=PROTOBUF, path="/v1/traces", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"content-type": content_type}
    return CLIENT.post(f"http://{receiver.http_address}{path}", content=body, headers=headers)


def call(receiver, body, **options):
    """The error, or None."""
    with grpc.insecure_channel(str(receiver.grpc_address)) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        return export.future(body, timeout=30, **options).exception()


@pytest.fixture
def receiver(running):
    return running(Receiver(ANY_PORT, ANY_PORT, Limits(request_mb=1)))


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_real_sdk_is_received(receiver, sink, protocol):
    if protocol == "http":
        exporter = HttpExporter(f"http://{receiver.http_address}/v1/traces")
    else:
        exporter = GrpcExporter(str(receiver.grpc_address), insecure=True, compression=grpc.Compression.Gzip)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with provider.get_tracer("test").start_as_current_span("plan", attributes={"step": 3}) as sent:
        pass
    provider.shutdown()
    assert [(span.trace_id, span.name, span.attributes) for span in sink.spans] == [
        (f"{sent.get_span_context().trace_id:032x}", "plan", {"step": 3})
    ]


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstandard.compress)],
)
def test_both_bodies_are_read_in_each_encoding_and_answered_in_kind(receiver, sink, encoding, compress):
    as_json = post(receiver, compress(PUSHED.read_bytes()), f"{JSON}; charset=utf-8", content_encoding=encoding)
    as_protobuf = post(receiver, compress(one_span()), content_encoding=encoding)
    assert (as_json.status_code, as_json.headers["content-type"], as_json.content) == (200, JSON, b"{}")
    assert (as_protobuf.status_code, as_protobuf.headers["content-type"], as_protobuf.content) == (200, PROTOBUF, b"")
    assert len(sink.spans) == PUSHED_SPANS + 1


def test_an_empty_request_succeeds(receiver):
    assert [post(receiver, b"").status_code, post(receiver, b"{}", JSON).status_code] == [200, 200]
    assert call(receiver, b"") is None


def test_a_span_that_cannot_be_kept_is_reported_as_rejected(receiver, sink):
    document = json.loads(PUSHED.read_bytes())
    del document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["startTimeUnixNano"]
    del document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"]
    answer = post(receiver, json.dumps(document), JSON).json()
    assert (int(answer["partialSuccess"]["rejectedSpans"]), len(sink.spans)) == (1, PUSHED_SPANS - 1)


@pytest.mark.parametrize(
    ("status", "body", "options"),
    [
        (400, b"\xff\xff", {}),
        (400, b"not gzip", {"content_encoding": "gzip"}),
        (413, bytes(2**21), {}),
        (413, gzip.compress(bytes(2**21)), {"content_encoding": "gzip"}),
        (413, [bytes(2**19)] * 4, {}),
        (415, b"", {"content_encoding": "snappy"}),
        (404, b"", {"path": "/"}),
    ],
    ids=["garbage", "bad gzip", "large", "inflates", "chunked", "snappy", "wrong path"],
)
def test_a_bad_request_gets_a_status_message_and_shows_as_a_warning(receiver, status, body, options):
    response = post(receiver, body, **options)
    message = Status.FromString(response.content).message
    assert response.status_code == status
    assert message
    assert message in receiver.status().warnings[0]
    assert receiver.status().problem is None
    assert receiver.status().skipped == 1


def test_other_types_methods_and_signals_are_told_apart(receiver):
    assert post(receiver, b"x", "text/plain").status_code == 415
    assert post(receiver, b"{", JSON).json()["message"]
    assert CLIENT.get(f"http://{receiver.http_address}/v1/traces").status_code == 405
    assert "only traces" in post(receiver, b"{}", JSON, "/v1/metrics").json()["partialSuccess"]["errorMessage"]


def test_grpc_refuses_garbage_and_what_inflates_past_the_limit(receiver, sink):
    assert call(receiver, b"\xff\xff").code() is grpc.StatusCode.INVALID_ARGUMENT
    large = call(receiver, one_span("x" * 2**21), compression=grpc.Compression.Gzip)
    assert (large.code(), sink.spans) == (grpc.StatusCode.RESOURCE_EXHAUSTED, [])


def test_grpc_takes_more_than_its_librarys_default_size(running):
    assert call(running(Receiver(None, ANY_PORT)), one_span("x" * 5 * 2**20)) is None


def test_an_endless_request_limit_is_no_limit(running, sink):
    receiver = running(Receiver(ANY_PORT, ANY_PORT, Limits(request_mb=float("inf"))))
    assert (post(receiver, one_span()).status_code, len(sink.spans)) == (200, 1)


def test_what_the_sink_refuses_is_never_acknowledged(receiver, sink, monkeypatch):
    monkeypatch.setattr(intake, "_PATIENCE_S", 0.05)
    sink.accepting = False
    response, error = post(receiver, one_span()), call(receiver, one_span())
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert error.code() is grpc.StatusCode.UNAVAILABLE
    retry = RetryInfo()
    Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"]).details[0].Unpack(retry)
    assert retry.retry_delay.seconds == 1
    sink.accepting = True
    assert (post(receiver, one_span()).status_code, sink.names) == (200, ["work"])


def test_a_token_guards_every_route(running, sink):
    receiver = running(Receiver(ANY_PORT, ANY_PORT, token="sesame", verdict=lambda trace_id: {}))
    for wrong in ("", "Bearer", "Bearer sesam", "Basic sesame", "Bearer sésame".encode()):
        assert post(receiver, one_span(), authorization=wrong).status_code == 401
    assert CLIENT.get(f"http://{receiver.http_address}/v1/verdict/1").status_code == 401
    assert (call(receiver, one_span()).code(), sink.spans) == (grpc.StatusCode.UNAUTHENTICATED, [])
    assert post(receiver, one_span(), authorization="bearer sesame").status_code == 200
    assert call(receiver, one_span(), metadata=[("authorization", "Bearer sesame")]) is None


def test_a_verdict_is_asked_for_by_the_padded_id(running):
    receiver = running(Receiver(ANY_PORT, None, verdict=lambda trace_id: {"verdict": "halt", "trace_id": trace_id}))
    answer = CLIENT.get(f"http://{receiver.http_address}/v1/verdict/{ZEROS.lstrip('0').upper()}").json()
    assert answer == {"verdict": "halt", "trace_id": ZEROS}


def test_a_port_in_use_is_a_clear_error_and_leaves_nothing_listening(receiver, sink):
    [free] = free_ports(1)
    for second in (Receiver(str(receiver.http_address), None), Receiver(str(free), str(receiver.grpc_address))):
        with pytest.raises(PortInUseError, match="the port is in use"):
            second.start(sink)
    socket.create_server(("127.0.0.1", free)).close()


def test_only_an_explicit_host_leaves_loopback():
    assert {HostPort.parse(text).host for text in ("4318", ":4318", "localhost:4318")} == {"127.0.0.1"}
    assert (Receiver().http_address, Receiver().grpc_address) == (("127.0.0.1", 4318), ("127.0.0.1", 4317))
    assert HostPort.parse("[::1]:1") == ("::1", 1)
    with pytest.raises(InputError, match="HOST:PORT"):
        HostPort.parse("localhost")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(content_type=st.sampled_from([JSON, PROTOBUF]), at=st.floats(0, 1), cut=st.integers(0, 9), junk=st.binary())
def test_a_damaged_request_is_taken_or_refused_but_never_fails(receiver, content_type, at, cut, junk):
    whole = PUSHED.read_bytes() if content_type == JSON else one_span()
    position = int(at * len(whole))
    assert post(receiver, whole[:position] + junk + whole[position + cut :], content_type).status_code in (200, 400)


def test_a_sink_that_fails_is_no_acknowledgement_and_shows_as_a_warning():
    receiver = Receiver(ANY_PORT, ANY_PORT)
    receiver.start(lambda spans: 1 / 0)
    try:
        assert post(receiver, one_span()).status_code == 500
        assert call(receiver, one_span()).code() is grpc.StatusCode.INTERNAL
        assert "ZeroDivisionError" in receiver.status().warnings[0]
    finally:
        receiver.stop()
