"""What can be asked of the live service, and its answers. All are immutable, and can be pickled."""

from typing import Generic, TypeVar

from msgspec import Struct

from agenttop.config.live import RuleName, Verdict
from agenttop.live.rows import RunRow
from agenttop.live.snapshot import ServiceStatus, Snapshot
from agenttop.model.span import Span

Answer = TypeVar("Answer")


class LiveRequest(Struct, Generic[Answer], frozen=True):
    """A request about one run first reads every span of it that has been acknowledged."""


class VerdictAnswer(Struct, frozen=True):
    """The body of the verdict route. Agents rely on these fields."""

    trace_id: str
    verdict: Verdict = Verdict.CONTINUE
    rule: RuleName | None = None
    reason: str | None = None


class HeldSpans(Struct, frozen=True):
    spans: tuple[Span, ...]
    # How many more the run has had.
    evicted: int


class FinishedRun(Struct, frozen=True, gc=False):
    """What the runaway rule remembers of a run. `usd` is None unless it is known in full."""

    service: str | None
    agent: str | None
    steps: int
    usd: float | None


class GetSnapshot(LiveRequest[Snapshot], frozen=True):
    pass


class GetStatus(LiveRequest[ServiceStatus], frozen=True):
    pass


class GetVerdict(LiveRequest[VerdictAnswer], frozen=True):
    trace_id: str


class GetRun(LiveRequest[RunRow | None], frozen=True):
    """A run that was evicted has no row, though it may still be halted."""

    trace_id: str


class GetSpans(LiveRequest[HeldSpans], frozen=True):
    trace_id: str


class HaltRun(LiveRequest[None], frozen=True):
    trace_id: str


class LiftHalt(LiveRequest[None], frozen=True):
    trace_id: str


class AddHistory(LiveRequest[None], frozen=True):
    """Runs from before the start, the oldest first, that show what is usual."""

    runs: tuple[FinishedRun, ...]


class AddWarning(LiveRequest[None], frozen=True):
    text: str
