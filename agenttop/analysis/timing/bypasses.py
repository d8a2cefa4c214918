"""The ways round the spans of the critical path, which limit what speeding those up can save.

A way round a span has one edge that jumps over the span's end in the DAG's topological order. So the least spare time
among those edges is the most that can be saved.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from typing import TypeAlias

from agenttop.analysis.timing.wiring import NO_WAITER, Wiring

# Its spare time, source and target.
_Edge: TypeAlias = tuple[int, int, int]


def find_bypasses(wiring: Wiring, times: Sequence[int], slacks: Sequence[int | None]) -> dict[int, tuple[int, int]]:
    """The critical spans that have a way round, each with the most that can be saved and the span to blame."""
    on_path = wiring.on_path
    critical: list[int] = []
    # For each node, how many critical spans have ended by then.
    ended = [0] * len(times)
    count = 0
    for node in wiring.nodes:
        if node & 1 and on_path[node >> 1]:
            critical.append(node >> 1)
            count += 1
        ended[node] = count

    # The tightest of the edges that jump over each range of `critical`.
    tightest: dict[tuple[int, int], _Edge] = {}
    for edge in _side_edges(wiring, times, slacks):
        _, source, target = edge
        first, stop = ended[source], ended[target] - (target & 1 and on_path[target >> 1])
        if first < stop and edge < tightest.setdefault((first, stop), edge):
            tightest[first, stop] = edge

    # From the start of each range to that of the next, the tightest edge that still jumps decides.
    bypasses = {}
    jumping: list[tuple[_Edge, int]] = []
    ranges = sorted(tightest)
    for (first, stop), (following, _) in pairwise([*ranges, (len(critical), 0)]):
        heappush(jumping, (tightest[first, stop], stop))
        position = first
        while position < following and jumping:
            (spare, source, target), stop = jumping[0]
            if stop <= position:
                heappop(jumping)
                continue
            bypasses[critical[position]] = (spare, (source if source & 1 and not on_path[source >> 1] else target) >> 1)
            position += 1
    return bypasses


def _side_edges(wiring: Wiring, times: Sequence[int], slacks: Sequence[int | None]) -> Iterator[_Edge]:
    """Those that something waits on, but for the edges along the path and within one leaf, which jump over nothing."""
    on_path, sources, lags, waiters = wiring.on_path, wiring.sources, wiring.lags, wiring.waits.waiters
    for node in [node for node in wiring.nodes if not on_path[node >> 1] or lags[node] < 0]:
        if (slack := slacks[node]) is None:
            continue
        if lags[node] < 0:
            yield slack + times[node] - times[sources[node] - 1], sources[node] - 1, node
        if on_path[node >> 1]:
            continue
        if sources[node] != node - 1 or not node & 1:
            yield slack, sources[node], node
        if (waiter := waiters[node]) != NO_WAITER and (theirs := slacks[waiter]) is not None:
            yield theirs + wiring.waits.spares[node], node, waiter
