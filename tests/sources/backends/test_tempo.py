"""Against the recorded answers of real Tempos, served over HTTP."""

import pytest

from agenttop.cli.inputs import Inputs
from tests.sources.servers import (
    AGENT,
    DUPLICATE,
    RECORDED_WINDOW,
    ROOTLESS,
    TEMPO_VERSIONS,
    UNKNOWN,
    VALUES,
    ZEROS,
    Answer,
    backend_at,
    recorded,
    tempo_routes,
)

pytestmark = pytest.mark.parametrize("version", TEMPO_VERSIONS)


@pytest.fixture
def tempo(serve, version):
    return serve(tempo_routes(version))


@pytest.mark.parametrize(
    ("spelling", "trace_id", "span_count"),
    [
        (AGENT.upper(), AGENT, 6),
        ("7d3f9c1b-e2a8-4f60-b5c4-fbff1e0a9d72", AGENT, 6),
        (f"00-{AGENT}-a100000000000001-01", AGENT, 6),
        ("a1b2c3d4e5f607", ZEROS, 2),
        ("AAAAAAAAAAAAobLD1OX2Bw==", ZEROS, 2),
        (VALUES.lstrip("0"), VALUES, 3),
        (DUPLICATE, DUPLICATE, 2),
    ],
)
def test_a_trace_is_fetched_by_any_spelling_of_its_id(tempo, spelling, trace_id, span_count):
    [trace] = Inputs([spelling], tempo=tempo.url).load()
    assert (trace.trace_id, len(trace.spans)) == (trace_id, span_count)


def test_a_trace_is_asked_for_unpruned(tempo):
    backend_at(tempo=tempo.url).fetch(AGENT)
    assert tempo.asked(f"/api/v2/traces/{AGENT}") == [{"span_pruning": "false"}]


def test_a_tempo_without_v2_is_read_by_v1(cli, serve, version):
    old = serve(
        {
            f"/api/traces/{AGENT}": recorded("trace-agent", version),
            f"/api/traces/{UNKNOWN}": recorded("trace-not-found", version),
            "*": recorded("unknown-api-path", version),
        }
    )
    assert len(Inputs([AGENT], tempo=old.url).load()[0].spans) == 6
    assert "not found" in cli("list", UNKNOWN, "--tempo", old.url).err
    assert "path prefix" in cli("list", AGENT, "--tempo", f"{old.url}/wrong").err


def test_an_empty_trace_is_not_found(cli, tempo):
    result = cli("list", UNKNOWN, "--tempo", tempo.url)
    assert (result.code, result.err.count("\n")) == (3, 1)
    assert f"trace {UNKNOWN} not found" in result.err


def test_a_missing_or_wrong_tenant_is_named_as_the_likely_cause(cli, serve, version, monkeypatch):
    names = {None: "tenant-missing-trace", "team-a": "tenant-ok", "team-b": "tenant-wrong"}
    url = serve({"*": lambda request: recorded(names[request.headers.get("x-scope-orgid")], version)}).url
    assert "wants a tenant" in cli("list", ZEROS, "--tempo", url).err
    monkeypatch.setenv("AGENTTOP_TENANT", "team-b")
    assert "tenant team-b" in cli("list", ZEROS, "--tempo", url).err
    monkeypatch.setenv("AGENTTOP_TENANT", "team-a")
    assert cli("list", ZEROS, "--tempo", url).code == 0


def test_a_trace_over_the_size_limit_is_never_taken_as_whole(cli, serve, version):
    url = serve({"*": recorded("v2-trace-partial", version)}).url
    if version == "2.10.7":
        result = cli("list", AGENT, "--tempo", url)
        assert (result.code, "max_bytes_per_trace" in result.err) == (3, True)
    else:
        [trace] = Inputs([AGENT], tempo=url).load()
        assert any("partial trace" in warning for warning in trace.warnings)


def test_a_search_lists_every_trace_in_start_order(cli, tempo):
    listing = cli("list", "--tempo", tempo.url, *RECORDED_WINDOW, "--json").json
    assert [row["trace_id"] for row in listing["traces"]] == [AGENT, ZEROS, VALUES, ROOTLESS, DUPLICATE]
    assert [row["complete"] for row in listing["traces"]] == [True, True, True, False, True]
    assert listing["complete"]
    [asked] = tempo.asked("/api/search")
    assert (asked["q"], asked["start"], asked["end"]) == ("{}", "1798199164", "1798199824")


def test_one_filter_goes_to_the_server_and_the_rest_are_checked_here(cli, tempo):
    filters = ("--service", "tool-server", "--errors", "--slower-than", "2s")
    listing = cli("list", "--tempo", tempo.url, *RECORDED_WINDOW, *filters, "--json").json
    assert [row["trace_id"] for row in listing["traces"]] == [AGENT]
    assert tempo.asked("/api/search")[0]["q"] == "{ status = error }"


def test_a_value_cannot_end_its_string_in_traceql(cli, tempo):
    cli("list", "--tempo", tempo.url, *RECORDED_WINDOW, "--session", 'a\\" } || {\n')
    assert r'.session.id = "a\\\" } || {\n"' in tempo.asked("/api/search")[0]["q"]


def test_bad_traceql_is_a_usage_error_in_the_servers_words(cli, serve, version):
    url = serve({"*": recorded("search-bad-query", version)}).url
    result = cli("list", "--tempo", url, "--traceql", "{ status = ")
    assert (result.code, "parse error at line 1" in result.err) == (2, True)


@pytest.mark.parametrize("hours", [168, 24])
def test_a_window_longer_than_the_server_allows_is_searched_in_parts(cli, serve, version, hours):
    refusal = recorded("search-window-too-long", version)
    searched = []

    def search(request):
        window = int(request.query["start"]), int(request.query["end"])
        if window[1] - window[0] > hours * 3600:
            return Answer(400, refusal.body.replace(b"168h", b"%dh" % hours))
        searched.append(window)
        return recorded("search-empty", version)

    since, until = 1_790_000_000, 1_790_000_000 + 14 * 86_400
    assert cli("list", "--tempo", serve({"*": search}).url, "--since", since, "--until", until).code == 0
    assert sorted(searched) == [(start, start + hours * 3600) for start in range(since, until, hours * 3600)]


def test_a_listed_trace_that_cannot_be_fetched_costs_only_itself(cli, tempo, version):
    tempo.routes[f"/api/v2/traces/{AGENT}"] = recorded("trace-too-large", version)
    listing = cli("list", "--tempo", tempo.url, *RECORDED_WINDOW, "--json").json
    assert (len(listing["traces"]), listing["complete"]) == (4, False)
    assert AGENT in listing["warnings"][0]


def test_a_search_whose_traces_all_fail_is_a_failure(cli, serve, version):
    url = serve({"/api/search": recorded("search-all", version), "*": Answer(403)}).url
    result = cli("list", "--tempo", url, *RECORDED_WINDOW)
    assert (result.code, "needs credentials" in result.err) == (3, True)


def test_the_check_names_the_version_and_services(tempo, version):
    said = " ".join(backend_at(tempo=tempo.url).check())
    assert version in said
    assert "support-agent, tool-server" in said
