"""Commands that are interrupted, or run out of disk."""

import resource
import signal
import subprocess
import sys

from tests.live.fleet import AGENTTOP
from tests.support import RECORDED

TRACE = RECORDED / "pydantic-ai/parallel.otlp.json"
INTERRUPTED_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == "typer" and signal.raise_signal(signal.SIGINT))
from agenttop.__main__ import main
main()
"""


def test_ctrl_c_while_starting_prints_no_traceback():
    finished = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT], capture_output=True)

    assert (finished.returncode, finished.stderr) == (-signal.SIGINT, b"")


def test_an_export_that_does_not_fit_leaves_the_earlier_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The limit would cut .pyc files short, and break later imports.
    earlier = tmp_path / "out" / "export.json"
    earlier.parent.mkdir()
    earlier.write_text("earlier")

    finished = subprocess.run(
        [*AGENTTOP, "export", TRACE, "-o", earlier],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )

    assert (finished.returncode, f"{earlier}: cannot write" in finished.stderr) == (2, True)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_an_export_keeps_the_link_and_the_privacy_of_the_file_that_it_replaces(cli, tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private)

    assert cli("export", TRACE, "--format", "csv", "-o", link).code == 0
    assert (link.is_symlink(), private.stat().st_mode & 0o777, "span_id" in private.read_text()) == (True, 0o600, True)


def test_an_export_can_be_written_to_a_pipe_by_name():
    finished = subprocess.run([*AGENTTOP, "export", TRACE, "--format", "csv", "-o", "/dev/stdout"], capture_output=True)

    assert (finished.returncode, b"span_id" in finished.stdout) == (0, True)
