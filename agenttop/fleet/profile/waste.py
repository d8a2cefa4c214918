"""What the runs spend and need not: repeated calls, context sent again uncached, and results that swell prompts."""

from enum import StrEnum

from msgspec import Struct

from agenttop.analysis.cost.context import Turn, payload_size, turns_of
from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import AgentRun
from agenttop.fleet.profile.rows import Example
from agenttop.fleet.profile.tree import Node
from agenttop.model.total import Total
from agenttop.semantics.calls.payloads import unwrap_result
from agenttop.semantics.calls.records import ModelCall, ToolCall

# A result that adds fewer tokens than this to the prompt is not worth trimming.
_LEAST_SWELLING = 500
# No exporter cuts a result shorter than this.
_SHORTEST_CUT = 100


class WasteKind(StrEnum):
    REPEATED_CALL = "repeated_call"
    UNCACHED_CONTEXT = "uncached_context"
    LARGE_RESULT = "large_result"


class Waste(Struct):
    """One kind of waste, by one tool or model. `example` is its worst case."""

    kind: WasteKind
    name: str
    example: Example
    calls: int = 0
    runs: int = 0
    time_ns: int = 0
    tokens: Total = Total()
    usd: Total = Total()
    worst: float = 0
    last_run: int = -1

    @property
    def estimated(self) -> bool:
        return self.kind is not WasteKind.REPEATED_CALL


class WasteLedger:
    def __init__(self) -> None:
        # Of every step that was of no use: failed, repeated, or asking for such a one.
        self.useless_ns = 0
        self.useless_tokens = self.useless_usd = Total()
        self.looping_runs = 0
        # Runs whose tool arguments, or whose use of the cache, are not recorded.
        self.runs_without_arguments = self.runs_without_cache_counts = 0
        self._entries: dict[tuple[WasteKind, str], Waste] = {}

    def add(self, analysis: Analysis, run: int, nodes: list[Node]) -> None:
        trajectory = analysis.trajectory
        self.useless_ns += trajectory.wasted_ns
        self.useless_tokens += trajectory.wasted_tokens
        self.useless_usd += trajectory.wasted_usd
        self.looping_runs += trajectory.looping is True
        self.runs_without_arguments += trajectory.looping is None
        for agent_run in trajectory.agents:
            self._add_repeats(agent_run, analysis.costs, run, nodes)
        cache_known = any(call.usage.cached is not None for call in analysis.model_calls)
        self.runs_without_cache_counts += not cache_known and len(analysis.model_calls) > 1
        for agent in analysis.reading.agents:
            turns = list(turns_of(agent))
            self._add_swelling(turns, analysis.costs, run, nodes)
            for turn in turns if cache_known else ():
                if tokens := turn.resent_tokens:
                    entry = self._count(WasteKind.UNCACHED_CONTEXT, turn.call, run, nodes, tokens)
                    entry.tokens += Total(tokens, 1)
                    entry.usd += Total.of([turn.resent_usd(analysis.costs)])

    def entries(self) -> list[Waste]:
        """The dearest first."""
        return sorted(self._entries.values(), key=lambda entry: (-entry.usd.known, -entry.tokens.known, -entry.time_ns))

    def _add_repeats(self, agent: AgentRun, costs: Costs, run: int, nodes: list[Node]) -> None:
        """A repeat also pays for the model call that asked for it, if that led to nothing else."""
        if not (repeats := [step.call for step in agent.steps if step.same_as is not None]):
            return
        useless = {step.call.span: step.call for step in agent.steps if step.useful is False}
        for tool in repeats:
            if isinstance(tool, ToolCall):
                entry = self._count(WasteKind.REPEATED_CALL, tool, run, nodes, len(repeats))
                entry.time_ns += tool.duration_ns
                if tool.asked_by is not None and (asker := useless.pop(tool.asked_by, None)):
                    entry.time_ns += asker.duration_ns
                    entry.tokens += costs.tokens_of([asker.span])
                    entry.usd += costs.usd_of([asker.span])

    def _add_swelling(self, turns: list[Turn], costs: Costs, run: int, nodes: list[Node]) -> None:
        """A result is paid for by each later call, until the prompt shrinks. Going backwards keeps this linear."""
        carriers, usd_a_token, unpriced = 0, 0.0, 0
        for turn in reversed(turns):
            if (growth := turn.growth) is None or (turn.call.usage.input or 0) < (turn.previous.usage.input or 0):
                carriers, usd_a_token, unpriced = 0, 0.0, 0
                continue
            carriers += 1
            cost = costs.by_span.get(turn.call.span)
            if cost is None or cost.input_usd is None or not turn.call.usage.input:
                unpriced += 1
            else:
                usd_a_token += cost.input_usd / turn.call.usage.input
            for tool, tokens in _swollen_by(turn.tools, growth) if growth >= _LEAST_SWELLING else ():
                entry = self._count(WasteKind.LARGE_RESULT, tool, run, nodes, tokens * carriers)
                entry.tokens += Total(round(tokens * carriers), 1)
                entry.usd += Total(tokens * usd_a_token, carriers - unpriced, unpriced)

    def _count(self, kind: WasteKind, call: ModelCall | ToolCall, run: int, nodes: list[Node], weight: float) -> Waste:
        name = call.name if isinstance(call, ToolCall) and call.span is None else nodes[call.span or 0].name
        if (entry := self._entries.get((kind, name))) is None:
            entry = self._entries[kind, name] = Waste(kind, name, Example(run, call.span))
        entry.calls += 1
        entry.runs += entry.last_run != run
        entry.last_run = run
        if weight > entry.worst:
            entry.worst, entry.example = weight, Example(run, call.span)
        return entry


def _swollen_by(tools: list[ToolCall], growth: int) -> list[tuple[ToolCall, float]]:
    """Shares the prompt's growth among the results, by their size."""
    sizes = [payload_size(tool) for tool in tools]
    if not (total := sum(sizes)):
        return [(tools[0], growth)] if len({tool.name for tool in tools}) == 1 else []
    if total < growth and not any(map(_may_be_longer, tools, sizes)):
        growth = total  # A token is at least a character: the rest came from somewhere else.
    if growth < _LEAST_SWELLING:
        return []
    shares = ((tool, growth * size / total) for tool, size in zip(tools, sizes, strict=True))
    return [(tool, tokens) for tool, tokens in shares if tokens >= _LEAST_SWELLING]


def _may_be_longer(tool: ToolCall, size: int) -> bool:
    return size >= _SHORTEST_CUT and ((payload := unwrap_result(tool.result)) is None or payload.cut)
