"""One reading of a run's recent spans, in which each fact belongs to a span."""

from collections.abc import Container

from msgspec.structs import replace

from agenttop.analysis.cost.costs import Cost, Costs
from agenttop.analysis.health.models import find_model_uses
from agenttop.analysis.health.tools import find_tool_uses
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.analysis.trajectory.steps import Step, covered_ns
from agenttop.live.facts import Bill, CallFacts, CallPart, SharedCall, StepTotals
from agenttop.model.total import Total
from agenttop.model.trace import Trace
from agenttop.semantics.calls.call_ids import call_records
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.calls.resources import find_resource_uses
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.reading import Reading


class RunEvidence:
    def __init__(self, reading: Reading, costs: Costs, trajectory: Trajectory, detailed: bool) -> None:
        self.reading, self.costs, self.trajectory = reading, costs, trajectory
        self.tools = find_tool_uses(reading, costs, trajectory)
        self.models = find_model_uses(reading, costs, trajectory)
        self.detailed = detailed
        self._resources = find_resource_uses(reading) if detailed else []

    def facts_of(self, spans: Container[int]) -> CallFacts:
        bills = [(span, _bill(cost)) for span, cost in self.costs.by_span.items() if span in spans]
        return CallFacts(
            [use for span, use in self.tools if span in spans],
            [use for span, use in self.models if span in spans],
            [use for span, use in self._resources if span in spans],
            [bill for _, bill in bills],
            self._shared_calls(spans, bills),
        )

    def _shared_calls(self, spans: Container[int], bills: list[tuple[int, Bill]]) -> list[SharedCall]:
        records = {span: record for span, record in call_records(self.reading).items() if span in spans}
        if not records:
            return []
        parts: dict[int | None, list[CallPart]] = {span: [] for span in records}
        # A tool that only a model's messages show has that model call's span, and stays.
        tools = [(span, use) for span, use in self.tools if use.span_id is not None]
        placed: list[tuple[int, CallPart]] = [*tools, *self.models, *self._resources, *bills]
        for span, part in placed:
            if span in parts:
                parts[span].append(part)
        with_tokens = {span for span, bill in bills if bill.tokens is not None}
        return [SharedCall(record, span in with_tokens, tuple(parts[span])) for span, record in records.items()]

    def totals_of(self, spans: Container[int]) -> StepTotals:
        reading, costs = self.reading, self.costs
        steps = [step for agent in self.trajectory.agents for step in agent.steps]
        billed = [span for span in costs.by_span if span in spans]
        steps = [step for step in steps if step.call.span in spans or owner(step.call) in spans]
        embeddings, plan = {call.span for call in reading.retrieval_calls}, Trait.PLAN
        plans = {span for span, label in enumerate(reading.labels) if label.trait is plan}
        totals = StepTotals(
            len(steps),
            len([step for step in steps if isinstance(step.call, ModelCall)]),
            len([step for step in steps if step.call.error is not None]),
            len([step for step in steps if step.retry]),
            len([step for step in steps if step.backtrack]),
            len([span for span in plans if span in spans and reading.parents[span] not in plans]),
            Total.of([step.useful for step in steps]),
            costs.usd_of(billed),
            Total.of([costs.by_span[span].call.usage.input for span in billed]),
            Total.of([costs.by_span[span].call.usage.output for span in billed if span not in embeddings]),
        )
        return self._with_loops(totals, steps, spans) if self.trajectory.loops else totals

    def _with_loops(self, totals: StepTotals, steps: list[Step], spans: Container[int]) -> StepTotals:
        looped = [step for step in steps if step.in_loop]
        wasted = [step.call for step in looped if step.same_as is not None or isinstance(step.call, ModelCall)]
        stuck = [call for loop in self.trajectory.loops if not loop.harmless for call in loop.calls]
        return replace(
            totals,
            loop_calls=sum([isinstance(step.call, ToolCall) for step in looped]),
            loop_ns=covered_ns(wasted),
            loop_usd=self.costs.usd_of(call.span for call in wasted),
            stuck_calls=sum([owner(call) in spans for call in stuck]),
        )


def owner(call: ModelCall | ToolCall) -> int:
    """A call's span, or that of the model call whose messages show it."""
    if call.span is not None:
        return call.span
    return (call.asked_by or 0) if isinstance(call, ToolCall) else 0


def span_ids(reading: Reading, given: Trace) -> list[str]:
    """A span that stands for a log record is made anew in each reading, and so goes by its place."""
    spans = reading.trace.spans
    if len(spans) == len(given.spans):
        return [span.span_id for span in spans]
    real = {span.span_id for span in given.spans}
    return [span.span_id if span.span_id in real else f"{span.parent_id} {span.name} {span.end_ns}" for span in spans]


def lasting_ids(reading: Reading, own_ids: list[str]) -> list[str]:
    """Each span's id, but a call goes by that of its innermost span, which arrives first."""
    ids = list(own_ids)
    for call in calls_of(reading):
        if call.inner_spans:
            ids[owner(call)] = ids[call.inner_spans[-1]]
    return ids


def calls_of(reading: Reading) -> list[ModelCall | ToolCall]:
    return [*reading.model_calls, *reading.tool_calls]


def _bill(cost: Cost) -> Bill:
    parts = cost.usd_parts
    usd = parts[0] if len(parts) == 1 else Total.of(parts).figure
    return Bill(cost.call.end_ns, usd, None not in parts, cost.tokens)
