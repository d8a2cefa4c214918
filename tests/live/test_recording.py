"""A replay gives what the live run got, with log records too."""

import gzip
import json

import grpc
import httpx
import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from agenttop.config.limits import Limits
from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.live.requests import GetSpans
from agenttop.live.service import LiveService, ServicePlan
from agenttop.model.span import NS_PER_S
from agenttop.sources.feeds.recording import recorded_batches, stamped
from agenttop.sources.files.load import load_spans, load_traces
from agenttop.sources.receiver import Receiver
from agenttop.sources.sinks.recorder import Recorded
from tests.live.fleet import ROOT, Watched, fruitful, post, repeated, steps, trace_id, written
from tests.support import DATA, EPOCH_NS, at, tool

RECOVERS = [*repeated(3), *fruitful(1, name="list")]


@pytest.fixture
def recorded(tmp_path):
    """A receiver that records, its service, the alerts so far and the recording."""
    alerts, path, receiver = [], tmp_path / "recording.jsonl", Receiver("0", "0")
    service = LiveService(ServicePlan(settings=Settings()), alerts.append)
    service.start(Recorded(receiver, path))
    yield receiver, service, alerts, path
    service.stop()


def verdicts(finished):
    return [(alert["trace_id"], alert["verdict"]) for alert in map(json.loads, finished.out.splitlines())]


@pytest.mark.parametrize("speed", ["inf", "20"])
def test_a_replay_gives_the_verdicts_of_the_live_run(recorded, cli, speed):
    receiver, service, alerts, path = recorded
    for span in steps(RECOVERS, 1):
        post(receiver.http_address, [span])
    post(receiver.http_address, steps(RECOVERS, 2))
    service.stop()
    path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes()))

    live = [(alert.trace_id, alert.verdict) for alert in alerts]

    assert live == [(trace_id(1), "halt"), (trace_id(2), "continue")]
    for each in (path, path.with_suffix(".gz")):
        assert verdicts(cli("watch", "--replay", each, "--speed", speed, "--json")) == live


@pytest.mark.parametrize("flags", [[], ["--speed", "inf", "--replay"]], ids=["finished", "replayed"])
def test_a_file_with_no_times_of_arrival_is_judged_step_by_step(cli, tmp_path, flags):
    path = written(tmp_path / "spans.jsonl", steps(RECOVERS))

    assert verdicts(cli("watch", "--json", *flags, path)) == [(trace_id(1), "halt")]


def test_a_replay_goes_by_when_spans_came_and_passes_over_a_damaged_line(cli, tmp_path):
    first, second = (encode_otlp_json(steps(fruitful(1, n), first=n)) for n in range(2))
    lines = [stamped(first, EPOCH_NS), b'{"resourceSp\n', stamped(second, EPOCH_NS + 400 * NS_PER_S)]
    (tmp_path / "late.jsonl").write_bytes(b"".join(lines))

    finished = cli("watch", "--replay", tmp_path / "late.jsonl", "--speed", "inf", "--json")

    assert (finished.json["rule"], "skipped 1 unreadable line" in finished.err) == ("stalled", True)


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_log_records_join_their_spans_before_or_after_them_and_are_recorded(recorded, protocol):
    receiver, service, _, path = recorded
    spans = steps(fruitful(1))

    def send(span):
        ids = {"trace_id": bytes.fromhex(span.trace_id), "span_id": bytes.fromhex(span.span_id)}
        record = {"time_unix_nano": at(1), "event_name": "note", **ids}
        body = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}]).SerializeToString()
        if protocol == "http":
            headers = {"content-type": "application/x-protobuf"}
            httpx.post(f"http://{receiver.http_address}/v1/logs", content=body, headers=headers).raise_for_status()
        else:
            with grpc.insecure_channel(str(receiver.grpc_address)) as channel:
                channel.unary_unary("/opentelemetry.proto.collector.logs.v1.LogsService/Export")(body, timeout=30)

    send(spans[0])
    post(receiver.http_address, spans)
    send(spans[1])

    assert [len(span.events) for span in service.ask(GetSpans(trace_id(1))).spans] == [1, 1]
    assert len(load_spans([path], Settings()).logs) == 2


@pytest.mark.parametrize("setup", ["codex", "gemini-cli", "claude-code"])
@pytest.mark.parametrize(("scenario", "halts"), [("loop", ["loop"]), ("normal", [])])
def test_coding_agents_that_loop_are_halted_in_a_replay_and_the_others_are_not(cli, setup, scenario, halts):
    path = DATA / "agents" / setup / f"{scenario}.otlp.jsonl.gz"

    finished = cli("watch", "--replay", path, "--speed", "inf", "--json")

    assert [
        alert["rule"] for alert in map(json.loads, finished.out.splitlines()) if alert["verdict"] == "halt"
    ] == halts
    assert "cannot be seen" not in finished.err


@pytest.mark.parametrize(
    ("name", "verdicts"), [("codex/loop", ["halt"]), ("codex/normal", []), ("litellm-proxy/normal", [])]
)
def test_arguments_that_come_after_their_call_neither_excuse_a_loop_nor_count_as_unrecorded(name, verdicts):
    watched = Watched()

    with gzip.open(DATA / "agents" / f"{name}.otlp.jsonl.gz") as requests:
        for request in requests:
            decoded = decode_otlp_json(request, Limits())
            watched.feed(decoded.spans, logs=decoded.logs)

    assert ([alert.verdict for alert in watched.alerts], watched.notices) == (verdicts, [])


def test_a_run_whose_arguments_never_come_is_said_to_be_unseen_once_it_could_be_looping():
    calls = [tool("search", start, start + 500, ROOT, trace_id=trace_id(1)) for start in (0, 1000, 2000)]
    watched = Watched().feed(calls[:2])
    assert watched.notices == []

    assert "cannot be seen" in watched.feed(calls[2:]).notices[0]


def test_a_loop_that_only_late_log_records_show_is_halted_when_they_come():
    recording = load_spans([DATA / "agents" / "codex" / "loop.otlp.jsonl.gz"], Settings())
    watched = Watched().feed(recording.spans)
    assert watched.fired == []

    assert watched.feed([], logs=recording.logs).fired == ["loop"]


@pytest.mark.parametrize("name", ["codex/loop", "codex/ratelimit", "opencode/normal", "litellm-proxy/normal"])
def test_a_run_that_arrives_bit_by_bit_ends_as_one_that_is_read_whole(name):
    path, whole, live = DATA / "agents" / f"{name}.otlp.jsonl.gz", Watched(), Watched()

    whole.review(load_traces([path], Settings()).traces)
    for batch in recorded_batches(str(path), Settings(), print):
        live.take(batch)

    def figures(view):
        calls = [
            (each.name, each.calls, each.errors, each.retries) for each in (*view.signals.tools, *view.signals.models)
        ]
        return view.tokens, view.span_count, view.roster.states, calls

    assert figures(live.view) == figures(whole.view)
