"""A filter is about whole runs, but `ingest` may meet a run in parts, some time apart."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.runs.store.reader import StoreDatabase
from agenttop.runs.tables import as_list, json_list
from agenttop.sources.files.paths import InputFile
from agenttop.sources.files.sweep import Sweep


class StoredRuns(Struct, frozen=True):
    """Whether each is complete, by trace id."""

    complete: Mapping[str, bool] = {}

    def continued_by(self, trace: Trace) -> bool:
        """The trace may hold more of a run that has matched already, so it need not match by itself."""
        return trace.trace_id in self.complete and not (trace.complete and self.complete[trace.trace_id])


def find_earlier_parts(
    store: StoreDatabase, changed: Sequence[InputFile], unchanged: Sequence[InputFile]
) -> tuple[StoredRuns, list[InputFile]]:
    """The runs of the changed files that are stored, and the unchanged files that hold more of any of their runs."""
    if not (store.batches or unchanged):
        return StoredRuns(), []
    trace_ids = set[str]().union(*(_trace_ids(file, store.settings) for file in changed))
    among = f"trace_id IN (SELECT unnest({as_list('VARCHAR', '?')}))"
    # What a pipe holds is not known in advance, so every incomplete run is listed.
    query = f"SELECT trace_id, complete FROM current_runs WHERE NOT complete OR {among}"
    stored = dict(store.attempt(lambda: store.cursor().execute(query, [json_list([*trace_ids])]).fetchall()))
    return StoredRuns(stored), [file for file in unchanged if trace_ids & _trace_ids(file, store.settings)]


def _trace_ids(file: InputFile, settings: Settings) -> set[str]:
    batches = Sweep([file], settings.limits, None, skim=True).read(file) if file.size else ()
    return {span.trace_id for batch in batches for span in batch.spans}
