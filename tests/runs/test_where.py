"""`--where` picks the same runs in tables as one by one, and those that arithmetic says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agenttop.config.settings import Settings
from agenttop.model.errors import InputError
from agenttop.runs.conditions import Condition, format_line, parse_line
from agenttop.runs.filters import Filters
from agenttop.runs.repository import database_of
from agenttop.runs.run_set import RunSet
from agenttop.runs.search import trace_matches
from tests.runs.fleet import LONG_NOTE, RUNS, numbers, run_spans, trace_id, write_fleet
from tests.support import DATA, agent, chat, group_traces, written

TRACES = group_traces(span for run in range(RUNS) for span in run_spans(run))
EXPECTED = {
    "tenant.id=tenant-1": lambda run: run % 3 == 1,
    "tenant.id = 'tenant-1'": lambda run: run % 3 == 1,
    "tenant.id!=tenant-1": lambda run: run % 3 != 1,
    "tenant.id=*-[12]": lambda run: run % 3 > 0,
    "tenant.id=tenant-0|tenant-2": lambda run: run % 3 != 1,
    "tenant.id~ANT-2": lambda run: run % 3 == 2,
    "tenant.id=tenant": lambda run: False,
    "absent!=x": lambda run: True,
    "beta=True": lambda run: run < 5,
    "version=2.4.*": lambda run: run % 2 == 1,
    "version=9.0.0": lambda run: False,
    "service.version=9.0.0": lambda run: True,
    "service=orders": lambda run: False,
    "User=u2": lambda run: run % 4 == 2,
    "session=s3": lambda run: run // 2 == 3,
    "agent=billing": lambda run: run % 8 == 0,
    "tool=refund": lambda run: run % 4 == 3,
    "operation=refund": lambda run: run % 4 == 3,
    "model!=gpt-4o": lambda run: False,
    "outcome=error": lambda run: run % 6 == 0,
    "outcome=ok": lambda run: run % 6 > 0,
    "error~429": lambda run: run % 6 == 0,
    "error=false": lambda run: run % 6 > 0,
    "wall>20s": lambda run: run >= 20,
    "wall<=1500ms": lambda run: run == 0,
    "tokens>=22k": lambda run: run >= 21,
    "tokens<3,000": lambda run: run < 2,
    # gpt-4o reads a million tokens for $2.50, and cached ones for half of that.
    "cost>$0.044": lambda run: (run + 1) * (0.0025 if run % 2 else 0.001875) > 0.044,
    "arg.order<3": lambda run: run < 3,
    "arg.filter.region=us": lambda run: run % 2 == 1,
    f"arg.note={LONG_NOTE}7": lambda run: run == 7,
    "gen_ai.usage.input_tokens>23000": lambda run: run == 23,
    "text~PARCEL 12 is in tromsø": lambda run: run == 12,
    "tenant.id=x' OR '1'='1": lambda run: False,
    'x"; DROP TABLE runs; --=1': lambda run: False,
}


@pytest.fixture(scope="module")
def database():
    return database_of(TRACES, Settings())


@pytest.mark.parametrize("text", EXPECTED, ids=lambda text: text[:40])
def test_a_condition_picks_its_runs_in_tables_and_one_by_one(database, text):
    filters, expected = Filters.parse(where=[text]), [trace_id(run) for run in range(RUNS) if EXPECTED[text](run)]

    assert [run.trace_id for run in RunSet(database, filters).summaries()] == expected
    assert [trace.trace_id for trace in TRACES if trace_matches(trace, filters, Settings())] == expected


@pytest.mark.parametrize("command", ["list", "report"])
def test_all_conditions_must_hold(cli, tmp_path, command):
    conditions = ("--where", "version=2.4.0", "--where", "text~parcel 1", "--where", "tool!=refund")

    assert numbers(cli(command, write_fleet(tmp_path / "fleet.jsonl"), *conditions, "--json").json) == [1, 13, 17]


@pytest.mark.parametrize("command", ["list", "report", "profile"])
def test_a_key_that_no_run_has_is_named_with_the_closest(cli, tmp_path, command):
    finished = cli(command, write_fleet(tmp_path / "fleet.jsonl"), "--where", "tenant_id=tenant-1")

    assert "no run has the key 'tenant_id'; did you mean 'tenant.id'?" in finished.err


@pytest.mark.parametrize("text", ["tenant", "=x", "user=", "wall>5", "wall=5s", "cost>lots", "outcome=great", "a=~b"])
def test_a_malformed_condition_shows_the_right_form(text):
    with pytest.raises(InputError, match=r"^--where '.*(such as|as in|is ok, failed)"):
        Condition.parse(text)


def test_an_unknown_cost_is_neither_above_nor_below_a_limit(cli, tmp_path):
    root = agent("a", 0, 10)
    path = written(tmp_path, root, chat(0, 10, root, model="home-made"))

    assert [cli("list", path, "--where", text, "--json").json["traces"] for text in ("cost<1", "cost>=0")] == [[], []]


def test_a_secret_is_not_kept_in_a_summary():
    root = agent("a", 0, 10, attributes={"openai.api_key": "sk-1", "http.request.header.authorization": "Basic-1"})
    runs = RunSet(database_of(group_traces([root]), Settings()), Filters())

    assert {value for (value,) in runs.rows("SELECT value FROM attributes")} == {"a", "invoke_agent", None}


@given(st.text(min_size=1).filter(lambda text: text.isprintable() and text.strip("'\" ") == text), st.text())
def test_an_exact_condition_matches_only_its_value_and_survives_the_filter_line(value, other):
    condition = Condition.equal("some.key", value)

    assert condition.passes(value)
    assert condition.passes(other) == (other in (value, condition.value))
    assert parse_line(format_line([condition]))[0].passes(value)


def test_a_line_holds_conditions_and_bare_words(database):
    conditions = parse_line("""wall > 5s refund error!~'slow down' """)

    assert [str(condition) for condition in conditions] == ["wall>5s", "any~refund", "error!~slow down"]
    assert len(RunSet(database, Filters(where=conditions))) == len([7, 11, 15, 19, 23])


def test_pages_follow_any_key_and_know_where_a_run_is(database):
    runs = RunSet(database, Filters())
    page = runs.page(1, 2, "arg.order", descending=True, keys=["tenant.id", "absent"])

    assert [(row.summary.trace_id, row.labels) for row in page] == [
        (trace_id(22), {"tenant.id": "tenant-1", "absent": None}),
        (trace_id(21), {"tenant.id": "tenant-0", "absent": None}),
    ]
    assert runs.position(trace_id(20), "wall", descending=True) == 3
    assert runs.values("agent") == [("support", 21), ("billing", 3)]


@pytest.mark.parametrize("command", ["list", "report", "why"])
@pytest.mark.parametrize(
    ("condition", "hint"),
    [
        ("tenant.id=Tenant-1", "no run has tenant.id=Tenant-1; did you mean 'tenant-1'?"),
        ("user=u1,u2", "write u1|u2"),
        ("user=u1 wall>5s", "its own --where"),
    ],
)
def test_a_near_miss_is_told_what_the_runs_have(cli, tmp_path, command, condition, hint):
    assert hint in cli(command, write_fleet(tmp_path / "fleet.jsonl"), "--where", condition).err


def test_an_empty_window_is_told_when_the_runs_were(cli, tmp_path):
    assert "the runs are from 20" in cli("why", write_fleet(tmp_path / "fleet.jsonl"), "--until", "2001-01-01").err


def test_a_user_in_place_of_a_session_is_told_their_sessions(cli, tmp_path):
    finished = cli("session", "u1", write_fleet(tmp_path / "fleet.jsonl", range(6)))

    assert "a user, whose longest sessions are s0, s2" in finished.err


def test_runs_are_found_by_whether_they_loop(cli):
    files = [DATA / "frameworks/adk-litellm" / f"{name}.otlp.json.gz" for name in ("busy", "loop")]

    for command in ("list", "report"):
        [found] = cli(command, *files, "--where", "looping=true", "--json").json["traces"]
        assert found["trace_id"] == cli("list", files[1], "--json").json["traces"][0]["trace_id"]


def test_a_stretch_written_with_a_hyphen_is_not_taken_for_a_zone(cli, tmp_path):
    finished = cli("why", write_fleet(tmp_path / "fleet.jsonl"), "--during", "00:00-01:00")

    assert (finished.code, "00:00..01:00" in finished.err) == (2, True)
