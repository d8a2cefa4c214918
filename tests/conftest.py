import os
import signal

import pytest
from hypothesis import settings

from agenttop.cli.main import run
from tests.support import Finished

pytest_plugins = ["tests.sources.fixtures"]

# A job in the background inherits SIGINT as ignored, and would pass that on to the programs that tests interrupt.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_user_settings(monkeypatch, tmp_path_factory):
    """Keeps the developer's own config file, variables and proxies out of every test."""
    for name in list(os.environ):
        if name.startswith(("AGENTTOP_", "OTEL_")) or name.lower().endswith("_proxy") or name == "NO_COLOR":
            monkeypatch.delenv(name)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "no-config"))


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process: `cli("report", path, "--json").json`."""

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return invoke
