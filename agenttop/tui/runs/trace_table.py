"""A table of traces."""

from textual.binding import Binding

from agenttop.fleet.listing import Listing, TraceRow
from agenttop.model.units import count, moment
from agenttop.render.listing import row_cost, row_notes, row_wall
from agenttop.tui.widgets.cells import Cell
from agenttop.tui.widgets.table import Column, RowTable


class TraceTable(RowTable[TraceRow]):
    DEFAULT_CSS = "TraceTable { height: 1fr; }"
    BINDINGS = [Binding("enter", "choose", "explore", tooltip="Open this trace in the explorer")]

    def __init__(self) -> None:
        columns: list[Column[TraceRow]] = [
            Column("started UTC", _started, 14, sort=lambda row: row.start_ns),
            Column("wall", lambda row: Cell(row_wall(row), "strong"), 8, right=True, sort=lambda row: row.wall_ns),
            Column("cost", _cost, 8, right=True, sort=lambda row: row.usd.figure),
            Column(
                "spans", lambda row: count(row.span_count), 5, right=True, sort=lambda row: row.span_count, expendable=2
            ),
            Column("agent or name", self._name_of, 12, grow=3, sort=lambda row: (row.agent or row.name).casefold()),
            Column(
                "notes",
                self._notes,
                17,
                grow=2,
                sort=lambda row: (not row.looping, -(row.failed_calls or row.error_count)),
            ),
            Column("trace", lambda row: Cell(row.trace_id.lstrip("0")[:8], "quiet"), 8, expendable=1),
            Column("session", lambda row: row.session or "", 12, grow=2, sort=lambda row: row.session, expendable=3),
        ]
        super().__init__(columns, key=lambda row: row.trace_id)
        self._slowest: TraceRow | None = None
        self._turns: dict[str, int] = {}

    def show(self, listing: Listing, newest_first: bool = False) -> None:
        """A session's traces are its turns, in order."""
        self._slowest = listing.slowest if len(listing.rows) > 1 else None
        self._turns = {row.trace_id: turn for turn, row in enumerate(listing.rows, 1)} if listing.session else {}
        self.set_rows(listing.rows[::-1] if newest_first and not listing.session else listing.rows)

    def _name_of(self, row: TraceRow) -> list[Cell]:
        turn = f"turn {self._turns[row.trace_id]}  " if self._turns else ""
        return [Cell(turn, "accent"), Cell(row.agent or row.name)]

    def _notes(self, row: TraceRow) -> Cell:
        went_badly = row.looping or row.failed_calls or row.error_count
        return Cell(row_notes(row, row is self._slowest), "alarm" if went_badly else "warning")


def _started(row: TraceRow) -> Cell:
    return Cell(f"{moment(row.start_ns):%m-%d %H:%M:%S}", "quiet")


def _cost(row: TraceRow) -> Cell:
    return Cell(row_cost(row), "money")
