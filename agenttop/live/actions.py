"""Tells the outside world of an alert. Each action has its own thread, so none can hold up ingest or another."""

import logging
import os
import queue
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from agenttop.config.live import ActionSettings
from agenttop.live.alerts import Alert
from agenttop.live.child_output import last_output, output_file
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.model.units import plural

Notify = Callable[[str], None]

_MOST_WAITING = 10_000
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 30
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_FAILURES_BEFORE_GIVING_UP = 3
_STDERR_BYTES = 2000
_UNNOTICED_WAIT_S = 0.5

_log = logging.getLogger(__name__)


class _Failed(Exception):
    def __init__(self, cause: str, retry: bool = True) -> None:
        super().__init__(cause)
        self.retry = retry


def _post(settings: ActionSettings, body: bytes) -> None:
    """Only the kind of an error is told, since its text may repeat the URL."""
    import httpx

    headers = {"content-type": "application/json"}
    try:
        with httpx.stream(
            "POST", settings.webhook or "", content=body, headers=headers, timeout=settings.timeout_seconds
        ) as response:
            status = response.status_code
    except httpx.TimeoutException:
        raise _Failed(f"no answer within {settings.timeout_seconds:g} s") from None
    except httpx.ConnectError:
        raise _Failed("cannot connect") from None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        raise _Failed(type(error).__name__) from None
    if not 200 <= status < 300:
        raise _Failed(f"HTTP {status}", retry=status >= 500 or status in (408, 429))


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _execute(settings: ActionSettings, body: bytes, running: set[int]) -> None:
    """`running` holds the command's process id meanwhile."""
    try:
        with output_file() as errors:
            # In a session of its own it cannot draw on the screen, and a time-out can end its children too.
            with subprocess.Popen(
                settings.command or (),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            ) as process:
                running.add(process.pid)
                try:
                    process.communicate(body + b"\n", settings.timeout_seconds)
                except subprocess.TimeoutExpired:
                    _kill_group(process.pid)
                    raise _Failed(f"killed after {settings.timeout_seconds:g} s") from None
                finally:
                    running.discard(process.pid)
            said = last_output(errors, _STDERR_BYTES).rpartition("\n")[2]
    except (OSError, ValueError) as error:
        raise _Failed(str(getattr(error, "strerror", None) or error), retry=False) from None
    if process.returncode:
        raise _Failed(f"exit code {process.returncode}" + (f": {one_line(said)}" if said else ""))


class _Action:
    def __init__(self, name: str, settings: ActionSettings, notify: Notify) -> None:
        self.name, self.settings, self._notify = name, settings, notify
        self.problem: str | None = None
        to_slack = urlsplit(settings.webhook or "").hostname in _SLACK_HOSTS
        self._form = (
            Alert.as_slack if settings.format == "slack" or (to_slack and not settings.format) else Alert.as_json
        )
        self._waiting: queue.SimpleQueue[tuple[Alert, dict[str, str]] | None] = queue.SimpleQueue()
        self._running: set[int] = set()
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def send(self, alert: Alert, deliveries: dict[str, str]) -> None:
        if self._waiting.qsize() < _MOST_WAITING:
            deliveries[self.name] = "sending"
            self._waiting.put((alert, deliveries))
        else:
            self._fail(deliveries, "too many alerts are waiting")

    def begin_closing(self) -> None:
        self._closing.set()
        self._waiting.put(None)

    def finishes_within(self, seconds: float | None, on_wait: Notify) -> bool:
        self._thread.join(_UNNOTICED_WAIT_S)
        if self._thread.is_alive():
            on_wait(f"waiting for {self.name} to take its alerts; Ctrl-C gives up")
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def abandon(self) -> None:
        """A command has a session of its own, so nothing else would end it."""
        self._abandoned.set()
        for pid in list(self._running):
            _kill_group(pid)

    def _run(self) -> None:
        failed_in_a_row = 0
        while (job := self._waiting.get()) and not self._abandoned.is_set():
            alert, deliveries = job
            try:
                self._deliver(self._form(alert).encode())
                deliveries[self.name], self.problem, failed_in_a_row = "sent", None, 0
            except _Failed as failure:
                self._fail(deliveries, str(failure))
                failed_in_a_row = failed_in_a_row + 1 if failure.retry else 0
                # A target that is down would hold up the exit once for every alert.
                is_down = failed_in_a_row >= _FAILURES_BEFORE_GIVING_UP
                if is_down and self._closing.is_set() and (left := self._waiting.qsize() - 1) > 0:
                    self._notify(f"{self.name} was not tried for {plural(left, 'more alert')}")
                    return

    def _deliver(self, body: bytes) -> None:
        for attempt in range(self.settings.retries + 1):
            try:
                return (
                    _execute(self.settings, body, self._running)
                    if self.settings.command
                    else _post(self.settings, body)
                )
            except _Failed as failure:
                last = attempt == self.settings.retries or not failure.retry
                if last or self._abandoned.wait(min(_FIRST_PAUSE_S * 2**attempt, _LONGEST_PAUSE_S)):
                    raise
        return None

    def _fail(self, deliveries: dict[str, str], cause: str) -> None:
        deliveries[self.name], self.problem = f"failed: {cause}", f"{self.name} failed: {cause}"
        _log.warning("%s", self.problem)
        if not self._abandoned.is_set():
            self._notify(self.problem)


class Actions:
    """Raises an InputError for an action that could never work, so that it is found before the first alert."""

    def __init__(self, settings: Sequence[ActionSettings], dry_run: bool, notify: Notify) -> None:
        self._dry_run, self._notify = dry_run, notify
        checked = [_checked(each) for each in settings]
        self._actions = [_Action(_name(each, number), each, notify) for number, each in enumerate(checked, 1)]

    @property
    def can_act(self) -> bool:
        return bool(self._actions) and not self._dry_run

    @property
    def problems(self) -> list[str]:
        return [problem for action in self._actions if (problem := action.problem)]

    def send(self, alert: Alert) -> dict[str, str]:
        """Returns at once, with a record of each delivery that is kept up to date."""
        deliveries: dict[str, str] = {}
        for action in self._actions:
            if alert.rule not in action.settings.rules:
                continue
            if self._dry_run:
                deliveries[action.name] = "not sent (dry run)"
                self._notify(f"dry run: would send the {alert.rule} alert to {action.name}")
            else:
                action.send(alert, deliveries)
        return deliveries

    def close(self, seconds: float | None, on_wait: Notify) -> list[str]:
        """Waits for the alerts that are still to be sent; with no limit, as long as that works. Says what is left."""
        for action in self._actions:
            action.begin_closing()
        try:
            busy = [action for action in self._actions if not action.finishes_within(seconds, on_wait)]
        finally:
            for action in self._actions:
                action.abandon()
        return [f"{action.name} had not finished; some alerts may not have been sent" for action in busy]


def _name(settings: ActionSettings, number: int) -> str:
    """Never the URL, nor a command's arguments: either may hold a secret."""
    return f"action {number} ({one_line(os.path.basename(settings.command[0]), 40) if settings.command else 'webhook'})"


def _checked(settings: ActionSettings) -> ActionSettings:
    if settings.command and not shutil.which(settings.command[0]):
        raise InputError(f"cannot run {one_line(settings.command[0])!r} on alerts: no such program, or not executable")
    if settings.webhook_env is None:
        return settings
    try:
        return replace(settings, webhook_env=None, webhook=os.environ[settings.webhook_env].strip())
    except (KeyError, ValueError):
        named = f"${settings.webhook_env}" if settings.webhook_env.isidentifier() else "the variable in `webhook_env`"
        raise InputError(f"{named} must be set to the webhook's http:// or https:// URL") from None
