"""Runs the comparison's screen, behind a progress bar."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeAlias

from agenttop.config.settings import Settings
from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.profile.shelf import Shelf
from agenttop.tui.diff.screen import DiffScreen
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.loading import LoadingScreen, Progress

# Takes the progress, something to hear notices, and the shelves to put each side's traces on.
Read: TypeAlias = Callable[[Progress, Callable[[str], None], tuple[Shelf, Shelf]], Comparison]


def load_diff(read: Read, labels: tuple[str, str], shelves: tuple[Shelf, Shelf], settings: Settings) -> LoadingScreen:
    notices: list[str] = []
    return LoadingScreen(
        "Comparing",
        lambda progress: read(progress, notices.append, shelves),
        lambda comparison: DiffScreen(comparison, labels, shelves, settings, notices),
    )


def run_diff(read: Read, labels: tuple[str, str], settings: Settings) -> None:
    with closing(Shelf()) as base, closing(Shelf()) as new:
        BaseApp(lambda: load_diff(read, labels, (base, new), settings)).run_in_terminal()
