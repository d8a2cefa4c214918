"""Runs the comparison's screen, behind a progress bar."""

from collections.abc import Callable
from typing import TypeAlias

from agenttop.fleet.diff.sides import ComparedSides
from agenttop.tui.diff.screen import DiffScreen
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.loading import LoadingScreen, Progress

# Takes the progress, and something to hear notices.
Read: TypeAlias = Callable[[Progress, Callable[[str], None]], ComparedSides]


def load_diff(read: Read, labels: tuple[str, str]) -> LoadingScreen:
    notices: list[str] = []
    return LoadingScreen(
        "Comparing", lambda progress: read(progress, notices.append), lambda sides: DiffScreen(sides, labels, notices)
    )


def run_diff(read: Read, labels: tuple[str, str]) -> None:
    BaseApp(lambda: load_diff(read, labels)).run_in_terminal()
