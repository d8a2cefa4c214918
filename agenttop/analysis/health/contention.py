"""Contention for each shared resource, in one trace or many."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from agenttop.analysis.percentiles import percentile_ns
from agenttop.analysis.tally import SortedTimes, count_keys
from agenttop.semantics.calls.resources import ResourceKind, ResourceUse
from agenttop.semantics.reading import ROUNDING_NS


class Wait(Struct, frozen=True):
    total_ns: int
    p95_ns: int | None


class Conflict(Struct, frozen=True):
    key: str
    agents: tuple[str, str]


class Contention(Struct, frozen=True):
    """A figure is None when no span records it."""

    name: str
    kind: ResourceKind
    calls: int
    agents: list[str]
    # The most at once. A span arrives when it ends, so the calls of this instant cannot be seen.
    in_flight: int
    queue_depth: int | None
    # Counted from waits that overlap, so callers that were not traced are missing from it.
    queue_depth_inferred: bool
    queue_wait: Wait | None
    lock_wait: Wait | None
    # Writes that began while another agent was writing the same key.
    conflicts: int | None
    commonest_conflict: Conflict | None

    @property
    def waited_ns(self) -> int:
        return sum(wait.total_ns for wait in (self.queue_wait, self.lock_wait) if wait)

    @property
    def rank(self) -> tuple[int, int, int, str]:
        """Sorts the worst first."""
        return -(self.conflicts or 0), -self.waited_ns, -self.in_flight, self.name

    @property
    def recorded(self) -> bool:
        """Its spans say something of queues, locks or keys."""
        return any(each is not None for each in (self.queue_depth, self.queue_wait, self.lock_wait, self.conflicts))

    @property
    def contended(self) -> bool:
        return bool(self.waited_ns or self.conflicts or self.queue_depth)


class ResourceTally:
    def __init__(self) -> None:
        self.calls = 0
        self._name, self._kind = "", ResourceKind.TOOL
        self._starts, self._ends = SortedTimes(), SortedTimes()
        self._agents: Counter[str] = Counter()
        # By identity, the few uses that say anything of queues, locks or keys.
        self._described: dict[int, ResourceUse] = {}

    def count(self, uses: Sequence[ResourceUse], sign: int) -> None:
        self._name, self._kind = uses[0].name, uses[0].kind
        self.calls += sign * len(uses)
        starts = []
        for use in uses:
            if use.queue_ns is None and use.lock_ns is None and use.queue_depth is None and use.key is None:
                starts.append(use.start_ns)
                continue
            starts.append(use.held_from_ns)
            if sign > 0:
                self._described[id(use)] = use
            else:
                del self._described[id(use)]
        self._starts.count(starts, sign)
        self._ends.count([use.end_ns for use in uses], sign)
        count_keys(self._agents, [use.agent for use in uses], sign)

    def summary(self) -> Contention:
        described = self._described.values()
        queued = [use for use in described if use.queue_ns is not None]
        depth = max([use.queue_depth for use in described if use.queue_depth is not None], default=None)
        inferred = depth is None and bool(queued)
        if inferred:
            served = [use.start_ns + (use.queue_ns or 0) for use in queued]
            depth = most_at_once([use.start_ns for use in queued], served)
        keyed = [use for use in described if use.key is not None]
        conflicts = _conflicts([use for use in keyed if use.writes])
        return Contention(
            self._name,
            self._kind,
            self.calls,
            sorted(self._agents),
            max(most_at_once(self._starts.ordered(), self._ends.ordered()), 1),
            depth,
            inferred,
            _wait([use.queue_ns or 0 for use in queued]),
            _wait([use.lock_ns for use in described if use.lock_ns is not None]),
            conflicts.total() if keyed else None,
            conflicts.most_common(1)[0][0] if conflicts else None,
        )


def _wait(waits: list[int]) -> Wait | None:
    return Wait(sum(waits), percentile_ns(sorted(waits), 0.95)) if waits else None


def most_at_once(starts: Sequence[float], ends: Sequence[float], touching_ns: int = ROUNDING_NS) -> int:
    """Stretches that overlap by no more than `touching_ns` only touch."""
    starts, ends, most = sorted(starts), sorted(ends), 0
    # If the end that lies `most` places back is still to come, more than `most` are running.
    for position, start in enumerate(starts):
        while most <= position and ends[position - most] - start > touching_ns:
            most += 1
    return most


def _conflicts(writes: list[ResourceUse]) -> Counter[Conflict]:
    conflicts: Counter[Conflict] = Counter()
    # For each key, the two writes by different agents that end last.
    holders: dict[str | None, list[ResourceUse]] = {}
    for write in sorted(writes, key=lambda use: use.held_from_ns):
        latest = holders.get(write.key, [])
        rivals = [other for other in latest if other.actor != write.actor]
        if rivals and rivals[0].end_ns > write.held_from_ns + ROUNDING_NS:
            first, second = sorted((rivals[0].agent, write.agent))
            conflicts[Conflict(write.key or "", (first, second))] += 1
        own = max([write, *(other for other in latest if other.actor == write.actor)], key=lambda use: use.end_ns)
        holders[write.key] = sorted([own, *rivals], key=lambda use: -use.end_ns)[:2]
    return conflicts
