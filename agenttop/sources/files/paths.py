"""The files behind the paths that a person names: folders opened up, and `-` for standard input."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from msgspec import Struct

from agenttop.model.errors import InputError
from agenttop.model.text import one_line

STDIN = "-"


class InputFile(Struct, frozen=True):
    name: str
    # None for standard input.
    path: Path | None
    # None for a pipe, which can be read only once.
    size: int | None

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if self.path is not None:
            return self.path.open("rb")
        if sys.stdin is None:
            raise InputError("it is closed")
        return nullcontext(sys.stdin.buffer)


def find_files(paths: Sequence[str | Path]) -> list[InputFile]:
    """Each file once, in the order named; those of a folder in name order, without the hidden ones."""
    files: dict[object, InputFile] = {}
    for named in paths:
        if str(named) == STDIN:
            files[STDIN] = InputFile("standard input", None, None)
            continue
        path = Path(named)
        try:
            members = list(_walk(path)) if path.is_dir() else [path]
            statuses = [member.stat() for member in members]
        except (OSError, ValueError) as error:
            raise InputError(f"{one_line(str(path))}: {reason(error)}") from None
        if not members:
            raise InputError(f"{one_line(str(path))}: the folder holds no files")
        for member, status in zip(members, statuses, strict=True):
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            files.setdefault(os.path.realpath(member), InputFile(one_line(str(member)), member, size))
    return list(files.values())


def reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it is too large for this machine's memory"
    return (error.strerror or str(error)).lower() if isinstance(error, OSError) else str(error)


def _walk(folder: Path) -> Iterator[Path]:
    for directory, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        visible = (Path(directory, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, visible)
