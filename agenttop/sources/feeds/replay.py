"""Plays spans back in the order and at the pace in which they ended, which is when an SDK sends them."""

import time
from bisect import bisect_right
from collections.abc import Iterable

from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S, Span
from agenttop.sources.feeds.feed import PullingFeed

_TICK_S = 0.05
# A recording that was appended to the next day holds a night of silence.
_LONGEST_SILENCE_S = 300


class Replay(PullingFeed):
    """`speed` is a multiple of real time; infinity plays as fast as the sink takes spans."""

    def __init__(self, spans: Iterable[Span], speed: float = 1.0, name: str = "replay") -> None:
        if not speed > 0:
            raise InputError("the replay speed must be above 0")
        super().__init__(name)
        self._spans = sorted(spans, key=_sent_ns)
        self._speed = speed
        self._clock_ns = _sent_ns(self._spans[0]) if self._spans else time.time_ns()

    def now_ns(self) -> int:
        """Never ahead of a span that the sink has yet to take, so a slow sink cannot make a run look stalled."""
        return self._clock_ns

    def _lag_seconds(self) -> None:
        return None

    def _run(self) -> None:
        played, ticked = 0, time.monotonic()
        while played < len(self._spans):
            ticked, before = time.monotonic(), ticked
            target_ns = self._advanced(ticked - before, _sent_ns(self._spans[played]))
            due = bisect_right(self._spans, target_ns, lo=played, key=_sent_ns)
            self._deliver(self._spans[played:due])
            played, self._clock_ns = due, target_ns
            if self._speed != float("inf"):
                self._pause(_TICK_S)

    def _advanced(self, elapsed_s: float, next_ns: int) -> int:
        silence_ns, ns_per_second = next_ns - self._clock_ns, self._speed * NS_PER_S
        if self._speed == float("inf"):
            step_ns = silence_ns + _TICK_S * NS_PER_S
        elif silence_ns > _LONGEST_SILENCE_S * ns_per_second:
            # Its last second is played, so that a stalled run is seen to be stalled.
            step_ns = silence_ns - ns_per_second
        else:
            step_ns = elapsed_s * ns_per_second
        return self._clock_ns + int(min(step_ns, _sent_ns(self._spans[-1]) - self._clock_ns))


def _sent_ns(span: Span) -> int:
    return max(span.start_ns, span.end_ns)
