import subprocess
import sys

import pytest

from agenttop.cli.inputs import Inputs
from agenttop.formats.otlp.encoding import encode_otlp_json
from tests.sources.servers import AGENT, PUSHED, VALUES, ZEROS, tempo_routes
from tests.support import agent, span, tool, written


def ids(result):
    return [row["trace_id"] for row in result.json["traces"]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((PUSHED, "7D3F"), [AGENT]),
        (("7d3f", "--file", PUSHED), [AGENT]),
        ((PUSHED, "c5e71", "a1b2c3d4e5f607"), [ZEROS, VALUES]),
        ((PUSHED, "AAAAAAAAAAAAobLD1OX2Bw=="), [ZEROS]),
    ],
)
def test_an_id_or_its_start_picks_from_a_file(cli, arguments, expected):
    assert ids(cli("list", *arguments, "--json")) == expected


def test_ids_that_are_not_hex_can_be_picked(cli, tmp_path):
    file = tmp_path / "runs.jsonl"
    record = '{"trace_id": "%s", "span_id": "s", "name": "run", "start_time": 1790000000, "end_time": 1790000001}\n'
    file.write_text(record % "run-1" + record % "run-12")
    assert ids(cli("list", file, "run-1", "--json")) == ["run-1"]


def test_an_ambiguous_start_lists_the_candidates(cli):
    result = cli("list", PUSHED, "000")
    assert (result.code, ZEROS in result.err, VALUES in result.err, AGENT in result.err) == (2, True, True, False)


def test_an_id_that_the_file_lacks_exits_3(cli):
    result = cli("list", PUSHED, "beef")
    assert (result.code, "not found" in result.err) == (3, True)


@pytest.mark.parametrize("name", ["trace.jsno", "incident", "out/abc123", "abc123.json"])
def test_a_mistyped_file_name_is_never_looked_up_as_an_id(cli, serve, name):
    tempo = serve({})
    result = cli("report", name, "--tempo", tempo.url)
    assert (result.code, f"{name}: no such file" in result.err, tempo.requests) == (2, True, [])


def test_an_id_with_no_source_says_how_to_name_one(cli):
    result = cli("report", AGENT)
    assert (result.code, "--jaeger URL" in result.err) == (2, True)


def test_a_flag_beats_a_variable_which_beats_the_default_source(configure, monkeypatch):
    configure("""
        default_source = "usual"
        sources.usual.jaeger = "127.0.0.1:1"
        sources.other.tempo = "127.0.0.1:2"
    """)
    assert Inputs().backend().name == "Jaeger at http://127.0.0.1:1 (source usual)"
    monkeypatch.setenv("AGENTTOP_TEMPO", "http://127.0.0.1:3/")
    assert Inputs().backend().name == "Tempo at http://127.0.0.1:3"
    assert Inputs(source="other").backend().name == "Tempo at http://127.0.0.1:2 (source other)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--source", "prod"), "must name a source"),
        (("--jaeger", "127.0.0.1:1", "--tempo", "127.0.0.1:2"), "keep one"),
        (("--tempo", "ftp://127.0.0.1"), "not an http"),
        (("",), "is empty"),
    ],
)
def test_a_senseless_choice_of_source_is_a_usage_error(cli, arguments, message):
    result = cli("report", AGENT, *arguments)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize("targets", [[], ["-", "0af7"]], ids=["all", "picked"])
def test_a_pipe_is_read_as_a_dash_or_when_nothing_is_named(targets):
    command = [sys.executable, "-m", "agenttop", "list", *targets]
    done = subprocess.run(command, input=encode_otlp_json([span("piped", 0, 1)]), capture_output=True, check=True)
    assert b"piped" in done.stdout


def test_a_pipe_does_not_shadow_the_default_source(serve, configure):
    configure(f"sources.only.tempo = '{serve(tempo_routes('3.0.2')).url}'")
    done = subprocess.run([sys.executable, "-m", "agenttop", "list", AGENT], input=b"", capture_output=True, check=True)
    assert AGENT.encode() in done.stdout


def test_no_skew_reaches_traces_from_a_backend(serve):
    url = serve(tempo_routes("3.0.2")).url
    [corrected], [as_recorded] = (Inputs([VALUES], tempo=url, no_skew=off).load() for off in (False, True))
    assert (len(corrected.recorded), len(as_recorded.recorded)) == (1, 0)


def test_a_link_without_its_scheme_is_asked_for_one(cli, serve):
    jaeger = serve({})
    result = cli("report", f"{jaeger.url.removeprefix('http://')}/trace/{AGENT}")
    assert (result.code, "put http://" in result.err, jaeger.requests) == (2, True, [])


def test_a_piped_list_keeps_names_whole(cli, tmp_path):
    name, session = "a" * 50, "s" * 60
    listed = cli("list", written(tmp_path, agent(name, 0, 10, None, {"session.id": session}))).out
    assert name in listed and session in listed


def test_list_and_report_count_the_same_failures(cli, tmp_path):
    root = agent("a", 0, 10)
    call = tool("fetch", 1, 5, root, error="refused")
    file = written(tmp_path, root, call, span("GET", 2, 4, call, error="refused"))
    assert "1 failed" in cli("list", file).out and "(1 failed)" in cli("report", file).out
