"""Writes a file whole or not at all, so that a full disk cannot destroy the one before it."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Raises OSError. A device, a pipe, or a file in a folder that takes no new one, can only be written in place."""
    target, exists = Path(os.path.realpath(path)), path.exists()
    if exists and not (target.is_file() and os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)):
        with path.open("wb") as file:
            file.writelines(pieces)
        return
    draft = target.with_name(f".agenttop-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if exists:
                shutil.copymode(target, draft)
            file.writelines(pieces)
        try:
            draft.replace(target)
        except OSError:  # A file that is mounted into a container cannot be replaced.
            shutil.copyfile(draft, target)
    finally:
        draft.unlink(missing_ok=True)
