"""How much a rise in a measure adds to a metric, by the accounts of the critical path and of the bill."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import TypeAlias

from agenttop.fleet.why.arrays import ratio
from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.costs import CostParts, split_run_cost
from agenttop.fleet.why.result import Evidence, Measure, Metric
from agenttop.fleet.why.signals import DEFINITIONS
from agenttop.fleet.why.table import CallSums, OperationTable

Operations: TypeAlias = tuple[OperationTable, ...]

CALL_COUNTS = (Measure.REPEAT_RATE, Measure.CALLS, Measure.USE_RATE)
_ANSWERS = (Measure.OUTPUT_TOKENS, Measure.LONGEST_OUTPUT)
_PROMPTS = (Measure.RESULT_SIZE, Measure.INPUT_TOKENS, Measure.CACHE_MISS_RATE)
_CHARACTERS_A_TOKEN = 3
_OF_ALL_MODELS = (Measure.CALLS, Measure.TOKEN_PRICE, Measure.CACHE_MISS_RATE, Measure.CALL_TIME)


@dataclass(frozen=True, eq=False)
class Contrast:
    """The mean affected run beside the mean run that is like it."""

    before: MeanRun
    after: MeanRun

    def change(self, metric: Metric) -> float:
        return self.after.metric(metric) - self.before.metric(metric)

    def error(self, metric: Metric) -> float:
        """The standard error of the change."""
        return hypot(self.before.error(metric), self.after.error(metric))

    def evidence(self, measure: Measure, operations: Operations) -> Evidence:
        before, after = (side.measure(measure, operations) for side in (self.before, self.after))
        if measure is Measure.TOKEN_PRICE:
            operations = self._favoured_model(operations)
        elif operations[1:]:
            operations = self.new_models(operations) or operations
        return Evidence(measure, operations[0].name if len(operations) == 1 else None, before, after)

    def new_models(self, operations: Operations) -> Operations:
        """Those that do much of the work of the affected runs, and none in the like runs."""
        models = (each for each in operations if each.is_model and not self.before.work([each]).runs)
        return tuple(each for each in models if self.after.work([each]).runs > 0.5)

    def _favoured_model(self, models: Operations) -> Operations:
        """The one whose bill grew most, if it also has more of the calls than before."""
        model = max(models, key=lambda each: self.after.work([each]).usd - self.before.work([each]).usd)
        before, after = (ratio(side.work([model]).calls, side.models.calls) for side in (self.before, self.after))
        return (model,) if after > before else ()

    def effect(self, metric: Metric, measure: Measure, operations: Operations) -> float:
        """What it adds to the metric of an affected run."""
        old, new = self.before.work(operations), self.after.work(operations)
        if metric is Metric.FAILURES and measure in (Measure.REPEAT_RATE, Measure.CALLS):
            looped = self.after.table.failed_by_looping
            return self.after.mean(looped) - self.before.mean(looped)
        if metric is Metric.FAILURES:
            return self.change(metric) if measure in (Measure.ERROR_RATE, Measure.FAILURE_RATE) else 0
        if measure is Measure.FAILURE_RATE:
            return 0
        effect = self._time if metric is Metric.LATENCY else self._cost
        return effect(measure, operations, old, new)

    def likeliest(self, metric: Metric) -> tuple[Measure, Operations]:
        """The measure that accounts best for the change in a metric, where none was proven by itself."""
        options: list[tuple[Measure, Operations]] = [(Measure.UNTRACED_TIME, ())]
        models = tuple(each for each in self.after.table.operations if each.is_model)
        for operation in self.after.table.operations:
            options += [
                (measure, (operation,))
                for measure, definition in DEFINITIONS.items()
                if (definition.of_models if operation.is_model else definition.of_tools) and measure not in CALL_COUNTS
            ]
            options += [] if operation.is_model else [(Measure.CALLS, (operation,))]
        options += [(measure, models) for measure in _OF_ALL_MODELS if models]
        if metric is Metric.FAILURES:
            return self._likeliest_error()
        risen = [each for each in options if self._has_risen(*each)]
        effects = {each: self.effect(metric, *each) for each in risen or options}
        enough = max(effects.values()) - abs(max(effects.values())) * 0.3
        order = list(Measure)
        return min(
            (each for each in effects if effects[each] >= enough),
            key=lambda each: (order.index(each[0]), -effects[each]),
        )

    def _has_risen(self, measure: Measure, operations: Operations) -> bool:
        """Only a count can rise in an operation that the like runs do not use."""
        seen = self.evidence(measure, operations)
        is_comparable = measure in CALL_COUNTS or not operations or self.before.work(operations).runs > 0
        return is_comparable and seen.after > 1.1 * seen.before

    def _likeliest_error(self) -> tuple[Measure, Operations]:
        added = {
            each: self.after.work([each]).failed_attempts - self.before.work([each]).failed_attempts
            for each in self.after.table.operations
        }
        worst = max(added, key=added.__getitem__, default=None)
        if worst is None or added[worst] < 0.5 * self.change(Metric.FAILURES):
            return Measure.FAILURE_RATE, ()
        return Measure.ERROR_RATE, (worst,)

    def _time(self, measure: Measure, operations: Operations, old: CallSums[float], new: CallSums[float]) -> float:
        on_path = min(ratio(new.critical_ns - new.failed_ns, new.clean_ns), 1)
        if measure is Measure.UNTRACED_TIME:
            return self.after.untraced_ns - self.before.untraced_ns
        if measure is Measure.ERROR_RATE:
            # A retry by the agent shows as a pause, and a failed tool often costs a further turn.
            waited = max(self.after.untraced_ns - self.before.untraced_ns, 0)
            turns = 0 if operations[0].is_model else self._turns(new.failed_attempts - old.failed_attempts)
            return new.failed_ns - old.failed_ns + waited + turns * self._turn_ns
        if measure in CALL_COUNTS:
            added = new.calls - old.calls
            if operations[0].is_model:
                more_tools = max(self.after.tools.calls - self.before.tools.calls, 0)
                tools_ns = more_tools * ratio(self.after.tools.critical_ns, self.after.tools.calls)
                return self._turns(added) * self._turn_ns + tools_ns * (added > 0)
            each = ratio(old.critical_ns, old.calls) or ratio(new.critical_ns, new.calls)
            return added * each + self._turns(added) * self._turn_ns
        if measure in _PROMPTS:
            return self._prefill_ns * (self._part_of_prompt(old, new) if measure is Measure.RESULT_SIZE else 1)
        if measure in _ANSWERS:
            decode_ns = (
                new.decode_ns * on_path
                if new.split_calls
                else new.critical_ns * self._growth(Measure.CALL_TIME, old, new)
            )
            return decode_ns * (self._growth(Measure.OUTPUT_TOKENS, old, new) if new.split_calls else 1)
        if measure is Measure.TOKEN_PRICE:
            return new.critical_ns * self._growth(Measure.CALL_TIME, old, new)
        if measure is Measure.FIRST_TOKEN_TIME:
            return new.first_token_ns * on_path * self._growth(measure, old, new)
        if measure is Measure.DECODE_TIME:
            return new.decode_ns * on_path * self._growth(measure, old, new)
        growth = self._growth(measure, old, new)
        if measure is Measure.REQUESTS:
            growth = min(growth, self._growth(Measure.CALL_TIME, old, new))
        return (new.critical_ns - new.failed_ns) * growth

    def _cost(self, measure: Measure, operations: Operations, old: CallSums[float], new: CallSums[float]) -> float:
        parts = self._parts
        if measure in CALL_COUNTS or measure is Measure.ERROR_RATE:
            added = (
                new.failed_attempts - old.failed_attempts if measure is Measure.ERROR_RATE else new.calls - old.calls
            )
            turns = self.after.models.calls - self.before.models.calls
            own_bill = 0 if operations[0].is_model else new.usd - old.usd
            # Each further turn also lengthens the prompts after it.
            longer = max(min(parts.input_tokens, parts.calls), 0)
            return own_bill + ratio(self._turns(added), turns) * (parts.calls + longer)
        if measure is Measure.RESULT_SIZE:
            return parts.input_tokens * self._part_of_prompt(old, new)
        return {
            Measure.INPUT_TOKENS: parts.input_tokens,
            Measure.OUTPUT_TOKENS: parts.output_tokens,
            Measure.LONGEST_OUTPUT: parts.output_tokens,
            Measure.CACHE_MISS_RATE: parts.cache,
            Measure.TOKEN_PRICE: parts.model_mix,
        }.get(measure, 0)

    @staticmethod
    def _growth(measure: Measure, old: CallSums[float], new: CallSums[float]) -> float:
        """The share of a measure's new value that was not there before."""
        before, after = (ratio(*DEFINITIONS[measure].parts(work)) for work in (old, new))
        return ratio(after - before, after) if before else 0

    def _turns(self, added_calls: float) -> float:
        """The further model calls that so many further calls can account for."""
        return max(min(self.after.models.calls - self.before.models.calls, added_calls), 0)

    def _part_of_prompt(self, old: CallSums[float], new: CallSums[float]) -> float:
        """How much of the growth of the prompts these results can account for."""
        before, after = (
            ratio(side.models.input_tokens, side.models.counted_calls) for side in (self.before, self.after)
        )
        return min(ratio((new.result_size - old.result_size) / _CHARACTERS_A_TOKEN, after - before), 1)

    @cached_property
    def _turn_ns(self) -> float:
        return ratio(self.before.models.critical_ns + self.before.untraced_ns, self.before.models.calls)

    @cached_property
    def _prefill_ns(self) -> float:
        """What slower first tokens add, or slower model calls where those are not measured."""
        old, new = self.before.models, self.after.models
        if new.split_calls:
            return new.first_token_ns * self._growth(Measure.FIRST_TOKEN_TIME, old, new)
        return (new.critical_ns - new.failed_ns) * self._growth(Measure.CALL_TIME, old, new)

    @cached_property
    def _parts(self) -> CostParts:
        return split_run_cost(self.before, self.after)
