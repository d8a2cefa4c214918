import json

import pytest

from tests.fleet.traffic import Traffic, by_name
from tests.support import DATA

# Thirty runs of `Traffic(30)`, as version 1 of the format stores them. It is never written again.
VERSION_1 = DATA / "baseline-v1.json"


def test_a_saved_baseline_compares_like_the_traces_it_came_from(cli, tmp_path):
    base, new = (
        Traffic().write(tmp_path / "a.jsonl"),
        Traffic(seed=2, factors={"run_sql": 3}).write(tmp_path / "b.jsonl"),
    )
    assert cli("profile", base, "--save-baseline", tmp_path / "saved").code == 0
    direct, saved = (cli("diff", side, new, "--fail-over", "5%", "--json").json for side in (base, tmp_path / "saved"))
    del direct["base"]["name"], saved["base"]["name"]
    # A baseline holds too little to search for causes.
    assert (direct.pop("causes")[0]["operation"], saved.pop("causes")) == ("run_sql", None)
    assert saved == direct


def test_a_version_1_baseline_is_still_read(cli, tmp_path):
    new = Traffic(30, factors={"web_search": 2}).write(tmp_path / "new.jsonl")
    finished = cli("diff", VERSION_1, new, "--fail-over", "10%", "--json")
    assert (finished.code, finished.json["base"]["trace_count"]) == (1, 30)
    assert by_name(finished.json["operations"])["web_search"]["call_ms"]["relative"] == pytest.approx(1)


def test_a_baseline_lends_its_fit_to_a_single_trace(cli, tmp_path):
    measured, bare = (Traffic(1, 5, first_tokens=flag).write(tmp_path / f"{flag}.jsonl") for flag in (True, False))
    truth = cli("profile", measured, "--json").json["phases"]["decode"]["critical_ms"]
    profile = cli("profile", bare, "--baseline", VERSION_1, "--json").json["phases"]["decode"]
    compared = cli("diff", VERSION_1, bare, "--json").json["phases"]["decode"]
    assert (profile["critical_ms"], compared["critical_ms"]["new"]) == pytest.approx((truth, truth), rel=0.04)
    assert profile["estimated"]
    assert compared["estimated"]


def changed(change):
    stored = json.loads(VERSION_1.read_text())
    change(stored)
    return json.dumps(stored, indent=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: changed(lambda stored: stored.update(version=2, sample="anything")), "version 2"),
        (lambda: VERSION_1.read_text()[:500], "damaged"),
        (lambda: changed(lambda stored: stored.pop("sample")), "damaged"),
        (lambda: changed(lambda stored: stored["sample"]["wall_ns"].pop()), "differ in length"),
        (lambda: changed(lambda stored: stored["sample"]["operations"][0]["runs"].__setitem__(0, 99)), "not there"),
        (lambda: changed(lambda stored: stored["sample"]["usd"].__setitem__(0, -1)), "damaged"),
        (lambda: changed(lambda stored: stored["sample"]["speeds"]["gpt-4o"].update(base_ms=-1e300)), "damaged"),
    ],
)
def test_a_newer_or_damaged_baseline_is_a_clear_error(cli, tmp_path, content, message):
    (path := tmp_path / "saved.json").write_text(content())
    finished = cli("diff", path, VERSION_1)
    assert (finished.code, finished.out) == (2, "")
    assert "saved.json" in finished.err
    assert message in finished.err


def test_saving_replaces_a_baseline_and_no_other_file(cli, tmp_path):
    traces = Traffic(2).write(tmp_path / "t.jsonl")
    before = traces.read_bytes()
    assert [cli("profile", traces, "--save-baseline", tmp_path / "saved").code for _ in range(2)] == [0, 0]
    assert cli("profile", traces, "--save-baseline", traces).code == 2
    assert traces.read_bytes() == before


def test_a_baseline_and_a_trace_file_are_not_taken_for_each_other(cli, tmp_path):
    traces = Traffic(2).write(tmp_path / "t.jsonl")
    assert "holds no traces" in cli("profile", VERSION_1).err
    assert "not a baseline" in cli("profile", traces, "--baseline", traces).err


@pytest.mark.parametrize("keys", [("sample", "format", "version"), ("version", "sample", "format")])
def test_a_baseline_that_another_tool_rewrote_is_still_read(cli, tmp_path, keys):
    stored = json.loads(VERSION_1.read_text())
    (path := tmp_path / "saved.json").write_text(json.dumps({key: stored[key] for key in keys}, indent=4), "utf-8-sig")
    result = cli("diff", path, VERSION_1, "--json").json
    assert (result["base"]["trace_count"], result["wall_ms"]["p50"]["change"]) == (30, 0)
