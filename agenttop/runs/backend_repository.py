"""The runs of a Jaeger or a Tempo."""

from collections.abc import Sequence

from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.model.ids import normal_trace_id
from agenttop.model.trace import Trace
from agenttop.runs.database import Database
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository, database_of
from agenttop.runs.run_set import RunSet
from agenttop.runs.search import search_backend, why_nothing
from agenttop.sources.backends.backend import Backend
from agenttop.sources.files.load import Progress

_SEARCHES_KEPT = 4


class BackendRepository(Repository):
    """Keeps its last few searches, and answers a narrower question from one that was complete."""

    is_remote = True

    def __init__(self, settings: Settings, backend: Backend, words: Sequence[str] = ()) -> None:
        super().__init__(settings, backend.name, words)
        self.backend = backend
        self._searches: dict[Filters, Database] = {}

    def runs(self, filters: Filters, progress: Progress | None = None) -> RunSet:
        with self._lock:
            earlier = (found for asked, found in self._searches.items() if _answers(asked, found, filters))
            database = next(earlier, None) or self._search(filters, progress)
        return RunSet(database, filters, progress)

    def trace(self, trace_id: str) -> Trace:
        for database in reversed(list(self._searches.values())):
            for trace in database.traces([trace_id]):
                return trace
        return self.backend.fetch(trace_id).as_trace(self.settings.correct_skew)

    def traces_named(self, spellings: Sequence[str]) -> list[Trace]:
        return [self.trace(normal_trace_id(spellings[-1]))]

    def refresh(self) -> None:
        self._searches = {}

    def why_nothing(self, filters: Filters) -> str:
        return why_nothing(self.backend, filters)

    def _read(self, progress: Progress | None) -> Database:
        return self._search(Filters(), progress)

    def _search(self, filters: Filters, progress: Progress | None) -> Database:
        notices: list[str] = []
        traces = search_backend(self.backend, filters, self.settings, notices.append, progress)
        database = database_of(traces, self.settings)
        database.notices += notices
        self._searches = dict([*self._searches.items(), (filters, database)][-_SEARCHES_KEPT:])
        return database


def _answers(asked: Filters, found: Database, wanted: Filters) -> bool:
    is_narrower = set(asked.where) <= set(wanted.where) and replace(wanted, where=asked.where) == asked
    return wanted == asked or (is_narrower and not found.notices)
