"""The last few minutes, second by second: the source of rates and sparklines."""

from collections import defaultdict

from msgspec import Struct

from agenttop.live.facts import Facts
from agenttop.model.span import NS_PER_S
from agenttop.model.total import Total

_HISTORY_S = 240
_RATE_S = 60


class Series(Struct, frozen=True):
    # Over the last minute, or since the first span if that is less. None before there is one.
    per_second: float | None
    # A value for each second, the latest last.
    history: list[float]
    # Less than a minute has been seen.
    brief: bool = False
    # Some calls of the last minute have no known price, or no known tokens, and are not counted in it.
    partial: bool = False

    @property
    def per_minute(self) -> Total:
        """Unknown, not zero, when all that there was to count is missing."""
        if self.per_second is None:
            return Total()
        return Total(self.per_second * 60, int(bool(self.per_second) or not self.partial), int(self.partial))


class Rates(Struct, frozen=True):
    spans: Series
    usd: Series
    tokens: Series
    tool_failures: Series


class _Second(Struct, gc=False):
    spans: int = 0
    usd: float = 0
    tokens: int = 0
    tool_failures: int = 0
    unpriced: int = 0
    uncounted: int = 0


class RateHistory:
    """Calls count in the second in which they ended, so a backlog that arrives at once is no burst of spending."""

    def __init__(self) -> None:
        self._seconds: defaultdict[int, _Second] = defaultdict(_Second)
        self._first_arrival_ns: int | None = None
        self._first_start_ns: int | None = None

    def count_spans(self, spans: int, now_ns: int) -> None:
        self._first_arrival_ns = self._first_arrival_ns or now_ns
        self._seconds[now_ns // NS_PER_S].spans += spans

    def count_calls(self, facts: Facts, sign: int, start_ns: int) -> None:
        self._first_start_ns = min(self._first_start_ns or start_ns, start_ns)
        for bill in facts.bills:
            second = self._seconds[bill.end_ns // NS_PER_S]
            second.usd += sign * (bill.usd or 0)
            second.tokens += sign * (bill.tokens or 0)
            second.unpriced += sign * (bill.usd is None)
            second.uncounted += sign * (bill.tokens is None)
        for tool in facts.tools:
            if tool.error is not None:
                self._seconds[tool.end_ns // NS_PER_S].tool_failures += sign

    def forget(self, now_ns: int) -> None:
        now = now_ns // NS_PER_S
        for second in [second for second in self._seconds if abs(second - now) > _HISTORY_S]:
            del self._seconds[second]

    def rates(self, now_ns: int) -> Rates:
        now, quiet = now_ns // NS_PER_S, _Second()
        seconds = [self._seconds.get(second, quiet) for second in range(now - _HISTORY_S + 1, now + 1)]

        def series(values: list[float], since_ns: int | None, partial: bool = False) -> Series:
            # Taking back a sum of floats can leave a speck.
            values = [value if value > 1e-12 else 0 for value in values]
            if since_ns is None:
                return Series(None, values)
            elapsed_ns = now_ns - max(since_ns, (now - _RATE_S + 1) * NS_PER_S)
            brief = now_ns - since_ns < _RATE_S * NS_PER_S
            return Series(sum(values[-_RATE_S:]) / max(elapsed_ns / NS_PER_S, 1), values, brief, partial)

        unpriced = any(second.unpriced > 0 for second in seconds[-_RATE_S:])
        uncounted = any(second.uncounted > 0 for second in seconds[-_RATE_S:])
        return Rates(
            series([second.spans for second in seconds], self._first_arrival_ns),
            series([second.usd for second in seconds], self._first_start_ns, unpriced),
            series([second.tokens for second in seconds], self._first_start_ns, uncounted),
            series([second.tool_failures for second in seconds], self._first_start_ns),
        )
