"""Opens the app. Every command that has a screen comes through here."""

import os
from collections.abc import Hashable, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agenttop.analysis.timing.speeds import Speeds
from agenttop.cli.inputs import Inputs
from agenttop.cli.output import notice
from agenttop.config.load import load_settings
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository, TraceRepository
from agenttop.sources.files.paths import STDIN
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.navigation import FirstScreen, ShellApp
from agenttop.tui.shell.view import ViewScreen
from agenttop.tui.shell.views import View

if TYPE_CHECKING:
    from agenttop.fleet.diff.sides import Side
    from agenttop.tui.top.connection import OwnFeed

_SOURCE_FLAGS = ("--jaeger", "--tempo", "--source", "--store", "--config")


def open_app(
    inputs: Inputs, filters: Filters, first: View | FirstScreen, options: Hashable = None, speeds: Speeds | None = None
) -> None:
    """Returns when the user quits. `options` are the view's."""
    repository = (inputs if isinstance(first, View) else whole_source(inputs)).repository(keep_spans=True)
    run_app(build_app(repository, filters, first, options, speeds, config=inputs.config))


def build_app(
    repository: Repository,
    filters: Filters,
    first: View | FirstScreen,
    options: Hashable = None,
    speeds: Speeds | None = None,
    *,
    config: Path | None = None,
    command: Sequence[str] = (),
    own_feed: "OwnFeed | None" = None,
) -> ShellApp:
    """`command` makes a source that no flags can name, and `own_feed` is that of `top`."""
    settings = repository.settings
    context = Context(settings, repository, filters, speeds or {}, settings.app.columns)
    open_source = partial(_open_source, config, settings.correct_skew)
    return ShellApp(context, first, options, partial(_view_screen, own_feed), open_source, command)


def compare_app(base: "Side", new: "Side", filters: Filters, config: Path | None = None) -> ShellApp:
    """The other views are about the source of the new side, unless that is a baseline."""
    from agenttop.tui.diff.sides import Sides

    sources = (side.source for side in (new, base) if not isinstance(side.source, Path))
    repository = next(sources, None) or TraceRepository(load_settings(config), lambda *_: (), "two baselines")
    return build_app(repository, filters, View.COMPARE, Sides(base, new), config=config)


def run_app(app: ShellApp) -> None:
    try:
        app.run_in_terminal()
    finally:
        for message in app.notices:
            notice(message)


def whole_source(inputs: Inputs) -> Inputs:
    """The whole source in which the named traces are looked up, when there is one."""
    if STDIN in inputs.paths or not (inputs.paths or inputs.has_backend or inputs.reads_store):
        return inputs
    whole = copy(inputs)
    whole.trace_ids = []
    return whole


def _open_source(config: Path | None, correct_skew: bool, words: list[str]) -> Repository:
    """From the words that name a source on a command line."""
    flags: dict[str, str] = {}
    targets: list[str] = []
    remaining = iter(word for each in words for word in (each.split("=", 1) if each.startswith("--") else [each]))
    for word in remaining:
        if word in _SOURCE_FLAGS and (value := next(remaining, "")):
            flags[word] = value
        elif word.startswith("-") and word != "--file":
            raise InputError(f"{one_line(word)}: name files, or one of {', '.join(_SOURCE_FLAGS)} with its value")
        elif word != "--file":
            targets.append(os.path.expanduser(word))
    jaeger, tempo, source, store, other_config = map(flags.get, _SOURCE_FLAGS)
    if not (targets or jaeger or tempo or source or store):
        raise InputError("name files, a backend or a store")
    inputs = Inputs(
        targets,
        jaeger=jaeger,
        tempo=tempo,
        source=source,
        config=Path(other_config).expanduser() if other_config else config,
        no_skew=not correct_skew,
        store=Path(store).expanduser() if store else None,
    )
    return inputs.repository(keep_spans=True)


def _view_screen(own_feed: "OwnFeed | None", view: View) -> ViewScreen[Any]:
    """A view's code is loaded when it is first opened, so that one trace opens quickly."""
    match view:
        case View.OVERVIEW:
            from agenttop.tui.overview.screen import OverviewScreen

            return OverviewScreen()
        case View.RUNS:
            from agenttop.tui.runs.screen import RunsScreen

            return RunsScreen()
        case View.LIVE:
            from agenttop.tui.top.screen import LiveScreen

            return LiveScreen(own_feed)
        case View.PROFILE:
            from agenttop.tui.profile.screen import ProfileScreen

            return ProfileScreen()
        case View.COMPARE:
            from agenttop.tui.diff.screen import CompareScreen

            return CompareScreen()
