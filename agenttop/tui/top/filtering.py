"""Applies the filter that all views share to the panes of a snapshot."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from agenttop.live.repository import held_trace
from agenttop.live.requests import GetSnapshot
from agenttop.live.rows import RunRow
from agenttop.live.service import LiveService
from agenttop.live.snapshot import Snapshot
from agenttop.runs.conditions import ANY, TEXT, Condition
from agenttop.runs.filters import Filters, holds
from agenttop.semantics.interpret import interpret
from agenttop.tui.shell.loading import Progress
from agenttop.tui.top.panes import PANES, RUNS, Pane


class FilteredSnapshot(NamedTuple):
    snapshot: Snapshot
    filters: Filters
    rows: Mapping[Pane, Sequence[Any]]

    def covers_all_runs(self, pane: Pane) -> bool:
        """A pane of totals cannot be narrowed to some of the runs, so its title must say when it is not."""
        conditions = [each for each in self.filters.where if each.key not in (ANY, pane.filter_key)]
        flags = replace(self.filters, since_ns=None, until_ns=None, began_in_window=False, where=())
        return pane.trace_id is None and (bool(conditions) or flags != Filters())


class SnapshotFilter:
    """Takes snapshots of one service under one filter. It may be slow, so keep it off the event loop."""

    def __init__(self, service: LiveService, filters: Filters) -> None:
        self._service, self._filters = service, filters
        self._texts = [each for each in filters.where if each.key == TEXT]
        # Whether a run had the texts, by its id and its number of spans then.
        self._searched: dict[tuple[str, int], bool] = {}

    def take(self, frozen: Snapshot | None = None, progress: Progress | None = None) -> FilteredSnapshot:
        snapshot, filters = frozen or self._service.ask(GetSnapshot()), self._filters
        of_runs = replace(filters, where=tuple(each for each in filters.where if each.key not in (ANY, TEXT)))
        if of_runs == Filters() and not self._texts:
            return _narrow(snapshot, filters, None)
        runs = [run for run in snapshot.roster.runs if of_runs.matches(run.summary)]
        return _narrow(snapshot, filters, self._with_texts(runs, progress))

    def _with_texts(self, runs: list[RunRow], progress: Progress | None) -> set[str]:
        """A row holds no text, so the spans are read: once for each time that a run has grown."""
        if not self._texts:
            return {run.trace_id for run in runs}
        searched = {}
        for number, run in enumerate(runs):
            if progress:
                progress(number, len(runs))
            key = run.trace_id, run.summary.span_count
            searched[key] = self._searched[key] if key in self._searched else self._has_texts(run)
        self._searched = searched
        return {trace_id for (trace_id, _), found in searched.items() if found}

    def _has_texts(self, run: RunRow) -> bool:
        if (trace := held_trace(self._service, run.trace_id)) is None:
            return False
        reading = interpret(trace, self._service.plan.settings.rules)
        return all(holds(each, run.summary, reading) for each in self._texts)


def _narrow(snapshot: Snapshot, filters: Filters, trace_ids: set[str] | None) -> FilteredSnapshot:
    """A bare word is also looked for in what a row shows, such as its state."""
    words = [each for each in filters.where if each.key == ANY]

    def is_wanted(pane: Pane, row: Any) -> bool:
        if pane.trace_id is None:
            own = [each for each in filters.where if each.key == pane.filter_key]
            return all(each.holds_for([row.name]) for each in own) and _has_words(pane, row, words)
        return (trace_ids is None or pane.trace_id(row) in trace_ids) and _has_words(pane, row, words)

    rows = {pane: pane.rows(snapshot) for pane in PANES}
    if filters != Filters():
        rows = {pane: [row for row in listed if is_wanted(pane, row)] for pane, listed in rows.items()}
    return FilteredSnapshot(snapshot, filters, rows)


def _has_words(pane: Pane, row: Any, words: Sequence[Condition]) -> bool:
    return all(
        (word.passes(pane.words(row)) or (pane is RUNS and holds(word, row.summary) != word.negated)) != word.negated
        for word in words
    )
