"""Splits a change in cost into parts that add up to it."""

from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import ratio
from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.result import CostSplit, Metric
from agenttop.fleet.why.table import CallSums


class CostParts(NamedTuple):
    """Of the change in the cost of a run. Each is taken with those before it already changed."""

    calls: float
    model_mix: float
    input_tokens: float
    output_tokens: float
    cache: float


def split_run_cost(before: MeanRun, after: MeanRun) -> CostParts:
    used = [each for each in before.table.operations if each.is_model]
    models = [(before.work([each]), after.work([each])) for each in used]
    replaced = before.work(each for each in used if after.work([each]).runs < 0.9 * before.work([each]).runs)
    models = [(old if old.counted_calls else _repriced(replaced, new), new) for old, new in models]
    old_call = ratio(before.models.usd, before.models.counted_calls)
    calls = (after.models.counted_calls - before.models.counted_calls) * old_call
    # What the new calls would have cost at each model's old cost a call.
    as_before = sum(
        new.counted_calls * old.usd / old.counted_calls if old.counted_calls else new.usd for old, new in models
    )
    model_mix = as_before - after.models.counted_calls * old_call
    kept = [(old, new) for old, new in models if old.counted_calls and new.counted_calls]
    cache = sum(_lost_discount(old, new) for old, new in kept)
    output = sum(_output_usd(new) - _output_usd(old) / old.counted_calls * new.counted_calls for old, new in kept)
    change = after.metric(Metric.COST) - before.metric(Metric.COST)
    return CostParts(calls, model_mix, change - calls - model_mix - cache - output, output, cache)


def split_spend(before: MeanRun, after: MeanRun, run_rates: tuple[float, float]) -> CostSplit:
    """`run_rates` are in runs a minute."""
    parts, (old_rate, rate) = split_run_cost(before, after), run_rates
    return CostSplit(
        before=old_rate * before.metric(Metric.COST),
        after=rate * after.metric(Metric.COST),
        traffic=(rate - old_rate) * before.metric(Metric.COST),
        model_mix=rate * parts.model_mix,
        calls=rate * parts.calls,
        tokens=rate * (parts.input_tokens + parts.output_tokens),
        cache=rate * parts.cache,
    )


def _repriced(old: CallSums[float], new: CallSums[float]) -> CallSums[float]:
    """A new model has no past. In its place: the calls of the models that it replaced, at its prices."""
    scale = ratio(old.input_tokens, new.input_tokens)
    uncached, discount = new.uncached_usd * scale, new.discount_usd * scale
    output = _output_usd(new) * ratio(old.output_tokens, new.output_tokens)
    usd = uncached - discount * ratio(old.cached_tokens, old.cacheable_tokens) + output
    return old._replace(usd=usd, uncached_usd=uncached, discount_usd=discount)


def _lost_discount(old: CallSums[float], new: CallSums[float]) -> float:
    """A longer prompt lowers the share that is cached, but that is no loss while as many tokens are."""
    if not (old.cacheable_tokens and new.cacheable_tokens):
        return 0
    was, now = (work.cached_tokens / work.cacheable_tokens for work in (old, new))
    growth = ratio(new.input_tokens / new.counted_calls, old.input_tokens / old.counted_calls)
    return float(new.discount_usd * (was - np.clip(was, now, now * max(growth, 1))))


def _output_usd(work: CallSums[float]) -> float:
    return work.usd - work.uncached_usd + work.discount_usd * ratio(work.cached_tokens, work.cacheable_tokens)
