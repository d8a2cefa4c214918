"""How a whole run went: its steps, loops, retries and waste. It needs no timing, so it also suits unfinished runs."""

from collections.abc import Mapping

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.trajectory.agents import follow_agent
from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.analysis.trajectory.steps import AgentRun, Loop, covered_ns
from agenttop.analysis.trajectory.stops import ran_to_its_end
from agenttop.config.analysis import OutcomeSettings
from agenttop.config.settings import Settings
from agenttop.model.total import Total
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.reading import Reading

# In a trace that we exported or redacted: on its root, and on the steps of its loops.
LOOPING_KEY, IN_LOOP_KEY = "agenttop.looping", "agenttop.in_loop"


class Trajectory(Struct, frozen=True):
    """None means that the trace holds too little to tell."""

    agents: list[AgentRun]
    steps: int
    reasoning_depth: int
    tool_depth: int
    loops: list[Loop]
    looping: bool | None
    retries: int
    backtracks: int
    replans: int
    useful_steps: int | None
    # Of the steps known to be useless: lower bounds when `useful_steps` is None.
    wasted_ns: int
    wasted_tokens: Total
    wasted_usd: Total
    # The run's outermost span has arrived.
    finished: bool
    successful: bool | None

    @property
    def loop_score(self) -> float | None:
        """That of the agent that repeats itself most."""
        highest = max((agent.loop_score or 0.0 for agent in self.agents), default=0.0)
        return highest or (None if self.looping is None or (self.looping and not self.loops) else 0.0)

    @property
    def efficiency(self) -> float | None:
        return self.useful_steps / self.steps if self.steps and self.useful_steps is not None else None

    @property
    def stuck(self) -> bool:
        """The loop rule would halt the run now. A run with many steps that is not stuck is merely busy."""
        return any(agent.stuck for agent in self.agents)

    @property
    def verdict(self) -> str:
        if self.looping and not self.loops:
            return "looped, as judged before redaction"
        if self.looping and all(loop.harmless for loop in self.loops):
            return "repeats a call, but makes progress"
        if self.stuck and not self.finished:
            return "stuck in a loop"
        if self.looping:
            ongoing = any(loop.ongoing for loop in self.loops)
            return "looped, then moved on" if not ongoing else "looped" if self.finished else "repeating a call"
        return "looping unknown" if self.looping is None else "no loop"


def follow_trajectory(
    reading: Reading, costs: Costs, settings: Settings, earlier: Mapping[int, LoopDetector] | None = None
) -> Trajectory:
    """`earlier` holds, by position in `reading.agents`, a detector that has seen that agent's steps before these."""
    agents = [
        follow_agent(agent, costs, settings.loop, earlier.get(position) if earlier else None)
        for position, agent in enumerate(reading.agents)
        if agent.steps
    ]
    steps = [step for agent in agents for step in agent.steps]
    if unfinished := reading.trace.unfinished:
        for step in steps:
            if step.useful and step.call.span in unfinished:
                step.useful = None
    loops = [loop for agent in agents for loop in agent.loops]
    notable = [step for step in steps if not step.useful or step.retry or step.backtrack]
    wasted = [step.call for step in notable if step.useful is False]
    wasted_spans = [call.span for call in wasted]
    undecided = any(step.useful is None for step in notable)
    doubt = Total(missing=int(undecided))
    looping = True if loops else None if any(agent.looping is None for agent in agents) else False
    outermost = _outermost(reading)
    if looping is None or not reading.tool_calls:
        recorded = (reading.trace.spans[top].attributes.get(LOOPING_KEY) for top in reading.children[NO_PARENT])
        looping = next((verdict for verdict in recorded if type(verdict) is bool), looping)
    return Trajectory(
        agents,
        steps=len(steps),
        reasoning_depth=len(reading.model_calls),
        tool_depth=max([tool.depth for tool in reading.tool_calls], default=0),
        loops=loops,
        looping=looping,
        retries=sum(step.retry for step in notable),
        backtracks=sum(step.backtrack for step in notable),
        replans=_count_replans(reading),
        useful_steps=None if undecided else len(steps) - len(wasted),
        wasted_ns=covered_ns(wasted),
        wasted_tokens=costs.tokens_of(wasted_spans) + doubt,
        wasted_usd=costs.usd_of(wasted_spans) + doubt,
        finished=bool(outermost),
        successful=_successful(reading, outermost, not all(loop.harmless for loop in loops), settings.outcome),
    )


def _count_replans(reading: Reading) -> int:
    plans = {span for span, label in enumerate(reading.labels) if label.trait and label.trait is Trait.PLAN}
    return max(sum(reading.parents[span] not in plans for span in plans) - 1, 0)


def _outermost(reading: Reading) -> list[int]:
    """The roots, or a lone agent or server span whose caller is in another trace store."""
    spans, tops = reading.trace.spans, reading.children[NO_PARENT]
    if roots := [top for top in tops if spans[top].parent_id is None and top not in reading.trace.unfinished]:
        return roots
    lone = len(tops) == 1 and tops[0] in reading.children and tops[0] not in reading.trace.unfinished
    return tops if lone and (reading.labels[tops[0]].kind is Kind.AGENT or spans[tops[0]].kind.name == "SERVER") else []


def _successful(reading: Reading, outermost: list[int], looped: bool, settings: OutcomeSettings) -> bool | None:
    if not outermost:
        return None
    # Spans are in start order, so a run's own verdict comes before that of a sub-agent.
    for span in reading.trace.spans if reading.has_key(settings.attribute) else ():
        if (outcome := span.attributes.get(settings.attribute)) is not None:
            return str(outcome).lower() in (word.lower() for word in settings.success)
    main_agent = next(iter(reading.agent_names), None)
    if looped or not reading.errors.keys().isdisjoint((*outermost, main_agent)):
        return False
    return ran_to_its_end(reading)
