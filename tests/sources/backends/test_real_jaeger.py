"""Against a running Jaeger. Each test pushes traces of its own, under a service name of its own."""

import json
import time
import uuid

import httpx
import pytest
from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import Origin
from agenttop.sources.backends.backend import AnyOf, Query
from agenttop.sources.feeds.polling import Poller
from tests.sources.jaeger_thrift import push
from tests.sources.servers import (
    AGENT,
    NO_ROUTE,
    PUSHED,
    ROOTLESS,
    TEMPO_VERSIONS,
    ZEROS,
    Answer,
    backend_at,
    candidates,
    eventually,
    tempo_routes,
)
from tests.support import EPOCH_NS, MS, RECORDED, agent, at, chat, span, tool

MINUTE = 60_000
SINCE = ("--since", EPOCH_NS - 10**9, "--until", EPOCH_NS + 3600 * 10**9)


@pytest.fixture
def service():
    return f"service-{uuid.uuid4().hex}"


@pytest.fixture
def client(jaeger):
    with httpx.Client(base_url=jaeger.url, trust_env=False) as opened:
        yield opened


@pytest.fixture
def send(jaeger, service):
    def send(spans):
        spans = [one if one.origin.service else replace(one, origin=origin(service)) for one in spans]
        store(jaeger, json.loads(encode_otlp_json(spans)))

    return send


def origin(service):
    return Origin(service, {"service.name": service})


def store(jaeger, document):
    """Returns once Jaeger has every span: it queues what it accepts."""
    push(document, jaeger.collector)
    spans = [one for batch in document["resourceSpans"] for scope in batch["scopeSpans"] for one in scope["spans"]]
    trace_ids = {one["traceId"] for one in spans}
    with httpx.Client(base_url=jaeger.url, trust_env=False) as client:

        def has_all():
            traces = client.get("/api/traces", params={"traceID": list(trace_ids)}).json()["data"] or []
            stored = {one["spanID"] for trace in traces for one in trace["spans"]}
            return stored >= {one["spanId"] for one in spans}

        eventually(has_all)


def run(start, length, attributes=None, name="support"):
    return agent(name, start, start + length, None, attributes, trace_id=uuid.uuid4().hex)


def assert_same_analysis(left, right, where="report"):
    """Jaeger keeps microseconds, and each sum of times may be off by a few."""
    if isinstance(left, dict):
        assert left.keys() == right.keys(), where
        for key in left.keys() - {"url"}:
            assert_same_analysis(left[key], right[key], f"{where}.{key}")
    elif isinstance(left, list):
        assert len(left) == len(right), (where, left, right)
        for one, other in zip(left, right, strict=True):
            assert_same_analysis(one, other, where)
    else:
        is_time = isinstance(left, float) and "ms" in where.rpartition(".")[2].split("_")
        assert right == (pytest.approx(left, abs=0.05) if is_time else left), where


def test_the_same_trace_gives_the_same_analysis_from_a_file_jaeger_and_tempo(cli, jaeger, serve):
    store(jaeger, json.loads(PUSHED.read_text()))
    sources = [("--jaeger", jaeger.url), *(("--tempo", serve(tempo_routes(v)).url) for v in TEMPO_VERSIONS)]
    for trace_id in (AGENT, ZEROS, ROOTLESS):
        from_file = cli("report", PUSHED, trace_id, "--json").json
        assert from_file["traces"][0]["llm_calls"]
        for source in sources:
            assert_same_analysis(from_file, cli("report", trace_id, *source, "--json").json)


@pytest.mark.parametrize("framework", sorted(path.name for path in RECORDED.iterdir()))
def test_a_frameworks_failing_run_reads_the_same_from_jaeger(cli, jaeger, framework):
    file = RECORDED / framework / "failing.otlp.json"
    store(jaeger, json.loads(file.read_text()))
    for from_file in cli("report", file, "--json").json["traces"]:
        [fetched] = cli("report", f"{jaeger.url}/trace/{from_file['trace_id']}", "--json").json["traces"]
        for part in ("wall_ms", "span_count", "cost_usd", "phases", "llm_calls", "tool_calls", "trajectory"):
            assert_same_analysis(from_file[part], fetched[part], part)


def test_an_unknown_id_exits_3(cli, jaeger):
    result = cli("report", uuid.uuid4().hex, "--jaeger", jaeger.url)
    assert (result.code, "not found" in result.err) == (3, True)


@pytest.mark.parametrize("api", ["classic", "v3"])
def test_filters_find_traces_whose_different_spans_meet_them(cli, jaeger, send, service, serve, client, api):
    def only_v3(request):
        if not request.path.startswith("/api/v3/"):
            return NO_ROUTE
        response = client.get(request.path, params=request.query)
        return Answer(response.status_code, response.content)

    url = jaeger.url if api == "classic" else serve({"*": only_v3}).url
    session = {"session.id": service}
    quick, slow, other = run(0, 500, session), run(2000, 4000, session), run(7000, 3000, name=f"{service}-billing")
    failed = tool("lookup", 2100, 2200, slow, error="down", origin=origin(f"{service}-tools"))
    send([quick, slow, other, failed])

    def found(*filters):
        return [row["trace_id"] for row in cli("list", "--jaeger", url, *SINCE, *filters, "--json").json["traces"]]

    assert cli("list", slow.trace_id, "--jaeger", url, "--json").json["traces"][0]["span_count"] == 2
    assert found("--service", service) == [quick.trace_id, slow.trace_id, other.trace_id]
    assert found("--session", service) == [quick.trace_id, slow.trace_id]
    assert found("--agent", f"{service}-billing") == [other.trace_id]
    assert found("--service", service, "--errors") == [slow.trace_id]
    assert found("--session", service, "--errors") == [slow.trace_id]
    assert found("--service", f"{service}-tools", "--slower-than", "3.5s") == [slow.trace_id]


def test_more_traces_than_one_answer_holds_are_all_listed_or_said_to_be_cut(cli, jaeger, send, service):
    runs = [run(index * 100, 50) for index in range(620)]
    send(runs)
    command = ("list", "--jaeger", jaeger.url, *SINCE, "--service", service, "--json")
    for limit, expected in ((0, runs), (7, runs[-7:])):
        listing = cli(*command, "--limit", limit).json
        assert [row["trace_id"] for row in listing["traces"]] == [root.trace_id for root in expected]
        assert listing["complete"] == (limit == 0)


def test_polling_hands_over_each_span_once_and_waits_for_a_late_root(jaeger, send, service, running, sink):
    now = (time.time_ns() - EPOCH_NS) / MS
    root = run(now - 3_600_000, 3_600_000)
    first, second = chat(now - 2000, now - 1000, root), tool("search", now - 1000, now, root)
    poller = running(Poller(backend_at(jaeger=jaeger.url), service=service, interval_seconds=0.05))
    last = span("another run", now, now + 1, trace_id=uuid.uuid4().hex)
    for count, batch in enumerate(([first], [first, second], [root], [last]), 1):
        send(batch)
        eventually(lambda count=count: len(sink.spans) >= count)
    assert sink.names == [first.name, second.name, root.name, last.name]
    assert poller.status().problem is None


def test_jaegers_traces_of_itself_are_no_runs_and_our_requests_add_none(jaeger, client):
    backend, began_ns = backend_at(jaeger=jaeger.url), time.time_ns()

    def own_traces():
        hits = backend.search(Query(began_ns, time.time_ns(), "jaeger-query"), 1000).hits
        return [hit.fetched.spans[0].name for hit in hits]

    backend.services()
    client.get("/api/operations", params={"service": "any"})
    eventually(own_traces)

    assert own_traces() == ["/api/operations"]
    found = backend.search(Query(began_ns, time.time_ns()), 1000).hits
    assert "jaeger-query" not in {one.origin.service for hit in found for one in hit.fetched.spans}


@pytest.mark.parametrize("minutes_early", [0.5, 4, 300])
def test_a_run_that_began_before_the_window_is_found(jaeger, send, service, minutes_early):
    start = 1000 * MINUTE
    root = run(start - minutes_early * MINUTE, (minutes_early + 11) * MINUTE, name=service)
    ended_before = run(start - 30 * MINUTE, 20 * MINUTE, name=service)
    send([root, ended_before])
    window = at(start), at(start + 15 * MINUTE)

    for query in (
        Query(*window),
        Query(*window, min_duration_ns=10 * MINUTE * MS),
        Query(*window, attributes=(AnyOf(("gen_ai.agent.name",), service),)),
    ):
        found = candidates(backend_at(jaeger=jaeger.url), query)
        assert (root.trace_id in found, ended_before.trace_id in found) == (True, False)


def test_a_run_that_failed_after_the_window_is_found(jaeger, send):
    root = run(2000 * MINUTE, 30 * MINUTE)
    send([root, tool("late", 2025 * MINUTE, 2026 * MINUTE, root, {"late": "yes"})])
    query = Query(at(1990 * MINUTE), at(2005 * MINUTE), attributes=(AnyOf(("late",), "yes"),))

    assert root.trace_id in candidates(backend_at(jaeger=jaeger.url), query)


def test_in_a_small_window_runs_are_found_that_jaeger_cannot_tell_are_slow_or_failed(jaeger, send, service):
    start, trace_id = 3000 * MINUTE, uuid.uuid4().hex
    steps = [
        tool("poll", at_ms, at_ms + 10, "f" * 16, {"success": False}, trace_id=trace_id)
        for at_ms in (start, start + 9000)
    ]
    send(steps)
    window = at(start - MINUTE), at(start + MINUTE)

    for query in (Query(*window, service, min_duration_ns=5000 * MS), Query(*window, service, errors=True)):
        assert trace_id in candidates(backend_at(jaeger=jaeger.url), query)


@pytest.mark.parametrize(
    ("key", "recorded", "typed"),
    [
        ("tenant", "acme", "acme"),
        ("tenant", 42, "42"),
        ("canary", True, "true"),
        ("temperature", 1.0, "1.0"),
        ("labels", ["a", "b"], "b"),
        ("tenant", 'a "b" \\ é+', 'a "b" \\ é+'),
    ],
)
@pytest.mark.parametrize("holder", ["span", "resource"])
def test_no_condition_that_is_sent_loses_a_run(jaeger, send, service, key, recorded, typed, holder):
    root = run(4000 * MINUTE, 10, {key: recorded} if holder == "span" else {})
    if holder == "resource":
        root = replace(root, origin=Origin(service, {"service.name": service, key: recorded}))
    send([root, tool("other span", 4000 * MINUTE, 4000 * MINUTE + 5, root, {"region": "eu"})])
    conditions = (AnyOf((key,), typed), AnyOf(("region",), "eu"))[: 1 + (typed == "acme")]

    found = candidates(backend_at(jaeger=jaeger.url), Query(at(3999 * MINUTE), at(4001 * MINUTE), service, conditions))

    assert root.trace_id in found


def test_a_slow_run_that_began_before_since_is_listed_with_its_link(cli, jaeger, send, service):
    now = (time.time_ns() - EPOCH_NS) / MS
    root = run(now - 20 * MINUTE, 19 * MINUTE)
    send([root, tool("t", now - 2 * MINUTE, now - 1.5 * MINUTE, root)])
    filters = ("--since", "15m", "--slower-than", "10m", "--service", service)

    assert [row["trace_id"] for row in cli("list", "--jaeger", jaeger.url, *filters, "--json").json["traces"]] == [
        root.trace_id
    ]
    assert (
        backend_at(jaeger=jaeger.url).fetch(root.trace_id).as_trace(True).url == f"{jaeger.url}/trace/{root.trace_id}"
    )
