"""Catches what a child process prints. A pipe would hold up a child that prints much, or that leaves a child behind."""

import os
import tempfile
from typing import IO


def output_file() -> IO[bytes]:
    """In memory where the system allows, so that it works on a full disk."""
    return open(os.memfd_create("output"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


def last_output(file: IO[bytes], most_bytes: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - most_bytes, 0))
    return file.read().decode(errors="replace").strip()
