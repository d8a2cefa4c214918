"""Runs a command: the one place where errors become messages and exit codes."""

import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from agenttop import __version__
from agenttop.cli import commands
from agenttop.cli.output import discard_stdout, has_screen, notice
from agenttop.cli.run.command_line import RunCommand
from agenttop.model.errors import AgenttopError, InputError

# What a shell reports for a program that SIGPIPE ended.
_CLOSED_PIPE = 141
_INTERRUPTED = 128 + signal.SIGINT
_ALLOCATIONS_PER_COLLECTION = 200_000
_JOBS = {
    "Find out what changed": ("why", "diff", "profile", "list"),
    "Explain one run": ("trace", "report", "session"),
    "Watch running agents": ("top", "watch", "run"),
    "Set up, keep and share": ("demo", "doctor", "ingest", "export"),
}


class _CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:8}", self.commands[name].short_help) for name in names if name in self.commands]
                )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agenttop {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """What changed in your AI agents, where a run's time and money went, and which agent is looping right now.

    New here? Run: agenttop demo
    """


def _surviving_closed_pipe(command: Callable[..., None]) -> Callable[..., None]:
    """Typer would exit with 1, which here says that a gate was crossed."""

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            discard_stdout()
            raise typer.Exit(_CLOSED_PIPE) from None

    return run_command


def build_app(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command, if there is one of that name: Typer takes milliseconds over each."""
    app = typer.Typer(
        cls=_CommandsByJob,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        command = import_module(f"{commands.__name__}.{name}").command
        summary = (command.__doc__ or "").partition("\n")[0]
        app.command(name, short_help=summary, cls=RunCommand if name == "run" else None)(
            _surviving_closed_pipe(command)
        )
    return app


def _default_command() -> list[str]:
    """Bare `agenttop` on a terminal opens the Overview, if a source or a store is set. Otherwise it prints the help."""
    if not has_screen():
        return []
    from agenttop.cli.inputs import Inputs

    inputs = Inputs()
    return ["why"] if inputs.has_backend or inputs.store else []


def run(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code."""
    try:
        try:
            arguments = arguments or _default_command()
            build_app(next(iter(arguments), None))(arguments, prog_name="agenttop")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except AgenttopError as error:
        notice(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard_stdout()
        return _CLOSED_PIPE
    except OSError as error:
        notice(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        discard_stdout()
        return InputError.exit_code
    except MemoryError:
        notice("out of memory: the input is too large for this machine; pass fewer files or a narrower query")
        return InputError.exit_code
    return 0


def _leave_threads_behind(code: int) -> None:
    """The user may quit a screen in the middle of a query, and DuckDB aborts if Python shuts down around one."""
    if threading.active_count() > 1:
        os._exit(code)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Nearly all that agenttop builds lives on and holds no cycle, so frequent collections only cost time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    code = _INTERRUPTED
    # Registered first, so that it runs after all other clean-up.
    atexit.register(lambda: _leave_threads_behind(code))
    with suppress(KeyboardInterrupt):
        code = run(sys.argv[1:])
    # The collection at exit would walk every object of every library, to free what is about to go anyway.
    gc.freeze()
    sys.exit(code)
