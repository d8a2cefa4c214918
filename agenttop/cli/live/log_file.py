"""`--log-file`: where the records of agenttop's loggers go. Without it they go nowhere, least of all over a screen."""

import logging
import os
import platform
from contextlib import suppress
from pathlib import Path

from agenttop import __version__
from agenttop.cli.output import notice
from agenttop.model.errors import InputError

_FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"


def tell(message: str) -> None:
    """A notice that is logged too. The rules go on when stderr is on a full disk, or its terminal has gone."""
    logging.getLogger("agenttop").info("%s", message)
    with suppress(OSError):
        notice(message)


def log_to(path: Path | None) -> None:
    logger = logging.getLogger("agenttop")
    for old in logger.handlers[:]:
        logger.removeHandler(old)
        old.close()
    logger.addHandler(logging.NullHandler() if path is None else _open(path))
    logger.setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk is no reason to print tracebacks.
    logger.info("agenttop %s on Python %s, %s", __version__, platform.python_version(), platform.system())


def _open(path: Path) -> logging.Handler:
    try:
        # Private, since the text of an exception may quote a span.
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
        handler = logging.FileHandler(path, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"--log-file {path}: {error.strerror}") from None
    handler.setFormatter(logging.Formatter(_FORMAT))
    return handler
