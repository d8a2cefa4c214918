import pytest

from agenttop.formats.otlp.encoding import encode_otlp_json
from tests.fleet.why.service import Service, planted, tool_with
from tests.support import CASES, DATA, HOSTILE

ACME = {"tenant.id": "acme"}
SLOW_SEARCH = tool_with("search", ms=9000)
FIELDS = {"metric", "started_unix_ms", "where", "operation", "mechanism", "before", "after", "share", "runs"}


def saved(service, path):
    path.write_bytes(b"".join(encode_otlp_json(trace.spans) + b"\n" for trace in service.traces))
    return path


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    return saved(Service(planted(SLOW_SEARCH, ACME)), tmp_path_factory.mktemp("why") / "runs.jsonl")


def test_the_text_opens_with_the_answer_and_gives_the_runs_of_the_json(cli, incident):
    answer, text = cli("why", incident, "--json").json, " ".join(cli("why", incident).out.split())

    [cause] = answer["causes"]
    assert (answer["schema"], answer["trace_count"]) == (1, 200)
    assert FIELDS | {"message", "example_trace_id", "normal_trace_id"} <= cause.keys()
    assert text.startswith(answer["summary"])
    assert "tenant.id=acme" in answer["summary"]
    assert f"Example: {cause['example_trace_id']} Normal run: {cause['normal_trace_id']}" in text
    assert "is not the cause" in text


def test_a_metric_or_a_filter_that_leaves_the_fault_out_finds_none(cli, incident):
    assert cli("why", incident, "--metric", "cost").out.startswith("No rise in cost beyond chance.")
    assert cli("why", incident, "--where", "tenant.id!=acme", "--json").json["causes"] == []


def test_a_store_gives_the_same_causes_as_its_file(cli, incident, tmp_path):
    cli("ingest", incident, "--store", tmp_path / "store")

    stored, read = (cli("why", *source, "--json").json for source in (["--store", tmp_path / "store"], [incident]))

    assert [each["message"] for each in stored["causes"]] == [each["message"] for each in read["causes"]] != []


@pytest.mark.parametrize(
    ("stretch", "said"), [("2026-09-21T15:24Z..", "tenant.id=acme"), ("2020-01-01..2020-01-02", "No run began")]
)
def test_a_chosen_stretch_is_compared_with_the_rest(cli, incident, stretch, said):
    assert said in cli("why", incident, "--during", stretch, "--json").json["summary"]


def test_a_value_from_a_trace_stays_text(cli, tmp_path):
    team = f"a{HOSTILE}"
    service = Service(planted(SLOW_SEARCH, {"team": team}), runs=100, keys={"team": (team, "b")})
    path = saved(service, tmp_path / "runs.jsonl")

    text, markdown = cli("why", path).out, cli("why", path, "--markdown").out

    assert "team=a[bold]" in text
    assert not {"\x1b", "\x07", "\x9b", "\u202e"} & {*text, *markdown}
    assert " <script>" not in markdown


def test_one_trace_is_too_few_and_no_error(cli):
    done = cli("why", CASES / "fat-bar.otlp.json")

    assert done.code == 0
    assert done.out.startswith("Too few runs to tell")


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ([DATA / "baseline-v1.json"], 2, "baseline"),
        ([CASES / "fat-bar.otlp.json", "--metric", "speed"], 2, "latency"),
        ([CASES / "fat-bar.otlp.json", "--during", "teatime"], 2, "--during"),
        ([CASES / "fat-bar.otlp.json", "--where", "agent=nobody"], 3, "no traces"),
    ],
)
def test_a_bad_question_gets_a_clear_error(cli, arguments, code, said):
    done = cli("why", *arguments)

    assert (done.code, done.out) == (code, "")
    assert said in done.err


def test_the_demo_finds_its_plant_and_clears_its_release(cli):
    text = " ".join(cli("demo", "--fleet").out.split())

    assert "tenant.id=acme" in text
    assert "search_docs is slower there" in text
    assert "Release 1.42.0" in text
    assert "is not the cause" in text


def test_diff_does_not_name_the_key_of_its_cohorts_as_a_slice(cli, tmp_path):
    incident = saved(Service(planted(SLOW_SEARCH, ACME | {"service.version": "2"})), tmp_path / "runs.jsonl")
    cohorts = ("--base-where", "version=1", "--new-where", "version=2")

    assert cli("diff", incident, *cohorts, "--json").json["causes"][0]["where"] == ACME
