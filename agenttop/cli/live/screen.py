"""`top` on a terminal."""

from collections.abc import Callable, Sequence
from threading import Lock

from agenttop.cli.live.ending import ACTIONS_GRACE_S, exiting_on_signals, finish
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.source import LiveSource
from agenttop.live.messages import Details
from agenttop.live.repository import window_repository
from agenttop.live.requests import AddWarning
from agenttop.runs.filters import Filters
from agenttop.sources.receiver import DEFAULT_GRPC, DEFAULT_HTTP


def show_screen(
    source: LiveSource, follow: bool, on_start: Callable[[], object] = lambda: None, command: Sequence[str] = ()
) -> None:
    """`command` stands for the command line of a source that no flags name."""
    from agenttop.cli.screens import build_app, run_app
    from agenttop.tui.shell.loading import Progress
    from agenttop.tui.shell.views import View
    from agenttop.tui.top.connection import LiveConnection, OwnFeed

    live = not source.paths or (follow and source.can_follow)
    service = source.service(live=live, acts=live, details=Details.WHEN_IDLE)
    stored, feed = ([], []) if command else _source_words(source, follow)
    repository = window_repository(service, stored)
    started: list[LiveConnection] = []
    starting = Lock()

    def connect(progress: Progress) -> LiveConnection:
        with starting:
            if not started:
                progress.stage("Starting" if live else "Reading")
                (source.start if live else source.review)(service, progress, lambda text: service.ask(AddWarning(text)))
                started.append(LiveConnection(service, source.receiver, live and not source.flags.replay, live, feed))
                on_start()
                if source.duration_s is not None:
                    app.call_later(app.set_timer, source.duration_s, app.exit)
            return started[0]

    own_feed = OwnFeed(repository, connect)
    whole = command or ["top", *feed]
    app = build_app(repository, Filters(), View.LIVE, config=source.rules.config, command=whole, own_feed=own_feed)
    try:
        run_app(app)
    finally:
        with exiting_on_signals():
            finish(service, tell, ACTIONS_GRACE_S, read_backlog=service.actions.can_act)


def _source_words(source: LiveSource, follow: bool) -> tuple[list[str], list[str]]:
    """What names the same runs to another command, if anything does, and what names the feed to `top`."""
    flags, conditions = source.flags, source.filters.words()
    named = source.inputs.words if not source.listens or source.rules.store else []
    given = {"--listen": flags.listen, "--listen-grpc": flags.listen_grpc, "--service": flags.service}
    own = [word for flag, value in given.items() if value for word in (flag, value)] + ["--no-follow"] * (not follow)
    if source.listens and not own:
        own = ["--listen", DEFAULT_HTTP, "--listen-grpc", DEFAULT_GRPC]
    feed = [word for each in named for word in (["--replay", each] if each == flags.replay else [each])]
    return named and named + conditions, feed + own + conditions
