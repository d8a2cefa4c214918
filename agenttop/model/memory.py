"""Help for code that builds very many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """The cycle collector would walk every live object again and again, and find nothing: spans hold no cycles."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def never_free(*objects: object) -> None:
    """For a process that is about to end: the system takes its memory back at once, and Python object by object."""
    cycle: list[object] = [objects]
    cycle.append(cycle)
    gc.freeze()
