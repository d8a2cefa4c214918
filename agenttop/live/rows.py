"""A run as the live view shows it: its summary, and what only matters while it is going."""

from enum import StrEnum

from msgspec import Struct

from agenttop.live.alerts import Alert
from agenttop.live.facts import StepTotals
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided
from agenttop.model.units import dollars, duration, plural
from agenttop.runs.summary import RunSummary
from agenttop.semantics.identity import UNNAMED

_MINUTE_NS = 60 * NS_PER_S


class RunState(StrEnum):
    """The worst first."""

    LOOPING = "looping"
    STALLED = "stalled"
    RUNNING = "running"
    FAILED = "failed"
    DONE = "done"


_SEVERITY = {state: rank for rank, state in enumerate(RunState)}
_ENDED = frozenset({RunState.DONE, RunState.FAILED})


class Repetition(Struct, frozen=True, gc=False):
    agent: str
    tools: tuple[str, ...]
    arguments: str
    evidence: str

    def describe(self, calls: int, wasted_ns: int, wasted_usd: Total) -> str:
        """The waste comes first, where a narrow screen does not cut it off."""
        what = f"wasted on {one_line(' → '.join(self.tools), 80)}: {self.evidence}; {plural(calls, 'call')}"
        time = duration(wasted_ns)
        return f"{dollars(wasted_usd)} {what}, {time}" if wasted_usd.known else f"{time} {what}"


class RunRow(Struct, frozen=True, gc=False, kw_only=True):
    summary: RunSummary
    state: RunState
    totals: StepTotals
    tool_depth: int
    loop_score: float | None
    # Its loop score, its attributes and its use of resources are yet to be worked out.
    awaits_details: bool
    repetition: Repetition | None
    last_step: str
    # That step is a model call, and its answer came.
    answered: bool
    # Tools that a model has asked for, and that have not answered.
    pending_tools: tuple[str, ...]
    error: str | None
    # When its last span ended, by the steady clock.
    quiet_since_ns: int

    # The fleet fills in the rest.
    halt: Alert | None = None
    # For how long an unfinished run has done nothing that we know of.
    silent_ns: int = 0
    # It is taken to have been going all that while.
    goes_on: bool = True
    # What is left of the run's dollar budget: at most this, if some of its cost is unknown.
    usd_remaining: float | None = None

    @property
    def trace_id(self) -> str:
        return self.summary.trace_id

    @property
    def agent(self) -> str:
        return self.summary.agent or UNNAMED

    @property
    def finished(self) -> bool:
        return self.state in _ENDED

    @property
    def has_calls(self) -> bool:
        return bool(self.totals.steps) or not self.summary.usd.empty

    @property
    def is_overdue(self) -> bool:
        """It has been silent for a minute: too soon for a stall alert, but worth a look."""
        return self.silent_ns >= _MINUTE_NS

    @property
    def severity(self) -> tuple[int, bool, bool, float]:
        """Sorts the worst first."""
        return _SEVERITY[self.state], self.halt is None, not self.is_overdue, -self.summary.usd.known

    @property
    def elapsed_ns(self) -> int:
        """The wall time, which goes on growing until the run ends."""
        return self.summary.wall_ns + self.silent_ns * self.goes_on

    @property
    def usd_per_minute(self) -> Total:
        """The mean over the run, but nothing for one that has been silent for the last minute."""
        usd = self.summary.usd
        if self.is_overdue and usd.counted:
            return Total.of([0])
        return divided(usd, max(self.elapsed_ns, NS_PER_S) / _MINUTE_NS)

    @property
    def replans(self) -> int:
        return max(self.totals.plans - 1, 0)

    def describe_wait(self) -> str:
        """Empty unless a tool is pending."""
        tools = one_line(", ".join(self.pending_tools), 80)
        return tools and f"waiting on {tools}, {duration(self.silent_ns)}"
