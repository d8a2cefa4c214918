"""Gives Textual the terminal that it expects on descriptors 0 and 2, whatever the shell did with them."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from agenttop.model.errors import InputError

_STDIN, _STDOUT, _STDERR = 0, 1, 2


@contextmanager
def keyboard_and_screen() -> Iterator[None]:
    """Meanwhile, `sys.stdin` still reads whatever was piped in."""
    with ExitStack() as undo:
        if not os.isatty(_STDIN):
            keyboard = _open_keyboard()
            undo.callback(os.close, keyboard)
            undo.callback(setattr, sys, "stdin", sys.stdin)
            sys.stdin = _Pipe(open(os.dup(_STDIN), "rb"))  # noqa: SIM115
            undo.enter_context(_redirected(_STDIN, keyboard))
        if not os.isatty(_STDERR):
            undo.enter_context(_redirected(_STDERR, _STDOUT))
        yield


class _Pipe(io.TextIOWrapper):
    def __del__(self) -> None:
        """Never closed: that would wait for a thread that may still be blocked reading it."""


def _open_keyboard() -> int:
    # By its own name first, since macOS cannot poll /dev/tty.
    with suppress(OSError):
        return os.open(os.ttyname(_STDOUT), os.O_RDONLY | os.O_NOCTTY)
    with suppress(OSError):
        return os.open(os.ctermid(), os.O_RDONLY)
    raise InputError("cannot read keys from the terminal; `agenttop report` needs none")


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)
