"""Against recorded answers, and against the ways in which later versions are known to differ."""

import json

import pytest

from agenttop.cli.inputs import Inputs
from agenttop.sources.backends.backend import Query
from tests.sources.servers import (
    AGENT,
    DUPLICATE,
    NO_ROUTE,
    RECORDED_WINDOW,
    ROOTLESS,
    UI_PAGE,
    UNKNOWN,
    VALUES,
    ZEROS,
    Answer,
    backend_at,
    recorded,
)

ALL = [AGENT, ZEROS, VALUES, ROOTLESS, DUPLICATE]
V3_NOTHING = Answer(404, b'{"error":{"httpCode":404,"message":"No traces found"}}')


def listed(cli, stub, *filters):
    return [
        row["trace_id"]
        for row in cli("list", "--jaeger", stub.url, *RECORDED_WINDOW, *filters, "--json").json["traces"]
    ]


def only_for_the_agent(answer, otherwise):
    return lambda request: answer if "support-agent" in request.query.values() else otherwise


@pytest.fixture
def classic(serve):
    return serve(
        {
            "/api/services": recorded("services"),
            "/api/traces": only_for_the_agent(recorded("search-service"), recorded("search-empty")),
            f"/api/traces/{AGENT}": recorded("trace-agent"),
            f"/api/traces/{UNKNOWN}": recorded("trace-not-found"),
            "*": UI_PAGE,
        }
    )


@pytest.fixture(params=[(UI_PAGE, "v3-search-empty"), (NO_ROUTE, None)], ids=["old", "new"])
def v3(serve, request):
    unknown_route, empty = request.param
    return serve(
        {
            "/api/v3/services": recorded("v3-services"),
            "/api/v3/traces": only_for_the_agent(recorded("v3-search"), recorded(empty) if empty else V3_NOTHING),
            f"/api/v3/traces/{AGENT}": recorded("v3-trace-agent"),
            f"/api/v3/traces/{UNKNOWN}": recorded("v3-trace-not-found"),
            "*": unknown_route,
        }
    )


def test_both_apis_give_the_same_tree(classic, v3):
    [first], [second] = (Inputs([AGENT], jaeger=stub.url).load() for stub in (classic, v3))
    assert len(first.spans) == 6
    assert [(s.span_id, s.parent_id, s.start_ns) for s in first.spans] == [
        (s.span_id, s.parent_id, s.start_ns) for s in second.spans
    ]


def test_not_found_is_told_apart_from_a_failure_on_both_apis(cli, classic, v3):
    for stub in (classic, v3):
        result = cli("list", UNKNOWN, "--jaeger", stub.url)
        assert (result.code, f"trace {UNKNOWN} not found" in result.err) == (3, True)
    assert len(v3.asked(f"/api/v3/traces/{UNKNOWN}")) == 1


def test_a_search_asks_every_service_in_microseconds(cli, classic):
    assert listed(cli, classic) == ALL
    classic.requests.clear()
    backend_at(jaeger=classic.url).search(Query(1798199164 * 10**9, 1798199824 * 10**9), 20)
    assert sorted((asked["service"], asked["start"], asked["end"]) for asked in classic.asked("/api/traces")) == [
        ("support-agent", "1798199164000000", "1798199824000000"),
        ("tool-server", "1798199164000000", "1798199824000000"),
    ]


def test_a_search_uses_v3_where_the_classic_one_is_gone(cli, v3):
    assert listed(cli, v3) == ALL
    v3.requests.clear()
    backend_at(jaeger=v3.url).search(Query(1798199164 * 10**9, 1798199824 * 10**9), 20)
    assert v3.asked("/api/v3/traces")[0]["query.start_time_min"] == "2026-12-25T11:46:04.000000Z"


def test_a_filter_that_the_server_ignores_is_still_applied(cli, v3):
    assert listed(cli, v3, "--session", "conv-2") == [VALUES]
    assert {"gen_ai.conversation.id": "conv-2"} in [
        json.loads(asked.get("query.attributes", "{}")) for asked in v3.asked("/api/v3/traces")
    ]


def test_a_jaeger_with_no_services_has_no_traces(cli, serve):
    assert listed(cli, serve({"/api/services": recorded("services-none")})) == []


def test_a_mistyped_service_is_answered_with_the_real_ones(cli, classic):
    assert "support-agent, tool-server" in cli("list", "--jaeger", classic.url, "--service", "suport").err


def test_a_wrong_prefix_gives_html_and_says_so(cli, classic):
    for target in ([AGENT], []):
        result = cli("list", *target, "--jaeger", f"{classic.url}/wrong")
        assert (result.code, "HTML, not JSON" in result.err) == (3, True)


def test_traceql_needs_tempo(cli, classic):
    result = cli("list", "--jaeger", classic.url, "--traceql", "{}")
    assert (result.code, "needs Tempo" in result.err) == (2, True)
