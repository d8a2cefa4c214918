"""Answers "which runs?" and "give me this trace", whatever the source. Screens and commands know only this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Lock

from agenttop.config.settings import Settings
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.runs.batch import Detail, make_batch
from agenttop.runs.conditions import Condition
from agenttop.runs.database import Database, MemoryDatabase
from agenttop.runs.filters import Filters
from agenttop.runs.no_match import explain_no_match
from agenttop.runs.run_set import RunSet
from agenttop.runs.tasks import Notify, process_files, process_traces
from agenttop.runs.workers import Workers, core_count, local_workers
from agenttop.sources.files.load import Progress, stream_traces
from agenttop.sources.files.paths import STDIN, find_files

_MOST_NAMESAKES = 10


class Repository(ABC):
    """Building one reads nothing. Any thread may use it, and a `progress` callback that raises cancels the work.

    `label` names the source for a person, and `words` on a command line. Neither holds a secret.
    """

    # Other filters may mean a new search, which takes a while.
    is_remote = False
    # Runs that fail these never got in, whatever the filters.
    where: tuple[Condition, ...] = ()

    def __init__(self, settings: Settings, label: str, words: Sequence[str] = ()) -> None:
        self.settings, self.label, self.words = settings, label, list(words)
        self._database: Database | None = None
        self._lock = Lock()

    def runs(self, filters: Filters, progress: Progress | None = None) -> RunSet:
        """The source is read on the first call, and later ones only query what was kept."""
        if filters.traceql:
            raise InputError("--traceql searches Tempo; it cannot filter files, ids or a store")
        return RunSet(self.database(progress), filters, progress)

    def trace(self, trace_id: str) -> Trace:
        for trace in self.database().traces([trace_id]):
            return trace
        raise TraceNotFoundError(f"trace {one_line(trace_id)} not found in {self.label}")

    def traces_named(self, spellings: Sequence[str]) -> list[Trace]:
        """The first few whose id is one of these, or begins with one."""
        starts = [*spellings, *(spelling.lower().replace("-", "") for spelling in spellings)]
        database = self.database()
        return list(database.traces(database.trace_ids_starting(starts, _MOST_NAMESAKES)))

    def refresh(self) -> None:
        """The next question reads the source again."""
        self._database = None

    def why_nothing(self, filters: Filters) -> str:
        """What to say when no run matches."""
        return explain_no_match(self.runs(Filters()), filters)

    def database(self, progress: Progress | None = None) -> Database:
        with self._lock:
            if (database := self._database) is None:
                database = self._database = self._read(progress)
            return database

    @abstractmethod
    def _read(self, progress: Progress | None) -> Database: ...


class TraceRepository(Repository):
    """Traces that some function gives: those named by id, or those of the live window."""

    def __init__(
        self,
        settings: Settings,
        give: Callable[[Progress | None, Notify], Iterable[Trace]],
        label: str,
        words: Sequence[str] = (),
    ) -> None:
        super().__init__(settings, label, words)
        self._give = give

    def _read(self, progress: Progress | None) -> Database:
        notices: list[str] = []
        database = database_of(self._give(progress, notices.append), self.settings)
        database.notices += notices
        return database


class FileRepository(Repository):
    """With `keep_spans`, a trace opens at once. Without, less memory is used, and the files are read again for one."""

    def __init__(
        self,
        settings: Settings,
        paths: Sequence[str],
        words: Sequence[str] = (),
        *,
        keep_spans: bool = False,
        detail: Detail = Detail.FULL,
        cores: int | None = None,
    ) -> None:
        names = ["stdin" if path == STDIN else Path(path).name or path for path in paths]
        super().__init__(settings, one_line(", ".join(names)), words or paths)
        self._paths, self._keep_spans, self._cores = paths, keep_spans, cores or core_count()
        self._detail, self._has_pipe = detail, False

    def refresh(self) -> None:
        if not self._has_pipe:
            super().refresh()

    def _read(self, progress: Progress | None) -> Database:
        self._has_pipe = any(file.size is None for file in find_files(self._paths))
        keep_spans = self._keep_spans or self._has_pipe
        job = partial(make_batch, settings=self.settings, keep_spans=keep_spans, detail=self._detail)
        notices: list[str] = []
        with local_workers(self._cores) as workers:
            batches = process_files(self._paths, self.settings, job, workers, progress, notices.append)
            database = MemoryDatabase(self.settings, batches, None if keep_spans else self._read_again)
        database.notices += notices
        return database

    def _read_again(self) -> Iterator[Trace]:
        return stream_traces(self._paths, self.settings)


def database_of(traces: Iterable[Trace], settings: Settings) -> Database:
    """For traces that come slowly or are few, so one core is enough."""
    job = partial(make_batch, settings=settings, keep_spans=True)
    return MemoryDatabase(settings, process_traces(traces, job, Workers()))
