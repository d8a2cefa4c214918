"""Keeps keys in order when several arrive at once, as they do over a slow connection."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeAlias

from textual.app import App
from textual.events import Key, Paste
from textual.message_pump import MessagePump
from textual.widgets import Input

Typed: TypeAlias = Key | Paste
# These never open or close anything, and are often held down, so the next key need not wait for them.
_MOVES = ("up", "down", "pageup", "pagedown", "j", "k")
_LEAVING = ("escape", "q")
# A key passes up from the focus to the app, and the message that its action posts does so again.
_LEAST_ROUNDS, _MOST_ROUNDS = 2, 6
_LONGEST_WAIT_SECONDS = 2
_POLL_SECONDS = 0.02


class TypeAhead:
    """Textual sends each key to whatever has the focus as it arrives, before the keys ahead of it have acted.

    The text after `/` would then miss its prompt, and a second Enter would close the screen under a dialog.
    """

    def __init__(self, app: App[Any], is_working: Callable[[], bool]) -> None:
        self._app, self._is_working = app, is_working
        self._waiting: deque[Typed] = deque()
        self._released: Typed | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def holds_back(self, event: Typed) -> bool:
        """If so, the event is posted to the app again when its turn comes."""
        if event is self._released or (isinstance(event, Key) and event.key == "ctrl+c"):
            return False
        if self.is_busy:
            self._waiting.append(event)
            return True
        if not self._is_harmless(event):
            self._task = asyncio.create_task(self._release_in_turn())
        return False

    async def _release_in_turn(self) -> None:
        await self._settle()
        while self._waiting:
            await self._sit_out_brief_work()
            if self._app.return_code is not None:
                return
            event = self._released = self._waiting.popleft()
            is_harmless = self._is_harmless(event)
            self._app.post_message(event)
            await (_drained(self._app) if is_harmless else self._settle())

    async def _sit_out_brief_work(self) -> None:
        """The keys that wait are meant for the screen that is loading, unless they are to leave it."""
        if self._is_working():
            deadline = monotonic() + _LONGEST_WAIT_SECONDS
            while self._is_working() and monotonic() < deadline:
                if any(isinstance(event, Key) and event.key in _LEAVING for event in self._waiting):
                    return
                await asyncio.sleep(_POLL_SECONDS)
            await self._settle()

    def _is_harmless(self, event: Typed) -> bool:
        is_text = isinstance(event, Paste) or event.is_printable
        return (isinstance(event, Key) and event.key in _MOVES) or (is_text and isinstance(self._focus(), Input))

    async def _settle(self) -> None:
        """Until the last key has acted, and the focus has come to rest."""
        await _drained(self._app)
        for rounds in range(1, _MOST_ROUNDS + 1):
            focus = self._focus()
            for node in focus.ancestors_with_self:
                await _drained(node)
            if rounds >= _LEAST_ROUNDS and self._focus() is focus:
                return

    def _focus(self) -> Any:
        screens = self._app.screen_stack
        return (screens[-1].focused or screens[-1]) if screens else self._app


async def _drained(node: MessagePump) -> None:
    """Until it has dealt with every message that it holds now."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), _LONGEST_WAIT_SECONDS)
