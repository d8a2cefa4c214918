"""Writes the pictures in this folder from the real program: `make screenshots`, or name the pictures to write."""

import asyncio
import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from camera import picture

from agenttop.cli.main import run
from agenttop.tui.shell.app import BaseApp

HERE = Path(__file__).parent
NIGHT = str(HERE.parent / "tests" / "data" / "incidents" / "night.jsonl.gz")
# `top` runs in real time, until its sparklines are full.
LIVE_SECONDS = 55
# A command line, and the pictures that one launch of it gives: a name, the terminal's size, and the keys on the way.
LAUNCHES = (
    (
        ["demo", "--fleet"],
        ("overview", (126, 32), ""),
        ("runs", (120, 24), "enter slash"),
        ("profile", (120, 28), "escape escape P"),
        ("profile-tree", (140, 24), "2 down down"),
        ("profile-flame", (120, 36), "4 down down down"),
        ("profile-tail", (100, 24), "5"),
        ("diff", (110, 30), "C"),
    ),
    (["session", "f1d64614", NIGHT], ("conversation", (100, 27), "")),
    (["demo"], ("explorer", (160, 48), ""), ("explorer-light", (140, 42), "T tab enter")),
    (["demo"], ("explorer-small", (80, 24), ""), ("steps", (120, 50), "s n n")),
    (["demo"], ("detail", (160, 45), "tab enter enter"), ("flame", (120, 32), "escape escape f")),
    (["demo"], ("help", (132, 40), "tab tab question_mark")),
    (["demo", "--live"], ("top", (140, 42), ""), ("top-small", (80, 24), "x")),
)


class Terminal(io.StringIO):
    def isatty(self):
        return True


async def settle(pilot):
    await pilot.pause(0.5)
    while getattr(pilot.app.screen, "is_working", False):
        await pilot.pause(0.1)
    await pilot.pause(0.5)


async def shoot(app, pictures, seconds):
    async with app.run_test(size=pictures[0][1]) as pilot:
        await pilot.pause(seconds)
        for name, size, keys in pictures:
            await pilot.resize_terminal(*size)
            await settle(pilot)
            for key in keys.split():
                await pilot.press(key)
                await settle(pilot)
            (HERE / f"{name}.svg").write_text(picture(app), encoding="utf-8")
            print(f"{name}.svg", file=sys.__stdout__)


def launch(command, pictures):
    def run_headless(app):
        asyncio.run(shoot(app, pictures, LIVE_SECONDS if "--live" in command else 0))

    with patch.object(BaseApp, "run_in_terminal", run_headless), redirect_stdout(Terminal()):
        if code := run(command):
            sys.exit(code)


def main():
    for name in [name for name in os.environ if name.startswith("AGENTTOP_") or name in ("NO_COLOR", "COLORFGBG")]:
        del os.environ[name]
    with TemporaryDirectory() as no_config:
        os.environ["XDG_CONFIG_HOME"] = no_config
        for command, *pictures in LAUNCHES:
            if not sys.argv[1:] or any(name in sys.argv[1:] for name, _, _ in pictures):
                launch(command, pictures)


if __name__ == "__main__":
    main()
