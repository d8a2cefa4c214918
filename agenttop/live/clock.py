"""The two clocks of the live state."""

import threading
import time

from msgspec import Struct

from agenttop.model.span import NS_PER_S

# The clock is read several times a second, so a longer step means that the process or the machine was suspended.
_LONGEST_STEP_NS = 2 * NS_PER_S


class Now(Struct, frozen=True, gc=False):
    # Shown to people, and compared with the times in spans.
    wall_ns: int = 0
    # Measures silence and age. It ignores changes to the system's clock, and time in which no span could be received.
    steady_ns: int = 0


class SystemClock:
    def __init__(self) -> None:
        self._steady_ns, self._read_at_ns = time.time_ns(), time.monotonic_ns()
        self._lock = threading.Lock()

    def now(self) -> Now:
        with self._lock:
            before_ns, self._read_at_ns = self._read_at_ns, time.monotonic_ns()
            self._steady_ns += min(max(self._read_at_ns - before_ns, 0), _LONGEST_STEP_NS)
            return Now(time.time_ns(), self._steady_ns)


class RecordedClock:
    """The time in a replay or a finished file. It moves only when told to, and never back."""

    def __init__(self) -> None:
        self._ns = 0

    def advance(self, to_ns: int) -> None:
        self._ns = max(self._ns, to_ns)

    def now(self) -> Now:
        return Now(self._ns, self._ns)
