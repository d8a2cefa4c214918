"""The layout of a store on disk. A batch is a folder of one Parquet file a table; it appears and goes by a rename."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

import msgspec
from msgspec import Struct

from agenttop.config.limits import MB
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.sources.files.paths import reason
from agenttop.sources.sinks.files import write_whole

FORMAT_VERSION = 1
_FORMAT = "agenttop-store"
_MARKER, _MANIFEST = "store.json", "batch.json"
# No writer takes this long over one batch.
_ABANDONED_SECONDS = 3600


class _Marker(Struct, frozen=True):
    format: str
    version: int


class Manifest(Struct, frozen=True):
    runs: int
    # When its newest run was first stored. Retention counts from here.
    stored_ns: int
    # The size and the CRC-32 of each file.
    files: dict[str, tuple[int, int]]
    # The batches that it was merged from. They no longer count, even while they are still there.
    replaces: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())


class StoreFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.name = one_line(str(path))
        self._batches, self._drafts = self.path / "batches", self.path / "drafts"

    def exists(self) -> bool:
        return os.path.exists(self.path / _MARKER) and os.path.isdir(self._batches)

    def check(self) -> None:
        """That it is a store which this version can read."""
        try:
            marker = msgspec.json.decode((self.path / _MARKER).read_bytes(), type=_Marker)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.name}: no store is there; make one with `agenttop ingest FILE --store DIR`"
            ) from None
        except OSError as error:
            raise InputError(f"{self.name}: {reason(error)}") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            marker = None
        if marker is None or marker.format != _FORMAT:
            right = msgspec.json.encode(_Marker(_FORMAT, FORMAT_VERSION)).decode()
            raise InputError(f"{self.name}: its {_MARKER} is damaged; this agenttop writes {right} there")
        if marker.version > FORMAT_VERSION:
            raise InputError(
                f"{self.name}: this store has format version {marker.version}, and this agenttop reads up to "
                f"{FORMAT_VERSION}; upgrade agenttop"
            )

    def create(self) -> None:
        """Makes the store if it is not there yet. A folder that holds other things is left alone."""
        with self.writing():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            names = {name for name in os.listdir(self.path) if not name.startswith(".")} - {"lost+found"}
            if not names:
                self.path.chmod(0o700)
                write_whole(self.path / _MARKER, [msgspec.json.encode(_Marker(_FORMAT, FORMAT_VERSION)), b"\n"])
            elif not (self.path / _MARKER).exists():
                raise InputError(f"{self.name}: it holds other files and is no store; name a new or empty folder")
            self.check()
            for folder in (self._batches, self._drafts):
                folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.name}: cannot write to the store: {reason(error)}") from None

    def file(self, batch: str, table: str) -> Path:
        return self._batches / batch / f"{table}.parquet"

    def batch_names(self) -> list[str]:
        """Listed until two listings agree: one alone can miss both a merged batch and those that it replaces."""
        names, again = None, self._listed()
        while names is None or not set(names) <= set(again):
            names, again = again, self._listed()
        return again

    def manifest(self, batch: str) -> Manifest:
        """Raises OSError or ValueError."""
        return msgspec.json.decode((self._batches / batch / _MANIFEST).read_bytes(), type=Manifest)

    def damaged_file(self, batch: str, manifest: Manifest, tables: Iterable[str]) -> Path | None:
        """The first whose size is wrong, or, among `tables`, whose content is."""
        thorough = {self.file(batch, table).name for table in tables}
        for name, (size, checksum) in manifest.files.items():
            path = self._batches / batch / name
            try:
                if path.stat().st_size != size or (name in thorough and _checksum(path) != checksum):
                    return path
            except OSError:
                return path
        return None

    def has(self, batch: str) -> bool:
        return (self._batches / batch).exists()

    @contextmanager
    def new_batch(self, runs: int, stored_ns: int, replaces: Iterable[str] = ()) -> Iterator[Path]:
        """Yields a folder to put the files in. They become a batch together, or not at all."""
        name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(stored_ns // 10**9))}-{secrets.token_hex(6)}"
        draft = self._drafts / name
        try:
            with self.writing():
                draft.mkdir(mode=0o700)
                yield draft
                files = {path.name: (path.stat().st_size, _checksum(path)) for path in sorted(draft.iterdir())}
                (draft / _MANIFEST).write_bytes(msgspec.json.encode(Manifest(runs, stored_ns, files, tuple(replaces))))
                for path in draft.iterdir():
                    path.chmod(0o600)
                    _sync(path)
                draft.rename(self._batches / name)
                _sync(self._batches)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove(self, batch: str) -> None:
        with self.writing(), suppress(FileNotFoundError):
            shutil.rmtree((self._batches / batch).rename(self._drafts / batch))

    def set_aside(self, batch: str) -> Path:
        with self.writing():
            (self.path / "damaged").mkdir(mode=0o700, exist_ok=True)
            return (self._batches / batch).rename(self.path / "damaged" / batch)

    def remove_abandoned_drafts(self) -> None:
        """Those of writers that were killed."""
        for draft in self._drafts.iterdir():
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(draft)

    @contextmanager
    def locked(self, wait: bool) -> Iterator[bool]:
        """Yields whether this process alone may now rewrite and remove batches. Adding one needs no lock."""
        with self.writing():
            lock = (self.path / "lock").open("ab")
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                is_ours = False
            else:
                is_ours = True
            yield is_ours

    def _listed(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._batches) if not name.startswith("."))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.name}: {reason(error)}") from None


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(MB):
            checksum = crc32(data, checksum)
    return checksum


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
