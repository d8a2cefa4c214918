"""How a live command ends: it reads what it has acknowledged, and gives its actions time, whatever the cause."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from agenttop.live.actions import Notify
from agenttop.live.requests import GetStatus
from agenttop.live.service import LiveService

# For each action, once a person or a signal has ended the command.
ACTIONS_GRACE_S = 5
_UNNOTICED_RUNS = 200


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the program, as Ctrl-C does. One that is ignored, as under nohup, stays so."""
    handled = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) is signal.SIG_DFL]

    def leave(number: int, _: FrameType | None) -> None:
        # A terminal that closes sends SIGHUP twice, and the second must not cut the ending short.
        if signal.SIGHUP in handled:
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for number in handled:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def finish(service: LiveService, notify: Notify, grace_s: float | None, read_backlog: bool = True) -> None:
    """With no `grace_s`, actions get as long as they make progress."""
    try:
        if read_backlog and (unread := service.ask(GetStatus()).unread_runs) > _UNNOTICED_RUNS:
            notify(f"trying the rules on {unread:,} runs that were acknowledged; Ctrl-C gives up")
        service.stop(read_backlog)
    finally:
        for problem in service.actions.close(grace_s, notify):
            notify(problem)
