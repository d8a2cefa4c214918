"""The result of a search, as `list` shows it."""

from msgspec import Struct

from agenttop.runs.summary import RunSummary


class Listing(Struct, frozen=True):
    # In start order. For a session, these are its turns.
    rows: list[RunSummary]
    session: str | None
    # Each is a reason why traces may be missing.
    warnings: list[str]

    @property
    def slowest(self) -> RunSummary | None:
        return max(self.rows, key=lambda row: row.wall_ns, default=None)
