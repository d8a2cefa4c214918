"""From a timeline to the edges of its DAG, and to the critical path.

Each span is two nodes, its start and its end. An edge's lag is the time that must pass between its nodes.
"""

from bisect import bisect_left
from collections.abc import Container

from agenttop.analysis.links import find_watchers, links_before
from agenttop.analysis.timeline import Timeline
from agenttop.semantics.reading import ROUNDING_NS


def start_node(span: int) -> int:
    return 2 * span


def end_node(span: int) -> int:
    return 2 * span + 1


def span_of(node: int) -> int:
    return node >> 1


def is_end(node: int) -> bool:
    return bool(node & 1)


class Wiring:
    """One walk of the tree, parents first, which clips each link to the instant at which it was needed."""

    def __init__(self, timeline: Timeline, holds_model: Container[int]) -> None:
        self._timeline, self._holds_model = timeline, holds_model
        self.starts, self.ends = list(timeline.starts), list(timeline.ends)
        self.on_path = [False] * len(self.starts)
        self.on_path[timeline.root] = True
        # A topological order in which a span's two nodes enclose those of its descendants.
        self.nodes: list[int] = []
        self.edges: list[tuple[int, int, int]] = []
        # For each node, the stretch of own time that leads up to it.
        self.leads = [0] * (2 * len(self.starts))
        self.watchers: dict[int, int] = {}
        self._walk()

    def _walk(self) -> None:
        children, untimed, nodes = self._timeline.children, self._timeline.untimed, self.nodes
        pending = [start_node(self._timeline.root)]
        while pending:
            node = pending.pop()
            nodes.append(node)
            if node & 1:
                continue
            span = node >> 1
            if span in children and (timed := [child for child in children[span] if child not in untimed]):
                self._wire_children(span, timed)
                pending.append(node + 1)
                pending += [2 * child for child in reversed(timed)]
            else:
                nodes.append(node + 1)
                self.leads[node + 1] = lead = self.ends[span] - self.starts[span]
                self.edges.append((node, node + 1, lead))

    def _wire_children(self, parent: int, children: list[int]) -> None:
        starts, ends = self.starts, self.ends
        opened, closed = starts[parent], ends[parent]
        for child in children:
            if starts[child] >= opened:
                break
            starts[child], ends[child] = opened, max(ends[child], opened)
        links = links_before({closed, *[starts[child] for child in children]}, children, starts, ends)
        if watchers := find_watchers(children, starts, ends, self._holds_model):
            self.watchers.update(watchers)
            for instant, link in links.items():
                worker = watchers.get(link, link)
                if starts[worker] + ends[worker] <= 2 * instant:
                    links[instant] = worker

        instant, awaited = closed, set()
        while instant in links:
            link = links[instant]
            ends[link] = min(ends[link], instant)
            self.on_path[link] = self.on_path[parent]
            awaited.add(link)
            instant = starts[link]

        self._wait(parent, end_node(parent), closed, links.get(closed))
        for child in children:
            self._wait(parent, 2 * child, starts[child], links.get(starts[child]))
        if len(awaited) < len(children):
            self._await_the_rest(parent, children, links, awaited)

    def _wait(self, parent: int, node: int, instant: int, link: int | None) -> None:
        if link is None:
            self.leads[node] = lag = instant - self.starts[parent]
            self.edges.append((2 * parent, node, lag))
            return
        lag = instant - self.ends[link]
        self.edges.append((2 * link + 1, node, lag))
        if lag >= 0:
            self.leads[node] = lag
        else:  # It overlaps its link. However fast the link became, it could not begin before it.
            self.edges.append((2 * link, node, 0))

    def _await_the_rest(self, parent: int, children: list[int], links: dict[int, int], awaited: set[int]) -> None:
        """A span that is nobody's link is awaited by the first sibling to start after it, or by its parent's end."""
        starts, ends, closed = self.starts, self.ends, self.ends[parent]
        child_starts = [starts[child] for child in children]
        # From each position on, the first child that the parent's end depends on.
        next_awaited: list[int | None] = [None] * (len(children) + 1)
        for position in reversed(range(len(children))):
            child = children[position]
            if child not in awaited and child not in self.watchers:
                end = ends[child]
                waiter = next_awaited[bisect_left(child_starts, end, position + 1)]
                node, instant = (2 * parent + 1, closed) if waiter is None else (2 * waiter, starts[waiter])
                if end - instant <= min(ROUNDING_NS, (end - starts[child]) // 100):
                    # The waiter's lead follows whichever of its predecessors ends last.
                    self.edges.append((2 * child + 1, node, min(self.leads[node], instant - end)))
                    awaited.add(child)
            if child in awaited:
                next_awaited[position] = child
                if starts[child] in links:
                    awaited.add(links[starts[child]])
            else:
                next_awaited[position] = next_awaited[position + 1]
