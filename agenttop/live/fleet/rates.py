"""What has been spent since the start, and the last few minutes second by second."""

from collections import defaultdict

from msgspec import Struct

from agenttop.live.facts import CallFacts
from agenttop.live.snapshot import FleetRates, RateSeries
from agenttop.model.span import NS_PER_S
from agenttop.model.total import Total

_HISTORY_S = 240
_RATE_S = 60


class _Second(Struct, gc=False):
    spans: int = 0
    usd: float = 0
    tokens: int = 0
    failures: int = 0
    unpriced: int = 0
    uncounted: int = 0


class Spending:
    """Calls count in the second in which they ended, so a backlog that arrives at once is no burst of spending."""

    def __init__(self) -> None:
        self.usd = self.tokens = Total()
        self._seconds: defaultdict[int, _Second] = defaultdict(_Second)
        self._first_arrival_ns: int | None = None
        self._first_start_ns: int | None = None

    def count_spans(self, spans: int, start_ns: int, now_ns: int) -> None:
        self._first_arrival_ns = self._first_arrival_ns or now_ns
        self._first_start_ns = min(self._first_start_ns or start_ns, start_ns)
        self._seconds[now_ns // NS_PER_S].spans += spans

    def count_calls(self, facts: CallFacts, sign: int) -> None:
        """With a `sign` of -1, takes back facts that were counted."""
        seconds = self._seconds
        for bill in facts.bills:
            second = seconds[bill.end_ns // NS_PER_S]
            second.usd += sign * (bill.usd or 0)
            second.tokens += sign * (bill.tokens or 0)
            second.unpriced += sign * (not bill.complete)
            second.uncounted += sign * (bill.tokens is None)
        for tool in facts.tools:
            if tool.error is not None:
                seconds[tool.end_ns // NS_PER_S].failures += sign
        for model in facts.models:
            if model.retried or model.error is not None:
                seconds[model.end_ns // NS_PER_S].failures += sign * (len(model.retried) + (model.error is not None))
        if facts.bills:
            usd = [bill.usd for bill in facts.bills if bill.usd is not None]
            self.usd = self.usd.plus(Total(sum(usd), len(usd), sum([not bill.complete for bill in facts.bills])), sign)
            self.tokens = self.tokens.plus(Total.of([bill.tokens for bill in facts.bills]), sign)

    def forget(self, now_ns: int) -> None:
        now = now_ns // NS_PER_S
        if len(self._seconds) > 4 * _HISTORY_S:
            for second in [second for second in self._seconds if abs(second - now) > _HISTORY_S]:
                del self._seconds[second]

    def rates(self, now_ns: int) -> FleetRates:
        now, quiet = now_ns // NS_PER_S, _Second()
        seconds = [self._seconds.get(second, quiet) for second in range(now - _HISTORY_S + 1, now + 1)]

        def series(sums: list[float], since_ns: int | None, partial: bool = False) -> RateSeries:
            # Taking back a sum of floats can leave a speck.
            values = tuple(value if value > 1e-12 else 0 for value in sums)
            if since_ns is None:
                return RateSeries(None, values)
            if since_ns > now_ns + _RATE_S * NS_PER_S:  # The clock has been set back.
                since_ns = 0
            elapsed_ns = now_ns - max(since_ns, (now - _RATE_S + 1) * NS_PER_S)
            brief = now_ns - since_ns < _RATE_S * NS_PER_S
            return RateSeries(sum(values[-_RATE_S:]) / max(elapsed_ns / NS_PER_S, 1), values, brief, partial)

        unpriced = any(second.unpriced > 0 for second in seconds[-_RATE_S:])
        uncounted = any(second.uncounted > 0 for second in seconds[-_RATE_S:])
        return FleetRates(
            series([second.spans for second in seconds], self._first_arrival_ns),
            series([second.usd for second in seconds], self._first_start_ns, unpriced),
            series([second.tokens for second in seconds], self._first_start_ns, uncounted),
            series([second.failures for second in seconds], self._first_start_ns),
        )
