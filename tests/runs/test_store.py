"""A store gives the answers of the files that went into it, whatever happens to its writers."""

import gzip
import json
import os
import resource
import shutil
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble
from agenttop.runs.filters import Filters
from agenttop.runs.packing import pack, unpack
from agenttop.runs.store.folder import StoreFolder
from agenttop.runs.store.ingest import StoreWriter
from agenttop.runs.store.reader import StoreRepository
from agenttop.runs.store.upkeep import tidy
from tests.runs.fleet import RUNS, numbers, run_spans, trace_id, write_fleet, write_lines
from tests.support import DATA, span

AGENTTOP = (sys.executable, "-m", "agenttop")


@pytest.fixture
def fleet(tmp_path):
    return write_fleet(tmp_path / "fleet.jsonl")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "history [a=1]'s"


def batches(store):
    return sorted((store / "batches").iterdir())


def configured(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    return "--config", tmp_path / "config.toml"


def add(store, runs, settings=None):
    """One batch for each run."""
    writer = StoreWriter(store, settings or Settings())
    for run in runs:
        writer.add(assemble(run_spans(run)))
        writer.flush()
    return writer


def test_every_command_gives_the_same_answer_as_on_the_files(cli, store, tmp_path):
    source = shutil.copytree(DATA / "cases", tmp_path / "cases", ignore=shutil.ignore_patterns("expected.json"))
    shutil.copy(DATA / "real-model/calls.otlp.json", source)
    shutil.copytree(DATA / "agents/claude-code", source / "logs", ignore=shutil.ignore_patterns("*truth*"))
    commands = [
        ("list", "--json"),
        ("report", "--json"),
        ("profile", "--what-if", "decode=0.5", "--scale", 2, "--json"),
        ("export", "--format", "csv"),
    ]
    from_files = [cli(name, source, *flags) for name, *flags in commands]
    assert cli("ingest", source, "--store", store).code == 0
    shutil.rmtree(source)

    assert [answer.code for answer in from_files] == [0] * len(commands)
    for (name, *flags), expected in zip(commands, from_files, strict=True):
        assert sorted(cli(name, "--store", store, *flags).out.splitlines()) == sorted(expected.out.splitlines()), name


def test_a_trace_opens_by_the_start_of_its_id(cli, fleet, store):
    cli("ingest", fleet, "--store", store)

    assert cli("report", trace_id(7)[:6].upper(), "--store", store, "--json").json["traces"][0]["wall_ms"] == 8000
    assert "ids start with abc00" in cli("report", "abc00", "--store", store).err
    assert cli("report", "f" * 32, "--store", store).code == 3


def test_the_config_stands_for_the_flag_and_nothing_is_written_without_one(cli, fleet, tmp_path):
    assert (cli("ingest", fleet).code, cli("list", fleet).code, os.listdir(tmp_path)) == (2, 0, [fleet.name])
    config = configured(tmp_path, '[store]\npath = "kept"')
    cli("ingest", fleet, "--where", "agent=billing", *config)

    assert numbers(cli("list", *config, "--json").json) == [0, 8, 16]
    assert stat.S_IMODE((tmp_path / "kept").stat().st_mode) == 0o700


def test_ingesting_again_counts_once_and_skips_what_has_not_changed(cli, fleet, store):
    cli("ingest", fleet, "--store", store)
    assert "Skipped 1 unchanged file" in cli("ingest", fleet, "--store", store).out
    write_fleet(fleet, range(RUNS + 2))

    assert f"Ingested {RUNS + 2} runs" in cli("ingest", fleet, "--store", store).out
    assert numbers(cli("list", "--store", store, "--json").json) == list(range(RUNS + 2))
    assert len(batches(store)) == 1


@pytest.mark.parametrize("parts", [(slice(0, 3), slice(3, 4)), (slice(3, 4), slice(0, 3)), (slice(0, 2), slice(0, 4))])
def test_late_spans_join_their_run(cli, store, tmp_path, parts):
    for number, part in enumerate(parts):
        cli("ingest", write_lines(tmp_path / f"{number}.jsonl", [run_spans(5)[part]]), "--store", store)

    [run] = cli("list", "--store", store, "--json").json["traces"]
    assert (run["span_count"], run["wall_ms"], run["complete"]) == (4, 6000, True)
    assert cli("report", trace_id(5), "--store", store, "--json").json["traces"][0]["warnings"] == []


@pytest.mark.parametrize("redact", ["false", "true"])
@pytest.mark.parametrize("condition", ["tenant.id=tenant-2", "tool=search"])
@pytest.mark.parametrize("parts", [(slice(0, 3), slice(3, 4)), (slice(3, 4), slice(0, 3))])
def test_a_filter_keeps_the_whole_of_a_run_that_arrives_in_parts(cli, store, tmp_path, parts, condition, redact):
    """Only its root has the tenant, and only a child has the tool. Run 3 has neither."""
    (source := tmp_path / "source").mkdir()
    config = configured(tmp_path, f"[store]\nredact = {redact}")
    for number, part in enumerate(parts):
        write_lines(source / f"{number}.jsonl", [run_spans(run)[part] for run in (3, 5)])
        assert cli("ingest", source, "--where", condition, "--store", store, *config).code == 0

    listed = cli("list", "--store", store, "--json", *config).json
    assert (numbers(listed), listed["traces"][0]["span_count"]) == ([5], 4)


def test_late_spans_that_do_not_match_join_a_run_that_did(cli, store, tmp_path):
    for number, part in enumerate((slice(0, 3), slice(3, 4))):
        path = write_lines(tmp_path / f"{number}.jsonl", [run_spans(run)[part] for run in (3, 5)])
        cli("ingest", path, "--where", "tool=search", "--store", store)

    listed = cli("list", "--store", store, "--json").json
    assert (numbers(listed), listed["traces"][0]["span_count"]) == ([5], 4)


@pytest.mark.parametrize("redact", ["false", "true"])
@pytest.mark.parametrize("order", [("Logs", "Spans"), ("Spans", "Logs")])
def test_a_run_whose_logs_and_spans_come_apart_counts_once(cli, store, tmp_path, order, redact):
    lines = gzip.decompress((DATA / "agents/claude-code/normal.otlp.jsonl.gz").read_bytes()).splitlines(keepends=True)
    config, notices = configured(tmp_path, f"[store]\nredact = {redact}"), []
    for signal in order:
        (tmp_path / signal).write_bytes(b"".join(line for line in lines if f"resource{signal}".encode() in line[:20]))
        notices.append(cli("ingest", tmp_path / signal, "--store", store, *config).err)
        assert len(stored := cli("list", "--store", store, "--json", *config).json["traces"]) == 1

    assert stored[0]["trace_id"] == cli("list", tmp_path / "Spans", "--json").json["traces"][0]["trace_id"]
    assert ["ingest both in one command" in notice for notice in notices] == [False, order[1] == "Logs"]


def test_the_warning_of_a_cut_off_file_goes_once_the_file_is_whole(cli, fleet, store):
    def warnings():
        cli("ingest", fleet, "--store", store)
        return cli("report", trace_id(0), "--store", store, "--json").json["traces"][0]["warnings"]

    whole = fleet.read_bytes()
    fleet.write_bytes(whole[:-100])
    assert "cut-off" in warnings()[0]
    fleet.write_bytes(whole)
    assert warnings() == []


def test_a_new_file_that_is_still_empty_does_not_fail_a_folder(cli, store, tmp_path):
    (source := tmp_path / "source").mkdir()
    write_fleet(source / "old.jsonl")
    cli("ingest", source, "--store", store)
    (source / "new.jsonl").touch()

    again = cli("ingest", source, "--store", store)

    assert (again.code, "new.jsonl" in again.err, "Skipped 1 unchanged file" in again.out) == (0, True, True)
    assert cli("ingest", source / "new.jsonl", "--store", store).code == 2


def test_a_query_outlives_the_merging_of_the_files_under_it(store):
    writer = add(store, range(9))
    runs = StoreRepository(Settings(), store).runs(Filters())
    writer.close()

    assert len(batches(store)) == 1
    assert runs.rows("SELECT sum(critical_ns) FROM calls") == [(45 * 10**9,)]
    assert len(runs.trace(trace_id(3)).spans) == 4


def test_a_merge_that_is_cut_off_counts_no_run_twice(cli, store, tmp_path):
    writer = add(store, range(9))
    shutil.copytree(store, tmp_path / "before")
    writer.close()
    shutil.copytree(tmp_path / "before", store, dirs_exist_ok=True)

    profile = cli("profile", "--store", store, "--json").json
    assert sum(row["critical_ms"] for row in profile["operations"]) == 45_000
    writer.close()
    assert len(batches(store)) == 1


def test_writers_and_readers_work_at_once(store):
    StoreFolder(store).create()

    def read():
        runs = StoreRepository(Settings(), store).runs(Filters())
        return runs.notices, runs.rows("SELECT count(*) FROM calls")[0][0] - 3 * len(runs)

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(lambda first=first: add(store, range(first, 18, 2)).close()) for first in (0, 1)]
        seen = []
        while not all(writer.done() for writer in writers):
            seen.append(read())

    assert [writer.result() for writer in writers] == [None, None]
    assert all(answer == ([], 0) for answer in seen)
    assert len(StoreRepository(Settings(), store).runs(Filters())) == 18


def test_after_kill_9_the_store_opens_and_the_same_command_completes_it(cli, store, tmp_path):
    path = write_fleet(tmp_path / "large.jsonl", range(4200))
    with subprocess.Popen([*AGENTTOP, "ingest", path, "--store", store]) as process:
        while not list(store.glob("batches/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()

    assert 0 < len(StoreRepository(Settings(), store).runs(Filters())) < 4200
    assert cli("ingest", path, "--store", store).code == 0
    assert len(StoreRepository(Settings(), store).runs(Filters())) == 4200


def test_a_full_disk_is_named_and_harms_nothing(cli, fleet, store, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The limit would cut .pyc files short, and break later imports.
    add(store, [30])
    full = subprocess.run(
        [*AGENTTOP, "ingest", fleet, "--store", store],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
    )

    assert (full.returncode, full.stderr) == (2, f"agenttop: {store}: cannot write to the store: file too large\n")
    assert numbers(cli("list", "--store", store, "--json").json) == [30]
    cli("ingest", fleet, "--store", store)
    assert numbers(cli("list", "--store", store, "--json").json) == [*range(RUNS), 30]


@pytest.mark.parametrize("name", ["runs.parquet", "calls.parquet", "spans.parquet", "batch.json"])
@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:40] + b"x" * 80 + data[120:]])
def test_a_damaged_file_is_named_and_the_next_ingest_makes_up_for_it(cli, fleet, store, name, damage):
    cli("ingest", fleet, "--store", store)
    damaged = batches(store)[0] / name
    damaged.write_bytes(damage(damaged.read_bytes()))
    add(store, [30])

    reported = cli("report", "--store", store, "--json")
    assert (numbers(reported.json)[-1], f"{damaged} is damaged" in reported.err) == (30, True)
    cli("ingest", fleet, "--store", store, *["--force"] * (name == "spans.parquet"))
    repaired = cli("report", "--store", store, "--json")
    assert (numbers(repaired.json), "damaged" in repaired.err) == ([*range(RUNS), 30], False)


def test_what_is_no_store_of_this_version_is_refused(cli, fleet, store, tmp_path):
    assert "no store is there" in cli("list", "--store", store).err
    assert "holds other files" in cli("ingest", fleet, "--store", tmp_path).err
    add(store, [1])
    (store / "store.json").write_text(json.dumps({"format": "agenttop-store", "version": 2}))

    for command in (("list",), ("ingest", fleet)):
        refused = cli(*command, "--store", store)
        assert (refused.code, "format version 2" in refused.err, "upgrade" in refused.err) == (2, True, True)


def test_old_batches_go(store, monkeypatch):
    now_ns = time.time_ns()
    for run, days_ago in enumerate((31, 29)):
        with monkeypatch.context() as past:
            past.setattr(time, "time_ns", lambda days=days_ago: now_ns - days * 86_400 * 10**9)
            add(store, [run])
    tidy(StoreFolder(store), Settings(), pytest.fail)

    assert [run.trace_id for run in StoreRepository(Settings(), store).runs(Filters()).summaries()] == [trace_id(1)]


def test_the_first_runs_go_when_the_store_is_too_large(cli, store, tmp_path):
    add(store, range(3))
    one_batch = sum(path.stat().st_size for path in batches(store)[0].glob("*.parquet"))
    config = configured(tmp_path, f"[store]\nmax_mb = {2.5 * one_batch / 1e6}")

    assert (
        "removed the 2 runs stored first"
        in cli("ingest", write_fleet(tmp_path / "new.jsonl", [3]), "--store", store, *config).err
    )
    assert numbers(cli("list", "--store", store, "--json").json) == [2, 3]


@pytest.mark.parametrize("afterwards", [False, True])
def test_a_redacted_store_holds_no_content(cli, fleet, store, tmp_path, afterwards):
    config = configured(tmp_path, "[store]\nredact = true")
    cli("ingest", fleet, "--store", store, *(() if afterwards else config))
    cli("ingest", "--rebuild", "--store", store, *config)
    exported = cli("export", "--store", store, *config).out
    values = duckdb.read_parquet(
        [str(shutil.copy(each / "attributes.parquet", tmp_path / each.name)) for each in batches(store)]
    )

    assert ("execute_tool refund" in exported, "parcel" in exported, '"u2"' in exported) == (True, False, False)
    assert {"eu", "u2"}.isdisjoint(value for (value,) in values.select("value").fetchall())


def test_summaries_are_made_again_after_a_change_of_prices(cli, fleet, store, tmp_path):
    cli("ingest", fleet, "--store", store)
    config = configured(tmp_path, '[prices."gpt-4o"]\ninput = 10\noutput = 10')
    assert "ingest --rebuild" in cli("list", "--store", store, *config).err

    assert f"summaries of {RUNS} runs" in cli("ingest", "--rebuild", "--store", store, *config).out
    profile = cli("profile", "--store", store, *config, "--json")
    assert (profile.json["cost_usd"], profile.err) == (pytest.approx(300_000 * 10e-6), "")
    assert len(batches(store)) == 1


def test_values_that_only_json_can_spell_do_not_stop_a_trace_being_kept():
    odd = span("half \ud83d", 0, 1, attributes={"huge": 10**30, "bytes": b"\xff", "list": [{"a": 1.5}]})
    [kept] = unpack([pack(assemble([odd]))], correct_skew=True).spans

    assert (kept.name, kept.attributes) == ("half ?", {"huge": str(10**30), "bytes": b"\xff", "list": [{"a": 1.5}]})


def test_an_empty_file_is_named_and_the_others_are_kept(cli, fleet, store, tmp_path):
    (empty := tmp_path / "a.jsonl").touch()

    finished = cli("ingest", empty, fleet, "--store", store)

    assert (finished.code, "a.jsonl" in finished.err, f"{RUNS} runs" in finished.out) == (0, True, True)
    assert cli("why", empty).code == 2


def test_a_store_that_is_named_like_a_file_asks_for_its_flag(cli, fleet, store):
    cli("ingest", fleet, "--store", store)

    assert "write --store" in cli("list", store).err
