"""What every live source has in common."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

from agenttop.model.errors import AgenttopError
from agenttop.model.span import Span

# Takes the whole batch and returns True, or takes none of it. Called from the feed's own threads.
Sink: TypeAlias = Callable[[Sequence[Span]], bool]

_BATCH_SPANS = 1000
_REFUSAL_PAUSE_S = 0.05
_STOP_WAIT_S = 1.0


class FeedStatus(Struct, frozen=True):
    name: str
    # One line for a banner. It clears by itself when the source recovers.
    problem: str | None = None
    # How old the newest spans may be by the time they are handed over. None until that is known.
    lag_seconds: float | None = None
    # Nothing more will come.
    finished: bool = False
    # Records and requests that could not be read.
    skipped: int = 0


class Feed(Protocol):
    def start(self, sink: Sink) -> None:
        """Returns once spans can flow. Raises an AgenttopError if they never will, as when a port is in use."""

    def stop(self) -> None: ...

    def status(self) -> FeedStatus: ...

    def now_ns(self) -> int:
        """The present as the spans know it: the wall clock, except in a replay."""


class _Stopped(Exception):
    """Unwinds a feed's thread."""


class PullingFeed(ABC):
    """A feed that goes and gets its spans, and so can wait for a sink that refuses them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._problem: str | None = None
        self._skipped = 0
        self._finished = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._guarded_run, name=type(self).__name__, daemon=True)

    def start(self, sink: Sink) -> None:
        self._sink = sink
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_STOP_WAIT_S)

    def status(self) -> FeedStatus:
        return FeedStatus(self._name, self._problem, self._lag_seconds(), self._finished, self._skipped)

    def now_ns(self) -> int:
        return time.time_ns()

    @abstractmethod
    def _run(self) -> None: ...

    @abstractmethod
    def _lag_seconds(self) -> float | None: ...

    def _deliver(self, spans: Sequence[Span]) -> None:
        for first in range(0, len(spans), _BATCH_SPANS):
            batch = spans[first : first + _BATCH_SPANS]
            self._pause(0)
            while not self._sink(batch):
                self._pause(_REFUSAL_PAUSE_S)

    def _pause(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise _Stopped

    def _guarded_run(self) -> None:
        try:
            self._run()
        except _Stopped:
            pass
        except Exception as error:  # A thread that died quietly would look like an idle fleet.
            cause = str(error) if isinstance(error, AgenttopError) else f"{self._name}: {error!r}"
            self._problem = f"stopped reading {cause}"
        finally:
            self._finished = True
