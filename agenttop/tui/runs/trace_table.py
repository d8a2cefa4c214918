"""A table of traces."""

from textual.binding import Binding

from agenttop.fleet.listing import Listing
from agenttop.model.units import moment
from agenttop.render.core.columns import Column, number, words
from agenttop.render.core.figures import Figure
from agenttop.render.listing import row_cost, row_notes, row_wall
from agenttop.runs.summary import RunSummary
from agenttop.tui.widgets.table import RowTable


class TraceTable(RowTable[RunSummary]):
    DEFAULT_CSS = "TraceTable { height: 1fr; }"
    BINDINGS = [Binding("enter", "choose", "explore", tooltip="Open this trace in the explorer")]

    def __init__(self) -> None:
        columns: list[Column[RunSummary]] = [
            Column("started UTC", _started, lambda row: row.start_ns, 14, align="k"),
            Column("wall", lambda row: Figure(row_wall(row), tint="strong"), lambda row: row.wall_ns, 8),
            Column("cost", lambda row: Figure(row_cost(row), tint="money"), lambda row: row.usd.figure, 8),
            number("spans", lambda row: row.span_count, width=5, spare=2),
            words("agent or name", self._name_of, width=12, grow=3),
            Column("notes", self._notes, _trouble, 17, grow=2, align="l"),
            Column("trace", lambda row: Figure(row.trace_id.lstrip("0")[:8], tint="quiet"), None, 8, 0, "k", 1),
            words("session", lambda row: row.session or "", width=12, grow=2, spare=3),
        ]
        super().__init__(columns, key=lambda row: row.trace_id)
        self._slowest: RunSummary | None = None
        self._turns: dict[str, int] = {}

    def show(self, listing: Listing, newest_first: bool = False) -> None:
        """A session's traces are its turns, in order."""
        self._slowest = listing.slowest if len(listing.rows) > 1 else None
        self._turns = {row.trace_id: turn for turn, row in enumerate(listing.rows, 1)} if listing.session else {}
        self.set_rows(listing.rows[::-1] if newest_first and not listing.session else listing.rows)

    def _name_of(self, row: RunSummary) -> str:
        return (f"turn {self._turns[row.trace_id]}  " if self._turns else "") + (row.agent or row.name)

    def _notes(self, row: RunSummary) -> Figure:
        went_badly = row.looping or row.failed_calls or row.error_count
        return Figure(row_notes(row, row is self._slowest), tint="alarm" if went_badly else "warning")


def _started(row: RunSummary) -> Figure:
    return Figure(f"{moment(row.start_ns):%m-%d %H:%M:%S}", tint="quiet")


def _trouble(row: RunSummary) -> tuple[bool, int]:
    return not row.looping, -(row.failed_calls or row.error_count)
