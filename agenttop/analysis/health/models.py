"""How well each model answers, over one trace or many."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.health.tools import commonest_errors
from agenttop.analysis.percentiles import percentile_ns
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import Failure, ModelCall
from agenttop.semantics.calls.resources import model_name
from agenttop.semantics.reading import Reading


class ModelUse(Struct, frozen=True, gc=False):
    """One call, free of its trace."""

    name: str
    error: str | None
    # Of the call itself, and of the requests that were retried inside it.
    failures: tuple[Failure, ...]
    retries: int
    # From the start of a failed attempt to the start of the next.
    backoff_ns: int
    first_token_ns: int | None
    estimated: bool
    # A request that was turned away has no bill.
    billed: bool
    tokens: int | None
    usd: float | None


class ModelHealth(Struct, frozen=True):
    name: str
    calls: int
    # Calls that failed in the end. Rate limits and time-outs also count the attempts that were retried.
    errors: int
    rate_limits: int
    timeouts: int
    retries: int
    backoff_ns: int
    first_token_p95_ns: int | None
    first_token_estimated: bool
    tokens: Total
    usd: Total
    commonest_errors: list[tuple[str, int]]

    @property
    def rank(self) -> tuple[int, int, int, str]:
        """Sorts the worst first."""
        return -self.errors, -self.retries, -self.calls, self.name

    @property
    def troubled(self) -> bool:
        return bool(self.errors or self.retries)


def find_model_uses(reading: Reading, costs: Costs, trajectory: Trajectory) -> list[tuple[int, ModelUse]]:
    """Each use with its span."""
    uses = []
    for agent in trajectory.agents:
        previous = None
        for step in agent.steps:
            if isinstance(step.call, ModelCall):
                uses.append((step.call.span, _use(step.call, previous, costs)))
                previous = step.call
    uses += ((call.span, _use(call, None, costs)) for call in reading.retrieval_calls)
    return uses


def _use(call: ModelCall, previous: ModelCall | None, costs: Costs) -> ModelUse:
    name = model_name(call)
    retries, backoff_ns = len(call.failed_attempts), call.backoff_ns
    if (
        previous is not None
        and previous.error is not None
        and name == model_name(previous)
        and call.start_ns >= (previous.start_ns + previous.end_ns) // 2
    ):
        retries += 1
        backoff_ns += call.start_ns - previous.start_ns - previous.backoff_ns
    cost = costs.by_span.get(call.span)
    return ModelUse(
        name,
        None if call.error is None else one_line(call.error),
        call.failed_attempts if call.failure is None else (*call.failed_attempts, call.failure),
        retries,
        backoff_ns,
        None if call.first_token_ns is None else max(call.first_token_ns - call.start_ns - call.backoff_ns, 0),
        call.split is Split.ESTIMATED,
        cost is not None,
        cost.tokens if cost else None,
        cost.usd if cost else None,
    )


def model_health(uses: Sequence[ModelUse]) -> ModelHealth:
    """Of one model's uses, of which there is at least one."""
    troubled = [use for use in uses if use.error is not None or use.failures or use.retries]
    failures = Counter([failure for use in troubled for failure in use.failures])
    billed = [use for use in uses if use.billed]
    return ModelHealth(
        uses[0].name,
        len(uses),
        sum([use.error is not None for use in troubled]),
        failures[Failure.RATE_LIMIT],
        failures[Failure.TIMEOUT],
        sum([use.retries for use in troubled]),
        sum([use.backoff_ns for use in troubled]),
        percentile_ns(sorted([use.first_token_ns for use in uses if use.first_token_ns is not None]), 0.95),
        any(use.estimated for use in uses),
        Total.of([use.tokens for use in billed]),
        Total.of([use.usd for use in billed]),
        commonest_errors([use.error for use in troubled]),
    )
