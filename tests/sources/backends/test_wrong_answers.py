"""Servers that answer, but not with what was asked for."""

import pytest

from agenttop.formats.otlp.encoding import encode_otlp_json
from tests.sources.servers import AGENT, NO_ROUTE, TEMPO_VERSIONS, UI_PAGE, Answer, tempo_routes
from tests.support import TRACE_ID, span

FLAGS = ("--jaeger", "--tempo")


@pytest.mark.parametrize("flag", FLAGS)
def test_another_trace_than_the_one_asked_for_is_not_found(cli, serve, flag):
    server = serve({"*": Answer(200, encode_otlp_json([span("other", 0, 1)]))})
    result = cli("report", AGENT, flag, server.url)
    assert (result.code, result.out) == (3, "")
    assert "not found" in result.err and TRACE_ID in result.err


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("command", ["doctor", "list"])
def test_a_server_that_says_ok_to_everything_is_refused(cli, serve, command, flag):
    result = cli(command, flag, serve({"*": Answer(200, b'{"status":"ok"}')}).url)
    assert (result.code, "another API" in result.err) == (3, True)


@pytest.mark.parametrize("command", ["doctor", "list"])
@pytest.mark.parametrize("unknown_route", [UI_PAGE, NO_ROUTE])
def test_a_jaeger_taken_for_a_tempo_is_recognised(cli, serve, command, unknown_route):
    jaeger = serve({"/api/services": Answer(200, b'{"data":["shop"],"total":1}'), "*": unknown_route})
    assert "use --jaeger" in cli(command, "--tempo", jaeger.url).err


@pytest.mark.parametrize("version", TEMPO_VERSIONS)
def test_a_tempo_taken_for_a_jaeger_is_recognised(cli, serve, version):
    assert "use --tempo" in cli("list", "--jaeger", serve(tempo_routes(version)).url).err


@pytest.mark.parametrize(("digits", "advised"), [(8, True), (16, True), (24, True), (32, False)])
def test_a_short_id_that_is_not_found_may_be_a_prefix(cli, serve, digits, advised):
    result = cli("report", AGENT[:digits], "--tempo", serve({"*": Answer(404)}).url)
    assert (result.code, "a prefix works only with files" in result.err) == (3, advised)
