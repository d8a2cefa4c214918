import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import agent, chat, tool, written

RUN = [sys.executable, "-m", "agenttop", "run"]
AGENT = [sys.executable, str(Path(__file__).with_name("support_agent.py"))]
SEND = """
import os, sys, urllib.request
url, body = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], open(sys.argv[1], "rb").read()
urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"}))
"""


def run(*arguments, **options):
    return subprocess.run([*RUN, *map(str, arguments)], capture_output=True, text=True, **options)


@pytest.fixture
def send_loop(tmp_path):
    """A shell command that sends three equal calls."""
    root = agent("a", 0, 3000)
    steps = [
        step
        for at in (0, 1000, 2000)
        for step in (chat(at, at + 900, root), tool("get", at + 900, at + 1000, root, arguments={}, result="no"))
    ]
    return shlex.join([sys.executable, "-c", SEND, str(written(tmp_path, *steps))])


def test_a_real_agent_that_loops_is_interrupted():
    finished = run("--", *AGENT, "http", 10_000)

    assert (finished.returncode, finished.stdout) == (1, "")
    assert "halted by the loop rule" in finished.stderr.splitlines()[-1]
    assert "on get_order: same arguments and result as step 2" in finished.stderr


def test_a_real_agent_that_chose_grpc_runs_to_its_end_and_is_recorded(cli, tmp_path):
    finished = run("--record", tmp_path / "run.jsonl", "--", *AGENT, "grpc", 1)

    assert (finished.returncode, finished.stdout) == (0, "It is late.\n")
    assert "2 model calls, 1 tool call" in finished.stderr
    assert len(cli("report", tmp_path / "run.jsonl", "--json").json["traces"][0]["tool_calls"]) == 1


def test_a_group_that_ignores_the_first_signals_is_killed(send_loop):
    script = f"trap '' INT TERM; sleep 60 & {send_loop}; wait"

    # The sleep holds the pipes open, so this returns only if it was killed too.
    finished = run("--grace", "100ms", "--", "sh", "-c", script, timeout=50)

    assert finished.returncode == 1
    assert finished.stderr.endswith("the command was killed\n")


def test_a_dry_run_only_warns(cli, send_loop):
    finished = cli("run", "--dry-run", "--", "sh", "-c", f"{send_loop}; sleep 0.3; exit 7")

    assert finished.code == 7
    assert "loop [would halt]" in finished.err


def test_a_verdict_to_replan_is_left_to_the_agent(cli, send_loop):
    finished = cli("run", "--on", "loop=halt_and_replan", "--", "sh", "-c", send_loop)

    assert (finished.code, "told to replan" in finished.err) == (0, True)


def test_the_command_keeps_its_streams_flags_and_exit_code_and_silence_is_explained():
    finished = run("sh", "-c", "cat; exit 3", input="hello\n")

    assert (finished.returncode, finished.stdout) == (3, "hello\n")
    assert "no span arrived" in finished.stderr and "OTEL_EXPORTER_OTLP_ENDPOINT" in finished.stderr


def test_a_signal_is_passed_on():
    with subprocess.Popen([*RUN, "sh", "-c", "echo up; exec sleep 60"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()

    assert process.returncode == 128 + signal.SIGTERM


def test_a_missing_command_is_named(cli):
    finished = cli("run", "--", "no-such-program")

    assert (finished.code, finished.err) == (127, "agenttop: no-such-program: command not found\n")


@pytest.mark.parametrize("flag", [["--budget", "0.01"], ["--budget=0.01"]])
def test_a_flag_of_ours_after_the_command_is_refused(cli, flag):
    finished = cli("run", "--dry-run", "true", *flag)

    assert (finished.code, "--budget comes after the command" in finished.err) == (2, True)


def test_a_flag_that_took_the_program_for_its_file_leaves_no_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())

    finished = cli("run", "--record", "sh", "agent.sh")

    assert (finished.code, set(tmp_path.iterdir())) == (127, before)
    assert "--record needs a path of its own, and took 'sh' for it" in finished.err


def test_a_file_that_cannot_be_run_is_named(cli, tmp_path):
    (tmp_path / "agent.py").touch()

    finished = cli("run", tmp_path / "agent.py")

    assert (finished.code, "agent.py: cannot run it" in finished.err) == (126, True)


def test_after_ctrl_c_the_run_with_no_answer_is_interrupted_and_the_rest_are_counted(tmp_path):
    roots = [agent("a", at, at + 900, trace_id=f"{at:08d}" * 4) for at in (1000, 2000, 3000, 4000)]
    calls = [chat(at, at + 900, root) for at, root in zip((1000, 2000, 3000), roots, strict=False)]
    path = written(tmp_path, *roots, *calls, chat(4000, 4900, roots[3], tokens=None))
    send = shlex.join([sys.executable, "-c", SEND, str(path)])

    finished = run("--budget", 5, "--", "sh", "-c", f"{send}; kill -INT $$", "--budget")

    lines = finished.stderr.splitlines()
    assert (finished.returncode, lines[0][:16], lines[4]) == (130, "agenttop: 4 runs", "agenttop:   and 1 more run")
    assert [line.split()[3] for line in lines[1:4]] == ["interrupted,", "done,", "done,"]


class Shell:
    """An interactive bash on a terminal of its own."""

    def __init__(self):
        self._fd, terminal = pty.openpty()
        start = "import os; os.login_tty(0); os.execvp('bash', ['bash', '--norc', '-i'])"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start], stdin=terminal, env=os.environ | {"HISTFILE": ""}
        )
        os.close(terminal)

    def answers(self, keys, expected):
        os.write(self._fd, keys.encode())
        shown, deadline = "", time.monotonic() + 40
        while expected not in shown:
            assert select.select([self._fd], [], [], max(deadline - time.monotonic(), 0))[0], shown
            shown += os.read(self._fd, 4096).decode(errors="replace")

    def close(self):
        os.close(self._fd)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._process.kill()


@pytest.mark.parametrize("pipeline", ["", " | cat"], ids=["alone", "in a pipeline"])
def test_the_command_reads_the_terminal_and_obeys_ctrl_z_and_ctrl_c(pipeline):
    echo = shlex.join([*RUN, "--", "sh", "-c", 'echo u"p"; while read line; do echo "<$line>"; done'])
    shell = Shell()
    try:
        shell.answers(f"set -o pipefail; {echo}{pipeline}\n", "up\r")
        shell.answers("one\n", "<one>")
        shell.answers("\x1a", "Stopped")
        shell.answers("fg\n", "read line")
        shell.answers("two\n", "<two>")
        shell.answers("\x03", "no span arrived")
        shell.answers('echo "code $?"\n', "code 130")
    finally:
        shell.close()
