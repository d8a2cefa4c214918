"""Starts the receiver and the command, and stops the command when a rule halts one of its runs."""

import os
import shutil
import sys
import time
from contextlib import suppress

from agenttop.cli.live.ending import exiting_on_signals
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.live.settings import seconds
from agenttop.cli.live.source import LiveSource
from agenttop.cli.live.watch import Watcher
from agenttop.cli.run.closing import closing_lines, halt_line
from agenttop.cli.run.environment import prepare_launch
from agenttop.cli.run.job import GLANCE_S, Job, require_runnable
from agenttop.cli.run.shared_port import SharedPort
from agenttop.config.live import Verdict
from agenttop.live.alerts import Alert
from agenttop.live.requests import GetSnapshot
from agenttop.model.text import one_line
from agenttop.render.top.blocks import alert_line

_HALTED = 1


def run_under_rules(arguments: list[str], rules: RuleOptions, grace: str, *, content: bool, as_json: bool) -> int:
    """Returns the exit code."""
    grace_s = seconds(grace, "--grace") or 0
    require_runnable(arguments[0], _swallowed_program(rules))
    source = LiveSource(FeedOptions(listen="0", listen_grpc="0", workers=0), rules)
    watcher = Watcher(source)
    alerts = _Alerts(watcher, as_json)
    last_signal = None
    with exiting_on_signals(), watcher:
        watcher.start()
        receiver = source.receiver
        assert receiver and receiver.http_address and receiver.grpc_address
        with SharedPort(receiver.http_address, receiver.grpc_address) as port:
            token = os.environ.get(source.settings.live.token_env or "")
            launch = prepare_launch(arguments, os.environ, port.url, content, token)
            for message in launch.notices:
                tell(message)
            with Job(launch.arguments, launch.environment) as job:
                try:
                    while job.is_running() and alerts.take(quietly=job.owns_screen) is None:
                        time.sleep(GLANCE_S)
                finally:  # Also when we fail: the command must not run on unwatched.
                    if job.exit_code is None:
                        last_signal = job.stop(grace_s, lambda: alerts.take(quietly=job.owns_screen))
    halt = alerts.take(quietly=False)
    snapshot, signalled = watcher.service.ask(GetSnapshot()), last_signal is not None or job.was_signalled
    for line in closing_lines(snapshot, arguments, rules, warned=bool(launch.notices), signalled=signalled):
        tell(line)
    if halt is not None:
        tell(halt_line(halt, last_signal))
    return _HALTED if halt is not None else job.exit_code or 0


def _swallowed_program(rules: RuleOptions) -> str:
    """In `--record python agent.py`, the flag lacks its file and takes the program for it."""
    for flag, path in (("--record", rules.record), ("--store", rules.store), ("--log-file", rules.log_file)):
        if path and shutil.which(path):
            return f"; {flag} needs a path of its own, and took {one_line(str(path))!r} for it"
    return ""


class _Alerts:
    """Prints alerts to stderr, since stdout is the command's, and remembers the first halt."""

    def __init__(self, watcher: Watcher, as_json: bool) -> None:
        self._watcher, self._write = watcher, Alert.as_json if as_json else alert_line
        self._unprinted: list[str] = []
        self._halt: Alert | None = None

    def take(self, quietly: bool) -> Alert | None:
        """Returns the halt, once there is one. What is taken quietly is printed later."""
        quietly = quietly and sys.stderr.isatty()
        for alert, line in self._watcher.take_alerts(self._write):
            self._unprinted.append(line)
            if self._halt is None and alert.verdict is Verdict.HALT and not alert.dry_run:
                self._halt = alert
        while self._unprinted and not quietly:
            with suppress(OSError):  # A closed or full stderr must not disarm the rules.
                print(self._unprinted.pop(0), file=sys.stderr, flush=True)
        return self._halt
