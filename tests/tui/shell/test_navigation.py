"""Moving between the views, and changing what they share, told in key presses."""

import json
import shlex
from threading import Event

import pytest

from agenttop.runs import repository
from tests.fleet.traffic import write
from tests.support import agent, tool
from tests.tui.driving import app_for, launched, showing

RUNS = 12


def run_spans(number):
    """Every third run is acme's. Version 2 begins half-way, and takes twice as long."""
    version = 1 + (number > RUNS // 2)
    start, attributes = (
        number * 60_000,
        {"tenant.id": "other" if number % 3 else "acme co", "service.version": f"v{version}"},
    )
    root = agent("clerk", start, start + 1000 * version + number, None, attributes, trace_id=f"{number:032x}")
    return [root, tool("lookup" if number % 2 else "refund", start, start + 1000 * version, root)]


@pytest.fixture
def runs(tmp_path):
    return write(tmp_path / "runs.jsonl", [span for number in range(1, RUNS + 1) for span in run_spans(number)])


async def test_every_view_keeps_the_filter_and_escape_retraces_each_step(runs):
    async with launched("list", runs) as terminal:
        await terminal.shows("12 runs")
        await terminal.press("down down")
        left_on = terminal.selected
        await terminal.enter("slash", "tool=refund")
        for key, text in (("P", "Profile of 6 traces"), ("O", "Too few runs"), ("C", "3 vs 3 runs"), ("L", "6 of 12")):
            await terminal.go(key, text)
            assert "/ tool=refund" in terminal.lines[1]
        for text in ("[Compare]", "[Overview]", "[Profile]", "[Runs]", "12 runs"):
            await terminal.go("escape", text)
        assert terminal.selected == left_on and "esc back" not in terminal.text


async def test_the_filter_completes_keys_and_values_and_the_list_follows_the_typing(runs):
    async with launched("list", runs) as terminal:
        await terminal.shows("12 runs")
        await terminal.go("slash t e n", "other, acme co")
        await terminal.go("tab", "tenant.id=acme co  4 runs")
        await terminal.press("a")
        await terminal.hides("tenant.id=other")
        await terminal.press("tab")
        await terminal.shows("/ tenant.id='acme co'")
        await terminal.hides("12 runs")
        assert " 4 runs" in terminal.lines[0]
        await terminal.go("escape", "12 runs")
        assert "no filter" in terminal.lines[1] and not terminal.app.can_go_back


async def test_keys_that_arrive_at_once_act_in_order(runs):
    async with launched("list", runs) as terminal:
        await terminal.shows("12 runs")
        await terminal.go("slash x backspace r e f u n d enter", " 6 runs")
        assert "/ refund" in terminal.lines[1]
        await terminal.go("slash enter enter", "Waterfall")


async def test_a_bad_condition_keeps_the_prompt_and_an_unknown_key_names_the_closest(runs):
    async with launched("list", runs) as terminal:
        await terminal.shows("12 runs")
        await terminal.enter("slash", "wall=5")
        assert "compare wall with > or <" in terminal.text
        await terminal.press("ctrl+u")
        await terminal.type("tenant=acme")
        await terminal.shows("tenant.id")
        await terminal.shows("No runs")
        await terminal.go("escape", "12 runs")


async def test_the_window_of_a_recording_counts_back_from_its_last_run(runs):
    async with launched("list", runs) as terminal:
        await terminal.shows("12 runs")
        await terminal.enter("W", "150s")
        assert " 3 runs" in terminal.lines[0] and "W since" in terminal.lines[1]


async def test_the_source_changes_in_place_and_a_wrong_one_can_be_left_again(runs, tmp_path):
    other = write(tmp_path / "other runs.jsonl", run_spans(3))
    async with launched("profile", runs, "--where", "tool=lookup") as terminal:
        await terminal.shows("Profile of 6 traces")
        await terminal.enter("at", shlex.quote(str(other)))
        assert "Profile of 1 trace " in terminal.text and "other runs.jsonl" in terminal.lines[1]
        await terminal.enter("at", str(tmp_path / "none.jsonl"))
        await terminal.shows("no such file")
        await terminal.go("escape escape", "Profile of 6 traces")


async def test_a_group_an_operation_and_a_time_bucket_each_list_their_runs(runs):
    async with launched("profile", runs, "--group-by", "tenant.id") as terminal:
        await terminal.shows("By tenant.id")
        await terminal.go("down enter", "[Runs]")
        assert " 4 runs" in terminal.lines[0] and "tenant.id='acme co'" in terminal.lines[1]
        await terminal.go("escape", "By tenant.id")
        assert "acme co" in terminal.selected
        await terminal.go("7 end enter", "[Runs]")
        assert " 1 run " in terminal.lines[0] and f"{RUNS:032x}" in terminal.text
        await terminal.go("escape", "Latency over time")
        await terminal.go("3 enter", "operation=")
        assert " 6 runs" in terminal.lines[0]
        await terminal.go("enter", "Waterfall")
        assert "lookup" in terminal.selected or "refund" in terminal.selected


async def test_regrouping_and_changing_view_read_and_analyse_the_file_once(runs):
    async with launched("profile", runs) as terminal:
        await terminal.shows("Profile of 12 traces")
        runs.unlink()
        await terminal.enter("b", "version")
        assert "By version" in terminal.text
        await terminal.go("R", "started")
        assert "12 runs" in terminal.lines[0]


async def test_compare_starts_with_the_last_two_versions_and_takes_other_sides(runs):
    async with launched("list", runs) as terminal:
        await terminal.go("C", "6 vs 6 runs")
        assert "base version=v1" in terminal.text and "new  version=v2" in terminal.text and "Slower" in terminal.text
        await terminal.enter("N", "version=v2 tool=refund")
        assert "6 vs 3 runs" in terminal.lines[0]


@pytest.mark.parametrize(
    ("keys", "text", "sizes"),
    [
        ("R", "started", lambda answer: len(answer["traces"]) == 4),
        ("P", "Profile of", lambda answer: answer["trace_count"] == 4),
        ("O", "Too few runs", lambda answer: answer["trace_count"] == 4),
        ("C", "2 vs 2", lambda answer: [answer[side]["trace_count"] for side in ("base", "new")] == [2, 2]),
    ],
    ids=["runs", "profile", "overview", "compare"],
)
async def test_the_copied_command_gives_the_same_runs(runs, cli, keys, text, sizes):
    async with launched("list", runs, "--where", "tenant.id=acme co") as terminal:
        await terminal.go(keys, text)
        await terminal.press("dollar_sign")
        program, *arguments = shlex.split(terminal.app.clipboard)
    assert program == "agenttop" and sizes(json.loads(cli(*arguments, "--json").out))


async def test_a_run_that_was_opened_by_id_leads_to_the_views_and_escape_returns_to_it(runs):
    async with launched("trace", runs, f"{3:032x}") as terminal:
        await terminal.shows("Waterfall")
        await terminal.press("colon")
        await terminal.type("runs")
        await terminal.shows("12 runs")
        await terminal.go("escape", "Waterfall")
        assert terminal.app.screen.analysis.trace.trace_id == f"{3:032x}"


class SlowReading:
    """Stands in for a large file: reading it reports progress until it is told to finish."""

    def __init__(self, monkeypatch):
        self.may_finish, self.gave_up, self.attempts = Event(), Event(), 0
        read = repository.FileRepository._read

        def slowly(source, progress):
            self.attempts += 1
            try:
                while not self.may_finish.wait(0.01):
                    progress(2, 5)
            except Exception:
                self.gave_up.set()
                raise
            return read(source, progress)

        monkeypatch.setattr(repository.FileRepository, "_read", slowly)


async def test_loading_shows_its_progress_and_escape_stops_it(runs, monkeypatch):
    reading = SlowReading(monkeypatch)
    async with launched("why", runs) as terminal:
        await terminal.shows("40%")
        await terminal.go("escape", "Stopped")
        assert reading.gave_up.wait(10)
        reading.may_finish.set()
        await terminal.go("r", "12 runs")


async def test_another_view_takes_over_a_file_that_is_being_read(runs, monkeypatch):
    reading = SlowReading(monkeypatch)
    async with launched("why", runs) as terminal:
        await terminal.shows("40%")
        await terminal.press("R")
        await terminal.shows("[Runs]")
        await terminal.shows("40%")
        reading.may_finish.set()
        await terminal.shows("12 runs")
    assert reading.attempts == 1


async def test_bare_agenttop_opens_the_overview_of_the_default_store(runs, cli, tmp_path, monkeypatch):
    (config := tmp_path / "config.toml").write_text('[store]\npath = "history"\n')
    monkeypatch.setenv("AGENTTOP_CONFIG", str(config))
    assert cli("ingest", runs).code == 0
    async with showing(app_for()) as terminal:
        await terminal.shows("12 runs")
        assert "[Overview]" in terminal.lines[0]
