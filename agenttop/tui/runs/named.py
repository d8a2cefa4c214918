"""Opens the traces that the command line names: one in the explorer, several in the Runs view."""

from collections.abc import Callable
from functools import partial
from typing import cast

from agenttop.analysis.analyse import analyse
from agenttop.model.memory import collector_paused
from agenttop.model.trace import Trace
from agenttop.model.units import plural
from agenttop.runs.repository import Repository
from agenttop.tui.explorer.prepared import Prepared, prepare, prepare_in
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import LoadingScreen, Progress
from agenttop.tui.shell.navigation import ShellApp
from agenttop.tui.shell.views import RunsPosition, View

Load = Callable[[Progress, Callable[[str], None]], list[Trace]]


def open_named(load: Load, named: "Repository", context: Context) -> LoadingScreen:
    """`named` holds just the traces that `load` gives. The context's source may hold others, to compare with."""
    notices: list[str] = []

    def work(progress: Progress) -> Prepared | list[Trace]:
        with collector_paused():
            traces = load(progress, notices.append)
            if len(traces) > 1:
                return traces
            progress.stage(f"Analysing {plural(len(traces[0].spans), 'span')}")
            return prepare(analyse(traces[0], context.settings, context.speeds))

    def show(found: Prepared | list[Trace]) -> ExplorerScreen | None:
        app = cast(ShellApp, screen.app)
        app.notices |= dict.fromkeys(notices)
        for message in notices:
            app.tell(message, alarm=True)
        if isinstance(found, list):
            app.call_later(app.start_over, View.RUNS, named, RunsPosition(None, on_slowest=True))
            return None
        has_peers = context.repository is not named and not context.repository.is_remote
        return ExplorerScreen(found, refine=partial(prepare_in, context, found.analysis.trace) if has_peers else None)

    screen = LoadingScreen(f"Reading {named.label}", work, show)
    return screen
