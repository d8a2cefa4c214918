"""Files that DuckDB can write and read, and that never touch a disk."""

import io
from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

from agenttop.runs.tables import Connection

_NEVER_CHANGED = datetime.fromtimestamp(0, UTC)


class MemoryFiles(AbstractFileSystem):  # type: ignore[misc]
    """In fsspec's own, all readers of a file share one position, and finding a file walks through all the others."""

    protocol = "memory"
    cachable = False

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.contents: dict[str, bytes] = {}
        connection.register_filesystem(self)

    def url(self, name: str) -> str:
        return f"{self.protocol}://{name}"

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        if (name := self._strip_protocol(path)) not in self.contents:
            raise FileNotFoundError(path)
        return {"name": name, "size": len(self.contents[name]), "type": "file"}

    def glob(self, path: str, **_: Any) -> list[str]:
        """The names hold no pattern, and fsspec's search for one would swallow a Ctrl-C."""
        return [self.info(path)["name"]]

    def modified(self, path: str) -> datetime:
        return _NEVER_CHANGED

    def _open(self, path: str, mode: str = "rb", **_: Any) -> io.BytesIO:
        return io.BytesIO(self.contents[path]) if mode == "rb" else _NewFile(self.contents, path)


class _NewFile(io.BytesIO):
    def __init__(self, contents: dict[str, bytes], name: str) -> None:
        super().__init__()
        self._contents, self._name = contents, name

    def close(self) -> None:
        if not self.closed:
            self._contents[self._name] = self.getvalue()
        super().close()
