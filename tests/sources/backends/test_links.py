import json
from urllib.parse import quote

import pytest

from agenttop.model.errors import InputError
from agenttop.sources.backends.links import parse_link
from tests.sources.servers import AGENT, ZEROS, Answer, backend_at, recorded

HOST = "https://traces.example"
PROXY = f"{HOST}/api/datasources/proxy/uid/t1"
PANE = {"datasource": "t1", "queries": [{"datasource": {"type": "tempo", "uid": "t1"}, "query": AGENT}]}
JAEGER_TRACE = recorded("trace-agent")
TEMPO_TRACE = recorded("v2-trace-agent", "3.0.2")


def explore(name, state, host=HOST):
    return f"{host}/explore?orgId=1&{name}={quote(json.dumps(state))}"


def credentials_seen(stub):
    return [request.headers.get("authorization") for request in stub.requests]


@pytest.fixture
def prod(serve, configure, monkeypatch):
    stub = serve({"*": JAEGER_TRACE})
    monkeypatch.setenv("TOKEN", "secret")
    configure(f"sources.prod = {{ jaeger = '{stub.url}/jaeger', token_env = 'TOKEN' }}")
    return stub


@pytest.mark.parametrize(
    ("url", "trace_ids", "kind", "api_url"),
    [
        (f"{HOST}/trace/{AGENT}?uiFind=a@b", (AGENT,), "jaeger", HOST),
        (f"{HOST}/jaeger/trace/{AGENT}...{ZEROS}", (AGENT, ZEROS), "jaeger", f"{HOST}/jaeger"),
        (f"{HOST}/tempo/api/v2/traces/{AGENT}", (AGENT,), "tempo", f"{HOST}/tempo"),
        (explore("panes", {"x": {"queries": [{"query": "{}"}]}, "y": PANE}), (AGENT,), "tempo", PROXY),
        (explore("left", PANE | {"queries": [{"query": f'{{ trace:id = "{AGENT}" }}'}]}), (AGENT,), "tempo", PROXY),
        (explore("left", PANE), (AGENT,), "tempo", PROXY),
        (explore("right", ["now-1h", "now", "t1", {"query": AGENT}]), (AGENT,), "tempo", PROXY),
        (f"{HOST}/a/grafana-exploretraces-app/explore?traceId={AGENT}&var-ds=t1", (AGENT,), "tempo", PROXY),
    ],
)
def test_a_link_gives_its_traces_and_their_api(url, trace_ids, kind, api_url):
    link = parse_link(url)
    assert (link.trace_ids, link.kind, link.api_url) == (trace_ids, kind, api_url)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"{HOST}/goto/abc", "short link"),
        ("https://me:hunter2@traces.example/search?service=a", "names no trace"),
        (explore("panes", {"x": PANE})[:-20], "cut short"),
        (explore("panes", {"x": {"queries": 3}, "y": None}), "names no trace"),
        ("http://[", "not a valid URL"),
    ],
)
def test_a_link_without_a_trace_says_what_to_copy(url, message):
    with pytest.raises(InputError, match=message) as error:
        parse_link(url)
    assert "hunter2" not in str(error.value)


def test_a_link_gets_credentials_only_if_it_is_the_source_they_were_set_for(cli, serve, prod, monkeypatch):
    other = serve({"*": JAEGER_TRACE})
    monkeypatch.setenv("AGENTTOP_TOKEN", "also secret")
    for base in (f"{prod.url}/jaeger", f"{prod.url}/jaeger2", f"{prod.url}/jaeger/../x", f"{other.url}/jaeger"):
        assert cli("list", f"{base}/trace/{AGENT}").code == 0
    assert credentials_seen(prod) == ["Bearer secret", None, None]
    assert credentials_seen(other) == [None]


def test_a_source_flag_overrides_the_links_server(cli, serve, prod):
    other = serve({"*": JAEGER_TRACE})
    assert cli("list", f"{other.url}/trace/{AGENT}", "--source", "prod").code == 0
    assert (credentials_seen(prod), other.requests) == (["Bearer secret"], [])


def test_a_grafana_link_is_looked_up_in_the_default_source_and_then_through_grafana(cli, serve, prod):
    grafana = serve({f"/api/datasources/proxy/uid/t1/api/v2/traces/{AGENT}": TEMPO_TRACE, "*": Answer(401)})
    link = explore("left", PANE, grafana.url)
    assert (cli("list", link).code, grafana.requests) == (0, [])
    prod.routes["*"] = recorded("trace-not-found")
    assert (cli("list", link).code, credentials_seen(grafana)) == (0, [None])


def test_a_token_exported_for_one_server_is_kept_from_another(cli, serve, monkeypatch):
    usual, other = serve({"*": TEMPO_TRACE}), serve({"*": TEMPO_TRACE})
    monkeypatch.setenv("AGENTTOP_TEMPO", usual.url)
    monkeypatch.setenv("AGENTTOP_TOKEN", "secret")
    cli("list", AGENT)
    cli("list", AGENT, "--tempo", other.url)
    assert (credentials_seen(usual), credentials_seen(other)) == (["Bearer secret"], [None])


@pytest.mark.parametrize("kind", ["jaeger", "tempo"])
@pytest.mark.parametrize("api_url", [f"{HOST}/prefix", PROXY])
def test_the_link_to_a_trace_has_no_credentials_and_can_be_pasted_back(kind, api_url):
    url = backend_at(**{kind: api_url.replace("//", "//me:hunter2@")}).trace_url(AGENT)

    link = parse_link(url)

    assert ("hunter2" in url, link.trace_ids, link.kind, link.api_url) == (False, (AGENT,), kind, api_url)


def test_a_source_can_name_the_page_that_shows_its_traces():
    backend = backend_at(tempo="tempo:3200", trace_url=f"{HOST}/d/runs?var-traceId={{trace_id}}")

    assert backend.trace_url(AGENT) == f"{HOST}/d/runs?var-traceId={AGENT}"
    with pytest.raises(ValueError, match="no user or password"):
        backend_at(tempo="tempo:3200", trace_url="https://me:hunter2@traces.example/{trace_id}")
