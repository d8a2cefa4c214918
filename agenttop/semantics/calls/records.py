"""The model calls, tool calls and agents of a trace. A `span` is an index into the trace's spans."""

from enum import StrEnum
from typing import Any, final

from msgspec import Struct

from agenttop.model.vocabulary import Outcome, Split
from agenttop.semantics.calls.billing import NO_BILLING, Billing

# No stack of libraries records one call more often. The bound keeps very deep traces linear.
MOST_INNER_SPANS = 32


class Usage(Struct, frozen=True, gc=False):
    """Input includes cache reads and writes, and output includes reasoning. None is unknown."""

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None
    billing: Billing = NO_BILLING

    @property
    def known(self) -> bool:
        return self.input is not None or self.output is not None

    @property
    def uncached(self) -> int | None:
        return None if self.input is None else self.input - (self.cached or 0)

    @property
    def cached_share(self) -> float | None:
        return self.cached / self.input if self.input and self.cached is not None else None

    @property
    def reasoning_share(self) -> float | None:
        return self.reasoning / self.output if self.output and self.reasoning is not None else None


class Failure(StrEnum):
    RATE_LIMIT = "rate_limit"
    TIMEOUT = "timeout"
    SERVER_ERROR = "server_error"
    OTHER = "other"


class Ending(StrEnum):
    """Why an answer that had begun is incomplete."""

    TOKEN_LIMIT = "token_limit"
    BROKEN_STREAM = "broken_stream"
    # The client stopped reading it.
    CANCELLED = "cancelled"


@final
class ModelCall(Struct, gc=False):
    """One request to a model, however many spans recorded it. `span` is the outermost of them."""

    span: int
    start_ns: int
    end_ns: int
    model: str | None
    provider: str | None
    usage: Usage
    # The name that was asked for, which may have a price when the name in the answer has none.
    request_model: str | None = None
    inner_spans: tuple[int, ...] = ()
    error: str | None = None
    failure: Failure | None = None
    first_token_ns: int | None = None
    split: Split = Split.NONE
    # Stretches in which the model was not working on it: the server's queue, failed attempts and their backoff.
    waits: tuple[tuple[int, int], ...] = ()
    queue_ns: int | None = None
    # Attempts that failed and were retried inside this call, and the time until its last attempt began.
    failed_attempts: tuple[Failure, ...] = ()
    backoff_ns: int = 0
    agent: int = 0
    after_tool: bool = False
    # Its tokens are unknown, but counted in the total that a span above it reports.
    covered: bool = False
    response_id: str | None = None
    ended_early: Ending | None = None

    @property
    def spans(self) -> tuple[int, ...]:
        return (self.span, *self.inner_spans)

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns

    def working_ns(self, start_ns: int, end_ns: int) -> int:
        if not self.waits:
            return end_ns - start_ns
        return end_ns - start_ns - sum(max(0, min(end, end_ns) - max(start, start_ns)) for start, end in self.waits)

    def add_waits(self, waits: list[tuple[int, int]]) -> None:
        """Keeps the waits in order, apart, and inside the call."""
        kept, reached = [], self.start_ns
        for start, end in sorted((*self.waits, *waits)):
            start, end = max(start, reached), min(end, self.end_ns)
            if start < end:
                kept.append((start, end))
                reached = end
        self.waits = tuple(kept)

    @property
    def prefill_ns(self) -> int | None:
        if self.first_token_ns is None:
            return None
        return (
            self.working_ns(self.start_ns, self.first_token_ns) if self.waits else self.first_token_ns - self.start_ns
        )

    @property
    def decode_ns(self) -> int | None:
        return None if self.first_token_ns is None else self.working_ns(self.first_token_ns, self.end_ns)

    @property
    def ns_per_output_token(self) -> float | None:
        """Over the tokens after the first. Hidden reasoning comes before it, so it is left out."""
        decode_ns, output = self.decode_ns, self.usage.output
        later_tokens = (output or 0) - (self.usage.reasoning or 0) - 1
        return decode_ns / later_tokens if decode_ns is not None and later_tokens > 0 else None


@final
class ToolCall(Struct, gc=False):
    """`span` is None for a call that only the model's messages show; it then takes no time."""

    span: int | None
    start_ns: int
    end_ns: int
    name: str
    call_id: str | None = None
    # As recorded, in the framework's envelope: see `semantics.calls.payloads`. None when not recorded.
    arguments: Any = None
    result: Any = None
    outcome: Outcome = Outcome.OK
    error: str | None = None
    inner_spans: tuple[int, ...] = ()
    mcp_server: str | None = None
    # 1 for a call with no tool call above it.
    depth: int = 1
    agent: int = 0
    # The span of the model call that asked for it.
    asked_by: int | None = None
    parallel: bool = False

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


class Agent(Struct):
    """One run of one agent, with its own steps in start order. `span` is None when no agent span stands for it."""

    name: str
    span: int | None
    steps: list[ModelCall | ToolCall]
