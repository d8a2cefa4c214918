import json
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.cells import cell_len

from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import plain_text
from agenttop.render.report.blocks import report
from tests.support import CASES, HOSTILE, PROJECT, RECORDED, agent, analysed, chat, hostile_trace, span, tool, written

SEVEN = CASES / "seven-phases.otlp.json"
CONTRACT = {
    "spans": "span_id parent_id name kind start_ms duration_ms critical_ms slack_ms error",
    "gaps": "span_id start_ms duration_ms likely",
    "llm_calls": "span_id model input_tokens output_tokens cached_tokens reasoning_tokens split prefill_ms decode_ms "
    "re_prefill cost_usd",
    "tool_calls": "span_id name outcome parallel on_critical_path slack_ms saving_ms",
    "findings": "kind title evidence lever saving_ms span_id",
}


def test_json_keeps_its_promised_fields(cli):
    document = cli("report", RECORDED / "pydantic-ai/parallel.otlp.json", "--json").json
    (trace,) = document["traces"]
    steps = "steps reasoning_depth tool_depth looping loop_score retries backtracks replans efficiency wasted_usd"

    assert document["schema"] == 1
    assert trace.keys() >= {"trace_id", "name", "wall_ms", "span_count", "complete", "cost_usd", "warnings"}
    assert [phase.keys() >= {"critical_ms", "tokens", "cost_usd"} for phase in trace["phases"].values()] == [True] * 11
    assert trace["trajectory"].keys() >= set(steps.split())
    for name, fields in CONTRACT.items():
        assert trace[name][0].keys() >= set(fields.split())


@pytest.mark.parametrize("flags", [(), ("--markdown",), ("--format", "markdown")])
def test_text_and_markdown_give_the_same_answer(cli, flags):
    finished = cli("report", SEVEN, *flags)

    assert (finished.code, finished.err) == (0, "")
    assert "12.0 s · $0.0173" in finished.out
    assert "Decode holds the path for 4.6 s" in finished.out


def test_two_formats_at_once_are_bad_usage(cli):
    assert cli("report", SEVEN, "--json", "--markdown").code == 2


def test_protobuf_and_json_give_the_same_report(cli):
    first, second = (cli("report", RECORDED / f"pydantic-ai/loop.otlp.{suffix}", "--json") for suffix in ("json", "pb"))

    assert first.json == second.json


def test_a_huge_trace_stays_a_page_long_and_says_what_it_left_out():
    root = agent("a", 0, 10_000)
    steps = [
        step
        for n in range(1000)
        for step in (chat(n * 10, n * 10 + 5, root), tool(f"t{n}", n * 10 + 5, n * 10 + 9, root))
    ]

    text = plain_text(report(analysed(root, *steps)))

    assert len(text.splitlines()) <= 66
    assert "994 shorter model calls left out" in text
    assert "994 other tools left out" in text


def test_unknown_is_never_written_as_zero():
    text = plain_text(report(analysed(chat(0, 5000, tokens=None))))

    assert "cost unknown" in text
    assert "$0" not in text


@pytest.mark.parametrize("flags", [(), ("--markdown",), ("--json",)])
def test_control_codes_and_direction_marks_never_reach_the_terminal(cli, tmp_path, flags):
    out = cli("report", written(tmp_path, *hostile_trace()), *flags).out

    assert "bold" in out
    assert not set(out) & set("\x1b\x07\x9b\u202e")


def test_json_keeps_the_text_exactly(cli, tmp_path):
    assert (
        cli("report", written(tmp_path, *hostile_trace()), "--json").json["traces"][0]["tool_calls"][0]["name"]
        == HOSTILE
    )


def test_wide_characters_keep_the_text_within_its_width():
    assert max(map(cell_len, plain_text(report(analysed(*hostile_trace())), 80).splitlines())) <= 80


def test_markdown_from_a_trace_stays_text():
    text = markdown(report(analysed(*hostile_trace())))
    html = MarkdownIt("gfm-like").render(text)

    assert not any(tag in html for tag in ("<a ", "<img", "<script", "<code", "<em", "<s>"))
    assert "@channel" not in text
    assert html.count("<table>") == text.count("\n|--")


def test_a_closed_pipe_ends_quietly(tmp_path):
    many = written(tmp_path, *(chat(n, n + 1, trace_id=f"{n + 1:032x}") for n in range(400)))
    with subprocess.Popen(
        [sys.executable, "-m", "agenttop", "report", many], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.close()

        assert (run.stderr.read(), run.wait()) == (b"", 141)


def test_the_report_loads_no_screen_server_or_client_library():
    script = (
        "import json, sys; from agenttop.cli.main import run; run(['report', sys.argv[1]]); "
        "print(json.dumps(list(sys.modules)), file=sys.stderr)"
    )
    finished = subprocess.run([sys.executable, "-c", script, SEVEN], capture_output=True, check=True, cwd=PROJECT)

    heavy = {"textual", "aiohttp", "grpc", "httpx", "google.protobuf", "duckdb", "numpy", "rich.text", "logging"}
    assert not heavy & set(json.loads(finished.stderr))


def test_json_tells_a_span_with_no_end_from_one_that_took_no_time(cli, tmp_path):
    root = agent("support", 0, 1000)
    path = written(tmp_path, root, span("instant", 100, 100, root), replace(span("hung", 200, 300, root), end_ns=0))

    rows = cli("report", path, "--json").json["traces"][0]["spans"]

    assert [row["name"] for row in rows if row["unfinished"]] == ["hung"]


def test_a_trace_too_large_to_be_worth_freeing_is_still_reported_whole(tmp_path):
    root = agent("support", 0, 30_000)
    path = written(tmp_path, root, *(span("step", at, at + 1, root) for at in range(20_001)))

    done = subprocess.run([sys.executable, "-m", "agenttop", "report", path, "--json"], capture_output=True, check=True)

    assert len(json.loads(done.stdout)["traces"][0]["spans"]) == 20_002


@pytest.mark.parametrize("command", [("report", "--json"), ("list", "--json"), ("export", "--format=csv")])
def test_data_for_programs_is_utf8_in_any_locale(tmp_path, monkeypatch, command):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    path = written(tmp_path, agent("Zoë 東京", 0, 1000))

    done = subprocess.run([sys.executable, "-m", "agenttop", *command, path], capture_output=True, check=True)

    assert "Zoë 東京" in done.stdout.decode()
