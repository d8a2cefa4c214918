"""One worker process, as the main process sees it."""

import logging
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe

from agenttop.live.child_output import last_output, output_file
from agenttop.live.messages import ShardEvent, ShardMessage, ShardPlan

_LAST_OUTPUT_BYTES = 8000

_log = logging.getLogger(__name__)


class WorkerProcess:
    """A plain child process: `multiprocessing` would start a tracker too, and fails while a screen holds stderr."""

    def __init__(self, plan: ShardPlan) -> None:
        self._connection, its_end = Pipe()
        self._output = output_file()
        with its_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker", str(its_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[its_end.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                # Ctrl-C is for the main process, which then has the backlog read.
                process_group=0,
            )
        self._outbox: queue.SimpleQueue[ShardMessage | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=(plan,), name="to worker", daemon=True)
        self._writer.start()

    def send(self, message: ShardMessage) -> None:
        """Returns at once, even while the worker is busy."""
        self._outbox.put(message)

    def reports(self) -> Iterator[list[ShardEvent]]:
        """Until the process ends. The first is empty, and says that it is ready."""
        with self._ending_on_error():
            while True:
                yield self._connection.recv()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> tuple[str, str]:
        """How the process ended, and the last that it printed."""
        self.kill()
        code = self._process.wait()
        self._outbox.put(None)
        self._writer.join()
        with self._connection, self._output as output:
            printed = last_output(output, _LAST_OUTPUT_BYTES)
        return (f"exit code {code}" if code >= 0 else (signal.strsignal(-code) or "a signal").lower()), printed

    def _write(self, plan: ShardPlan) -> None:
        """All that waits goes at once. A busy worker takes one a turn, and a verdict would queue behind the rest."""
        with self._ending_on_error():
            self._connection.send(plan)
            while True:
                waiting = [self._outbox.get() for _ in range(max(self._outbox.qsize(), 1))]
                if None in waiting:
                    return
                self._connection.send(waiting)

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        """A worker that cannot be talked to is as good as dead. Once it is, that is reported and it is replaced."""
        try:
            yield
        except (EOFError, OSError):
            pass
        except Exception:
            _log.exception("a message to or from a worker could not be passed")
            self.kill()
