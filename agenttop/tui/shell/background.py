"""Slow work, off the thread that draws."""

from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

from textual.message_pump import MessagePump

from agenttop.model.errors import AgenttopError, InputError

Result = TypeVar("Result")


class Cancelled(Exception):
    """Raised inside background work, to end it when nobody waits for it any more."""


def in_background(
    owner: MessagePump,
    work: Callable[[], Result],
    done: Callable[[Result], object],
    failed: Callable[[AgenttopError], object],
) -> None:
    """`done` or `failed` then runs on the owner's queue, unless the owner has gone.

    Textual's own workers are joined at exit, so Ctrl-C would have to wait for a slow backend.
    """

    def hand_over(receiver: Callable[[Any], object], outcome: object) -> None:
        # The event loop is closed if the user has quit meanwhile.
        with suppress(RuntimeError):
            owner.call_later(receiver, outcome)

    def run() -> None:
        try:
            hand_over(done, work())
        except Cancelled:
            pass
        except AgenttopError as error:
            hand_over(failed, error)
        except MemoryError:
            hand_over(failed, InputError("out of memory: the input is too large for this machine"))
        except OSError as error:
            hand_over(failed, InputError(str(error)))
        except Exception as error:
            hand_over(_reraise, error)

    Thread(target=run, daemon=True).start()


def _reraise(error: Exception) -> None:
    raise error
