"""What every live source has in common."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

from agenttop.model.errors import AgenttopError
from agenttop.model.span import Span
from agenttop.sources.feeds.batch import FeedBatch

# Takes the whole batch and returns True, or has no room and returns False at once. The feed's own threads call it.
Sink: TypeAlias = Callable[[FeedBatch], bool]

_BATCH_SPANS = 1000
_REFUSAL_PAUSE_S = 0.05
_STOP_WAIT_S = 1.0

_log = logging.getLogger(__name__)


class FeedStatus(Struct, frozen=True):
    name: str
    # Why the source is down, so that a silent run may not be stalled. It clears when the source recovers.
    problem: str | None = None
    # How old the newest spans may be by the time they are handed over. None until that is known.
    lag_seconds: float | None = None
    # Nothing more will come.
    finished: bool = False
    # Records and requests that could not be read.
    skipped: int = 0
    # Trouble that does not stop other spans from coming, such as a rejected request or a full disk.
    warnings: tuple[str, ...] = ()
    # Those that a file or a backend has given so far.
    span_count: int = 0


class Feed(Protocol):
    def start(self, sink: Sink) -> None:
        """Returns once spans can flow. Raises an AgenttopError if they never will, as when a port is in use."""

    def stop(self) -> None: ...

    def status(self) -> FeedStatus: ...


class _Stopped(Exception):
    """Unwinds a feed's thread."""


class PullingFeed(ABC):
    """A feed that goes and gets its spans, and so can wait for a sink that refuses them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._problem: str | None = None
        self._skipped = self._span_count = 0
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
        return FeedStatus(
            self._name, self._problem, self._lag_seconds(), self._finished, self._skipped, (), self._span_count
        )

    @abstractmethod
    def _run(self) -> None: ...

    @abstractmethod
    def _lag_seconds(self) -> float | None: ...

    def _deliver(self, batch: FeedBatch) -> None:
        self._pause(0)
        while not self._sink(batch):
            self._pause(_REFUSAL_PAUSE_S)
        self._span_count += batch.span_count

    def _deliver_spans(self, spans: Sequence[Span]) -> None:
        for first in range(0, len(spans), _BATCH_SPANS):
            self._deliver(FeedBatch.of(spans[first : first + _BATCH_SPANS]))

    def _pause(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise _Stopped

    def _guarded_run(self) -> None:
        try:
            self._run()
        except _Stopped:
            pass
        except Exception as error:  # A thread that died quietly would look like an idle fleet.
            _log.exception("%s stopped", self._name)
            cause = str(error) if isinstance(error, AgenttopError) else f"{self._name}: {error!r}"
            self._problem = f"stopped reading {cause}"
        finally:
            self._finished = True
