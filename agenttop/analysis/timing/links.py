"""Which sibling each span waited for. Traces do not record it, so it is inferred from times."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import filterfalse, pairwise

from msgspec import Struct

from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import Reading

NO_LINK = -1
_SHORTEST_SERIES = 3
# Of the siblings that end together, this many are looked at. It keeps very wide traces linear.
_MOST_CANDIDATES = 8


class Work(Struct, frozen=True):
    """The spans that are, or have below them, a model call; and any span of a known kind."""

    holds_model: set[int]
    recognised: set[int]
    spans: Sequence[Span]

    @classmethod
    def of(cls, reading: Reading) -> "Work":
        models = [call.span for call in reading.model_calls]
        recognised = set(range(len(reading.labels)))
        if unknown := [span for span in reading.of_kind(Kind.OTHER) if not reading.labels[span].phase]:
            recognised.difference_update(unknown)
            recognised |= reading.ancestors_of(list(recognised))
        return cls(reading.ancestors_of(models).union(models), recognised, reading.trace.spans)


def links_before(instants: Sequence[int], starts: Sequence[int], ends: Sequence[int]) -> list[int]:
    """For each instant, the position of the sibling whose end is nearest to it, of those that ran mostly before it.

    One sweep over the ends. An instant first gets the last sibling to end by then, and waits in `passed` for the first
    that ends later and yet ran mostly before it, which may be nearer.
    """
    links = [NO_LINK] * len(instants)
    later = sorted(range(len(instants)), key=instants.__getitem__, reverse=True)
    passed: list[int] = []
    ended, ended_at = NO_LINK, 0
    for sibling in sorted(range(len(ends)), key=ends.__getitem__):
        start, end = starts[sibling], ends[sibling]
        if end <= start:
            continue
        while later and instants[later[-1]] < end:
            links[later[-1]] = ended
            passed.append(later.pop())
        while passed and (instant := instants[passed[-1]]) - start >= end - instant:
            position = passed.pop()
            if links[position] == NO_LINK or end - instant < instant - ends[links[position]]:
                links[position] = sibling
        # Of two that end together, the one that began first held things up for longer.
        if ended == NO_LINK or end > ended_at:
            ended, ended_at = sibling, end
    for position in later:
        links[position] = ended
    return links


def find_watchers(siblings: Sequence[int], starts: Sequence[int], ends: Sequence[int], work: Work) -> dict[int, int]:
    """Siblings that only waited: one with no model call, for one that has, ran mostly inside it and ended with it."""
    holds_model, recognised = work.holds_model, work.recognised
    workers = sorted(
        [span for span in siblings if span in holds_model and ends[span] > starts[span]], key=ends.__getitem__
    )
    if not workers or len(workers) == len(siblings):
        return {}
    worker_ends = [ends[span] for span in workers]
    watchers = {}
    following = 0
    for span in filterfalse(holds_model.__contains__, siblings):
        start, end = starts[span], ends[span]
        # Siblings come in start order. One can only have watched a worker that ended after it began.
        while following < len(workers) and worker_ends[following] < start:
            following += 1
        if following == len(workers):
            break
        if worker_ends[following] - end > (end - start) >> 6:
            continue
        # An unrecognised span that a worker nearly fills is a wrapper, and may take a little longer to close.
        margin, wrapper_margin = (end - start) // 100, 0 if span in recognised else (end - start) // 20
        first = bisect_left(worker_ends, end - (wrapper_margin or margin))
        if first == len(workers) or worker_ends[first] > end + margin:
            continue
        for worker in workers[first : first + _MOST_CANDIDATES]:
            inside = min(end, ends[worker]) - max(start, starts[worker])
            ends_with_it = abs(end - ends[worker]) <= margin or (end - start) - inside <= wrapper_margin
            if ends_with_it and ends[worker] <= end + margin and 2 * inside >= ends[worker] - starts[worker]:
                watchers[span] = worker
    return watchers


def find_followers(siblings: Sequence[int], starts: Sequence[int], ends: Sequence[int], work: Work) -> dict[int, int]:
    """Unrecognised spans that only track a sibling with a model call, as a queue's polls or a stream's chunks do.

    They show as a series of one name that stops when that sibling does. All that is unrecognised beside it follows.
    """
    idle = list(filterfalse(work.recognised.__contains__, siblings))
    if len(idle) < _SHORTEST_SERIES:
        return {}
    series: dict[str, list[int]] = {}
    for span in idle:
        series.setdefault(work.spans[span].name, []).append(span)
    workers = sorted((ends[span], span) for span in siblings if span in work.holds_model)
    followed = set()
    for spans in series.values():
        if len(spans) >= _SHORTEST_SERIES and all(ends[a] <= starts[b] for a, b in pairwise(spans)):
            nearest = bisect_left(workers, (ends[spans[-1]], 0))
            for end, worker in workers[max(nearest - 1, 0) : nearest + 1]:
                stops_with_it = abs(end - ends[spans[-1]]) <= (end - starts[worker]) // 50
                if stops_with_it and sum(starts[worker] <= starts[span] < end for span in spans) >= _SHORTEST_SERIES:
                    followed.add(worker)
    leaders = sorted(followed)
    followers = {}
    for span in idle if leaders else ():
        middle = (starts[span] + ends[span]) // 2
        leader = leaders[bisect_right(leaders, middle, key=starts.__getitem__) - 1]
        if starts[leader] <= middle <= ends[leader]:
            followers[span] = leader
    return followers
