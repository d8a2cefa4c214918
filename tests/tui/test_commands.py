"""`trace` and `demo` as processes, on a real pseudo-terminal."""

import base64
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.sources.servers import Stub
from tests.support import DATA, RECORDED

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
TRACE = RECORDED / "langgraph" / "parallel.otlp.json"
LEAVE_SCREEN = b"\x1b[?1049l"


class Session:
    def __init__(self, process, terminal):
        self.process, self.terminal, self.output = process, terminal, b""

    def send(self, keys):
        os.write(self.terminal, keys)

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text not in self.output:
            assert time.monotonic() < deadline, self.output[-2000:]
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.output += os.read(self.terminal, 65536)

    def exit_code(self):
        """Also checks that the terminal was given back."""
        self.expect(LEAVE_SCREEN)
        code = self.process.wait(60)
        assert termios.tcgetattr(self.terminal)[3] & termios.ECHO
        return code


@contextmanager
def on_a_terminal(*arguments, stdin=None):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    command = [sys.executable, "-m", "agenttop", *map(str, arguments)]
    with subprocess.Popen(command, stdin=stdin or theirs, stdout=theirs, stderr=theirs) as process:
        try:
            yield Session(process, ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_with_no_terminal_trace_prints_the_report(cli):
    finished = cli("trace", TRACE)
    assert finished.code == 0 and "invoke_agent assistant" in finished.out
    assert finished.out == cli("report", TRACE).out


def test_with_no_terminal_demo_prints_the_report(cli):
    finished = cli("demo")
    assert finished.code == 0 and "search_flights holds the path for 9.0 s" in finished.out


def test_trace_with_nothing_to_open_says_what_to_try(cli):
    finished = cli("trace")
    assert finished.code == 2 and "agenttop demo" in finished.err and "--jaeger URL" in finished.err


def test_the_demo_copies_through_the_terminal_and_gives_it_back_when_told_to_stop():
    with on_a_terminal("demo") as session:
        session.expect(b"Waterfall")
        session.send(b"I")
        session.expect(b"\x1b]52;c;" + base64.b64encode(b"5f2c8a91d3e04b77a6c1f09b8e7d4a23"))
        session.process.terminate()
        assert session.exit_code() == 128 + signal.SIGTERM


def test_a_piped_trace_still_takes_keys():
    with TRACE.open("rb") as piped, on_a_terminal("trace", stdin=piped) as session:
        session.expect(b"Waterfall")
        session.send(b"q")
        assert session.exit_code() == 0


def test_a_piped_trace_is_opened_even_with_a_default_backend(monkeypatch):
    with Stub({}) as backend:
        monkeypatch.setenv("AGENTTOP_TEMPO", backend.url)
        with TRACE.open("rb") as piped, on_a_terminal("trace", stdin=piped) as session:
            session.expect(b"Waterfall")


def test_ctrl_c_does_not_wait_for_input_that_never_ends():
    with on_a_terminal("trace", "-", stdin=subprocess.PIPE) as session:
        session.expect(b"Reading stdin")
        session.expect(b" 1 s")
        session.send(b"\x03")
        assert session.exit_code() == 0


def test_quitting_while_the_other_runs_are_queried_is_a_clean_exit():
    with on_a_terminal("trace", DATA / "incidents" / "night.jsonl.gz", "f1d64614") as session:
        session.expect(b"Waterfall")
        session.send(b"q")
        assert session.exit_code() == 0


def test_a_bad_file_ends_with_its_message_on_the_restored_terminal(tmp_path):
    (bad := tmp_path / "notes.txt").write_text("no spans here")
    with on_a_terminal("trace", bad) as session:
        assert session.exit_code() == 2
        session.expect(b"agenttop: ")
        assert session.output.index(b"agenttop: ") > session.output.index(LEAVE_SCREEN)
        assert b"Traceback" not in session.output
