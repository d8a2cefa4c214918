"""Data goes to stdout and notices to stderr."""

import io
import os
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from agenttop.model.errors import InputError
from agenttop.model.text import printable
from agenttop.sources.sinks.files import write_whole


class OutputFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def choose_format(named: OutputFormat | None, as_json: bool, as_markdown: bool) -> OutputFormat:
    """Also readies stdout for it."""
    chosen = {named, OutputFormat.JSON if as_json else None, OutputFormat.MARKDOWN if as_markdown else None} - {None}
    if len(chosen) > 1:
        raise InputError("choose one of --json, --markdown and --format")
    if OutputFormat.JSON in chosen:
        _write_utf8()
    return next(iter(chosen), None) or OutputFormat.TEXT


def _write_utf8() -> None:
    """For data that a program reads. In another locale, what that cannot encode would become question marks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


def notice(message: str) -> None:
    print(f"agenttop: {printable(message)}", file=sys.stderr)


def write_output(pieces: Iterable[str], path: Path | None) -> None:
    """To stdout with no path, or with `-`."""
    if path is None or str(path) == "-":
        _write_utf8()
        sys.stdout.writelines(pieces)
        return
    try:
        write_whole(path, (piece.encode(errors="replace") for piece in pieces))
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def has_screen() -> bool:
    return sys.stdout.isatty()


def discard_stdout() -> None:
    """Python flushes stdout again as it exits, which would fail again, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
