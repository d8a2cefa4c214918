"""Help for code that builds very many objects."""

import gc
import threading


class _CollectorPause:
    """The collector is one switch for all threads: the first to enter turns it off, and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._was_running = False

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._was_running = gc.isenabled()
                gc.disable()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0 and self._was_running:
                gc.enable()


_PAUSE = _CollectorPause()


def collector_paused() -> _CollectorPause:
    """The cycle collector would walk every live object again and again, and find nothing: spans hold no cycles."""
    return _PAUSE


def never_free(*objects: object) -> None:
    """For a process that is about to end: the system takes its memory back at once, and Python object by object."""
    cycle: list[object] = [objects]
    cycle.append(cycle)
    gc.freeze()
