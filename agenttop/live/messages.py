"""What passes between a shard and the rest of the service, perhaps from one process to another."""

import traceback
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from agenttop.config.live import RuleName, Verdict
from agenttop.config.settings import Settings
from agenttop.live.clock import Now
from agenttop.live.facts import CallFacts
from agenttop.live.rows import RunRow
from agenttop.model.logs import LogRecord
from agenttop.model.span import Span
from agenttop.runs.filters import Filters
from agenttop.sources.feeds.batch import Sender, TracePart


class Details(Enum):
    """When to work out what no rule needs: a run's attributes, its loop score, and the resources that it used."""

    NEVER = auto()
    # A finished run that is read during a burst gets them once the burst is over.
    WHEN_IDLE = auto()
    AT_ONCE = auto()


class ShardPlan(Struct, frozen=True, kw_only=True):
    settings: Settings
    # Processes that each run a shard, and divide the caps on memory. With none, one shard runs in this process.
    workers: int = 0
    filters: Filters = Filters()
    details: Details = Details.NEVER
    # The folder of the store that runs are written to.
    store: Path | None = None


class Arrival(Struct, frozen=True, gc=False):
    """How one batch came. Batches are numbered in order."""

    number: int
    now: Now
    sender: Sender = Sender()
    sent_together: bool = True


class AddSpans(Struct, frozen=True):
    arrival: Arrival
    parts: Sequence[TracePart]


class AddLogs(Struct, frozen=True):
    arrival: Arrival
    logs: Sequence[LogRecord]


class Fragment(Struct, frozen=True):
    """A trace that is one step of its session's run. A shard reports it, and the shard of that run then gets it."""

    session_run: str
    trace_id: str
    spans: Sequence[Span]
    starts_turn: bool
    arrival: Arrival


class Tick(Struct, frozen=True):
    now: Now
    finds_stalls: bool = True
    evicts: bool = True


class ReadFirst(Struct, frozen=True):
    """Someone is waiting for this run."""

    trace_id: str


class SendSpans(Struct, frozen=True):
    trace_id: str


class Resume(Struct, frozen=True):
    """Runs that a worker held when it died. They go on from their totals."""

    rows: Sequence[RunRow]


class Finish(Struct, frozen=True):
    """The last message. What is still unread is dropped."""


ShardMessage: TypeAlias = AddSpans | AddLogs | Fragment | Tick | ReadFirst | SendSpans | Resume | Finish


class Trigger(Struct, frozen=True):
    """A rule's finding, from which the fleet makes an alert and a verdict."""

    rule: RuleName
    trace_id: str
    message: str
    agent: str | None = None
    subject: str | None = None
    fleet_wide: bool = False
    # False when the episode has been announced, and this only gives one more run its verdict.
    announce: bool = True
    # In place of the rule's own.
    verdict: Verdict | None = None
    # The verdict also holds for runs that have yet to send a span.
    binds_later_runs: bool = False


class AttemptOutcome(Struct, frozen=True, gc=False):
    """One tool call, or one attempt to call a model, as the rule named here counts it."""

    rule: RuleName
    name: str
    error: str | None


class MissingKeys(Struct, frozen=True):
    """The keys of `--where` that no run of a shard has had, and some that one of its runs has."""

    keys: tuple[str, ...] = ()
    attribute_keys: frozenset[str] = frozenset()


class RunRead(Struct, frozen=True, kw_only=True):
    row: RunRow
    # It passes `--where`.
    matches: bool
    missing_keys: MissingKeys | None
    # No earlier reading told of it, even before an eviction.
    is_new: bool
    new_spans: int
    # Stands in for the open facts of the reading before. Settled facts are final.
    open: CallFacts
    settled: CallFacts | None
    outcomes: Sequence[AttemptOutcome]
    triggers: Sequence[Trigger]
    warnings: Sequence[str]
    stuck: bool
    # For a fragment, the run whose verdict it shares.
    session_run: str | None


class SessionRead(Struct, frozen=True):
    """What the loop rule makes of a session's fragments. Its triggers name the latest of them."""

    session_run: str
    triggers: Sequence[Trigger]
    stuck: bool
    new_turn: bool


class RunDetailed(Struct, frozen=True):
    """A run's last reading again, with the details that were left out."""

    row: RunRow
    open: CallFacts


class RunStalled(Struct, frozen=True):
    row: RunRow
    triggers: Sequence[Trigger]


class StepsEvicted(Struct, frozen=True):
    """The oldest of a run's settled facts leave the tables."""

    trace_id: str
    span_count: int


class RunEvicted(Struct, frozen=True):
    trace_id: str
    span_count: int


class RunResumed(Struct, frozen=True):
    """Its spans are gone, so its facts are final."""

    trace_id: str


class Fault(Struct, frozen=True):
    """A failure of agenttop's own. `message` is for the screen, and `details` for the log file."""

    message: str
    details: str = ""

    @classmethod
    def of(cls, what: str, error: Exception) -> "Fault":
        # The error's own text may quote a prompt, and differs each time.
        return cls(f"{what} ({type(error).__name__})", "".join(traceback.format_exception(error)))


class CaughtUp(Struct, frozen=True, gc=False):
    """The run has been read up to that batch."""

    trace_id: str
    batch_number: int


class Handled(Struct, frozen=True):
    """Answers each `AddLogs` and each `Fragment`, which are read as soon as they come."""


class SpansSent(Struct, frozen=True):
    trace_id: str
    spans: Sequence[Span]
    evicted: int


ShardEvent: TypeAlias = (
    RunRead
    | Fragment
    | SessionRead
    | RunDetailed
    | RunStalled
    | StepsEvicted
    | RunEvicted
    | RunResumed
    | Fault
    | CaughtUp
    | Handled
    | SpansSent
)
