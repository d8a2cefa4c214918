"""Merges the spans of all traces into one tree of operations: workflow, agent, then tool or model."""

import struct
from collections import Counter, defaultdict
from enum import IntEnum
from math import nan

from agenttop.analysis.result import Analysis
from agenttop.model.total import Total
from agenttop.model.tree import top_down
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.names import general_name, operation_name
from agenttop.semantics.attributes import recorded_size
from agenttop.semantics.calls.agents import UNNAMED
from agenttop.semantics.calls.records import ToolCall

_OTHERS = "(others)"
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


_CALL = struct.Struct(f"{len(Field)}d")


class Tally:
    """A `Total` that grows in place."""

    __slots__ = ("counted", "known", "missing")

    def __init__(self) -> None:
        self.known: float = 0
        self.counted = self.missing = 0

    def add(self, part: float | None) -> None:
        if part is None:
            self.missing += 1
        else:
            self.known += part
            self.counted += 1

    @property
    def total(self) -> Total:
        return Total(self.known, self.counted, self.missing)


class Node:
    """An operation at one place in the tree. Its figures leave out those of the nodes below it."""

    __slots__ = ("children", "depth", "errors", "kind", "log", "name", "parent", "payload", "phases", "tokens", "usd")

    def __init__(self, parent: "Node | None", name: str, kind: Kind) -> None:
        self.parent, self.name, self.kind = parent, name, kind
        self.depth: int = parent.depth + 1 if parent else 0
        self.children: dict[tuple[str, Kind], Node] = {}
        self.log = bytearray()
        self.phases: defaultdict[Phase, int] = defaultdict(int)
        self.tokens, self.usd, self.payload = Tally(), Tally(), Tally()
        self.errors = 0

    def column(self, field: Field) -> list[float]:
        return list(memoryview(self.log).cast("d")[field :: len(Field)])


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
        tokens, usd = self._bill(analysis, nodes, owners)
        starts, ends, origin = analysis.timeline.starts, analysis.timeline.ends, self._origin_ns
        unfinished = analysis.trace.unfinished
        for span, ns in critical.items():
            duration = nan if span in unfinished else ends[span] - starts[span]
            nodes[span].log += _CALL.pack(run, span, starts[span] - origin, duration, ns, tokens[span], usd[span])
        for span in analysis.reading.errors:
            nodes[span].errors += owners[span] == span and analysis.kind(span) is not Kind.TOOL
        self._add_calls(analysis, run, nodes)
        return nodes

    def _place(self, analysis: Analysis, run: int) -> tuple[list[Node], list[int]]:
        """Each span's node, and the span that stands for it there. Mere grouping spans count for the one above."""
        timeline, labels = analysis.timeline, analysis.reading.labels
        root, parents, subjects = timeline.root, timeline.parents, analysis.phase_map.subjects
        top = self._child(self.top, operation_name(analysis, root), analysis.kind(root))
        nodes, owners = [top] * len(parents), [root] * len(parents)
        spanless = {} if top.kind is Kind.AGENT else self._spanless_agents(analysis, run, top)
        calls = {call.span: call.request_model or call.model for call in analysis.model_calls}
        calls.update({tool.span: tool.name for tool in analysis.tool_calls if tool.span is not None})
        # The steps of a workflow are worth a row each; those of an agent are its plumbing.
        workflow = None if top.kind is Kind.AGENT or spanless else root
        for span in top_down(timeline.children)[1:]:
            parent, kind = parents[span], labels[span].kind
            if span in calls or _stands_alone(analysis, span, workflow):
                above = spanless.get(span, top) if nodes[parent] is top else nodes[parent]
                # Most calls have a name that needs no change, and a node already.
                node = above.children.get((calls.get(span) or "", kind))
                nodes[span], owners[span] = node or self._child(above, operation_name(analysis, span), kind), span
            else:
                source = subjects[span] if owners[subjects[span]] == subjects[span] != span else parent
                nodes[span], owners[span] = nodes[source], owners[source]
        return nodes, owners

    def _spanless_agents(self, analysis: Analysis, run: int, top: Node) -> dict[int | None, Node]:
        """A node for each agent that only its steps name, by the spans of those steps."""
        found: dict[int | None, Node] = {}
        for agent in analysis.reading.agents:
            if agent.span is None and agent.steps:
                first = agent.steps[0]
                if agent.name not in (UNNAMED, analysis.trace.spans[first.span or 0].origin.service):
                    node = self._child(top, general_name(agent.name, Kind.AGENT), Kind.AGENT)
                    duration = max(step.end_ns for step in agent.steps) - first.start_ns
                    node.log += _CALL.pack(
                        run, first.span or 0, first.start_ns - (self._origin_ns or 0), duration, 0, 0, 0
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
                name = _OTHERS
        if parent.depth >= _DEEPEST:
            parent = parent.parent or parent
        if len(self.nodes) >= _MOST_NODES and (name, kind) not in parent.children:
            parent = self.top
        if (name, kind) not in parent.children:
            parent.children[name, kind] = Node(parent, name, kind)
            self.nodes.append(parent.children[name, kind])
        return parent.children[name, kind]

    @staticmethod
    def _bill(analysis: Analysis, nodes: list[Node], owners: list[int]) -> tuple[list[float], list[float]]:
        """Returns the tokens and dollars of each span that stands for a node."""
        tokens, usd = [0.0] * len(owners), [0.0] * len(owners)
        for span, cost in analysis.costs.by_span.items():
            node, owner = nodes[span], owners[span]
            tokens[owner] += nan if cost.tokens is None else cost.tokens
            usd[owner] += nan if cost.usd is None else cost.usd
            node.tokens.add(cost.tokens)
            for part in cost.usd_parts:
                node.usd.add(part)
        return tokens, usd

    def _add_calls(self, analysis: Analysis, run: int, nodes: list[Node]) -> None:
        keys, spans = analysis.reading.keys, analysis.trace.spans
        for call in analysis.model_calls:
            present, attributes, size = keys[call.span], spans[call.span].attributes, 0
            for name in (present.input_messages[:1] or present.flat_input) + (
                present.output_messages[:1] or present.flat_output
            ):
                size += recorded_size(attributes.get(name))
            nodes[call.span].payload.add(size or None)
        for tool in analysis.tool_calls:
            node = self._spanless_tool(analysis, run, nodes, tool) if tool.span is None else nodes[tool.span]
            node.errors += tool.error is not None
            node.payload.add(recorded_size(tool.arguments) + recorded_size(tool.result) or None)

    def _spanless_tool(self, analysis: Analysis, run: int, nodes: list[Node], tool: ToolCall) -> Node:
        """Only the model's messages show it, so it counts as a call and its duration is unknown."""
        asker = analysis.timeline.root if tool.asked_by is None else tool.asked_by
        above = nodes[asker].parent if tool.asked_by is not None else nodes[asker]
        node = self._child(above or self.top, general_name(tool.name, Kind.TOOL), Kind.TOOL)
        node.log += _CALL.pack(run, asker, nan, nan, 0, 0, 0)
        return node


def _stands_alone(analysis: Analysis, span: int, workflow: int | None) -> bool:
    timeline, phase_map = analysis.timeline, analysis.phase_map
    if phase_map.subjects[span] != span or (span in timeline.untimed and span not in timeline.background):
        return False
    if phase_map.phase_of(span) is not Phase.UNACCOUNTED or analysis.kind(span) is Kind.AGENT:
        return True
    return span not in timeline.children or timeline.parents[span] == workflow
