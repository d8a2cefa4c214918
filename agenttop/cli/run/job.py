"""A command in a process group of its own, which still behaves as if the shell had started it."""

import errno
import os
import shutil
import signal
import stat
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from types import FrameType

from agenttop.model.errors import InputError
from agenttop.model.text import one_line

GLANCE_S = 0.05

_FORWARDED = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGTSTP, signal.SIGWINCH, signal.SIGUSR1, signal.SIGUSR2),
)
_WANTS_TERMINAL = (signal.SIGTTIN, signal.SIGTTOU)
_LOCAL_MODES = 3


class CommandNotFoundError(InputError):
    exit_code = 127


class CommandNotRunnableError(InputError):
    exit_code = 126


def require_runnable(program: str, hint: str = "") -> None:
    """Before any file is made for it."""
    if shutil.which(program):
        return
    if shutil.which(program, os.F_OK) or (os.sep in program and os.path.exists(program)):
        raise CommandNotRunnableError(f"{one_line(program)}: cannot run it: {os.strerror(errno.EACCES)}{hint}")
    raise CommandNotFoundError(f"{one_line(program) or repr('')}: command not found{hint}")


class Terminal:
    """The controlling terminal, if there is one."""

    def __init__(self) -> None:
        self._fd: int | None = None
        with suppress(OSError):
            self._fd = os.open("/dev/tty", os.O_RDWR)
        self._modes = termios.tcgetattr(self._fd) if self._fd is not None and self.belongs_to(os.getpgrp()) else None

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)

    def belongs_to(self, group: int) -> bool:
        with suppress(OSError):
            return self._fd is not None and os.tcgetpgrp(self._fd) == group
        return False

    def hand_over(self, holder: int, group: int) -> bool:
        """Only if `holder` has it: a job in the background must not take it from the shell."""
        if self._fd is None or not self.belongs_to(holder):
            return False
        # The kernel stops a background process that does this, unless it blocks the signal.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        with suppress(OSError):
            os.tcsetpgrp(self._fd, group)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return True

    @property
    def is_raw(self) -> bool:
        with suppress(termios.error):
            return self._fd is not None and not termios.tcgetattr(self._fd)[_LOCAL_MODES] & termios.ICANON
        return False

    def restore_modes(self) -> None:
        if self._fd is not None and self._modes and self.belongs_to(os.getpgrp()):
            with suppress(termios.error):
                termios.tcsetattr(self._fd, termios.TCSADRAIN, self._modes)


class Job:
    """While its `with` lasts, the signals that we get go to the command."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self._arguments, self._environment = arguments, environment
        self._pid = 0
        # As a shell reports it: 128 plus the signal's number, if one ended it.
        self.exit_code: int | None = None
        self._killed = False
        self._undo = ExitStack()

    def __enter__(self) -> "Job":
        with ExitStack() as undo:
            self._terminal = Terminal()
            undo.callback(self._terminal.close)
            self._pid = self._spawn()
            # One that is ignored, as under nohup, stays so.
            for number in (number for number in _FORWARDED if signal.getsignal(number) is not signal.SIG_IGN):
                undo.callback(signal.signal, number, signal.signal(number, self._forward))
            self._lend_terminal()
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._terminal.hand_over(self._pid, os.getpgrp())
        if self._killed:
            self._terminal.restore_modes()
        self._undo.close()

    @property
    def owns_screen(self) -> bool:
        """It draws a screen of its own, which a line from us would garble."""
        return self.exit_code is None and self._terminal.belongs_to(self._pid) and self._terminal.is_raw

    @property
    def was_signalled(self) -> bool:
        """A program that catches Ctrl-C or SIGTERM mostly exits with the code that the signal would have given."""
        return self._killed or self.exit_code in (128 + signal.SIGINT, 128 + signal.SIGTERM)

    def is_running(self) -> bool:
        """Call it often: it also follows the command into a suspension and out of it."""
        if self.exit_code is None and (change := os.waitpid(self._pid, os.WNOHANG | os.WUNTRACED))[0]:
            if os.WIFSTOPPED(change[1]):
                self._follow_stop(os.WSTOPSIG(change[1]))
            else:
                code = os.waitstatus_to_exitcode(change[1])
                self.exit_code, self._killed = (code, False) if code >= 0 else (128 - code, True)
        return self.exit_code is None

    def stop(self, grace_s: float, meanwhile: Callable[[], object]) -> signal.Signals:
        """Interrupts, terminates, then kills the whole group, until none of it is left. Returns the last signal."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            self._send(number)
            self._send(signal.SIGCONT)
            deadline = time.monotonic() + grace_s
            while self.is_running() or (number is not signal.SIGKILL and self._send(0)):
                if number is not signal.SIGKILL and time.monotonic() >= deadline:
                    break
                meanwhile()
                time.sleep(GLANCE_S)
            else:
                break
        self._killed = True
        return number

    def _spawn(self) -> int:
        program = self._arguments[0]
        # Python ignores these two, and the command would inherit that.
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        try:
            return os.posix_spawnp(program, list(self._arguments), self._environment, setpgroup=0, setsigdef=defaults)
        except (FileNotFoundError, ValueError):
            raise CommandNotFoundError(f"{one_line(program) or repr('')}: command not found") from None
        except OSError as error:
            raise CommandNotRunnableError(f"{one_line(program)}: cannot run it: {error.strerror}") from None

    def _send(self, number: int) -> bool:
        """Whether any process of the group was left to get it."""
        try:
            os.killpg(self._pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _forward(self, number: int, _: FrameType | None) -> None:
        self._send(number)

    def _lend_terminal(self) -> None:
        """In a script or a pipeline, others share the terminal with us. There the command gets it when it asks."""
        in_pipeline = any(stat.S_ISFIFO(os.fstat(fd).st_mode) for fd in (0, 1))
        if os.getpgrp() == os.getpid() and not in_pipeline:
            self._terminal.hand_over(os.getpgrp(), self._pid)

    def _follow_stop(self, number: int) -> None:
        terminal, ours = self._terminal, os.getpgrp()
        if number in _WANTS_TERMINAL and (terminal.belongs_to(self._pid) or terminal.hand_over(ours, self._pid)):
            self._send(signal.SIGCONT)
            return
        had_terminal = terminal.hand_over(self._pid, ours)
        if number == signal.SIGSTOP and not had_terminal:
            return  # Whoever stopped it will continue it.
        # The shell waits for us, so we stop too. The next line runs after its `fg` or `bg`.
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.kill(-ours if had_terminal else os.getpid(), signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
        if had_terminal:
            terminal.hand_over(ours, self._pid)
        self._send(signal.SIGCONT)
