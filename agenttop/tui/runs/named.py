"""Loads the traces that the command line names, and opens the explorer on one or the picker on several."""

import gc
from collections.abc import Callable
from functools import cache, partial
from typing import TypeAlias

from agenttop.analysis.analyse import analyse, fit_speeds
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.fleet.listing import row_of
from agenttop.model.memory import collector_paused
from agenttop.model.trace import Trace
from agenttop.model.units import plural
from agenttop.semantics.interpret import interpret
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.runs.picker import PickerScreen
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.loading import LoadingScreen, Progress

Load: TypeAlias = Callable[[Progress], list[Trace]]


def open_named(source: str, load: Load, settings: Settings, speeds: Speeds | None = None) -> LoadingScreen:
    """`source` is what to call the input. `load` runs in a thread."""

    def work(progress: Progress) -> Callable[[], BaseScreen]:
        with collector_paused():
            screen = _screen_for(source, load(progress), settings, speeds or {}, progress)
            # These objects live until the exit. Left to the collector, they would stall a key now and then.
            gc.freeze()
        return screen

    return LoadingScreen(f"Reading {source}", work, lambda screen: screen())


def _screen_for(
    source: str, traces: list[Trace], settings: Settings, speeds: Speeds, progress: Progress
) -> Callable[[], BaseScreen]:
    if len(traces) == 1:
        progress.stage(f"Analysing {plural(len(traces[0].spans), 'span')}")
        return partial(ExplorerScreen, prepare(analyse(traces[0], settings, speeds)))
    progress.stage(f"Analysing {plural(len(traces), 'trace')}")
    rows = []
    for done, trace in enumerate(traces):
        progress(done, len(traces))
        rows.append(row_of(trace, settings))
    by_id = {trace.trace_id: trace for trace in traces}

    @cache
    def shared_speeds() -> Speeds:
        """Fitted over all the traces, as in the report."""
        return {**fit_speeds(interpret(trace, settings.rules) for trace in traces), **speeds}

    def analysis_of(trace_id: str) -> Analysis:
        return analyse(by_id[trace_id], settings, shared_speeds())

    return partial(PickerScreen, source, rows, analysis_of)
