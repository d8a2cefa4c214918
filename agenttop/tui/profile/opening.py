"""Runs the profile's screen, behind a progress bar."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeAlias

from agenttop.config.settings import Settings
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.shelf import Shelf
from agenttop.tui.profile.questions import warmed
from agenttop.tui.profile.screen import ProfileScreen
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.loading import LoadingScreen, Progress

# Takes the progress, something to hear notices, and the shelf to put the traces on.
Read: TypeAlias = Callable[[Progress, Callable[[str], None], Shelf], Profile]


def load_profile(read: Read, shelf: Shelf, settings: Settings) -> LoadingScreen:
    notices: list[str] = []
    return LoadingScreen(
        "Profiling",
        lambda progress: warmed(read(progress, notices.append, shelf)),
        lambda profile: ProfileScreen(profile, shelf, settings, notices),
    )


def run_profile(read: Read, settings: Settings) -> None:
    with closing(Shelf()) as shelf:
        BaseApp(lambda: load_profile(read, shelf, settings)).run_in_terminal()
