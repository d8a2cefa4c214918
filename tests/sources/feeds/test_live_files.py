"""Following, recording and replaying."""

import os
import resource
import signal
import subprocess
import sys

import httpx
import pytest

from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json, encode_otlp_logs_json
from agenttop.model.errors import InputError
from agenttop.model.logs import LogRecord
from agenttop.sources.feeds.follow import Follower
from agenttop.sources.feeds.recording import as_ended
from agenttop.sources.feeds.replay import Replay
from agenttop.sources.files.load import load_spans
from agenttop.sources.receiver import Receiver, intake
from agenttop.sources.sinks.recorder import Recorded
from tests.sources.servers import eventually
from tests.support import at, span

RECORDING_PROCESS = """
import sys
from pathlib import Path
from agenttop.sources.receiver import Receiver
from agenttop.sources.sinks.recorder import Recorded

receiver = Receiver("127.0.0.1:0", None)
feed = Recorded(receiver, Path(sys.argv[1]))
feed.start(lambda spans: True)
print(receiver.http_address, flush=True)
for _ in sys.stdin:
    print(feed.status().warnings, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "spans.jsonl"


@pytest.fixture
def recording_process(path):
    command = [sys.executable, "-B", "-c", RECORDING_PROCESS, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process, process.stdout.readline().strip()
        process.kill()


def line(name):
    return encode_otlp_json([span(name, 0, 1)]) + b"\n"


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def post(address, body):
    headers = {"content-type": "application/json"}
    return httpx.post(f"http://{address}/v1/traces", content=body, headers=headers, trust_env=False).status_code


def recorded_names(path):
    return [one.name for one in load_spans([path], Settings()).spans]


def test_a_record_written_in_halves_is_read_whole_and_a_bad_one_is_counted(path, running, sink):
    second = line("second")
    path.write_bytes(line("first") + second[:40])
    follower = running(Follower(path))
    eventually(lambda: sink.names == ["first"])
    append(path, second[40:] + b"not a span\n" + line("third"))
    eventually(lambda: sink.names == ["first", "second", "third"])
    assert follower.status().skipped == 1


def test_rotation_loses_nothing_that_went_to_the_old_file(path, running, sink):
    path.write_bytes(line("before"))
    follower = running(Follower(path))
    old = path.rename(path.with_suffix(".1"))
    eventually(lambda: "waiting" in (follower.status().problem or ""))
    append(old, line("straggler"))
    path.write_bytes(line("after"))
    eventually(lambda: sink.names == ["before", "straggler", "after"])
    assert follower.status().problem is None


@pytest.mark.parametrize("name", ["b", "after", "longer than what was there before"])
def test_a_truncated_file_is_read_again_whatever_size_it_has_grown_to(path, running, sink, name):
    path.write_bytes(line("first"))
    running(Follower(path))
    eventually(lambda: sink.names == ["first"])
    path.write_bytes(line(name))
    eventually(lambda: sink.names == ["first", name])


def test_a_follower_waits_for_a_sink_that_refuses(path, running, sink):
    path.write_bytes(line("kept"))
    sink.accepting = False
    running(Follower(path))
    eventually(lambda: sink.refusals > 1)
    sink.accepting = True
    eventually(lambda: sink.names == ["kept"])


def test_a_file_of_something_else_is_a_problem_and_a_missing_one_an_error(path, running):
    with pytest.raises(InputError, match="no such file"):
        running(Follower(path))
    path.write_text("just a log line\n")
    follower = running(Follower(path))
    eventually(lambda: "no spans" in (follower.status().problem or ""))


def test_a_pipe_is_followed_to_its_end(running, sink, monkeypatch):
    read_end, write_end = os.pipe()
    with open(read_end) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        follower = running(Follower("-"))
        os.write(write_end, line("piped"))
        eventually(lambda: sink.names == ["piped"])
        os.close(write_end)
        eventually(lambda: follower.status().finished)


def test_what_was_acknowledged_survives_a_kill(path, recording_process):
    process, address = recording_process
    assert [post(address, line(name)) for name in "abc"] == [200] * 3
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert recorded_names(path) == ["a", "b", "c"]
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process's files")
def test_with_no_room_spans_are_still_taken_and_their_loss_is_told(path, recording_process):
    process, address = recording_process

    def problem():
        print(file=process.stdin, flush=True)
        return process.stdout.readline()

    assert post(address, line("before")) == 200
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 50, usual[1]))
    assert [post(address, line("lost")) for _ in range(2)] == [200, 200]
    assert f"cannot record to {path}" in problem()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
    assert post(address, line("after")) == 200
    assert "lacks 2 spans" in problem()
    assert recorded_names(path) == ["before", "after"]
    assert len(path.read_bytes().splitlines()) == 2


def test_a_recording_goes_on_after_a_cut_off_line_and_holds_a_retried_batch_once(path, running, sink, monkeypatch):
    monkeypatch.setattr(intake, "_PATIENCE_S", 0)
    path.write_bytes(line("old") + line("cut off")[:60])
    receiver, body = Receiver("127.0.0.1:0", None), line("new")
    running(Recorded(receiver, path))
    sink.accepting = False
    assert post(receiver.http_address, body) == 503
    sink.accepting = True
    assert post(receiver.http_address, body) == 200
    assert (recorded_names(path), sink.names) == (["old", "new"], ["new"])


def test_a_file_that_is_no_recording_is_left_alone(path, running):
    path.write_text("my notes\n")
    with pytest.raises(InputError, match="other than a recording"):
        running(Recorded(Replay([]), path))
    assert path.read_text() == "my notes\n"


@pytest.mark.parametrize("speed", [100, float("inf")])
def test_a_replay_gives_spans_as_they_ended_and_skips_a_night_of_silence(running, sink, speed):
    spans = [span("next day", 9e7, 9e7 + 5), span("root", 0, 3000), span("b", 50, 2000), span("a", 60, 100)]
    replay = running(Replay(as_ended(spans, []), speed))
    eventually(lambda: replay.status().finished)
    assert sink.names == ["a", "b", "root", "next day"]


def test_a_slow_replay_holds_later_spans_back_while_its_clock_runs():
    batches, replay = [], Replay(as_ended([span("now", 0, 1), span("in 50 s", 0, 50_000)], []))
    replay.start(lambda batch: batches.append(batch) or True)
    eventually(lambda: batches and batches[-1].received_ns > at(100))
    replay.stop()
    assert [one.name for batch in batches for one in batch] == ["now"]


def test_a_recording_that_is_deleted_goes_on_in_a_new_file_and_says_so(path, running):
    receiver = Receiver("127.0.0.1:0", None)
    recorded = running(Recorded(receiver, path))
    post(receiver.http_address, line("before"))
    path.unlink()
    post(receiver.http_address, line("after"))
    assert (recorded_names(path), "was deleted" in recorded.status().warnings[0]) == (["after"], True)


def test_a_file_that_is_emptied_while_its_writer_keeps_its_place_is_still_followed(path, running, sink):
    with path.open("wb", buffering=0) as file:
        file.write(line("before"))
        running(Follower(path))
        eventually(lambda: sink.names == ["before"])
        os.truncate(path, 0)
        file.write(line("after"))
        eventually(lambda: sink.names == ["before", "after"])
    assert recorded_names(path) == ["after"]


def test_the_log_records_of_a_followed_file_are_handed_over(path):
    batches, log = [], LogRecord("note", at(1), {"call_id": "c-1"})
    path.write_bytes(encode_otlp_logs_json([log]) + b"\n")
    follower = Follower(path)
    follower.start(lambda batch: batches.append(batch) or True)
    eventually(lambda: batches)
    follower.stop()
    assert [each.attributes for each in batches[0].logs] == [log.attributes]
