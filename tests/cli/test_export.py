import csv
import io
import json
import re

import pytest
from msgspec.structs import replace

from agenttop.config.limits import Limits
from agenttop.formats.decoder import decode
from agenttop.sources.receiver import Receiver
from tests.support import CASES, PUBLIC, RECORDED, agent, chat, hostile_trace, needs_public, tool, written

GAPS = CASES / "missing-three.otlp.json"
PARALLEL = CASES / "six-parallel-tools.otlp.json"
FORMATS = ("otlp", "perfetto", "speedscope", "dot", "csv")


def spans_in(finished):
    return decode(finished.out.encode(), Limits()).spans


def test_gaps_become_spans_and_critical_times_add_up_to_the_wall_time(cli):
    spans = spans_in(cli("export", GAPS))

    assert [span.duration_ns / 1e6 for span in spans if span.name == "unaccounted"] == [600, 800, 1600]
    assert sum(span.attributes["critical_path_ms"] for span in spans) == 12_000


def test_spans_carry_slack_phase_and_loop(cli):
    tools = {span.name: span.attributes for span in spans_in(cli("export", PARALLEL))}
    looping = spans_in(cli("export", RECORDED / "strands/loop.otlp.json"))

    assert (tools["execute_tool e"]["slack_ms"], tools["execute_tool e"]["agenttop.phase"]) == (2000, "tool_execution")
    assert sum("execute_tool" in span.name and "agenttop.in_loop" in span.attributes for span in looping) == 6


def assert_exporting_again_changes_nothing(cli, path, folder):
    once = folder / "once.json"
    assert cli("export", path, "-o", once).code == 0
    assert cli("export", once).out == once.read_text()
    before, after = (cli("report", each, "--json").json["traces"] for each in (path, once))
    assert [trace | {"warnings": []} for trace in after] == [trace | {"warnings": []} for trace in before]


@pytest.mark.parametrize("path", [*sorted(CASES.glob("*.otlp.json")), *sorted(RECORDED.glob("*/failing.otlp.json"))])
def test_exporting_an_export_changes_nothing(cli, path, tmp_path):
    assert_exporting_again_changes_nothing(cli, path, tmp_path)


@needs_public
@pytest.mark.parametrize(
    "name", ["agentevals/helm.json", "zipkin/skew.json", "langfuse/openai-assistants-2024-05-29.json"]
)
def test_exporting_an_export_of_a_damaged_trace_changes_nothing(cli, name, tmp_path):
    assert_exporting_again_changes_nothing(cli, PUBLIC / name, tmp_path)


@pytest.mark.parametrize("export_format", FORMATS)
@pytest.mark.parametrize("framework", sorted(path.name for path in RECORDED.iterdir()))
def test_redaction_leaves_no_prompt_argument_or_result(cli, framework, export_format):
    finished = cli("export", RECORDED / framework / "failing.otlp.json", "--format", export_format, "--redact")

    assert "convert_currency" in finished.out or "ai.toolCall" in finished.out
    assert not re.search(r"careful assistant|the total|invoice_id|[Ii]nvoice 4711|250\.50 EUR|270\.54 U", finished.out)


def test_a_redacted_export_keeps_its_tokens_and_failures(cli, tmp_path):
    original = RECORDED / "langgraph/failing.otlp.json"
    cli("export", original, "--redact", "-o", tmp_path / "safe.json")

    before, after = (cli("report", path, "--json").json["traces"][0] for path in (original, tmp_path / "safe.json"))

    assert (after["cost_usd"], after["phases"], after["spans"]) == (
        before["cost_usd"],
        before["phases"],
        before["spans"],
    )


def test_perfetto_slices_nest_on_each_track(cli):
    slices = [
        event for event in cli("export", PARALLEL, "--format", "perfetto").json["traceEvents"] if event["ph"] == "X"
    ]

    assert sum(event["dur"] for event in slices if event["cat"] == "critical_path") == 14e6
    tools = [event for event in slices if event["cat"] == "tool"]
    assert len({event["tid"] for event in tools}) == len(tools) == 6


def test_speedscope_events_are_balanced_and_cover_the_wall_time(cli):
    document = cli("export", RECORDED / "langgraph/subagent.otlp.json", "--format", "speedscope").json
    (profile,), open_frames = document["profiles"], []
    times = [event["at"] for event in profile["events"]]

    for event in profile["events"]:
        if event["type"] == "O":
            open_frames.append(event["frame"])
        else:
            assert open_frames.pop() == event["frame"]
    assert (open_frames, times, times[0], times[-1]) == ([], sorted(times), 0, profile["endValue"])


def test_dot_has_the_inferred_edges_and_marks_the_path(cli):
    lines = cli("export", PARALLEL, "--format", "dot").out.splitlines()

    assert sum("style=dashed" in line for line in lines) == 12
    assert [line for line in lines if "execute_tool" in line and "color=red" in line] == [
        line for line in lines if "execute_tool c" in line
    ]


def test_no_csv_cell_can_run_as_a_formula(cli, tmp_path):
    root = agent("@SUM(1)", 0, 10)
    path = written(tmp_path, root, tool("=cmd|' /C calc'!A0", 0, 10, root, error="\t-2+3;=1+1"))
    text = cli("export", path, "--format", "csv").out

    for delimiter in ",;":
        cells = [cell.strip() for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert [row["tool"] for row in csv.DictReader(io.StringIO(text))] == ["", "'=cmd|' /C calc'!A0"]


@pytest.mark.parametrize("export_format", FORMATS)
def test_control_codes_never_reach_the_terminal(cli, tmp_path, export_format):
    out = cli("export", written(tmp_path, *hostile_trace()), "--format", export_format).out

    assert "bold" in out
    assert not set(out) & set("\x1b\x07\x9b\u202e")
    assert export_format in ("dot", "csv") or json.loads(out)


def test_an_endpoint_receives_the_annotated_spans(cli, monkeypatch):
    received, receiver = [], Receiver(http="127.0.0.1:0", grpc=None, limits=Limits(), token="s3cret")
    receiver.start(lambda spans: not received.extend(spans))
    monkeypatch.setenv("TOKEN", "Bearer s3cret")
    try:
        finished = cli("export", GAPS, "--endpoint", receiver.http_address, "--header-env", "Authorization=TOKEN")
    finally:
        receiver.stop()

    assert (finished.code, finished.out, "s3cret" in finished.err) == (0, "", False)
    assert (len(received), sum(span.attributes["critical_path_ms"] for span in received)) == (7, 12_000)


def test_a_file_that_cannot_be_written_is_named(cli, tmp_path):
    finished = cli("export", GAPS, "-o", tmp_path / "missing" / "out.json")

    assert (finished.code, "out.json: cannot write" in finished.err) == (2, True)


@pytest.mark.parametrize("name", ["vercel-ai/failing", "langgraph/loop"])
def test_a_redacted_export_keeps_its_verdict_and_exports_unchanged(cli, tmp_path, name):
    once = tmp_path / "once.json"
    cli("export", RECORDED / f"{name}.otlp.json", "--redact", "-o", once)

    assert cli("export", once, "--redact").out == once.read_text()
    assert cli("report", once, "--json").json["traces"][0]["trajectory"]["successful"] is name.endswith("failing")


def test_redaction_drops_secrets_and_sentences_with_no_spaces(cli, tmp_path):
    path = written(
        tmp_path, agent("a", 0, 10, None, {"db.password": "hunter2", "note": "患者有糖尿病", "team": "blue"})
    )

    assert {"db.password", "note", "team"} & spans_in(cli("export", path, "--redact"))[0].attributes.keys() == set()


def test_the_input_is_never_overwritten(cli, tmp_path):
    path = written(tmp_path, agent("a", 0, 10))
    before = path.read_bytes()

    assert (cli("export", path, "--format", "csv", "-o", path).code, path.read_bytes()) == (2, before)


def test_a_span_with_no_end_is_exported_with_no_duration(cli, tmp_path):
    root = agent("a", 0, 900)
    path = written(tmp_path, root, replace(tool("hung", 100, 200, root), end_ns=0))

    rows = csv.DictReader(io.StringIO(cli("export", path, "--format", "csv").out))
    assert [row["duration_ms"] for row in rows] == ["900.0", ""]
    assert r"hung\nno end" in cli("export", path, "--format", "dot").out


def test_filters_pick_the_runs_from_a_file_or_a_store(cli, tmp_path):
    runs = [agent("a", 0, 10, None, {"tenant": name}, trace_id=digit * 32) for digit, name in ("1x", "2y")]
    path, store = written(tmp_path, *runs), tmp_path / "store"
    assert cli("ingest", path, "--store", store).code == 0

    def exported(*arguments):
        rows = csv.DictReader(io.StringIO(cli("export", *arguments, "--format", "csv").out))
        return [row["trace_id"][0] for row in rows]

    assert exported(path, "--where", "tenant=y") == exported("--store", store, "--where", "tenant=y") == ["2"]
    assert exported("--store", store) == ["1", "2"]
    assert cli("export", path, "--where", "tenant=z").code == 3


def test_a_cost_that_is_a_lower_bound_is_marked(cli, tmp_path):
    path = written(tmp_path, chat(0, 10, model="gpt-realtime"))

    [row] = csv.DictReader(io.StringIO(cli("export", path, "--format", "csv").out))
    [exported] = cli("export", path).json["resourceSpans"][0]["scopeSpans"][0]["spans"]

    assert row["unpriced"] == "audio"
    assert {"key": "agenttop.cost_complete", "value": {"boolValue": False}} in exported["attributes"]
