import gzip
import itertools
import ssl
import threading
import time
from base64 import b64encode
from email.utils import formatdate

import pytest
import trustme

from agenttop.config.sources import Connection
from agenttop.model.errors import InputError, LimitError, SourceError
from agenttop.sources.backends import http
from agenttop.sources.backends.http import Server
from tests.sources.servers import AGENT, Answer, recorded

TRACE = recorded("v2-trace-agent", "3.0.2")
SECRET = "hunter2-hunter2"


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(http, "sleep", slept.append)
    return slept


def get(url, **settings):
    return Server("Tempo", url, Connection(**settings)).get("/")


def test_a_source_gets_its_token_tenant_headers_and_prefix(cli, serve, configure, monkeypatch):
    stub = serve({f"/tempo/api/v2/traces/{AGENT}": TRACE})
    monkeypatch.setenv("TOKEN", f"{SECRET}\n")
    monkeypatch.setenv("KEY", "k")
    configure(f"""
        [sources.prod]
        tempo = "{stub.url}/tempo/"
        token_env = "TOKEN"
        tenant = "a|b"
        headers = {{ X-Team = "agents" }}
        headers_env = {{ X-Key = "KEY" }}
    """)
    assert cli("list", AGENT).code == 0
    sent = {"authorization": f"Bearer {SECRET}", "x-scope-orgid": "a|b", "x-team": "agents", "x-key": "k"}
    assert sent.items() <= stub.requests[0].headers.items()


def test_basic_credentials_come_from_settings_or_the_url_and_never_netrc(serve, monkeypatch, tmp_path):
    stub = serve({"*": TRACE})
    (tmp_path / ".netrc").write_text("default login other password other")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PASSWORD", "p@ss")
    get(stub.url, username="me", password_env="PASSWORD")
    get(stub.url.replace("//", "//me:p%40ss@"))
    get(stub.url)
    basic = "Basic " + b64encode(b"me:p@ss").decode()
    assert [request.headers.get("authorization") for request in stub.requests] == [basic, basic, None]


def test_refused_credentials_are_not_printed_even_when_the_server_repeats_them(cli, serve, monkeypatch):
    stub = serve({"*": lambda request: Answer(401, f"bad {request.headers['authorization']} {SECRET}".encode())})
    from_url = cli("list", AGENT, "--tempo", stub.url.replace("//", f"//me:{SECRET}@"))
    monkeypatch.setenv("AGENTTOP_TOKEN", SECRET)
    for result in (from_url, cli("list", AGENT, "--tempo", stub.url)):
        assert (result.code, "refused the credentials" in result.err) == (3, True)
        assert SECRET not in result.err
        assert b64encode(f"me:{SECRET}".encode()).decode() not in result.err


@pytest.mark.parametrize(("token", "message"), [("", "set $TOKEN"), (f"{SECRET}\nmore", "one line of ASCII")])
def test_an_unusable_secret_is_reported_before_any_request(cli, serve, configure, monkeypatch, token, message):
    stub = serve({"*": TRACE})
    monkeypatch.setenv("TOKEN", token)
    configure(f"sources.prod = {{ tempo = '{stub.url}', token_env = 'TOKEN' }}")
    result = cli("list", AGENT)
    assert (result.code, message in result.err, SECRET in result.err, stub.requests) == (2, True, False, [])


def test_a_redirect_is_reported_and_not_followed(cli, serve):
    elsewhere = serve({"*": TRACE})
    stub = serve({"*": Answer(302, headers={"Location": f"{elsewhere.url}/login?state={SECRET}"})})
    result = cli("list", AGENT, "--tempo", stub.url)
    assert (result.code, elsewhere.requests) == (3, [])
    assert f"redirects to {elsewhere.url}/login;" in result.err


def test_retries_back_off_and_honour_retry_after(serve, waits):
    in_a_while = formatdate(time.time() + 50, usegmt=True)
    answers = [Answer(502), Answer(500), Answer(429, headers={"Retry-After": "7"})]
    answers += [Answer(503, headers={"Retry-After": in_a_while}), TRACE]
    assert get(serve({"*": answers}).url, retries=4).body == TRACE.body
    assert waits[0] < waits[1] < waits[2] == 7 < waits[3] <= 50


def test_retries_end(serve, waits):
    stub = serve({"*": Answer(503)})
    assert (get(stub.url, retries=2).status, len(stub.requests)) == (503, 3)
    with pytest.raises(SourceError, match="try again in 3600 s"):
        get(serve({"*": Answer(429, headers={"Retry-After": "3600"})}).url)


def test_an_unreachable_server_is_one_line(cli, dead_url, waits):
    result = cli("list", AGENT, "--jaeger", dead_url)
    assert (result.code, result.err.count("\n")) == (3, 1)
    assert f"Jaeger at {dead_url} is unreachable" in result.err


def test_a_server_that_dies_mid_answer_is_asked_again(serve, waits):
    cut = Answer(200, [TRACE.body[:50]], {"Content-Length": len(TRACE.body)})
    assert get(serve({"*": [cut, TRACE]}).url).body == TRACE.body
    with pytest.raises(SourceError, match="broke off its answer"):
        get(serve({"*": cut}).url)


@pytest.mark.parametrize("pause_s", [0.01, 30], ids=["trickles", "stalls"])
def test_an_answer_that_never_ends_times_out(serve, pause_s):
    over = threading.Event()

    def drip():
        yield b"{"
        while not over.wait(pause_s):
            yield b" "

    with pytest.raises(SourceError, match=r"timed out after 0\.2 s"):
        get(serve({"*": Answer(200, drip())}).url, timeout_seconds=0.2)
    over.set()


def test_an_answer_is_limited_before_and_after_decompression(serve):
    zipped = {"Content-Encoding": "gzip"}
    assert get(serve({"*": Answer(200, gzip.compress(TRACE.body), zipped)}).url, answer_mb=1).body == TRACE.body
    for answer in (Answer(200, itertools.repeat(b" " * 65_536)), Answer(200, gzip.compress(bytes(2**21)), zipped)):
        with pytest.raises(LimitError, match="answer_mb"):
            get(serve({"*": answer}).url, answer_mb=1)


@pytest.mark.parametrize("flag", ["--jaeger", "--tempo"])
@pytest.mark.parametrize("target", [[AGENT], []], ids=["fetch", "search"])
@pytest.mark.parametrize("body", [b'{"trace": {"resourceSp', b"[1]", b"\xff\x00", b'{"data": 3, "traces": 3}'])
def test_a_senseless_answer_is_the_sources_fault(cli, serve, flag, target, body):
    result = cli("list", *target, flag, serve({"*": Answer(200, body)}).url)
    assert (result.code, result.err.count("\n")) == (3, 1)


def test_a_private_ca_is_trusted_once_named_and_a_client_certificate_is_sent(serve, tmp_path, waits):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    url = serve({"*": TRACE}, context).url
    with pytest.raises(SourceError, match="set `ca_file`"):
        get(url)
    assert get(url, ca_file=str(tmp_path / "ca.pem"), cert_file=str(tmp_path / "me.pem")).status == 200


def test_a_configured_proxy_is_used_and_the_environments_is_not_for_loopback(serve, dead_url, monkeypatch):
    proxy, direct = serve({"*": TRACE}), serve({"*": TRACE})
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    get(direct.url)
    get(dead_url, proxy=proxy.url)
    assert len(direct.requests) == 1
    assert [request.headers["host"] for request in proxy.requests] == [dead_url.removeprefix("http://")]


def test_an_infinite_limit_on_answers_is_no_limit(serve):
    assert get(serve({"*": TRACE}).url, answer_mb=float("inf")).body == TRACE.body


def test_a_certificate_file_that_is_missing_is_named(serve, tmp_path, monkeypatch):
    url = serve({"*": TRACE}).url
    trustme.CA().cert_pem.write_to_path(tmp_path / "me.pem")
    with pytest.raises(InputError, match=r"gone\.key: no such file"):
        get(url, cert_file=str(tmp_path / "me.pem"), key_file=str(tmp_path / "gone.key"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        get(url)
