"""Which sibling each span waited for. Traces do not record it, so it is inferred from times."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from heapq import heappop, heappush


def links_before(
    instants: Iterable[int], siblings: Sequence[int], starts: Sequence[int], ends: Sequence[int]
) -> dict[int, int]:
    """For each instant, the sibling whose end is nearest to it, of those that ran mostly before it."""
    by_middle = sorted([(starts[span] + ends[span], span) for span in siblings if ends[span] > starts[span]])
    by_middle.reverse()
    running: list[tuple[int, int]] = []
    ended, ended_at = -1, 0
    links = {}
    for instant in sorted(instants):
        while by_middle and by_middle[-1][0] <= 2 * instant:
            span = by_middle.pop()[1]
            heappush(running, (ends[span], span))
        while running and running[0][0] <= instant:
            end, span = heappop(running)
            # Of two that end together, the one that began first held things up for longer.
            if ended < 0 or end > ended_at:
                ended, ended_at = span, end
        if running and (ended < 0 or running[0][0] - instant < instant - ended_at):
            links[instant] = running[0][1]
        elif ended >= 0:
            links[instant] = ended
    return links


def find_watchers(
    siblings: Sequence[int], starts: Sequence[int], ends: Sequence[int], holds_model: Container[int]
) -> dict[int, int]:
    """Siblings that only waited: one with no model call, for one that has, ran mostly inside it and ended with it."""
    workers = sorted([(ends[span], -span) for span in siblings if span in holds_model and ends[span] > starts[span]])
    if not workers or len(workers) == len(siblings):
        return {}
    worker_ends = [end for end, _ in workers]
    watchers = {}
    for span in siblings:
        if span in holds_model:
            continue
        start, end = starts[span], ends[span]
        margin = (end - start) // 100
        nearest = bisect_left(worker_ends, end)
        for position in (nearest - 1, nearest):
            if 0 <= position < len(workers) and abs(worker_ends[position] - end) <= margin:
                worker = -workers[position][1]
                inside = min(end, ends[worker]) - max(start, starts[worker])
                if 2 * inside >= ends[worker] - starts[worker]:
                    watchers[span] = worker
    return watchers
