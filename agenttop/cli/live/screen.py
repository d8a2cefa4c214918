"""`top` on a terminal."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agenttop.cli.live.ending import exiting_on_signals, finish
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.source import LiveSource
from agenttop.live.requests import AddWarning, GetSnapshot
from agenttop.live.snapshot import Snapshot

if TYPE_CHECKING:
    from agenttop.tui.shell.loading import Progress

_ACTIONS_GRACE_S = 3


def show_screen(source: LiveSource, follow: bool, on_start: Callable[[], object] = lambda: None) -> None:
    from agenttop.tui.shell.app import BaseApp
    from agenttop.tui.shell.loading import LoadingScreen
    from agenttop.tui.top.screen import TopScreen

    live = not source.paths or (follow and source.can_follow)
    service = source.service(live=live, acts=live, detailed=True)

    def connect(progress: "Progress") -> Snapshot:
        (source.start if live else source.review)(service, progress, lambda text: service.ask(AddWarning(text)))
        on_start()
        return service.ask(GetSnapshot())

    def top_screen(first: Snapshot) -> TopScreen:
        if source.duration_s is not None:
            app.set_timer(source.duration_s, app.exit)
        return TopScreen(service, first, source.receiver, can_halt=live and not source.flags.replay)

    app = BaseApp(lambda: LoadingScreen("Starting" if live else "Reading", connect, top_screen))
    try:
        app.run_in_terminal()
    finally:
        with exiting_on_signals():
            finish(service, tell, _ACTIONS_GRACE_S, read_backlog=service.actions.can_act)
