import gzip

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from agenttop.config.limits import Limits
from agenttop.config.sources import Connection
from agenttop.model.errors import SourceError
from agenttop.sources.receiver import Receiver
from agenttop.sources.sinks.push import push_spans
from tests.sources.servers import UI_PAGE, Answer, recorded
from tests.support import span, written

SPANS = [span(f"step {number}", number, number + 1) for number in range(600)]


@pytest.mark.parametrize("path", ["", "/v1/traces"])
def test_spans_arrive_whole_in_requests_of_a_usual_size(running, sink, path):
    receiver = running(Receiver("127.0.0.1:0", None, Limits(request_mb=4), token="sesame"))
    spans = [*SPANS, *(span("large", 0, 1, None, {"prompt": "x" * 1_000_000}) for _ in range(6))]
    connection = Connection(headers={"Authorization": "Bearer sesame"})
    pushed = push_spans(spans, f"http://{receiver.http_address}{path}", connection)
    assert (pushed.accepted, pushed.rejected) == (606, 0)
    assert [(one.span_id, one.attributes) for one in sink.spans] == [(one.span_id, one.attributes) for one in spans]


def test_rejected_spans_are_counted(serve):
    partial = ExportTraceServiceResponse(partial_success={"rejected_spans": 2, "error_message": "too old"})
    answers = [Answer(200, partial.SerializeToString()), recorded("otlp-protobuf-ok", "3.0.2")]
    pushed = push_spans(SPANS, serve({"/v1/traces": answers}).url)
    assert (pushed.accepted, pushed.rejected, pushed.messages) == (598, 2, ("too old",))


def test_a_failure_says_why_and_how_far_the_push_got(serve):
    answers = [recorded("otlp-protobuf-ok", "3.0.2"), recorded("otlp-rate-limited", "3.0.2")]
    with pytest.raises(SourceError, match=r"RATE_LIMITED.*512 spans had been accepted"):
        push_spans(SPANS, serve({"*": answers}).url, Connection(retries=0))


def test_a_web_page_is_no_acknowledgement(serve):
    with pytest.raises(SourceError, match="HTML"):
        push_spans(SPANS, serve({"*": UI_PAGE}).url)


def test_spans_rejected_in_a_json_answer_are_counted(serve):
    answers = [Answer(200, b'{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "old"}}'), Answer(200, b"{}")]
    pushed = push_spans(SPANS, serve({"/v1/traces": answers}).url)
    assert (pushed.accepted, pushed.rejected, pushed.messages) == (598, 2, ("old",))


def test_a_token_that_the_endpoint_repeats_is_not_printed(serve):
    warning = ExportTraceServiceResponse(partial_success={"error_message": "key hunter2 expires soon"})
    url = serve({"*": Answer(200, warning.SerializeToString())}).url
    pushed = push_spans(SPANS, url, Connection(headers={"Authorization": "Bearer hunter2"}))
    assert pushed.messages == ("key *** expires soon",)


@pytest.mark.parametrize(("status", "requests"), [(500, 1), (400, 1), (502, 2), (503, 2), (429, 2)])
def test_only_what_otlp_allows_is_sent_again(serve, status, requests):
    stub = serve({"*": Answer(status)})
    with pytest.raises(SourceError):
        push_spans(SPANS[:1], stub.url, Connection(retries=1))
    assert len(stub.requests) == requests


def test_a_batch_that_is_too_large_is_split_and_only_a_span_that_never_fits_is_lost(serve):
    taken = []

    def take(request):
        if len(body := gzip.decompress(request.body)) > 3000:
            return Answer(413)
        taken.extend(
            one.name for one in ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
        )
        return Answer(200)

    pushed = push_spans(
        [*SPANS[:300], span("large", 0, 1, None, {"a": "x" * 4000}), *SPANS[300:]], serve({"*": take}).url
    )

    assert (pushed.accepted, pushed.rejected, taken) == (600, 1, [one.name for one in SPANS])


def test_export_follows_opentelemetrys_variables(cli, serve, tmp_path, monkeypatch):
    stub, path = serve({"*": Answer(200)}), written(tmp_path, SPANS[0])

    def sent(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", value)
        assert cli("export", path, "--endpoint", stub.url).code == 0
        return [stub.requests[-1].headers.get(name) for name in ("authorization", "x-team", "content-encoding")]

    assert sent(HEADERS="Authorization=Basic%20YQ==, x-team = a b,") == ["Basic YQ==", "a b", "gzip"]
    assert sent(TRACES_HEADERS="x-team=c", COMPRESSION="none") == [None, "c", None]
    assert sent(ENDPOINT="https://vendor.example") == [None, None, None]


def test_a_malformed_header_variable_is_named_but_not_printed(cli, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hunter2")
    finished = cli("export", written(tmp_path, SPANS[0]), "--endpoint", serve({}).url)
    assert (finished.code, "OTEL_EXPORTER_OTLP_HEADERS" in finished.err, "hunter2" in finished.err) == (2, True, False)
