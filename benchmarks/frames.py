"""Times a key press until the app's finished frame."""

import asyncio
from time import perf_counter

from textual.app import App
from textual.events import Key

TERMINAL = (160, 45)
# A key has been dealt with when no frame has followed for this long: more than two ticks at 60 a second.
_QUIET_SECONDS = 0.04


class FrameClock:
    def __init__(self, app: App[None]) -> None:
        self._app, self._last_frame = app, 0.0
        app.post_display_hook = self._note_frame  # type: ignore[method-assign]

    async def seconds_for(self, key: str) -> float:
        """Until the last frame that the key causes. Writing it to a terminal is not included."""
        pressed = perf_counter()
        self._app.post_message(Key(key, None))
        while self._last_frame < pressed or perf_counter() - self._last_frame < _QUIET_SECONDS:
            await asyncio.sleep(_QUIET_SECONDS / 4)
            if perf_counter() - pressed > 30:
                raise TimeoutError(f"{key} drew no frame")
        return self._last_frame - pressed

    async def cycle(self, keys: list[str], presses: int) -> list[float]:
        return [await self.seconds_for(keys[press % len(keys)]) for press in range(presses)]

    def _note_frame(self) -> None:
        self._last_frame = perf_counter()
