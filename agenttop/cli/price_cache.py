"""Keeps the prices of the models seen so far between runs, since loading genai-prices is a third of a small report."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct
from platformdirs import user_cache_path

from agenttop import __version__
from agenttop.analysis.cost.prices import KNOWN_HISTORIES, History
from agenttop.sources.sinks.files import write_whole


class _Stored(Struct):
    # Changes when either agenttop or genai-prices is upgraded.
    edition: str
    histories: dict[str, History]


@contextmanager
def prices_remembered() -> Iterator[None]:
    """The cache is only a shortcut: one that is missing, stale, damaged or read-only changes no result."""
    path, edition = user_cache_path("agenttop") / "prices.json", _edition()
    with suppress(OSError, ValueError):
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.edition == edition:
            KNOWN_HISTORIES.update(stored.histories)
    before = set(KNOWN_HISTORIES)
    try:
        yield
    finally:
        if KNOWN_HISTORIES.keys() != before:
            _save(path, _Stored(edition, dict(KNOWN_HISTORIES)))


def _edition() -> str:
    spec = find_spec("genai_prices")
    installed = Path(spec.origin).stat() if spec and spec.origin else None
    return f"{__version__} {spec and spec.origin} {installed and installed.st_mtime_ns}"


def _save(path: Path, stored: _Stored) -> None:
    with suppress(OSError, ValueError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, [msgspec.json.encode(stored)])
