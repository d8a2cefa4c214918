"""Real processes, real sockets and the real SDK."""

import json
import os
import shlex
import signal
import subprocess
import sys

import httpx
import pytest

from agenttop.demo.live import SimulatedFleet
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.live.requests import GetRun, GetSnapshot, HaltRun
from tests.live.fleet import (
    AGENTTOP,
    fruitful,
    is_running,
    post,
    receiving,
    repeated,
    steps,
    trace_id,
    verdict,
    watching,
    written,
)
from tests.sources.servers import eventually
from tests.support import PROJECT


def test_the_example_agent_is_halted_at_its_third_equal_call_over_http_and_grpc(monkeypatch):
    monkeypatch.setenv("AGENTTOP_RECEIVER_TOKEN", "s3cret")
    with watching("--listen", 0, "--listen-grpc", 0, "--token-env", "AGENTTOP_RECEIVER_TOKEN") as (watch, (http, grpc)):
        example = [sys.executable, PROJECT / "examples" / "halting_agent.py", "--agenttop", f"http://{http}"]
        for flags in ([], ["--grpc", grpc]):
            told = subprocess.check_output([*example, *flags], text=True)

            assert told.startswith("halted after 3 steps: $")
            assert "wasted on get_order: same arguments and result as step 2" in told
            assert json.loads(watch.stdout.readline())["rule"] == "loop"
        assert post(http, steps(fruitful(1))).status_code == 401


def test_a_missing_token_is_told_to_the_example_agent_and_in_the_summary(monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    monkeypatch.delenv("AGENTTOP_RECEIVER_TOKEN", raising=False)
    with watching("--listen", 0, "--token-env", "TOKEN", "--workers", 0) as (watch, (http,)):
        example = [sys.executable, PROJECT / "examples" / "halting_agent.py", "--agenttop", f"http://{http}"]

        assert "set AGENTTOP_RECEIVER_TOKEN" in subprocess.run(example, capture_output=True, text=True).stderr

        watch.terminate()
        assert "0 alerts in 0 runs; the receiver rejected" in watch.communicate()[1]


def test_a_slow_action_is_named_while_it_holds_up_the_exit(tmp_path, webhook):
    webhook.open.clear()
    with watching(written(tmp_path / "spans.jsonl", steps(repeated(3))), "--webhook", webhook.url) as (watch, _):
        assert "waiting for action 1 (webhook)" in watch.stderr.readline()

        watch.send_signal(signal.SIGINT)
        assert "1 alert in 1 run" in watch.communicate()[1]


def test_a_bad_line_in_a_followed_file_is_told_at_once(tmp_path):
    path = written(tmp_path / "spans.jsonl", steps(fruitful(1)))
    with watching(path, "--follow") as (watch, _), path.open("ab", buffering=0) as file:
        file.write(b"no span\n" + encode_otlp_json(steps(fruitful(1), run=2)) + b"\n")

        assert "1 record skipped" in watch.stderr.readline()


@pytest.mark.parametrize(("stop", "workers"), [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGHUP, 0)])
def test_a_signal_loses_nothing_that_was_acknowledged(stop, workers, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # As in most containers. The alerts overfill the pipe.
    recording = tmp_path / "recording.jsonl"
    with watching("--listen", 0, "--record", recording, "--workers", workers) as (watch, (http,)):
        assert post(http, [span for run in range(1, 201) for span in steps(repeated(3), run)]).status_code == 200

        watch.send_signal(stop)
        out, err = watch.communicate()

    assert (watch.returncode, len(out.splitlines()), "Traceback" in err) == (128 + stop, 200, False)
    assert "200 alerts in 200 runs" in err
    assert cli("top", recording, "--json").json["span_count"] == 1200


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_recording_on_a_full_disk_is_reported_and_runs_are_still_halted():
    with watching("--listen", 0, "--record", "/dev/full", "--workers", 0) as (watch, (http,)):
        assert (post(http, steps(repeated(3))).status_code, verdict(http, 1)) == (200, "halt")
        assert "No space left" in watch.stderr.readline()


def test_a_followed_file_fires_as_it_grows(tmp_path):
    path = written(tmp_path / "spans.jsonl", steps(repeated(2)))
    with watching(path, "--follow") as (watch, _), path.open("ab", buffering=0) as file:
        file.write(encode_otlp_json(steps(repeated(1), first=2)) + b"\n")

        assert json.loads(watch.stdout.readline())["rule"] == "loop"


@pytest.mark.parametrize(
    ("command", "piped", "code"),
    [
        ("watch", encode_otlp_json(steps(repeated(3))), 1),
        ("watch", b"no trace\n", 2),
        ("top", encode_otlp_json(steps(repeated(3))), 0),
    ],
    ids=["watch", "watch on other text", "top"],
)
def test_a_pipe_is_read_to_its_end(command, piped, code):
    finished = subprocess.run([*AGENTTOP, command, "-"], input=piped, capture_output=True)

    assert (finished.returncode, b"same arguments" in finished.stdout) == (code, code != 2)


def test_the_verdict_right_after_the_third_call_is_halt_even_while_an_action_hangs(webhook):
    webhook.open.clear()
    with receiving(alerts={"actions": [{"webhook": webhook.url, "timeout_seconds": 600}]}) as (_, address):
        for run in (1, 2, 3):
            post(address, steps(repeated(2), run))
            assert verdict(address, run) == "continue"
            post(address, steps(repeated(1), run, first=2))
            assert verdict(address, run) == "halt"
        eventually(lambda: webhook.bodies)
        assert len(webhook.bodies) == 1


def test_the_live_demo_has_two_loopers_a_failing_tool_and_a_contended_resource(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    # As users of some frameworks have it, to stop their telemetry.
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    fleet = SimulatedFleet(speed=10)

    def shows_everything():
        snapshot = service.ask(GetSnapshot())
        ready = snapshot.roster.states["looping"] == 2 and snapshot.signals.tools[0].errors >= 6
        return ready and snapshot.signals.resources[0].conflicts

    with receiving(alerts={"loop": {"verdict": "continue"}}) as (service, address):
        try:
            fleet.start(f"http://{address}")
            eventually(shows_everything)
            snapshot = service.ask(GetSnapshot())
            looper = snapshot.roster.runs[0].trace_id
            service.ask(HaltRun(looper))
            eventually(lambda: service.ask(GetRun(looper)).state == "failed")
        finally:
            fleet.stop()

    assert len({run.agent for run in snapshot.roster.runs}) == 9
    assert snapshot.signals.tools[0].success_rate == pytest.approx(2 / 3, abs=0.12)
    assert snapshot.signals.resources[0].queue_wait.total_ns > 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_watch_goes_on_halting_when_its_output_is_on_a_full_disk(tmp_path):
    command = [*AGENTTOP, "watch", "--listen", "0", "--workers", "0", "--log-file", tmp_path / "log"]
    with (
        open("/dev/full", "w") as full,
        subprocess.Popen(command, stdout=full, stderr=subprocess.PIPE, text=True) as watch,
    ):
        try:
            address = watch.stderr.readline().split()[-1]
            post(address, steps(repeated(3)))
            assert "cannot print alerts: No space left" in watch.stderr.readline()
            post(address, steps(repeated(3), 2))
            assert verdict(address, 2) == "halt"
        finally:
            watch.terminate()
        assert "Error" not in watch.stderr.read()

    assert f"loop alert for run {trace_id(2)}" in (tmp_path / "log").read_text()


def test_a_hang_up_lets_queued_actions_run_and_leaves_no_command_behind(tmp_path):
    log = tmp_path / "started"
    # The second alert's command hangs.
    script = f"echo $$ >> {log}; [ $(wc -l < {log}) = 2 ] && exec sleep 600; sleep 0.3"
    impatient = "from agenttop.cli import main; from agenttop.cli.live import watch; watch.ACTIONS_GRACE_S = 2; "
    flags = "--listen", 0, "--workers", 0, "--exec", shlex.join(["sh", "-c", script])
    with watching(*flags, program=[sys.executable, "-c", impatient + "main.main()"]) as (watch, (http,)):
        post(http, [*steps(repeated(3), 1), *steps(repeated(3), 2)])

        watch.send_signal(signal.SIGHUP)

        assert "had not finished" in watch.communicate()[1]

    _, hung = log.read_text().split()
    eventually(lambda: not is_running(hung))


def test_a_request_to_the_wrong_path_does_not_hide_stalls():
    with receiving(alerts={"stalled": {"after_seconds": 0.1}}) as (service, address):
        httpx.post(f"http://{address}/", json={})
        post(address, steps(fruitful(1)))

        eventually(lambda: service.ask(GetSnapshot()).alerts)

        assert "rejected a request" in service.ask(GetSnapshot()).problems[0]
