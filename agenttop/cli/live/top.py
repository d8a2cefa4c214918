"""`top`: one snapshot, or the screen."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agenttop.cli.live.source import LiveSource, finish_reading
from agenttop.cli.output import OutputFormat, notice
from agenttop.cli.printing import print_blocks
from agenttop.live.snapshot import Snapshot
from agenttop.render.core.json_text import encode
from agenttop.render.top.as_json import snapshot_json
from agenttop.render.top.blocks import snapshot_blocks

if TYPE_CHECKING:
    from agenttop.tui.shell.loading import Progress

# Longer than the 5 s for which an SDK holds spans back by default.
_LISTEN_S = 6
_ACTIONS_GRACE_S = 3


def print_snapshot(source: LiveSource, output: OutputFormat, on_start: Callable[[], object] = lambda: None) -> None:
    """A snapshot runs no action."""
    session = source.session(act=False)
    if source.listens or source.duration_s is not None:
        seconds = _LISTEN_S if source.duration_s is None else source.duration_s
        source.start(session)
        on_start()
        notice(f"watching {session.status().name} for {seconds:g} s")
        source.run_until_done(session, seconds)
    else:
        source.review(session)
    if output is OutputFormat.JSON:
        print(encode(snapshot_json(session.snapshot())))
    else:
        print_blocks(snapshot_blocks(session.snapshot()), output)


def show_screen(source: LiveSource, follow: bool, on_start: Callable[[], object] = lambda: None) -> None:
    from agenttop.tui.shell.app import BaseApp
    from agenttop.tui.shell.loading import LoadingScreen
    from agenttop.tui.top.screen import TopScreen

    live = not source.paths or (follow and source.can_follow)
    session = source.session(act=live)

    def connect(progress: "Progress") -> Snapshot:
        (source.start if live else source.review)(session, progress, session.warn)
        on_start()
        return session.snapshot()

    def top_screen(first: Snapshot) -> TopScreen:
        if source.duration_s is not None:
            app.set_timer(source.duration_s, app.exit)
        return TopScreen(session, first, source.receiver, can_halt=live and not source.flags.replay)

    app = BaseApp(lambda: LoadingScreen("Starting" if live else "Reading", connect, top_screen))
    try:
        app.run_in_terminal()
    finally:
        if session.monitor.actions.can_act:
            finish_reading(session)
        else:
            session.stop(read_backlog=False)
        for problem in session.monitor.actions.close(_ACTIONS_GRACE_S, notice):
            notice(problem)
