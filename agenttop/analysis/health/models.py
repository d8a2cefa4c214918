"""How well each model answers, over one trace or many."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.health.tools import commonest_errors
from agenttop.analysis.percentiles import percentile_ns
from agenttop.analysis.tally import SortedTimes, count_keys
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import Failure, ModelCall
from agenttop.semantics.calls.resources import model_name
from agenttop.semantics.reading import Reading


class ModelUse(Struct, frozen=True, gc=False):
    """One call. It holds no reference to its trace, so it can outlive it."""

    name: str
    end_ns: int
    error: str | None
    # Why the call itself failed, and why each request did that was retried inside it.
    failure: Failure | None
    retried: tuple[Failure, ...]
    retries: int
    # From the start of a failed attempt to the start of the next.
    backoff_ns: int
    first_token_ns: int | None
    estimated: bool
    # A request that was turned away has no bill.
    billed: bool
    tokens: int | None
    usd: float | None
    # Something in the bill has no price, so `usd` is a lower bound.
    unpriced: bool


class ModelHealth(Struct, frozen=True):
    name: str
    calls: int
    # Calls that failed in the end. Rate limits, server errors and time-outs also count the attempts that were retried.
    errors: int
    rate_limits: int
    server_errors: int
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
        call.end_ns,
        None if call.error is None else one_line(call.error),
        call.failure,
        call.failed_attempts,
        retries,
        backoff_ns,
        None if call.first_token_ns is None else max(call.first_token_ns - call.start_ns - call.backoff_ns, 0),
        call.split is Split.ESTIMATED,
        cost is not None,
        cost.tokens if cost else None,
        cost.usd if cost else None,
        cost is not None and cost.usd is not None and bool(cost.unpriced),
    )


class ModelTally:
    def __init__(self) -> None:
        self.calls = self._failed = self._retries = self._backoff_ns = self._estimated = 0
        self._name, self._tokens, self._usd, self._first_tokens = "", Total(), Total(), SortedTimes()
        self._failures: Counter[Failure] = Counter()
        self._errors: Counter[str] = Counter()

    def count(self, uses: Sequence[ModelUse], sign: int) -> None:
        troubled = [use for use in uses if use.error is not None or use.failure or use.retries]
        billed = [use for use in uses if use.billed]
        self._name = uses[0].name
        self.calls += sign * len(uses)
        self._failed += sign * sum([use.error is not None for use in troubled])
        self._retries += sign * sum([use.retries for use in troubled])
        self._backoff_ns += sign * sum([use.backoff_ns for use in troubled])
        self._estimated += sign * sum([use.estimated for use in uses])
        self._tokens = self._tokens.plus(Total.of([use.tokens for use in billed]), sign)
        usd = Total.of([use.usd for use in billed] + [None for use in billed if use.unpriced])
        self._usd = self._usd.plus(usd, sign)
        self._first_tokens.count([use.first_token_ns for use in uses if use.first_token_ns is not None], sign)
        count_keys(self._failures, [each for use in troubled for each in (*use.retried, use.failure) if each], sign)
        count_keys(self._errors, [use.error for use in troubled if use.error], sign)

    def summary(self) -> ModelHealth:
        return ModelHealth(
            self._name,
            self.calls,
            self._failed,
            self._failures[Failure.RATE_LIMIT],
            self._failures[Failure.SERVER_ERROR],
            self._failures[Failure.TIMEOUT],
            self._retries,
            self._backoff_ns,
            percentile_ns(self._first_tokens.ordered(), 0.95),
            self._estimated > 0,
            self._tokens,
            self._usd,
            commonest_errors(self._errors),
        )
