"""The result of a search, as `list` shows it."""

from collections.abc import Iterable

from msgspec import Struct

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.runs.summarise import summarise
from agenttop.runs.summary import RunSummary


class Listing(Struct, frozen=True):
    # In start order. For a session, these are its turns.
    rows: list[RunSummary]
    session: str | None
    # Each is a reason why traces may be missing.
    warnings: list[str]

    @classmethod
    def of(cls, rows: Iterable[RunSummary], session: str | None, warnings: list[str]) -> "Listing":
        return cls(sorted(rows, key=lambda row: (row.start_ns, row.trace_id)), session, warnings)

    @property
    def slowest(self) -> RunSummary | None:
        return max(self.rows, key=lambda row: row.wall_ns, default=None)


def row_of(trace: Trace, settings: Settings) -> RunSummary:
    return summarise(analyse(trace, settings))
