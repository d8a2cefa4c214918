"""`watch`: alerts to stdout, and the state of the source to stderr."""

from collections import deque
from collections.abc import Callable

from agenttop.cli.live.options import LiveOptions
from agenttop.cli.live.source import LiveSource
from agenttop.cli.output import notice
from agenttop.live.alerts import Alert
from agenttop.live.session import Session
from agenttop.model.units import plural
from agenttop.render.top.blocks import alert_line

_ACTIONS_GRACE_S = 5


def watch(flags: LiveOptions, follow: bool, as_json: bool) -> bool:
    """Whether a rule fired."""
    source = LiveSource(flags)
    reporter = _Reporter(Alert.as_json if as_json else alert_line)
    session = source.session(True, reporter.alerts.append, reporter.notices.append)
    try:
        _run(source, session, reporter, follow)
    except (KeyboardInterrupt, SystemExit):
        notice(_summary(source, session))
        raise
    notice(_summary(source, session))
    return session.monitor.alert_count > 0


def _run(source: LiveSource, session: Session, reporter: "_Reporter", follow: bool) -> None:
    grace_s: float | None = _ACTIONS_GRACE_S
    try:
        if follow or not source.paths or source.is_pipe or source.duration_s is not None:
            source.start(session)
            notice(f"watching {session.status().name}")
            source.run_until_done(session, source.duration_s, lambda: reporter.report(session))
        else:
            if source.settings.alerts.actions and not source.settings.alerts.dry_run:
                notice("these runs are in the past, but their alerts will run your actions; --dry-run runs none")
            source.review(session)
            reporter.report(session)
        grace_s = None
    finally:
        reporter.notices.extend(session.monitor.actions.close(grace_s, notice))
        reporter.report(session)


def _summary(source: LiveSource, session: Session) -> str:
    monitor, skipped = session.monitor, session.status().skipped
    summary = f"{plural(monitor.alert_count, 'alert')} in {plural(monitor.window.run_count, 'run')}"
    if not skipped:
        return summary
    if source.listens:
        return f"{summary}; the receiver rejected {plural(skipped, 'request or span', 'requests or spans')}"
    return f"{summary}; {plural(skipped, 'record')} could not be read"


class _Reporter:
    """Other threads only queue what is to be said, so a slow or closed pipe cannot hold up the rules."""

    def __init__(self, write: Callable[[Alert], str]) -> None:
        self.alerts: deque[Alert] = deque()
        self.notices: deque[str] = deque()
        self._write = write
        self._problem: str | None = None
        self._skipped = 0

    def report(self, session: Session) -> None:
        while self.alerts:
            print(self._write(self.alerts.popleft()), flush=True)
        while self.notices:
            notice(self.notices.popleft())
        status = session.status()
        if status.problem != self._problem and not status.finished:
            self._problem = status.problem
            notice(status.problem or f"{status.name} has recovered")
        # Only when the count has doubled, so that a file full of bad lines does not flood the log.
        if status.skipped > 2 * self._skipped:
            self._skipped = status.skipped
            if not (status.problem or status.finished):
                notice(f"{status.name}: {plural(status.skipped, 'record')} skipped so far as unreadable")
