"""What a run spends and need not: repeated calls, context sent again uncached, large results, and tools run in turn."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.cost.context import Turn, payload_size, turns_of
from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import AgentRun, covered_ns
from agenttop.model.total import Total, sum_totals
from agenttop.runs.operations import Placement
from agenttop.runs.summary import RunWaste, ToolBatches, WasteKind
from agenttop.semantics.calls.payloads import unwrap_result
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# A batch that gains less than this share of what running at once would gain is serialised.
LEAST_OVERLAP = 0.1
# A result that adds fewer tokens than this to the prompt is not worth trimming.
_LEAST_SWELLING = 500
# No exporter cuts a result shorter than this.
_SHORTEST_CUT = 100


class _Case(Struct, frozen=True, gc=False):
    """What one call wasted."""

    kind: WasteKind
    call: ModelCall | ToolCall
    weight: float
    tokens: Total
    usd: Total
    time_ns: int = 0


def find_waste(analysis: Analysis, placement: Placement) -> tuple[RunWaste, ...]:
    by_culprit: dict[tuple[WasteKind, str], list[_Case]] = {}
    for case in _cases(analysis):
        call = case.call
        name = (
            call.name if isinstance(call, ToolCall) and call.span is None else placement.positions[call.span or 0].name
        )
        by_culprit.setdefault((case.kind, name), []).append(case)
    return tuple(_summed(kind, name, cases) for (kind, name), cases in by_culprit.items())


def _summed(kind: WasteKind, name: str, cases: list[_Case]) -> RunWaste:
    if len(cases) == 1:
        worst, time_ns, tokens, usd = cases[0], cases[0].time_ns, cases[0].tokens, cases[0].usd
    else:
        worst, time_ns = max(cases, key=lambda case: case.weight), sum(case.time_ns for case in cases)
        tokens, usd = sum_totals([case.tokens for case in cases]), sum_totals([case.usd for case in cases])
    return RunWaste(kind, name, worst.call.span, worst.weight, len(cases), time_ns, tokens, usd)


def _cases(analysis: Analysis) -> Iterator[_Case]:
    costs = analysis.costs
    for agent_run in analysis.trajectory.agents:
        if repeats := [step.call for step in agent_run.steps if step.same_as is not None]:
            yield from _repeats(agent_run, repeats, costs)
    for agent in analysis.reading.agents:
        turns = list(turns_of(agent))
        yield from _large_results(turns, costs)
        for turn in turns:
            if turn.call.usage.cached is not None and (tokens := turn.resent_tokens):
                usd = Total.of([turn.resent_usd(costs)])
                yield _Case(WasteKind.UNCACHED_CONTEXT, turn.call, tokens, Total(tokens, 1), usd)


def _repeats(agent: AgentRun, repeats: list[ModelCall | ToolCall], costs: Costs) -> Iterator[_Case]:
    """A repeat also pays for the model call that asked for it, if that led to nothing else."""
    useless = {step.call.span: step.call for step in agent.steps if step.useful is False}
    for tool in repeats:
        if isinstance(tool, ToolCall):
            asker = None if tool.asked_by is None else useless.pop(tool.asked_by, None)
            paid, time_ns = ([asker.span], asker.duration_ns) if asker else ([], 0)
            tokens, usd = costs.tokens_of(paid), costs.usd_of(paid)
            yield _Case(WasteKind.REPEATED_CALL, tool, len(repeats), tokens, usd, time_ns + tool.duration_ns)


def _large_results(turns: list[Turn], costs: Costs) -> Iterator[_Case]:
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
            usd = Total(tokens * usd_a_token, carriers - unpriced, unpriced)
            yield _Case(WasteKind.LARGE_RESULT, tool, tokens * carriers, Total(round(tokens * carriers), 1), usd)


def _swollen_by(tools: list[ToolCall], growth: int) -> list[tuple[ToolCall, float]]:
    """Shares the prompt's growth among the results, by their size."""
    sizes = list(map(payload_size, tools))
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


def tool_batches(reading: Reading) -> ToolBatches | None:
    """How far the tools that a model asks for together really run together. None when it never does."""
    count = serialised = work_ns = elapsed_ns = ideal_ns = 0
    worst, gain_ns = None, -1
    for batch in _batches(reading.agents):
        work = ideal = 0
        for tool in batch:
            work += (duration := tool.end_ns - tool.start_ns)
            if duration > ideal:
                ideal = duration
        if work == ideal:
            continue
        elapsed = covered_ns(batch)
        count += 1
        serialised += work - elapsed < LEAST_OVERLAP * (work - ideal)
        work_ns, elapsed_ns, ideal_ns = work_ns + work, elapsed_ns + elapsed, ideal_ns + ideal
        if elapsed - ideal > gain_ns:
            worst, gain_ns = batch[0].span, elapsed - ideal
    return ToolBatches(count, serialised, work_ns, elapsed_ns, ideal_ns, worst, gain_ns) if count else None


def _batches(agents: list[Agent]) -> list[list[ToolCall]]:
    batches: list[list[ToolCall]] = []
    for agent in agents:
        batch: list[ToolCall] | None = None
        for step in agent.steps:
            if type(step) is not ToolCall:
                batches.append(batch := [])
            elif batch is not None and step.span is not None:
                batch.append(step)
    return batches
