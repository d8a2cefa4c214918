"""The entry point, and the one place where errors become messages and exit codes."""

import gc
import io
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from agenttop import __version__
from agenttop.cli import commands
from agenttop.cli.output import notice
from agenttop.model.errors import AgenttopError, InputError

_ALLOCATIONS_PER_COLLECTION = 200_000
_HELP_ORDER = ("demo", "trace", "report", "list", "top", "watch", "profile", "diff", "export", "doctor")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"agenttop {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Where an AI agent's time and money went, what to fix first, and which agent is looping right now.

    New here? Run: agenttop demo
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=(*_HELP_ORDER, *names).index):
        app.command(name)(import_module(f"{commands.__name__}.{name}").command)
    return app


def run(arguments: list[str] | None = None) -> int:
    """Runs one command line and returns its exit code."""
    try:
        try:
            build_app()(arguments, prog_name="agenttop")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except AgenttopError as error:
        notice(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_stdout()
    except OSError as error:
        notice(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        _discard_stdout()
        return InputError.exit_code
    except MemoryError:
        notice("out of memory: the input is too large for this machine; pass fewer files or a narrower query")
        return InputError.exit_code
    return 0


def _discard_stdout() -> None:
    """Python flushes stdout again as it exits, which would fail again, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Nearly all that agenttop builds lives on and holds no cycle, so frequent collections only cost time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    sys.exit(run())
