"""The tokens of the calls in any stretch of time, by which a span shows that it only sums them up."""

from bisect import bisect_left
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import ROUNDING_NS

_START = attrgetter("start_ns")


def tokens_of(call: ModelCall) -> tuple[int, int]:
    return call.usage.input or 0, call.usage.output or 0


class TokenSums:
    def __init__(self, calls: list[ModelCall]) -> None:
        """`calls` are in start order."""
        self._calls = calls

    def during(self, span: ModelCall) -> range:
        """The positions of the calls that began while it ran."""
        first = bisect_left(self._calls, span.start_ns - ROUNDING_NS, key=_START)
        return range(first, max(first, bisect_left(self._calls, span.end_ns, key=_START)))

    def of(self, positions: range) -> tuple[int, int]:
        inputs, outputs = self._running
        return inputs[positions.stop] - inputs[positions.start], outputs[positions.stop] - outputs[positions.start]

    def adds_up_to(self, total: ModelCall) -> bool:
        """The calls made during it have its tokens exactly."""
        return bool(positions := self.during(total)) and self.of(positions) == tokens_of(total)

    @cached_property
    def _running(self) -> tuple[list[int], list[int]]:
        inputs, outputs = zip((0, 0), *map(tokens_of, self._calls), strict=True)
        return list(accumulate(inputs)), list(accumulate(outputs))
