"""What `why` finds, as typed facts. `render.why` words them. Times are nanoseconds, and None is unknown."""

from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

# For each key, the values of which a run must have one. Empty stands for all runs.
Where: TypeAlias = dict[str, tuple[str, ...]]
# Spend that is this many times what it was needs an answer, even when no change in the service is proven.
LARGE_RISE = 1.5
# The patterns of runs that failed with no error of their own.
NO_MESSAGE, LOOPED = "no message", "counted as failed for looping"


class Metric(StrEnum):
    LATENCY = "latency"
    COST = "cost"
    FAILURES = "failures"


class Mechanism(StrEnum):
    SLOWER = "slower"
    MORE_CALLS = "more_calls"
    MORE_TOKENS = "more_tokens"
    CACHE_MISSES = "cache_misses"
    ERRORS = "errors"
    TRAFFIC = "traffic"


class Measure(StrEnum):
    """A figure of one operation in a run, or of the whole run, whose rise can make a metric worse.

    A rise in one can lead to a rise in those after it, and never in those before.
    """

    ERROR_RATE = "error_rate"
    REPEAT_RATE = "repeat_rate"
    CALLS = "calls"
    USE_RATE = "use_rate"
    REQUESTS = "requests"
    RESULT_SIZE = "result_size"
    INPUT_TOKENS = "input_tokens"
    OUTPUT_TOKENS = "output_tokens"
    LONGEST_OUTPUT = "longest_output"
    CACHE_MISS_RATE = "cache_miss_rate"
    TOKEN_PRICE = "token_price"
    FIRST_TOKEN_TIME = "first_token_time"
    DECODE_TIME = "decode_time"
    CALL_TIME = "call_time"
    UNTRACED_TIME = "untraced_time"
    CRITICAL_SHARE = "critical_share"
    FAILURE_RATE = "failure_rate"
    RUN_RATE = "run_rate"
    RUN_SHARE = "run_share"

    @property
    def mechanism(self) -> Mechanism:
        return _MECHANISMS.get(self, Mechanism.SLOWER)


_MECHANISMS = {
    measure: mechanism
    for mechanism, measures in {
        Mechanism.ERRORS: (Measure.ERROR_RATE, Measure.FAILURE_RATE),
        Mechanism.MORE_CALLS: (Measure.REPEAT_RATE, Measure.CALLS, Measure.USE_RATE, Measure.REQUESTS),
        Mechanism.MORE_TOKENS: (
            Measure.RESULT_SIZE,
            Measure.INPUT_TOKENS,
            Measure.OUTPUT_TOKENS,
            Measure.LONGEST_OUTPUT,
        ),
        Mechanism.CACHE_MISSES: (Measure.CACHE_MISS_RATE,),
        Mechanism.TRAFFIC: (Measure.TOKEN_PRICE, Measure.RUN_RATE, Measure.RUN_SHARE),
    }.items()
    for measure in measures
}


class Evidence(Struct, frozen=True):
    """The mean of a measure in like runs without the cause, and in the runs with it."""

    measure: Measure
    # None for a measure of the whole run, of all its models or of all its tools.
    operation: str | None
    before: float
    after: float


class Release(Struct, frozen=True):
    """A value that first appears part-way through the period and stays: a version, a flag or a new host."""

    key: str
    value: str
    first_seen_ns: int


class ErrorGroup(Struct, frozen=True):
    """Failed calls of one operation with the same status or message pattern."""

    operation: str | None
    # `429`, `5xx`, `timeout`, or a message with `*` for its numbers and ids.
    pattern: str
    failed_attempts: int
    runs: int
    failed_runs: int
    backoff_ns: int
    example_trace_id: str
    # Each of its messages holds one of these.
    words: tuple[str, ...]


class SpendRise(Struct, frozen=True):
    """All the runs, before and during a cause that is more spending by some of them."""

    usd_per_minute: tuple[float, float]
    runs_per_minute: tuple[float, float]
    # What one of the other runs costs meanwhile. None when there are none.
    usd_of_others: float | None
    # It is in all runs, lasts for hours, and there is no other day to compare it with.
    may_be_daily: bool


class Cause(Struct, frozen=True):
    metric: Metric
    where: Where
    # The first is the measure that names the mechanism. The others followed from it.
    evidence: list[Evidence]
    # The metric in like runs and in the affected runs: nanoseconds a run, dollars a run, or a share of runs.
    before: float
    after: float
    # Of the metric's change. For a standing cause, of the metric's total.
    share: float
    runs: int
    # The affected runs among all the runs of the same period.
    share_of_runs: float
    example_trace_id: str
    normal_trace_id: str | None
    # None for a standing cause.
    started_ns: int | None = None
    ended_ns: int | None = None
    # The affected runs a minute, before and during the cause.
    run_rates: tuple[float, float] | None = None
    # The release in `where` with which it began.
    release: Release | None = None
    # Releases that began nearby: those shown not to be the cause, and those that too few runs tell apart from it.
    cleared: list[Release] = []
    not_cleared: list[Release] = []
    prompt_changed: bool = False
    # Nearly every affected run has a system prompt of its own.
    prompt_varies: bool = False
    tools_changed: bool = False
    errors: list[ErrorGroup] = []
    # The operation, if it is a tool: only the runs that call it are affected.
    tool: str | None = None
    # For a runaway, and for more runs.
    spend: SpendRise | None = None
    # `where` is one user or conversation, whose spend makes most of a large rise.
    is_runaway: bool = False

    @property
    def mechanism(self) -> Mechanism:
        return self.evidence[0].measure.mechanism

    @property
    def is_standing(self) -> bool:
        """It has always set these runs apart, and is no change."""
        return self.started_ns is None

    @property
    def operation(self) -> str | None:
        return self.evidence[0].operation


class SideChange(Struct, frozen=True):
    """A rise that is not reported as a cause."""

    where: Where
    evidence: Evidence
    started_ns: int | None
    runs: int
    example_trace_id: str


class SlowSlice(Struct, frozen=True):
    """Runs that hold more than their share of the slowest tenth."""

    where: Where
    share_of_runs: float
    share_of_slowest: float


class CostSplit(Struct, frozen=True):
    """Dollars a minute. The five parts add up to `after - before`."""

    before: float
    after: float
    traffic: float
    model_mix: float
    calls: float
    tokens: float
    cache: float


class Spender(Struct, frozen=True):
    """A user or a conversation."""

    name: str
    usd: float
    share: float
    runs: int
    example_trace_id: str


class ContextGrowth(Struct, frozen=True):
    """A conversation whose prompt grows from turn to turn."""

    session: str
    turns: int
    first_tokens: int
    last_tokens: int
    usd: float | None
    example_trace_id: str


class StuckRuns(Struct, frozen=True):
    """The runs that looped, or else those with no recorded end."""

    looped: bool
    runs: int
    # The one that wasted most, with its start. Or the one that has been silent longest, with its last sign of life.
    example_trace_id: str
    at_ns: int
    wasted_ns: int | None


class TimeBucket(Struct, frozen=True):
    """The runs that began in `start_ns <= start < end_ns`."""

    start_ns: int
    end_ns: int
    runs: int
    p50_ns: float | None
    p95_ns: float | None
    usd_per_minute: float | None
    failure_rate: float | None
    cache_hit_rate: float | None


class Explanation(Struct, frozen=True):
    metrics: tuple[Metric, ...]
    trace_count: int
    start_ns: int
    end_ns: int
    # The weightiest first. A fault that makes two metrics worse is here once for each.
    causes: list[Cause] = []
    standing: list[Cause] = []
    # Rises beyond chance that made no metric worse, such as a slower tool off the critical path.
    harmless: list[SideChange] = []
    # Large rises in too few runs to rule chance out.
    unproven: list[SideChange] = []
    releases: list[Release] = []
    cost_split: CostSplit | None = None
    top_users: list[Spender] = []
    top_sessions: list[Spender] = []
    growing_contexts: list[ContextGrowth] = []
    errors: list[ErrorGroup] = []
    stuck: list[StuckRuns] = []
    # The stretch of time that was asked about, if any, and how many runs began in it.
    stretch_ns: tuple[int, int] | None = None
    stretch_runs: int = 0
    # Fewer than `trace_count` when the search ran on a sample.
    searched_runs: int = 0
    # The runs whose cost is wholly or partly unknown, and those whose outcome is.
    unpriced_runs: int = 0
    unjudged_runs: int = 0
