"""Applies the filter that all views share to the panes of a snapshot."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from agenttop.live.snapshot import Snapshot
from agenttop.runs.conditions import ANY, TEXT, Condition
from agenttop.runs.filters import Filters, holds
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

    @property
    def notices(self) -> list[str]:
        if any(each.key == TEXT for each in self.filters.where):
            return ["text~ reads the spans, so it is left out here. R lists the runs that match it."]
        return []


def filter_snapshot(snapshot: Snapshot, filters: Filters) -> FilteredSnapshot:
    """A bare word is also looked for in what a row shows, such as its state."""
    words = [each for each in filters.where if each.key == ANY]
    of_runs = replace(filters, where=tuple(each for each in filters.where if each.key not in (ANY, TEXT)))
    runs = RUNS.rows(snapshot)
    trace_ids = None if of_runs == Filters() else {run.trace_id for run in runs if of_runs.matches(run.summary)}

    def is_wanted(pane: Pane, row: Any) -> bool:
        if pane.trace_id is None:
            own = [each for each in of_runs.where if each.key == pane.filter_key]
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
