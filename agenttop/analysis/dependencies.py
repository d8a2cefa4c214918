"""What a span waited for and what waits for it, read from the DAG's networkx graph."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.wiring import end_node, is_end, span_of, start_node

if TYPE_CHECKING:
    import networkx as nx


class Dependencies(NamedTuple):
    """The first of each list is the one that matters most: the last to end, and the first to go on."""

    awaited: list[int]
    waiting: list[int]


def dependencies_of(dag: Dag, spans: tuple[int, ...], counts: Callable[[int], bool]) -> Dependencies:
    """For one span, or for several that ran in turn. An edge to a span that does not count is followed further."""
    graph, own = dag.graph, set(spans)

    def is_awaited(node: int) -> bool:
        return is_end(node) and span_of(node) not in own and counts(span_of(node))

    def is_waiting(node: int) -> bool:
        return span_of(node) not in own and counts(span_of(node))

    before = _nearest([start_node(spans[0]), end_node(spans[-1])], lambda node: _causes(graph, node), is_awaited)
    after = _nearest([end_node(spans[-1])], graph.successors, is_waiting)
    before.sort(key=lambda node: (-dag.times[node], not dag.on_path[span_of(node)]))
    after.sort(key=lambda node: (dag.times[node], not dag.on_path[span_of(node)]))
    return Dependencies([span_of(node) for node in before], list(dict.fromkeys(map(span_of, after))))


def _causes(graph: "nx.DiGraph[int]", node: int) -> list[int]:
    """A span that overlaps the next one has edges to it from both of its ends. Only the later one counts here."""
    sources = graph.pred[node]
    return [source for source in sources if is_end(source) or end_node(span_of(source)) not in sources]


def _nearest(
    origins: list[int], neighbours: Callable[[int], Iterable[int]], wanted: Callable[[int], bool]
) -> list[int]:
    """The first wanted node on each way from the origins."""
    found, seen, pending = list[int](), set(origins), list(origins)
    while pending:
        for node in neighbours(pending.pop()):
            if node not in seen:
                seen.add(node)
                (found if wanted(node) else pending).append(node)
    return found
