"""Concurrent calls on daemon threads. Python waits for an executor's threads at exit, so Ctrl-C would hang."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AT_ONCE = 8


def in_background(work: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def concurrently(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with a few calls running ahead of the reader."""
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(in_background(partial(work, item)))
        if len(running) == _AT_ONCE:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
