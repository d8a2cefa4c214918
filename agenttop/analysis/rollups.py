"""Time, tokens and dollars summed per phase and per agent."""

from collections import defaultdict

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.timing.path import Gap, Segment
from agenttop.analysis.timing.phases import input_phase
from agenttop.model.total import Total
from agenttop.model.vocabulary import MODEL_PHASES, Phase, Split
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading

_PHASES, _MEASURED, _NOTHING = tuple(Phase), Split.MEASURED, Total()


class PhaseTotal(Struct, frozen=True):
    """Tokens and dollars are those of every call, on the path or not."""

    phase: Phase
    critical_ns: int
    tokens: Total
    usd: Total
    # Some of its time rests on an estimated split.
    estimated: bool = False
    # Some of its time, or all, is inside calls that could not be split, and counts as `llm_unsplit`.
    partly_unsplit: bool = False


class AgentTotal(Struct, frozen=True):
    """An agent's own calls, over all of its runs in the trace, without those of its sub-agents."""

    name: str
    critical_ns: int
    model_calls: int
    tool_calls: int
    tokens: Total
    usd: Total


def phase_totals(
    path: list[Segment], reading: Reading, calls: list[ModelCall], costs: Costs
) -> dict[Phase, PhaseTotal]:
    """Every phase, by critical time, longest first."""
    critical = dict.fromkeys(_PHASES, 0)
    for segment in path:
        critical[segment.phase] += segment.end_ns - segment.start_ns
    tokens, usd = _bills_by_phase(reading, costs)
    guessed = {call.span: call for call in calls if call.split is not _MEASURED}
    estimated: set[Phase] = set()
    unsplit: set[Phase] = set()
    for segment in path if guessed else ():
        if segment.subject in guessed and segment.phase in MODEL_PHASES:
            if segment.phase is Phase.LLM_UNSPLIT:
                unsplit.update((input_phase(guessed[segment.subject]), Phase.DECODE))
            else:
                estimated.add(segment.phase)
    if reading.usage_totals or not reading.trace.unfinished.isdisjoint(guessed):
        unsplit.update((Phase.PREFILL, Phase.DECODE))
    return {
        phase: PhaseTotal(
            phase, critical[phase], _total(tokens, phase), _total(usd, phase), phase in estimated, phase in unsplit
        )
        for phase in sorted(critical, key=critical.__getitem__, reverse=True)
    }


def _total(parts: dict[Phase, list[float | None]], phase: Phase) -> Total:
    return Total.of(parts[phase]) if phase in parts else _NOTHING


def _bills_by_phase(
    reading: Reading, costs: Costs
) -> tuple[defaultdict[Phase, list[float | None]], defaultdict[Phase, list[float | None]]]:
    tokens: defaultdict[Phase, list[float | None]] = defaultdict(list)
    usd: defaultdict[Phase, list[float | None]] = defaultdict(list)
    retrieval, decode = {call.span for call in reading.retrieval_calls}, Phase.DECODE
    for span, cost in costs.by_span.items():
        if span in retrieval:
            tokens[Phase.RETRIEVAL].append(cost.tokens)
            usd[Phase.RETRIEVAL] += cost.usd_parts
            continue
        prefill, usage = input_phase(cost.call), cost.call.usage
        tokens[prefill].append(usage.input)
        tokens[decode].append(usage.output)
        usd[prefill].append(cost.input_usd)
        usd[decode].append(cost.output_usd)
        if cost.input_usd is None and cost.usd is not None:
            usd[Phase.LLM_UNSPLIT].append(cost.usd)
        if cost.unpriced:
            usd[prefill].append(None)
            usd[decode].append(None)
    return tokens, usd


def likely_totals(gaps: list[Gap]) -> dict[Phase | None, int]:
    """The unaccounted time by what it probably was, longest first."""
    totals: defaultdict[Phase | None, int] = defaultdict(int)
    for gap in gaps:
        totals[gap.likely] += gap.duration_ns
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def agent_totals(path: list[Segment], reading: Reading, costs: Costs) -> list[AgentTotal]:
    """By critical time, longest first."""
    spans: dict[str, list[int | None]] = {agent.name: [] for agent in reading.agents}
    name_at: dict[int | None, str] = {}
    counts = {name: [0, 0] for name in spans}
    for agent in reading.agents:
        for step in agent.steps:
            name_at[step.span] = agent.name
            counts[agent.name][not isinstance(step, ModelCall)] += 1
    for span, cost in costs.by_span.items():
        spans[reading.agents[cost.call.agent].name].append(span)
    critical = dict.fromkeys(spans, 0)
    for segment in path:
        if segment.subject in name_at:
            critical[name_at[segment.subject]] += segment.end_ns - segment.start_ns
    totals = (
        AgentTotal(name, critical[name], counts[name][0], counts[name][1], costs.tokens_of(own), costs.usd_of(own))
        for name, own in spans.items()
    )
    return sorted(totals, key=lambda total: -total.critical_ns)
