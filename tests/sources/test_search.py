import sys
from datetime import datetime

import pytest
from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.errors import InputError
from agenttop.model.span import Origin
from agenttop.runs.times import parse_duration, parse_moment
from tests.support import agent, at, chat, tool, written

FIRST, SECOND, THIRD, OTHER = (digit * 32 for digit in "abcd")


def ns(text):
    return int(datetime.fromisoformat(f"{text}Z").timestamp()) * 10**9


FRIDAY_NOON = ns("2026-03-20T12:00")


@pytest.fixture
def file(tmp_path):
    session = {"gen_ai.conversation.id": "conv-1"}
    first = agent("support", 0, 1000, None, session, trace_id=FIRST)
    second = agent("support", 10_000, 19_000, None, session, trace_id=SECOND)
    third = agent("support", 30_000, 32_000, None, {"session.id": "conv-1"}, trace_id=THIRD)
    other = agent("billing", 20_000, 20_500, trace_id=OTHER)
    children = [
        chat(0, 900, first),
        agent("billing", 11_000, 12_000, second),
        tool("refund", 30_000, 31_000, third, error="down", origin=Origin("tools", {"service.name": "tools"})),
    ]
    path = tmp_path / "runs.json"
    path.write_bytes(encode_otlp_json([third, other, first, second, *children]))
    return path


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ((), [FIRST, SECOND, OTHER, THIRD]),
        (("--agent", "billing"), [SECOND, OTHER]),
        (("--service", "tools"), [THIRD]),
        (("--errors",), [THIRD]),
        (("--slower-than", "1s"), [SECOND, THIRD]),
        (("--since", at(15_000), "--until", at(25_000)), [SECOND, OTHER]),
        (("--agent", "support", "--limit", 2), [SECOND, THIRD]),
        (("--session", "conv-9"), []),
    ],
)
def test_filters_apply_to_files(cli, file, filters, expected):
    assert [row["trace_id"] for row in cli("list", file, *filters, "--json").json["traces"]] == expected


def test_a_limit_that_cuts_the_result_is_said(cli, file):
    cut, whole = (cli("list", file, "--limit", limit, "--json") for limit in (3, 4))
    assert (cut.json["complete"], "incomplete" in cut.err) == (False, True)
    assert (whole.json["complete"], whole.err) == (True, "")


def test_a_session_is_its_turns_in_order_with_the_slowest_marked(cli, file):
    turns = cli("list", file, "--session", "conv-1", "--json").json["traces"]
    assert [(row["turn"], row["trace_id"], row["wall_ms"], row["slowest"]) for row in turns] == [
        (1, FIRST, 1000, False),
        (2, SECOND, 9000, True),
        (3, THIRD, 2000, False),
    ]
    [marked] = [line for line in cli("list", file, "--session", "conv-1").out.splitlines() if "◀ slowest" in line]
    assert SECOND in marked


def test_a_narrow_terminal_loses_columns_but_no_part_of_an_id(cli, file, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "dumb")
    shown = cli("list", file, "--session", "conv-1").out
    assert max(map(len, shown.splitlines())) <= 80
    assert all(text in shown for text in (FIRST, THIRD, "◀ slowest", "1 failed"))


def test_a_trace_with_no_model_call_has_no_cost_rather_than_zero(cli, file):
    first, second, *_ = cli("list", file, "--json").json["traces"]
    assert (first["cost_usd"] > 0, second["cost_usd"]) == (True, None)


def test_names_from_a_trace_stay_text(cli, tmp_path):
    path = tmp_path / "odd.json"
    path.write_bytes(encode_otlp_json([agent("[/b]\x1b[2J\nx", 0, 1)]))
    assert "[/b]\ufffd[2J x" in cli("list", path).out


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90m", "2026-03-20T10:30"),
        ("now-1h30m", "2026-03-20T10:30"),
        ("2 days ago", "2026-03-18T12:00"),
        ("9:15", "2026-03-20T09:15"),
        ("23:00", "2026-03-19T23:00"),
        ("yesterday", "2026-03-19T00:00"),
        ("Tuesday 14:00", "2026-03-17T14:00"),
        ("tue 14:00+02:00", "2026-03-17T12:00"),
        ("2026-03-17", "2026-03-17T00:00"),
        ("2026-03-17 14:00:05 UTC", "2026-03-17T14:00:05"),
        ("2026-03-17T14:00+01:00", "2026-03-17T13:00"),
        (str(FRIDAY_NOON // 10**6), "2026-03-20T12:00"),
    ],
)
def test_a_moment_is_read_as_people_write_it(text, expected):
    assert parse_moment(text, "--since", FRIDAY_NOON) == ns(expected)


@pytest.mark.parametrize("text", ["5", "25:00", "someday", "1/2/2026", "3 months", " "])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(InputError, match="--since"):
        parse_moment(text, "--since", FRIDAY_NOON)
    with pytest.raises(InputError, match="with its unit"):
        parse_duration(text, "--slower-than")


def test_a_name_is_no_formula_in_markdown(cli, tmp_path):
    root = agent("$x^2$", 0, 900)
    out = cli("list", written(tmp_path, root, chat(0, 900, root)), "--markdown").out
    assert r"\$x^2\$" in out
    assert "| $0.0035 |" in out


def test_the_time_of_a_run_with_no_end_is_a_lower_bound(cli, tmp_path):
    root = replace(agent("a", 0, 900), end_ns=0)
    path = written(tmp_path, root, chat(0, 500, root))
    assert "≥500 ms" in cli("list", path).out
    assert cli("list", path, "--json").json["traces"][0]["open_ended"]
