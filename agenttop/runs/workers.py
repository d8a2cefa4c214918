"""Runs tasks on every core, or on a Dask cluster, through a `concurrent.futures` executor."""

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr
from threading import Thread
from typing import TypeVar

from agenttop.model.errors import InputError, SourceError
from agenttop.model.text import one_line

_Result = TypeVar("_Result")
_CONNECT_SECONDS = 10
# Spans and summaries hold no cycles, so frequent collections only cost time.
_ALLOCATIONS_PER_COLLECTION = 200_000


class Workers:
    """With no executor, the tasks run in this process."""

    def __init__(self, executor: Executor | None = None, count: int = 1) -> None:
        self._executor = executor
        self.count = count

    def run(self, tasks: Iterable[Callable[[], _Result]]) -> Iterator[_Result]:
        """The results in order. Only a few tasks are under way at a time, which bounds the memory."""
        if self._executor is None:
            yield from (task() for task in tasks)
            return
        pending: deque[Future[_Result]] = deque()
        try:
            for task in tasks:
                pending.append(self._submit(self._executor, task))
                while pending and (len(pending) > 2 * self.count or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor:
            raise InputError("a worker process was killed, perhaps for lack of memory; try again") from None
        finally:
            for future in pending:
                future.cancel()

    def _submit(self, executor: Executor, task: Callable[[], _Result]) -> Future[_Result]:
        return executor.submit(task)


class _LocalWorkers(Workers):
    def _submit(self, executor: Executor, task: Callable[[], _Result]) -> Future[_Result]:
        # Submitting may start a process. It inherits the blocked Ctrl-C, which is this process's to answer.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return executor.submit(task)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def core_count() -> int:
    """Those that workers can use. They need POSIX signals."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return (os.cpu_count() or 1) if os.name == "posix" else 1


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """No process starts before the first task, and none outlives this one."""
    if count < 2:
        yield Workers()
        return
    # Forking is unsafe beside threads. Starting afresh needs the real stderr, which a screen replaces.
    with redirect_stderr(sys.__stderr__):
        executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield _LocalWorkers(executor, count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(scheduler: str) -> Iterator[Workers]:
    """Dask runs a task again when its worker dies."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: install agenttop with its `dask` extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SourceError(f"--scheduler: no Dask scheduler answers there ({one_line(str(error))})") from None
    with client:
        if not (threads := sum(client.nthreads().values())):  # type: ignore[no-untyped-call]
            raise SourceError("--scheduler: the Dask cluster has no workers")
        try:
            yield Workers(client.get_executor(pure=False), threads)  # type: ignore[no-untyped-call]
        except KilledWorker:
            raise SourceError("--scheduler: Dask's workers died on the same task again and again") from None


def _prepare_worker() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
