"""The dependency graph of a trace, and what is read from it: slack, savings and re-timing."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

from agenttop.analysis.timing.bypasses import find_bypasses
from agenttop.analysis.timing.links import Work
from agenttop.analysis.timing.timeline import Timeline
from agenttop.analysis.timing.wiring import NO_WAITER, Wiring, end_node, start_node

if TYPE_CHECKING:
    import networkx as nx


class Dag:
    """The nodes are those of `analysis.timing.wiring`, and `nodes` is their topological order.

    The edges are kept in lists, which the passes below read. `graph` is the same DAG in networkx, built on first use:
    on a large trace it takes as much memory as all the spans.
    """

    def __init__(self, timeline: Timeline, work: Work) -> None:
        self._wiring = wiring = Wiring(timeline, work)
        self.nodes, self.lags, self.on_path, self.watchers = wiring.nodes, wiring.lags, wiring.on_path, wiring.watchers
        # When each node happened, with spans clipped to what was waited for.
        self.times = [0] * len(wiring.lags)
        self.times[0::2], self.times[1::2] = wiring.starts, wiring.ends
        self._root = timeline.root

    @cached_property
    def graph(self) -> "nx.DiGraph[int]":
        """Each edge has a `lag` in nanoseconds."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_weighted_edges_from(self._edges(), weight="lag")
        return graph

    def path_ns(self, span: int) -> int:
        """How long the span and its descendants hold the critical path."""
        return self.times[2 * span + 1] - self.times[2 * span] if self.on_path[span] else 0

    def total_path_ns(self, spans: Iterable[int | None]) -> int:
        times, on_path = self.times, self.on_path
        return sum([times[2 * span + 1] - times[2 * span] for span in spans if span is not None and on_path[span]])

    def slack_ns(self, span: int) -> int | None:
        """How much later the span could end without delaying the trace. None if nothing waits for it."""
        return self._slacks[2 * span + 1]

    def saving_ns(self, span: int) -> int:
        """How much sooner the trace would end if the span were instant."""
        if not self.on_path[span]:
            return 0
        return min(self._bypasses[span][0], self.path_ns(span)) if span in self._bypasses else self.path_ns(span)

    def takes_over(self, span: int) -> int | None:
        """The span that would hold the path instead, when that limits the saving."""
        return self._bypasses[span][1] if self.saving_ns(span) < self.path_ns(span) else None

    def nothing_beside(self, spans: Iterable[int]) -> bool:
        """No awaited work runs beside any of these critical spans, so time cut from them is saved in full."""
        return self._bypasses.keys().isdisjoint(spans)

    def retimed_wall_ns(self, factors: Mapping[int, float]) -> float:
        """The wall time if the own time that leads up to each given node were multiplied by its factor."""
        sources, lags, recorded = self._wiring.sources, self.lags, self.times
        waiters, waiter_lags = self._wiring.waits.waiters, self._wiring.waits.lags
        section_of, borders = self._sections
        wall: float = recorded[end_node(self._root)] - recorded[start_node(self._root)]
        # Until its turn, a node holds the latest time that the spans it awaits allow.
        times = array("d", [-inf]) * len(lags)
        # Speeding up what is off the path changes nothing while the path beside it stays as it was.
        changed = {section_of[node] for node, factor in factors.items() if factor > 1 or self.on_path[node >> 1]}
        for section in sorted(changed):
            entry, *nodes = self.nodes[borders[section] : borders[section + 1] + 1]
            times[entry] = 0.0
            for node in nodes:
                source, lag = sources[node], lags[node]
                if lag >= 0:
                    time = times[source] + lag * factors.get(node, 1)
                else:
                    time = max(times[source] + lag, times[source - 1])
                if time > times[node]:
                    times[node] = time
                if (waiter := waiters[node]) != NO_WAITER:
                    lag = waiter_lags[node]
                    if (time := times[node] + (lag * factors.get(waiter, 1) if lag > 0 else lag)) > times[waiter]:
                        times[waiter] = time
            wall += times[nodes[-1]] - (recorded[nodes[-1]] - recorded[entry])
        return wall

    @cached_property
    def _sections(self) -> tuple[list[int], list[int]]:
        """Each node's section, and the positions in `nodes` between sections.

        Every way through the DAG passes the end of a critical span that has no way round. So a change only needs
        the stretch between two such ends to be re-timed.
        """
        on_path, bypasses = self.on_path, self._bypasses
        section_of, borders, section = [0] * len(self.lags), [0], 0
        for position, node in enumerate(self.nodes):
            section_of[node] = section
            if node & 1 and on_path[node >> 1] and node >> 1 not in bypasses:
                borders.append(position)
                section += 1
        return section_of, borders

    def _edges(self) -> Iterator[tuple[int, int, int]]:
        wiring, waits = self._wiring, self._wiring.waits
        for node in self.nodes[1:]:
            yield wiring.sources[node], node, self.lags[node]
            if self.lags[node] < 0:
                yield wiring.sources[node] - 1, node, 0
            if waits.waiters[node] != NO_WAITER:
                yield node, waits.waiters[node], waits.lags[node]

    @cached_property
    def _slacks(self) -> list[int | None]:
        sources, waiters, spares = self._wiring.sources, self._wiring.waits.waiters, self._wiring.waits.spares
        lags, times = self.lags, self.times
        slacks: list[int | None] = [None] * len(times)
        slacks[end_node(self._root)] = 0

        for node in reversed(self.nodes):
            slack = slacks[node]
            if (waiter := waiters[node]) != NO_WAITER and (theirs := slacks[waiter]) is not None:
                theirs += spares[node]
                if slack is None or theirs < slack:
                    slacks[node] = slack = theirs
            if slack is None:
                continue
            source = sources[node]
            if (known := slacks[source]) is None or slack < known:
                slacks[source] = slack
            if lags[node] < 0:
                slack += times[node] - times[source - 1]
                if (known := slacks[source - 1]) is None or slack < known:
                    slacks[source - 1] = slack
        return slacks

    @cached_property
    def _bypasses(self) -> dict[int, tuple[int, int]]:
        return find_bypasses(self._wiring, self.times, self._slacks)
