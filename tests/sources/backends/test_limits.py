"""Against servers that have the limits of Jaeger on Cassandra and of Tempo 3, as their source describes them."""

import json
import time

import pytest

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import NS_PER_S, Origin
from agenttop.sources.backends.backend import AnyOf, Query
from agenttop.sources.backends.traceql import to_traceql
from tests.sources.servers import Answer, backend_at, candidates
from tests.support import EPOCH_NS, at, span

WINDOW = Query(at(-1000), at(200_000))
IDS = [f"{number + 1:032x}" for number in range(120)]


def jaeger_with(serve, runs, spans_each, reads_index_rows):
    spans = [
        span(
            "step",
            1000 * run + step,
            1000 * run + step + 1,
            trace_id=IDS[run],
            origin=Origin("app", {"service.name": "app"}),
        )
        for run in range(runs)
        for step in range(spans_each)
    ]

    def search(request):
        start, end, limit = (int(request.query[name]) for name in ("start", "end", "limit"))
        rows = [
            one for one in reversed(spans) if start < one.start_ns // 1000 < end and "minDuration" not in request.query
        ]
        found = list(dict.fromkeys(one.trace_id for one in (rows[: 3 * limit] if reads_index_rows else rows)))[:limit]
        return Answer(200, encode_otlp_json([one for one in spans if one.trace_id in found]) if found else b"")

    return serve({"/api/services": Answer(200, b'{"data": ["app"]}'), "/api/traces": search})


@pytest.mark.parametrize(("runs", "spans_each"), [(30, 20), (120, 10), (3, 400)])
def test_a_page_that_cassandra_cut_is_not_taken_for_complete(serve, runs, spans_each):
    stub = jaeger_with(serve, runs, spans_each, reads_index_rows=True)

    assert sorted(candidates(backend_at(jaeger=stub.url), WINDOW)) == IDS[:runs]


def test_another_storage_is_asked_once(serve):
    stub = jaeger_with(serve, 30, 20, reads_index_rows=False)

    page = backend_at(jaeger=stub.url).search(WINDOW, 50)

    assert (len(page.hits), page.full, len(stub.asked("/api/traces"))) == (30, False, 1)


def tempo_with(serve, starts_s, max_result_limit=262_144):
    def search(request):
        start, end, limit = (int(request.query[name]) for name in ("start", "end", "limit"))
        if limit > max_result_limit:
            return Answer(400, b"limit %d exceeds max limit %d" % (limit, max_result_limit))
        if (end := min(end, int(time.time()) - 30)) <= start:
            return Answer(400, b"http parameter start must be before end. received start=%d end=%d" % (start, end))
        found = [
            {"traceID": trace_id, "startTimeUnixNano": str(int(second * NS_PER_S))}
            for trace_id, second in zip(IDS, starts_s, strict=False)
            if start <= second <= end
        ]
        return Answer(200, json.dumps({"traces": found[:limit], "metrics": {}}).encode())

    return backend_at(tempo=serve({"/api/search": search}).url)


@pytest.mark.parametrize("each_second", [1, 12])
def test_tempos_limit_on_results_is_adopted(serve, each_second):
    starts_s = [EPOCH_NS // NS_PER_S + (number + 0.5) / each_second for number in range(120)]

    assert sorted(candidates(tempo_with(serve, starts_s, max_result_limit=20), WINDOW)) == IDS


def test_a_window_that_tempo_does_not_search_yet_is_started_earlier(serve):
    now_ns = time.time_ns()
    tempo = tempo_with(serve, [now_ns / NS_PER_S - 45])

    assert candidates(tempo, Query(now_ns - 10 * NS_PER_S, now_ns)) == IDS[:1]


@pytest.mark.parametrize(
    ("key", "value", "traceql"),
    [
        ("tenant", "acme", r'{ .tenant = "acme" || .tenant = "\"acme\"" }'),
        ("n", "-1.5", r'{ .n = "-1.5" || .n = "\"-1.5\"" || .n = -1.5 }'),
        ("on", "true", r'{ .on = "true" || .on = "\"true\"" || .on = true }'),
        ("span.type", "007", r'{ ."span.type" = "007" || ."span.type" = "\"007\"" }'),
        ('a" } || { b', "c", r'{ ."a\" } || { b" = "c" || ."a\" } || { b" = "\"c\"" }'),
    ],
)
def test_tempo_gets_one_condition_in_every_type_that_the_value_may_have(key, value, traceql):
    conditions = (AnyOf((key,), value), AnyOf(("second",), "condition"))

    assert to_traceql(Query(0, 1, "service", conditions, min_duration_ns=5, errors=True)) == traceql
