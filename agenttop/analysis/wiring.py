"""From a timeline to the edges of its DAG, and to the critical path.

Span `s` is two nodes: its start, `2 * s`, and its end, `2 * s + 1`. An edge's lag is the time that must pass between
its nodes. The hot loops here and in `analysis.dag` write that arithmetic out, since calls would double their time.
"""

from bisect import bisect_left

from agenttop.analysis.links import Work, find_followers, find_watchers, links_before
from agenttop.analysis.timeline import Timeline
from agenttop.semantics.reading import ROUNDING_NS

_BRIEF = 10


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

    def __init__(self, timeline: Timeline, work: Work) -> None:
        self._timeline, self._work = timeline, work
        self.starts, self.ends = list(timeline.starts), list(timeline.ends)
        self.on_path = [False] * len(self.starts)
        self.on_path[timeline.root] = True
        # A topological order in which a span's two nodes enclose those of its descendants.
        self.nodes: list[int] = []
        # The edge that decided when each node happened. Its lag is own time, or negative for an overlap.
        self.sources = [start_node(timeline.root)] * (2 * len(self.starts))
        self.lags = [0] * (2 * len(self.starts))
        # The source and lag of the other edges into a node.
        self.also_awaits: dict[int, list[tuple[int, int]]] = {}
        self.watchers: dict[int, int] = {}
        self._walk()

    def _walk(self) -> None:
        children, untimed = self._timeline.children, self._timeline.untimed
        nodes, sources, lags, starts, ends = self.nodes, self.sources, self.lags, self.starts, self.ends
        pending = [start_node(self._timeline.root)]
        while pending:
            node = pending.pop()
            nodes.append(node)
            if node & 1:
                continue
            span, end = node >> 1, node + 1
            if span in children and (timed := [child for child in children[span] if child not in untimed]):
                self._wire_children(span, timed)
                pending.append(end)
                pending += [2 * child for child in reversed(timed)]
            else:
                nodes.append(end)
                sources[end], lags[end] = node, ends[span] - starts[span]

    def _wire_children(self, parent: int, children: list[int]) -> None:
        starts, ends, on_path = self.starts, self.ends, self.on_path
        opened, closed = starts[parent], ends[parent]
        for child in children:
            if starts[child] >= opened:
                break
            starts[child], ends[child] = opened, max(ends[child], opened)
        instants = [*[starts[child] for child in children], closed]
        links = self._links(children, instants)

        instant, awaited = closed, set()
        while instant in links:
            link = links[instant]
            if ends[link] > instant:
                ends[link] = instant
            on_path[link] = on_path[parent]
            awaited.add(link)
            instant = starts[link]

        sources, lags = self.sources, self.lags
        for node, instant in zip([*[2 * child for child in children], end_node(parent)], instants, strict=True):
            if instant not in links:
                sources[node], lags[node] = 2 * parent, instant - opened
                continue
            link = links[instant]
            sources[node], lags[node] = 2 * link + 1, instant - ends[link]
            if ends[link] > instant:  # However fast the link became, this could not begin before it.
                self.also_awaits[node] = [(2 * link, 0)]
        if len(awaited) < len(children):
            self._await_the_rest(parent, children, instants, links, awaited)

    def _links(self, children: list[int], instants: list[int]) -> dict[int, int]:
        starts, ends = self.starts, self.ends
        links = links_before(set(instants), children, starts, ends)
        if len(children) == 1:
            return links
        watchers = find_followers(children, starts, ends, self._work) | find_watchers(
            children, starts, ends, self._work
        )
        self.watchers.update(watchers)
        for instant, link in links.items() if watchers else ():
            worker = watchers.get(link, link)
            if starts[worker] + ends[worker] <= 2 * instant:
                links[instant] = worker
        return links

    def _await_the_rest(
        self, parent: int, children: list[int], instants: list[int], links: dict[int, int], awaited: set[int]
    ) -> None:
        """A span that is nobody's link is awaited by the first sibling to start after it, or by its parent's end."""
        starts, ends, lags, last = self.starts, self.ends, self.lags, len(children)
        recognised = self._work.recognised
        # From each position on, the first child that the parent's end depends on, or else that end itself.
        next_awaited = list(range(last + 1))
        for position in reversed([position for position, child in enumerate(children) if child not in awaited]):
            child = children[position]
            if child not in awaited:
                end = ends[child]
                waiter = next_awaited[bisect_left(instants, end, position + 1, last)]
                spare = instants[waiter] - end
                # A brief unrecognised span long after anything it could have waited for, such as a log write, was set
                # off by the work beside it, and would come sooner if that did.
                incidental = child not in recognised and lags[2 * child] > _BRIEF * (end - starts[child]) > 0
                if (
                    incidental
                    or child in self.watchers
                    or (spare < 0 and -spare > min(ROUNDING_NS, (end - starts[child]) // 100))
                ):
                    next_awaited[position] = next_awaited[position + 1]
                    continue
                node = 2 * parent + 1 if waiter == last else 2 * children[waiter]
                # The waiter's own lag follows whichever of its predecessors ends last.
                self.also_awaits.setdefault(node, []).append((2 * child + 1, min(max(lags[node], 0), spare)))
            if starts[child] in links:
                awaited.add(links[starts[child]])
