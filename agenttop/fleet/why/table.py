"""The runs as arrays. This is all that the search knows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio
from agenttop.fleet.why.result import LOOPED, Metric
from agenttop.fleet.why.terms import Terms
from agenttop.model.span import NS_PER_S
from agenttop.model.vocabulary import Kind

_Amount = TypeVar("_Amount", float, Floats)

# A gap in the record is this many times a long pause between runs, and this much of the whole period.
_LONG_GAP, _LONG_GAP_SHARE = 20, 0.05
_LAST_GAPS = 10
_NS_PER_MINUTE = 60 * NS_PER_S


class CallSums(NamedTuple, Generic[_Amount]):
    """Sums over the calls of an operation. A count says how many calls are known to the sums that follow it."""

    # 1 for each run that uses the operation.
    runs: _Amount
    calls: _Amount
    repeats: _Amount
    critical_ns: _Amount
    usd: _Amount

    attempts: _Amount
    failed_attempts: _Amount
    # Critical time lost to failed attempts and backoff.
    failed_ns: _Amount

    # The calls that succeeded, without the time of their failed attempts.
    clean_calls: _Amount
    clean_ns: _Amount
    requests: _Amount

    # The calls with a measured first token.
    split_calls: _Amount
    first_token_ns: _Amount
    decode_ns: _Amount
    decoded_tokens: _Amount

    sized_calls: _Amount
    result_size: _Amount

    counted_calls: _Amount
    input_tokens: _Amount
    output_tokens: _Amount
    # Of one call in the run: the shortest prompt, which tool results have not yet grown, and the longest answer.
    shortest_input: _Amount
    longest_output: _Amount
    # What the input would cost with no cache, and how much less with all of it cached.
    uncached_usd: _Amount
    discount_usd: _Amount

    # The input of services that record their use of the cache.
    cacheable_tokens: _Amount
    cached_tokens: _Amount


@dataclass(frozen=True, eq=False)
class OperationTable:
    name: str
    kind: Kind
    # The runs that use it, ascending, and for each a column with the fields of `CallSums`.
    runs: Ints
    amounts: Floats

    @property
    def work(self) -> CallSums[Floats]:
        return CallSums(*self.amounts)

    @property
    def is_model(self) -> bool:
        """The search treats all else as tools: a retrieval, an embedding, or a request that the agent makes itself."""
        return self.kind is Kind.LLM


@dataclass(frozen=True, eq=False)
class ErrorTable:
    """The failures of one operation with one pattern, by run. With no operation, those of the run itself."""

    operation: str | None
    pattern: str
    runs: Ints
    attempts: Floats
    backoff_ns: Floats
    words: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class RunTable:
    """Each array has an entry for each run, in order of start. NaN is unknown."""

    trace_ids: Sequence[str]
    start_ns: Ints
    wall_ns: Floats
    # Critical time outside every operation.
    untraced_ns: Floats
    usd: Floats
    failed: Floats
    # The number of its conversation. A run that is in none has a number of its own.
    session: Ints
    # For `user` and `session`: the names, and the number of each run's name. A run with none has "".
    spenders: dict[str, tuple[NDArray[np.object_], Ints]]
    # Checksums of the system prompt and of the tool list.
    prompt_hash: Floats
    tools_hash: Floats
    # How many runs it stands for, in a sample.
    stands_for: Floats
    operations: list[OperationTable]
    errors: list[ErrorTable]
    terms: Terms
    # When two sets are compared, the runs of the second follow those of the first.
    first_of_last_set: int

    def __len__(self) -> int:
        return len(self.start_ns)

    def values(self, metric: Metric) -> Floats:
        return {Metric.LATENCY: self.wall_ns, Metric.COST: self.usd, Metric.FAILURES: self.failed}[metric]

    def between(self, begin: int, end: int) -> Mask:
        """The runs numbered from `begin` up to `end`."""
        inside = np.zeros(len(self), bool)
        inside[begin:end] = True
        return inside

    def rate(self, amounts: Floats | Mask, during: Mask) -> float:
        """Their sum a minute, over the time in which these runs began."""
        return ratio(amounts[during].sum(), self.minutes @ during)

    @cached_property
    def minutes(self) -> Floats:
        """From each run to the next, by `clock_ns`."""
        return np.diff(self.clock_ns) / _NS_PER_MINUTE

    @cached_property
    def failed_by_looping(self) -> Floats:
        looped = np.zeros(len(self))
        for each in self.errors:
            if (each.operation, each.pattern) == (None, LOOPED):
                looped[each.runs] = 1
        return looped

    @cached_property
    def clock_ns(self) -> Floats:
        """The time for which runs were being recorded, up to each run and then to the end.

        It stands still in a long gap, such as that between two files, and runs slowly where runs were sampled.
        """
        gaps = np.diff(self.start_ns).clip(0) / self.stands_for[1:]
        usual = float(np.quantile(gaps, 0.9)) if len(gaps) else 0
        gaps[gaps > max(_LONG_GAP * usual, gaps.sum() * _LONG_GAP_SHARE)] = usual
        last = gaps[-_LAST_GAPS:].mean() if len(gaps) else 0
        return np.cumsum(np.concatenate(([0], gaps, [last])))
