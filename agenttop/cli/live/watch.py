"""`watch`: alerts to stdout, and the state of the source to stderr."""

import io
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator

from agenttop.cli.live.ending import ACTIONS_GRACE_S, exiting_on_signals, finish
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.live.source import LiveSource
from agenttop.cli.output import notice
from agenttop.live.alerts import Alert
from agenttop.live.requests import GetStatus
from agenttop.model.units import plural
from agenttop.render.top.blocks import alert_line, filtered_text


class Watcher:
    """The rules at work on a source, with no screen. Leaving its `with` reads what was acknowledged, and ends it.

    Other threads only queue what is to be said, so a slow or closed pipe cannot hold up the rules.
    """

    def __init__(self, source: LiveSource, live: bool = True) -> None:
        self.source, self._live = source, live
        self._alerts: deque[Alert] = deque()
        self._notices: deque[str] = deque()
        self.service = source.service(live=live, acts=True, on_alert=self._alerts.append, notify=self._notices.append)
        self._problem: str | None = None
        self._warnings: tuple[str, ...] = ()
        self._skipped = 0

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        finish(self.service, tell, ACTIONS_GRACE_S if error_type else None)

    def start(self) -> None:
        """A source that is not live has been read when it returns."""
        (self.source.start if self._live else self.source.review)(self.service, None, tell)

    def take_alerts(self, write: Callable[[Alert], str]) -> Iterator[tuple[Alert, str]]:
        """Those that have fired since the last call, each with its line. It then prints other news to stderr."""
        while self._alerts:
            # It stays queued until its line is ready, so that a signal that comes meanwhile does not lose it.
            taken = self._alerts[0], write(self._alerts[0])
            del self._alerts[0]
            yield taken
        while self._notices:
            tell(self._notices.popleft())
        whole = self.service.ask(GetStatus())
        status, warnings = whole.source, whole.source.warnings + whole.filter_warnings
        if status.problem != self._problem and not status.finished:
            self._problem = status.problem
            tell(status.problem or f"{status.name} has recovered")
        for warning in warnings:
            if warning not in self._warnings:
                tell(warning)
        self._warnings = warnings
        # Only when the count has doubled, so that a file full of bad lines does not flood the log.
        if status.skipped > 2 * self._skipped:
            self._skipped = status.skipped
            if not (status.problem or status.finished or self.source.listens):
                tell(f"{status.name}: {plural(status.skipped, 'record')} skipped so far as unreadable")

    def describe_totals(self) -> str:
        status = self.service.ask(GetStatus())
        totals = f"{plural(status.alert_count, 'alert')} in {plural(status.run_count, 'run')}"
        if status.left_out_runs:
            totals += f"; {filtered_text(status.left_out_runs)}"
        if not (skipped := status.source.skipped):
            return totals
        if self.source.listens:
            return f"{totals}; the receiver rejected {plural(skipped, 'request or span', 'requests or spans')}"
        return f"{totals}; {plural(skipped, 'record')} could not be read"


def watch(feed: FeedOptions, rules: RuleOptions, follow: bool, as_json: bool) -> bool:
    """Whether a rule fired."""
    source = LiveSource(feed, rules)
    live = follow or not source.paths or source.is_pipe or source.duration_s is not None
    if not live and source.settings.alerts.actions and not source.settings.alerts.dry_run:
        notice("these runs are in the past, but their alerts will run your actions; --dry-run runs none")
    _buffer_stdout()
    watcher = Watcher(source, live)
    printer = _AlertPrinter(watcher, Alert.as_json if as_json else alert_line, goes_on=live)
    with exiting_on_signals():
        try:
            with watcher:
                watcher.start()
                if live:
                    tell(f"watching {watcher.service.ask(GetStatus()).source.name}")
                    source.wait_for_end(watcher.service, source.duration_s, printer.print_alerts)
                printer.print_alerts()
        except (KeyboardInterrupt, SystemExit):
            printer.print_alerts()
            tell(watcher.describe_totals())
            raise
        finally:
            printer.print_alerts()
        tell(watcher.describe_totals())
    return watcher.service.ask(GetStatus()).alert_count > 0


class _AlertPrinter:
    """If it `goes_on`, an alert that cannot be written is lost, since verdicts and actions matter more."""

    def __init__(self, watcher: Watcher, write: Callable[[Alert], str], goes_on: bool) -> None:
        self._watcher, self._write, self._goes_on = watcher, write, goes_on
        self._lost = 0

    def print_alerts(self) -> None:
        for _, line in self._watcher.take_alerts(self._write):
            try:
                sys.stdout.write(line + "\n")
                sys.stdout.flush()
            except OSError as error:
                if isinstance(error, BrokenPipeError) or not self._goes_on:
                    raise
                if not self._lost:
                    tell(f"cannot print alerts: {error.strerror}; verdicts and actions go on")
                self._lost += 1
                _drop_unwritten()
            else:
                if self._lost:
                    tell(f"alerts are printed again; {self._lost:,} could not be")
                self._lost = 0


def _buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, a line that waits on a full pipe is lost when a signal comes. A buffer keeps it."""
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.FileIO):
        buffer = io.BufferedWriter(io.FileIO(raw.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, sys.stdout.errors)


def _drop_unwritten() -> None:
    """Python would try the buffer again at exit, and print a traceback."""
    with open(os.dup(1), "wb") as real, open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 1)
        sys.stdout.flush()
        os.dup2(real.fileno(), 1)
