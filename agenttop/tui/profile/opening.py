"""Runs the profile's screen, behind a progress bar."""

from collections.abc import Callable

from agenttop.fleet.profile.result import Profile
from agenttop.tui.profile.questions import warmed
from agenttop.tui.profile.screen import ProfileScreen
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.shell.loading import LoadingScreen, Progress


def load_profile(read: Callable[[Progress], Profile]) -> LoadingScreen:
    return LoadingScreen("Profiling", lambda progress: warmed(read(progress)), ProfileScreen)


def run_profile(read: Callable[[Progress], Profile]) -> None:
    BaseApp(lambda: load_profile(read)).run_in_terminal()
