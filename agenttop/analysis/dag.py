"""The dependency graph of a trace, and what is read from it: slack, savings and re-timing."""

from collections.abc import Container, Mapping
from functools import cached_property
from heapq import heappop, heappush

import networkx as nx

from agenttop.analysis.timeline import Timeline
from agenttop.analysis.wiring import Wiring, end_node, is_end, span_of, start_node


class Dag:
    """`graph` has the nodes that `analysis.wiring` names, in topological order, and a `lag` in ns on each edge."""

    def __init__(self, timeline: Timeline, holds_model: Container[int]) -> None:
        wiring = Wiring(timeline, holds_model)
        self.graph: nx.DiGraph[int] = nx.DiGraph()
        self.graph.add_nodes_from(wiring.nodes)
        add_edge = self.graph.add_edge
        for source, target, lag in wiring.edges:
            add_edge(source, target, lag=lag)
        self.on_path, self.leads, self.watchers = wiring.on_path, wiring.leads, wiring.watchers
        # When each node happened, with spans clipped to what was waited for.
        self.times = [0] * len(wiring.leads)
        self.times[0::2], self.times[1::2] = wiring.starts, wiring.ends
        self._root, self._parents = timeline.root, timeline.parents

    def owner(self, node: int) -> int:
        """The span whose own time leads up to a node."""
        return node >> 1 if node & 1 else self._parents[node >> 1]

    def path_ns(self, span: int) -> int:
        """How long the span and its descendants hold the critical path."""
        return self.times[2 * span + 1] - self.times[2 * span] if self.on_path[span] else 0

    def slack_ns(self, span: int) -> int | None:
        """How much later the span could end without delaying the trace. None if nothing waits for it."""
        latest = self._latest[2 * span + 1]
        return None if latest is None else latest - self.times[2 * span + 1]

    def saving_ns(self, span: int) -> int:
        """How much sooner the trace would end if the span were instant."""
        if not self.on_path[span]:
            return 0
        return self._bypasses[span][0] if span in self._bypasses else self.path_ns(span)

    def takes_over(self, span: int) -> int | None:
        """The span that would hold the path instead, when that limits the saving."""
        return self._bypasses[span][1] if self.on_path[span] and span in self._bypasses else None

    def retimed_wall_ns(self, factors: Mapping[int, float]) -> float:
        """The wall time if the lead of each given node were multiplied by its factor. Other lags are kept."""
        never = float("-inf")
        times = [never] * len(self.times)
        times[start_node(self._root)] = 0
        for source, target, lag in self._edges:
            time = times[source] + (lag * factors[target] if lag > 0 and target in factors else lag)
            if time > times[target]:
                times[target] = time
        return times[end_node(self._root)]

    @cached_property
    def _edges(self) -> list[tuple[int, int, int]]:
        """By source, in topological order. Walking this is several times faster than walking the graph's dicts."""
        return [
            (source, target, edge["lag"])
            for source, targets in self.graph.adjacency()
            for target, edge in targets.items()
        ]

    @cached_property
    def _latest(self) -> list[int | None]:
        """The latest that each node could happen."""
        latest: list[int | None] = [None] * len(self.times)
        latest[end_node(self._root)] = self.times[end_node(self._root)]
        for source, target, lag in reversed(self._edges):
            if (limit := latest[target]) is not None:
                known = latest[source]
                if known is None or limit - lag < known:
                    latest[source] = limit - lag
        return latest

    @cached_property
    def _bypasses(self) -> dict[int, tuple[int, int]]:
        """The critical spans whose saving is less than their length, each with that saving and the span to blame.

        A way round a span has one edge that jumps over the span's end in the topological order. So the least
        spare time among those edges is the most that can be saved, and one sweep finds it for every span.
        """
        latest, times = self._latest, self.times
        positions = [0] * len(times)
        for position, node in enumerate(self.graph):
            positions[node] = position
        jumping: list[tuple[int, int, int]] = []
        bypasses = {}
        for position, (node, targets) in enumerate(self.graph.adjacency()):
            if is_end(node) and self.on_path[span := span_of(node)]:
                while jumping and jumping[0][1] <= position:
                    heappop(jumping)
                if jumping and jumping[0][0] < self.path_ns(span):
                    bypasses[span] = (jumping[0][0], jumping[0][2])
            for target, edge in targets.items():
                if positions[target] > position + 1 and (limit := latest[target]) is not None:
                    rival = span_of(node if is_end(node) and not self.on_path[span_of(node)] else target)
                    heappush(jumping, (limit - edge["lag"] - times[node], positions[target], rival))
        return bypasses
