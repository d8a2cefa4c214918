"""The result of a search: a row for each trace, small enough to keep when the traces are let go."""

from collections.abc import Iterable

from msgspec import Struct

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.fleet.search import services_of
from agenttop.model.total import Total
from agenttop.model.trace import Trace
from agenttop.semantics.identity import agent_of


class TraceRow(Struct, frozen=True):
    trace_id: str
    name: str
    start_ns: int
    wall_ns: int
    # The run has no recorded end, so `wall_ns` is a lower bound.
    open_ended: bool
    span_count: int
    error_count: int
    # As the report counts them: a tool may fail by its result alone, and one failure may mark several spans.
    failed_calls: int
    usd: Total
    looping: bool | None
    complete: bool
    agent: str | None
    session: str | None
    services: tuple[str, ...]

    @classmethod
    def of(cls, trace: Trace, settings: Settings) -> "TraceRow":
        analysis = analyse(trace, settings)
        failures = [call.error for call in analysis.model_calls] + [call.error for call in analysis.tool_calls]
        return cls(
            trace_id=trace.trace_id,
            name=analysis.name,
            start_ns=analysis.start_ns,
            wall_ns=analysis.wall_ns,
            open_ended=analysis.open_ended,
            span_count=len(trace.spans),
            error_count=len(analysis.reading.errors),
            failed_calls=len(failures) - failures.count(None),
            usd=analysis.costs.usd,
            looping=analysis.trajectory.looping,
            complete=trace.complete,
            agent=agent_of(trace),
            session=analysis.session,
            services=tuple(services_of(trace)),
        )


class Listing(Struct, frozen=True):
    # In start order. For a session, these are its turns.
    rows: list[TraceRow]
    session: str | None
    # Each is a reason why traces may be missing.
    warnings: list[str]

    @classmethod
    def of(cls, rows: Iterable[TraceRow], session: str | None, warnings: list[str]) -> "Listing":
        return cls(sorted(rows, key=lambda row: (row.start_ns, row.trace_id)), session, warnings)

    @property
    def slowest(self) -> TraceRow | None:
        return max(self.rows, key=lambda row: row.wall_ns, default=None)
