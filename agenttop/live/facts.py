"""What some of a run's spans add up to, in a form that outlives them."""

from collections.abc import Container
from operator import add

from msgspec import Struct
from msgspec.structs import astuple

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.health.models import ModelUse, find_model_uses
from agenttop.analysis.health.tools import ToolUse, find_tool_uses
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.analysis.trajectory.steps import covered_ns
from agenttop.model.total import Total
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.calls.resources import ResourceUse, find_resource_uses
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.reading import Reading


class Totals(Struct, frozen=True, gc=False):
    steps: int = 0
    model_calls: int = 0
    failed_calls: int = 0
    retries: int = 0
    backtracks: int = 0
    plans: int = 0
    useful: Total = Total()
    usd: Total = Total()
    tokens: Total = Total()
    # The tool calls of every loop, and what their repeats wasted.
    loop_calls: int = 0
    loop_ns: int = 0
    loop_usd: Total = Total()
    # Those of the loops in which an agent was stuck at some time.
    stuck_calls: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(add, astuple(self), astuple(other)))

    @property
    def useful_steps(self) -> int | None:
        return None if self.useful.missing else int(self.useful.known)


class Bill(Struct, frozen=True, gc=False):
    end_ns: int
    usd: float | None
    tokens: int | None


class Facts(Struct, frozen=True, eq=False):
    totals: Totals = Totals()
    tools: list[ToolUse] = []
    models: list[ModelUse] = []
    resources: list[ResourceUse] = []
    bills: list[Bill] = []


class Evidence:
    """One reading of a run, in which each fact belongs to a span."""

    def __init__(self, reading: Reading, costs: Costs, trajectory: Trajectory) -> None:
        self.reading, self.costs, self.trajectory = reading, costs, trajectory
        self.tools = find_tool_uses(reading, costs, trajectory)
        self.models = find_model_uses(reading, costs, trajectory)
        self._resources = find_resource_uses(reading)

    def facts_of(self, spans: Container[int]) -> Facts:
        billed = [span for span in self.costs.by_span if span in spans]
        costs = [self.costs.by_span[span] for span in billed]
        return Facts(
            self._totals(spans, billed),
            [use for span, use in self.tools if span in spans],
            [use for span, use in self.models if span in spans],
            [use for span, use in self._resources if span in spans],
            [Bill(cost.call.end_ns, cost.usd, cost.tokens) for cost in costs],
        )

    def _totals(self, spans: Container[int], billed: list[int]) -> Totals:
        steps = [step for agent in self.trajectory.agents for step in agent.steps if owner(step.call) in spans]
        looped = [step for step in steps if step.in_loop]
        wasted = [step.call for step in looped if step.same_as is not None or isinstance(step.call, ModelCall)]
        plans = {span for span, label in enumerate(self.reading.labels) if label.trait is Trait.PLAN}
        return Totals(
            len(steps),
            sum([isinstance(step.call, ModelCall) for step in steps]),
            sum([step.call.error is not None for step in steps]),
            sum([step.retry for step in steps]),
            sum([step.backtrack for step in steps]),
            sum([span in spans and self.reading.parents[span] not in plans for span in plans]),
            Total.of([step.useful for step in steps]),
            self.costs.usd_of(billed),
            self.costs.tokens_of(billed),
            sum([isinstance(step.call, ToolCall) for step in looped]),
            covered_ns(wasted),
            self.costs.usd_of(call.span for call in wasted),
            sum([owner(call) in spans for loop in self.trajectory.loops if not loop.harmless for call in loop.calls]),
        )


def owner(call: ModelCall | ToolCall) -> int:
    """A call's span, or that of the model call whose messages show it."""
    if isinstance(call, ModelCall):
        return call.span
    return (call.asked_by or 0) if call.span is None else call.span
