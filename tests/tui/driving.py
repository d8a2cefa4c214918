"""Drives the interface as a person does: by keys, reading only the screen."""

import asyncio
import io
import time
from contextlib import asynccontextmanager, redirect_stdout, suppress
from unittest.mock import patch

from textual.events import Key, Paste
from textual.keys import key_to_character

from agenttop.analysis.analyse import analyse
from agenttop.cli.main import run
from agenttop.config.settings import Settings
from agenttop.demo.incident import incident_trace
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.app import BaseApp

CURSORS = ("▌", "▶")


class Terminal:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        """The cursor's line in the pane that has the focus."""
        return next(line for line in self.lines if line.startswith(CURSORS))

    @property
    def waterfall(self):
        return [line for line in self.lines if "┃" in line or "┆" in line]

    def row(self, name):
        return next(line for line in self.waterfall if name in line)

    async def press(self, keys):
        """All at once, as over a slow connection."""
        for key in keys.split():
            self.app.post_message(Key(key, key_to_character(key)))
        await self.pilot.pause(0)
        while self.app.type_ahead.is_busy:
            await asyncio.sleep(0.005)
        await self.pilot.pause()
        # A pane that has just opened is laid out only with the next frame.
        if self.app.return_code is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.app.screen.wait_for_refresh(), 1)

    async def type(self, text):
        self.app.post_message(Paste(text))
        await self.pilot.pause()
        await self.press("enter")

    async def click(self, text, times=1):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.pilot.pause()

    async def shows(self, text):
        """Waits for work in the background."""
        deadline = time.monotonic() + 30
        while text not in self.text:
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.04)

    async def settles(self):
        """Waits until the view has loaded."""
        await self.pilot.pause()
        await self.hides("loading…")
        await self.hides("sorting…")

    async def hides(self, text):
        deadline = time.monotonic() + 30
        while text in self.text:
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.04)

    async def go(self, keys, text):
        """Presses the keys, and waits for the screen that they lead to."""
        await self.press(keys)
        await self.shows(text)
        await self.settles()

    async def down_to(self, text):
        for _ in range(40):
            if text in self.selected:
                return
            await self.press("down")
        raise AssertionError(self.text)

    async def enter(self, key, text):
        """Opens a prompt, and replaces its line."""
        await self.press(f"{key} end ctrl+u")
        await self.type(text)
        await self.settles()


def running(first_screen, size=(80, 24), context=None):
    app = BaseApp(first_screen)
    app.context = context
    return showing(app, size)


@asynccontextmanager
async def showing(app, size=(80, 24)):
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        yield Terminal(pilot)


def app_for(*arguments):
    """The app that this command line opens on a terminal."""
    apps = []
    with patch.object(BaseApp, "run_in_terminal", lambda app: apps.append(app)), redirect_stdout(_Screen()):
        assert run(list(map(str, arguments))) == 0
    return apps[0]


class _Screen(io.StringIO):
    def isatty(self):
        return True


def launched(*arguments, size=(80, 24)):
    return showing(app_for(*arguments), size)


def exploring(analysis=None, size=(80, 24), span=None):
    """The bundled incident, unless another analysis is given."""
    prepared = prepare(analysis or analyse(incident_trace(), Settings()))
    return running(lambda: ExplorerScreen(prepared, span), size)
