"""A signal is one measure of one operation, with a value for each run. The search looks for a rise in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import Any, NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Mask, ratio, ratios
from agenttop.fleet.why.result import Measure, Metric
from agenttop.fleet.why.table import CallSums, OperationTable, RunTable
from agenttop.fleet.why.terms import Terms
from agenttop.model.span import NS_PER_MS

# Shorter times than this are all alike.
_LEAST_NS = NS_PER_MS
_FEWEST_RUNS = 8
# A model is new when, at its overall rate, this many runs would have used it before its first.
_LATE_MODEL = 9
_MEASURE_CHARGE = log(len(Measure))


class Definition(NamedTuple):
    """A measure is one sum over another. A rate is a share of trials; any other is compared by its logarithm."""

    parts: Callable[[CallSums[Any]], tuple[Any, Any]]
    of_models: bool = False
    of_tools: bool = False
    is_rate: bool = False
    least: float = 1


DEFINITIONS = {
    Measure.ERROR_RATE: Definition(lambda work: (work.failed_attempts, work.attempts), True, True, is_rate=True),
    Measure.REPEAT_RATE: Definition(lambda work: (work.repeats, work.calls), of_tools=True, is_rate=True),
    Measure.CALLS: Definition(lambda work: (work.calls, work.runs), True, True),
    Measure.REQUESTS: Definition(lambda work: (work.requests, work.clean_calls), of_tools=True),
    Measure.RESULT_SIZE: Definition(lambda work: (work.result_size, work.sized_calls), of_tools=True),
    Measure.INPUT_TOKENS: Definition(lambda work: (work.shortest_input, work.runs * (work.counted_calls > 0)), True),
    Measure.OUTPUT_TOKENS: Definition(lambda work: (work.output_tokens, work.counted_calls), of_models=True),
    Measure.LONGEST_OUTPUT: Definition(lambda work: (work.longest_output, work.runs * (work.counted_calls > 0)), True),
    Measure.CACHE_MISS_RATE: Definition(
        lambda work: (work.cacheable_tokens - work.cached_tokens, work.cacheable_tokens), of_models=True, is_rate=True
    ),
    Measure.CALL_TIME: Definition(lambda work: (work.clean_ns, work.clean_calls), True, True, least=_LEAST_NS),
    Measure.FIRST_TOKEN_TIME: Definition(lambda work: (work.first_token_ns, work.split_calls), True, least=_LEAST_NS),
    Measure.DECODE_TIME: Definition(lambda work: (work.decode_ns, work.decoded_tokens), of_models=True),
    # These two compare operations, so they are taken only over all models, or all tools.
    Measure.TOKEN_PRICE: Definition(lambda work: (work.uncached_usd, work.input_tokens * (work.uncached_usd > 0))),
    Measure.CRITICAL_SHARE: Definition(lambda work: (work.critical_ns - work.failed_ns, work.clean_ns)),
}


@dataclass(frozen=True, eq=False)
class Signal:
    # None for a metric itself.
    measure: Measure | None
    # Those that it is taken over: one, all models, all tools, or none for a measure of the whole run.
    operations: tuple[OperationTable, ...]
    is_rate: bool
    # For each run, a rate or a logarithm. Its weight is its number of trials, or 1, and 0 where it has no value.
    value: Floats
    weight: Floats
    # The evidence, in nats, that it costs to have picked this signal out of all.
    charge: float = 0

    @cached_property
    def known(self) -> Mask:
        return self.weight > 0

    @cached_property
    def total(self) -> Floats:
        return self.value * self.weight

    def mean(self, runs: Mask) -> float:
        return ratio(self.total @ runs, self.weight @ runs)

    def open_terms(self, terms: Terms) -> Mask:
        """What a run happened to do can tell the calls of an operation apart, but would only restate the rest."""
        if self.measure in (None, Measure.RUN_RATE, Measure.RUN_SHARE):
            return terms.is_kind | terms.is_agent
        if self.measure is Measure.TOKEN_PRICE:
            return ~terms.is_model
        is_of_calls = self.operations and self.measure not in (Measure.USE_RATE, Measure.CALLS)
        return np.ones(len(terms), bool) if is_of_calls else terms.is_kind

    def without(self, runs: Mask) -> "Signal":
        return replace(self, weight=self.weight * ~runs)

    @property
    def varies(self) -> bool:
        known = self.value[self.known]
        return len(known) >= _FEWEST_RUNS and bool(np.ptp(known) > 1e-6)


def measure_signals(table: RunTable) -> Iterator[Signal]:
    """One at a time, since together they would take much memory."""
    return (signal for signal in _all_signals(table) if signal.varies)


def metric_signal(table: RunTable, metric: Metric) -> Signal:
    values = table.values(metric)
    if metric is Metric.FAILURES:
        return Signal(None, (), True, np.nan_to_num(values), 1.0 - np.isnan(values), _MEASURE_CHARGE)
    return _log_signal(None, (), values, values > 0, _MEASURE_CHARGE)


def _all_signals(table: RunTable) -> Iterator[Signal]:
    size = len(table)
    models, tools = (tuple(each for each in table.operations if each.is_model is wanted) for wanted in (True, False))
    for measure, definition in DEFINITIONS.items():
        groups = [group for group in (models * definition.of_models, tools * definition.of_tools) if group]
        subjects = [(each,) for group in groups for each in group] + [group for group in groups if group[1:]]
        for operations in subjects:
            yield _signal(measure, operations, size, _MEASURE_CHARGE + log(len(subjects)))
    if models[1:]:
        yield _signal(Measure.TOKEN_PRICE, models, size, _MEASURE_CHARGE)
    yield _signal(Measure.CRITICAL_SHARE, tools, size, _MEASURE_CHARGE)
    everywhere, calls = np.ones(size), np.ones(size)
    for operation in table.operations:
        calls[operation.runs] += operation.work.calls * operation.is_model
    untraced = np.maximum(table.untraced_ns / calls, _LEAST_NS)
    yield _log_signal(Measure.UNTRACED_TIME, (), untraced, everywhere > 0, _MEASURE_CHARGE)
    for tool in tools:
        used = np.zeros(size)
        used[tool.runs] = 1
        yield Signal(Measure.USE_RATE, (tool,), True, used, everywhere, _MEASURE_CHARGE + log(len(tools)))


def _signal(measure: Measure, operations: tuple[OperationTable, ...], size: int, charge: float) -> Signal:
    definition = DEFINITIONS[measure]
    compares_operations = not (definition.of_models or definition.of_tools)
    above, below, trials = np.zeros((3, size))
    for operation in operations:
        own_above, own_below = definition.parts(operation.work)
        if not (definition.is_rate or compares_operations):
            own_above = np.maximum(own_above, definition.least * own_below)
            # Each operation against its own usual value, so that their mix does not move the signal.
            usual = _usual(definition, _replaced_by(operation, operations, size))
            own_below = own_below * (usual or ratio(own_above.sum(), own_below.sum()))
        above[operation.runs] += own_above
        below[operation.runs] += own_below
        trials[operation.runs] += operation.work.attempts
    known, value = below > 0, ratios(above, below)
    if measure is Measure.CALLS and operations[1:]:
        value = above
    if definition.is_rate:
        # The calls of a run often share one fate, so many of them are not worth many trials.
        return Signal(measure, operations, True, np.clip(value, 0, 1), np.sqrt(trials) * known, charge)
    if measure is Measure.CRITICAL_SHARE:
        value = np.clip(value, 0.1, 1)
    return _log_signal(measure, operations, value, known, charge)


def _replaced_by(new: OperationTable, operations: tuple[OperationTable, ...], size: int) -> list[OperationTable]:
    """If it is a new model, the earlier ones that its runs do without. Its own usual value would hide its faults."""
    if not (new.is_model and len(new.runs) * int(new.runs[0]) > _LATE_MODEL * size):
        return []
    return [each for each in operations if each.runs[0] < new.runs[0] and np.isin(new.runs, each.runs).mean() < 0.5]


def _usual(definition: Definition, operations: list[OperationTable]) -> float:
    parts = [definition.parts(each.work) for each in operations]
    return ratio(sum(above.sum() for above, _ in parts), sum(below.sum() for _, below in parts))


def _log_signal(
    measure: Measure | None, operations: tuple[OperationTable, ...], value: Floats, known: Mask, charge: float
) -> Signal:
    """The two highest runs are lowered to the third, or they alone would decide where the scan looks."""
    value = np.where(known, value, 1)
    if np.count_nonzero(known) >= _FEWEST_RUNS:
        value = np.minimum(value, np.partition(value[known], -3)[-3])
    return Signal(measure, operations, False, np.log(value), known.astype(np.float64), charge)
