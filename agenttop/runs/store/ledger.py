"""Remembers which files a store has taken in, so that an unchanged one is not read again."""

import shutil
from hashlib import sha256
from pathlib import Path

from agenttop.runs.store.folder import StoreFolder
from agenttop.sources.files.paths import InputFile

_LEDGER = "ingested"


def entry_for(folder: StoreFolder, file: InputFile, filters: list[str]) -> Path | None:
    """An empty file that exists once this file, as it is now, has been ingested with these filters. None for a pipe."""
    if file.path is None or file.size is None:
        return None
    state = (str(file.path.resolve()), file.size, file.path.stat().st_mtime_ns, filters)
    return folder.path / _LEDGER / sha256(ascii(state).encode()).hexdigest()[:32]


def record(folder: StoreFolder, entries: list[Path]) -> None:
    with folder.writing():
        (folder.path / _LEDGER).mkdir(mode=0o700, exist_ok=True)
        for entry in entries:
            entry.touch(mode=0o600)


def forget_files(folder: StoreFolder) -> None:
    shutil.rmtree(folder.path / _LEDGER, ignore_errors=True)
