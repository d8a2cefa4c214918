"""From a timeline to the edges of its DAG, and to the critical path.

Span `s` is two nodes: its start, `2 * s`, and its end, `2 * s + 1`. An edge's lag is the time that must pass between
its nodes. The hot loops here and in `dag` write that arithmetic out, since calls would double their time.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from typing import TypeAlias

from msgspec import Struct

from agenttop.analysis.timing.links import NO_LINK, Work, find_followers, find_watchers, links_before
from agenttop.analysis.timing.timeline import Timeline
from agenttop.semantics.reading import ROUNDING_NS

NO_WAITER = -1
_BRIEF = 10
_NEARBY = 8

# The nodes, instants and links of one parent's children, and whether each child is awaited.
_Siblings: TypeAlias = tuple[list[int], list[int], list[int], list[bool]]


def start_node(span: int) -> int:
    return 2 * span


def end_node(span: int) -> int:
    return 2 * span + 1


def span_of(node: int) -> int:
    return node >> 1


def is_end(node: int) -> bool:
    return bool(node & 1)


class Waits(Struct, frozen=True):
    """By node: the edge from the end of a span that is nobody's link to the node that awaited it."""

    waiters: list[int]
    lags: list[int]
    # How early that end was.
    spares: list[int]


class Wiring:
    """One walk of the tree, parents first, which clips each link to the instant at which it was needed."""

    def __init__(self, timeline: Timeline, work: Work) -> None:
        self._timeline, self._work = timeline, work
        self.starts, self.ends = list(timeline.starts), list(timeline.ends)
        self.on_path = [False] * len(self.starts)
        self.on_path[timeline.root] = True
        # A topological order in which a span's two nodes enclose those of its descendants.
        self.nodes: list[int] = []
        size = 2 * len(self.starts)
        # The edge that decided when each node happened. Its lag is own time, or negative for an overlap with a link.
        # Then the link's start has an edge to the node too, with no lag: however fast the link, it had to begin first.
        self.sources, self.lags = [start_node(timeline.root)] * size, [0] * size
        self.watchers: dict[int, int] = {}
        self._unawaited: list[_Siblings] = []
        self._walk()

    @cached_property
    def waits(self) -> Waits:
        """The critical path does not need them."""
        size = len(self.lags)
        waits = Waits([NO_WAITER] * size, [0] * size, [0] * size)
        for nodes, instants, links, awaited in self._unawaited:
            self._await_the_rest(waits, nodes, instants, links, awaited.copy())
        return waits

    def _walk(self) -> None:
        children, untimed = self._timeline.children, self._timeline.untimed
        nodes, sources, lags, starts, ends = self.nodes, self.sources, self.lags, self.starts, self.ends
        # For each open span, its end and the children that are still to be walked. The root has no parent.
        pending: list[tuple[int | None, Iterator[int]]] = [(None, iter((self._timeline.root,)))]
        while pending:
            parent_end, siblings = pending[-1]
            for span in siblings:
                nodes.append(node := 2 * span)
                end = node + 1
                if span in children and (timed := list(filterfalse(untimed.__contains__, children[span]))):
                    self._wire_children(span, timed)
                    pending.append((end, iter(timed)))
                    break
                nodes.append(end)
                sources[end], lags[end] = node, ends[span] - starts[span]
            else:
                pending.pop()
                if parent_end is not None:
                    nodes.append(parent_end)

    def _wire_children(self, parent: int, children: list[int]) -> None:
        """Lists here run parallel to `children`, with one more entry for the parent's end. Links are positions."""
        starts, ends, on_path = self.starts, self.ends, self.on_path
        opened = starts[parent]
        for child in children:
            if starts[child] >= opened:
                break
            starts[child], ends[child] = opened, max(ends[child], opened)
        instants = [*map(starts.__getitem__, children), ends[parent]]
        links = self._links(children, instants)

        position, awaited, critical = len(children), [False] * len(children), on_path[parent]
        while (link := links[position]) != NO_LINK:
            child = children[link]
            if ends[child] > instants[position]:
                ends[child] = instants[position]
            on_path[child], awaited[link], position = critical, True, link

        sources, lags = self.sources, self.lags
        nodes = [*[2 * child for child in children], end_node(parent)]
        for node, instant, link in zip(nodes, instants, links, strict=True):
            if link == NO_LINK:
                sources[node], lags[node] = 2 * parent, instant - opened
            else:
                sources[node], lags[node] = nodes[link] + 1, instant - ends[children[link]]
        if not all(awaited):
            self._unawaited.append((nodes, instants, links, awaited))

    def _links(self, children: list[int], instants: list[int]) -> list[int]:
        starts, ends, work = self.starts, self.ends, self._work
        links = links_before(instants, instants, [*map(ends.__getitem__, children)])
        if len(children) == 1:
            return links
        if watchers := find_followers(children, starts, ends, work) | find_watchers(children, starts, ends, work):
            self.watchers.update(watchers)
            for position, link in enumerate(links):
                worker = None if link == NO_LINK else watchers.get(children[link])
                if worker is not None and starts[worker] + ends[worker] <= 2 * instants[position]:
                    links[position] = bisect_left(children, worker)
        return links

    def _await_the_rest(
        self, waits: Waits, nodes: list[int], instants: list[int], links: list[int], awaited: list[bool]
    ) -> None:
        """A span that is nobody's link is awaited by the first sibling to start after it, or by its parent's end."""
        ends, lags, last = self.ends, self.lags, len(awaited)
        recognised, watchers = self._work.recognised, self.watchers
        waiters, waiter_lags, spares = waits.waiters, waits.lags, waits.spares
        # From each position on, the first child that the parent's end depends on, or else that end itself.
        next_awaited = list(range(last + 1))
        for position in reversed([position for position in range(last) if not awaited[position]]):
            if not awaited[position]:
                node = nodes[position]
                child, start, end = node >> 1, instants[position], ends[node >> 1]
                # The next to start is nearly always close by, and a search of all siblings would read far memory.
                near = position + _NEARBY
                stop = near if near < last and instants[near] >= end else last
                waiter = next_awaited[bisect_left(instants, end, position + 1, stop)]
                spare = instants[waiter] - end
                # A brief unrecognised span long after anything it could have waited for, such as a log write, was set
                # off by the work beside it, and would come sooner if that did.
                incidental = child not in recognised and lags[node] > _BRIEF * (end - start) > 0
                if incidental or child in watchers or (spare < 0 and -spare > min(ROUNDING_NS, (end - start) // 100)):
                    next_awaited[position] = next_awaited[position + 1]
                    continue
                # The waiter's own lag follows whichever of its predecessors ends last.
                lag = lags[nodes[waiter]] if lags[nodes[waiter]] > 0 else 0
                if spare < lag:
                    lag = spare
                node += 1
                waiters[node], waiter_lags[node], spares[node] = nodes[waiter], lag, spare - lag
            if links[position] != NO_LINK:
                awaited[links[position]] = True
