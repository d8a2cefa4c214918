"""`--store` on the live commands."""

from contextlib import ExitStack
from zlib import crc32

import pytest

from agenttop.live.traces import archive
from agenttop.model.errors import InputError
from agenttop.runs.store.ingest import StoreWriter
from tests.live.fleet import fruitful, post, repeated, root, steps, trace_id, verdict, watching, written
from tests.sources.servers import eventually


def finished(runs, calls=2):
    return [span for run in runs for span in (*steps(fruitful(calls), run), root(calls, run))]


def stored(cli, store):
    listed = cli("top", "--once", "--json", "--store", store)
    return {run["trace_id"]: (run["state"], run["span_count"]) for run in listed.json["runs"]} if listed.out else {}


def test_two_watches_behind_a_sender_that_routes_by_trace_id_fill_one_store(cli, tmp_path):
    store, spans = tmp_path / "store", [*finished(range(1, 11)), *steps(repeated(3), 11)]

    def route(run_id):
        return crc32(run_id.encode()) % 2

    with ExitStack() as stack:
        watches = [stack.enter_context(watching("--listen", 0, "--store", store, "--workers", n)) for n in (0, 1)]
        addresses = [address for _, (address,) in watches]
        for first in range(0, len(spans), 7):
            for number, address in enumerate(addresses):
                post(address, [span for span in spans[first : first + 7] if route(span.trace_id) == number])

        owner = route(trace_id(11))
        assert [verdict(addresses[owner], 11), verdict(addresses[1 - owner], 11)] == ["halt", "continue"]
        eventually(lambda: len(stored(cli, store)) == 10)
        for watch, _ in watches:
            watch.terminate()
            assert "in 0 runs" not in watch.communicate()[1]

    assert stored(cli, store) == {trace_id(run): ("done", 5) for run in range(1, 11)} | {trace_id(11): ("looping", 6)}


def test_a_long_run_is_stored_whole_though_its_start_was_evicted(cli, tmp_path):
    path, store = written(tmp_path / "long.jsonl", finished([1], calls=150)), tmp_path / "store"

    cli("watch", "--replay", path, "--speed", "inf", "--max-spans", 200, "--store", store)

    assert stored(cli, store) == {trace_id(1): ("done", 301)}


def test_only_runs_that_pass_the_filter_are_stored(cli, tmp_path):
    spans = [*finished([1]), *finished([2], calls=1), *steps(fruitful(1), 3)]

    cli("watch", written(tmp_path / "spans.jsonl", spans), "--where", "tokens>2000", "--store", tmp_path / "store")

    assert list(stored(cli, tmp_path / "store")) == [trace_id(1)]


def test_the_store_says_what_is_usual_from_the_first_run_on(cli, tmp_path):
    store, long = tmp_path / "store", written(tmp_path / "long.jsonl", steps(fruitful(15), 99))
    cli("watch", written(tmp_path / "usual.jsonl", finished(range(1, 21))), "--store", store)

    assert cli("watch", long).code == 0
    assert cli("watch", long, "--json", "--store", store).json["rule"] == "runaway"


def test_a_store_that_cannot_be_written_is_reported_and_the_rules_go_on(cli, tmp_path, monkeypatch):
    def full(_):
        raise InputError("store: no space left on device")

    monkeypatch.setattr(StoreWriter, "flush", full)
    monkeypatch.setattr(archive, "_MOST_WAITING_SPANS", 8)
    path = written(tmp_path / "spans.jsonl", [*finished(range(1, 6)), *steps(repeated(3), 6, first=9)])

    watched = cli("watch", path, "--json", "--store", tmp_path / "store")

    assert watched.json["rule"] == "loop"
    assert ("no space left" in watched.err, "left out of the store" in watched.err) == (True, True)


@pytest.mark.parametrize("command", ["watch", "top"])
def test_a_folder_that_is_no_store_is_refused_at_the_start(cli, tmp_path, command):
    (tmp_path / "notes.txt").write_text("mine")

    assert cli(command, "--listen", 0, "--store", tmp_path).code == 2
