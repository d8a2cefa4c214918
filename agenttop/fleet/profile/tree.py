"""Merges the spans of all traces into one tree of operations: workflow, agent, then tool or model."""

from array import array
from collections import Counter, defaultdict
from enum import IntEnum
from math import nan

from agenttop.analysis.context import payload_size
from agenttop.analysis.result import Analysis
from agenttop.fleet.profile.names import general_name, operation_name
from agenttop.model.total import Total
from agenttop.model.tree import top_down
from agenttop.model.vocabulary import Kind, Phase
from agenttop.semantics.agents import UNNAMED
from agenttop.semantics.attributes import as_text
from agenttop.semantics.calls import ToolCall

OTHERS = "(others)"
_MOST_NAMES_OF_A_KIND = 500
_MOST_NODES = 5000
_DEEPEST = 8


class Field(IntEnum):
    """The numbers kept of each call. NaN is unknown."""

    RUN = 0
    SPAN = 1
    # After the start of the first trace that was read: an epoch time would not fit a float.
    START = 2
    DURATION = 3
    CRITICAL = 4
    TOKENS = 5
    USD = 6


class Node:
    """An operation at one place in the tree. Its figures leave out those of the nodes below it."""

    __slots__ = ("children", "depth", "errors", "kind", "log", "name", "parent", "payload", "phases", "tokens", "usd")

    def __init__(self, parent: "Node | None", name: str, kind: Kind) -> None:
        self.parent, self.name, self.kind = parent, name, kind
        self.depth: int = parent.depth + 1 if parent else 0
        self.children: dict[tuple[str, Kind], Node] = {}
        self.log = array("d")
        self.phases: defaultdict[Phase, int] = defaultdict(int)
        self.tokens = self.usd = Total()
        self.errors = 0
        # The characters recorded, and the calls that recorded any.
        self.payload = [0, 0]

    def column(self, field: Field) -> "array[float]":
        return self.log[field :: len(Field)]

    def add_payload(self, size: int) -> None:
        if size:
            self.payload[0] += size
            self.payload[1] += 1


class OperationTree:
    def __init__(self) -> None:
        self.top = Node(None, "", Kind.WORKFLOW)
        # Each after its parent.
        self.nodes: list[Node] = []
        self._names: set[tuple[str, Kind]] = set()
        self._kind_counts: Counter[Kind] = Counter()
        self._origin_ns: int | None = None

    def add(self, analysis: Analysis, run: int) -> list[Node]:
        """Returns the node that each span counts for."""
        if self._origin_ns is None:
            self._origin_ns = analysis.start_ns
        nodes, owners = self._place(analysis, run)
        critical = dict.fromkeys(owners, 0)
        for segment in analysis.path:
            owner, ns = owners[segment.span], segment.end_ns - segment.start_ns
            critical[owner] += ns
            nodes[owner].phases[segment.phase] += ns
        bills = self._bill(analysis, nodes, owners)
        starts, ends, origin = analysis.timeline.starts, analysis.timeline.ends, self._origin_ns
        unfinished = analysis.trace.unfinished
        for span, ns in critical.items():
            duration = nan if span in unfinished else ends[span] - starts[span]
            tokens, usd = bills.get(span, (0, 0))
            nodes[span].log.fromlist([run, span, starts[span] - origin, duration, ns, tokens, usd])
        for span in analysis.reading.errors:
            nodes[span].errors += owners[span] == span and span not in analysis.tool_call_at
        self._add_calls(analysis, run, nodes)
        return nodes

    def _place(self, analysis: Analysis, run: int) -> tuple[list[Node], list[int]]:
        """Each span's node, and the span that stands for it there. Mere grouping spans count for the one above."""
        timeline, phase_map, labels = analysis.timeline, analysis.phase_map, analysis.reading.labels
        root, parents, subjects = timeline.root, timeline.parents, phase_map.subjects
        top = self._child(self.top, operation_name(analysis, root), analysis.kind(root))
        nodes, owners = [top] * len(parents), [root] * len(parents)
        spanless = self._spanless_agents(analysis, run, top)
        tools, unaccounted = analysis.tool_call_at, Phase.UNACCOUNTED
        hollow = timeline.untimed - timeline.background
        for span in top_down(timeline.children)[1:]:
            parent, kind = parents[span], labels[span].kind
            if span in tools:
                stands_alone = True
            elif subjects[span] != span or span in hollow:
                stands_alone = False
                parent = subjects[span] if owners[subjects[span]] == subjects[span] != span else parent
            else:
                stands_alone = (
                    phase_map.phase_of(span) is not unaccounted
                    or kind is Kind.AGENT
                    or span not in timeline.children
                    or (parent == root and top.kind is not Kind.AGENT and not spanless)
                )
            if stands_alone:
                above = spanless.get(span, top) if nodes[parent] is top else nodes[parent]
                nodes[span], owners[span] = self._child(above, operation_name(analysis, span), kind), span
            else:
                nodes[span], owners[span] = nodes[parent], owners[parent]
        return nodes, owners

    def _spanless_agents(self, analysis: Analysis, run: int, top: Node) -> dict[int | None, Node]:
        """A node for each agent that only its steps name, by the spans of those steps."""
        found: dict[int | None, Node] = {}
        for agent in analysis.reading.agents:
            if agent.span is None and agent.steps and top.kind is not Kind.AGENT:
                first = agent.steps[0]
                if agent.name not in (UNNAMED, analysis.trace.spans[first.span or 0].origin.service):
                    node = self._child(top, general_name(agent.name, Kind.AGENT), Kind.AGENT)
                    duration = max(step.end_ns for step in agent.steps) - first.start_ns
                    node.log.fromlist(
                        [run, first.span or 0, first.start_ns - (self._origin_ns or 0), duration, 0, 0, 0]
                    )
                    found.update((step.span, node) for step in agent.steps)
        return found

    def _child(self, parent: Node, name: str, kind: Kind) -> Node:
        if (node := parent.children.get((name, kind))) is not None:
            return node
        if (name, kind) not in self._names:
            if self._kind_counts[kind] < _MOST_NAMES_OF_A_KIND:
                self._names.add((name, kind))
                self._kind_counts[kind] += 1
            else:
                name = OTHERS
        if parent.depth >= _DEEPEST:
            parent = parent.parent or parent
        if len(self.nodes) >= _MOST_NODES and (name, kind) not in parent.children:
            parent = self.top
        if (name, kind) not in parent.children:
            parent.children[name, kind] = Node(parent, name, kind)
            self.nodes.append(parent.children[name, kind])
        return parent.children[name, kind]

    @staticmethod
    def _bill(analysis: Analysis, nodes: list[Node], owners: list[int]) -> dict[int, tuple[float, float]]:
        bills: dict[int, tuple[float, float]] = {}
        for span, cost in analysis.costs.by_span.items():
            node = nodes[span]
            node.tokens += Total(missing=1) if cost.tokens is None else Total(cost.tokens, 1)
            node.usd += Total.of(cost.usd_parts) if cost.usd is None else Total(cost.usd, 1)
            tokens, usd = bills.get(owners[span], (0, 0))
            bills[owners[span]] = (
                nan if cost.tokens is None else tokens + cost.tokens,
                nan if cost.usd is None else usd + cost.usd,
            )
        return bills

    def _add_calls(self, analysis: Analysis, run: int, nodes: list[Node]) -> None:
        for call in analysis.model_calls:
            nodes[call.span].add_payload(_message_size(analysis, call.span))
        for tool in analysis.tool_calls:
            node = self._spanless_tool(analysis, run, nodes, tool) if tool.span is None else nodes[tool.span]
            node.errors += tool.error is not None
            node.add_payload(payload_size(tool) + (0 if tool.arguments is None else len(as_text(tool.arguments))))

    def _spanless_tool(self, analysis: Analysis, run: int, nodes: list[Node], tool: ToolCall) -> Node:
        """Only the model's messages show it, so it counts as a call and its duration is unknown."""
        asker = analysis.timeline.root if tool.asked_by is None else tool.asked_by
        above = nodes[asker].parent if tool.asked_by is not None else nodes[asker]
        node = self._child(above or self.top, general_name(tool.name, Kind.TOOL), Kind.TOOL)
        node.log.fromlist([run, asker, nan, nan, 0, 0, 0])
        return node


def _message_size(analysis: Analysis, span: int) -> int:
    keys, attributes = analysis.reading.keys[span], analysis.trace.spans[span].attributes
    names = (*(keys.input_messages[:1] or keys.flat_input), *(keys.output_messages[:1] or keys.flat_output))
    return sum([len(as_text(attributes[name])) for name in names if attributes.get(name) is not None])
