"""`top`: one snapshot, or the screen."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agenttop.cli.live.ending import exiting_on_signals, finish
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.source import LiveSource
from agenttop.cli.output import OutputFormat, notice
from agenttop.cli.printing import print_blocks
from agenttop.live.requests import AddWarning, GetSnapshot, GetStatus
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
    live = source.listens or source.duration_s is not None
    service = source.service(live=live, acts=False, detailed=True)
    with exiting_on_signals():
        try:
            if live:
                seconds = _LISTEN_S if source.duration_s is None else source.duration_s
                source.start(service)
                on_start()
                notice(f"watching {service.ask(GetStatus()).source.name} for {seconds:g} s")
                source.wait_for_end(service, seconds, lambda: None)
            else:
                source.review(service)
        finally:
            finish(service, tell, _ACTIONS_GRACE_S)
    snapshot = service.ask(GetSnapshot())
    if output is OutputFormat.JSON:
        print(encode(snapshot_json(snapshot)))
    else:
        print_blocks(snapshot_blocks(snapshot), output)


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
