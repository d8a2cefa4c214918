"""Decides which rises made a metric worse, and which of them only followed from another."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from agenttop.fleet.why.arrays import Mask, ratio
from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.changes import PROOF
from agenttop.fleet.why.daily import daily_clock
from agenttop.fleet.why.effects import CALL_COUNTS
from agenttop.fleet.why.likelihood import permutation_evidence
from agenttop.fleet.why.result import Measure, Metric, Where
from agenttop.fleet.why.rises import Comparer, Rise
from agenttop.fleet.why.signals import metric_signal
from agenttop.fleet.why.terms import MODEL_KEY

# A cause adds at least this share to the metric of the runs that it affects, or this many points to their failures.
_LEAST_EFFECT, _LEAST_FAILURES = 0.1, 0.01
# So much of the reckoned effect must show in the metric itself. Other work may have shrunk in its place.
_LEAST_SEEN = 0.3
# A rise follows from an earlier one only if that can account for this much of its effect.
_UPSTREAM_SHARE = 0.5
# The evidence that more runs failed, and that a kind of run is heavier than the rest.
_MORE_FAILED, _HEAVIER = 2.5, 4

# Few kinds of run are heavy, so a rise in one of those is less likely to be chance than a rise in just any.
_FOR_ANY_KIND = 3

_ORDER = list(Measure)
_MODEL_TIMES = (Measure.FIRST_TOKEN_TIME, Measure.DECODE_TIME, Measure.CALL_TIME)
_OF_ANY_MODEL = (Measure.INPUT_TOKENS, Measure.OUTPUT_TOKENS, Measure.CACHE_MISS_RATE)
_OF_LONGER_RUNS = (*CALL_COUNTS, Measure.LONGEST_OUTPUT, Measure.UNTRACED_TIME, Measure.CRITICAL_SHARE)
# What a rise in each measure can raise: in its own operation or the whole run, and in the models.
_CONSEQUENCES: dict[Measure, tuple[tuple[Measure, ...], tuple[Measure, ...]]] = {
    Measure.ERROR_RATE: ((*_OF_LONGER_RUNS, Measure.REQUESTS), (Measure.TOKEN_PRICE,)),
    **dict.fromkeys(CALL_COUNTS, ((*_OF_LONGER_RUNS, Measure.CALL_TIME), (Measure.FIRST_TOKEN_TIME,))),
    Measure.REQUESTS: ((Measure.CALL_TIME, Measure.CRITICAL_SHARE), ()),
    Measure.RESULT_SIZE: ((), (Measure.INPUT_TOKENS, Measure.CACHE_MISS_RATE, *_MODEL_TIMES)),
    Measure.INPUT_TOKENS: ((), (Measure.CACHE_MISS_RATE, *_MODEL_TIMES)),
    Measure.OUTPUT_TOKENS: ((), (Measure.LONGEST_OUTPUT, *_MODEL_TIMES)),
    Measure.LONGEST_OUTPUT: ((), _MODEL_TIMES),
    Measure.CACHE_MISS_RATE: ((), _MODEL_TIMES),
    Measure.TOKEN_PRICE: ((), _MODEL_TIMES),
    Measure.FIRST_TOKEN_TIME: ((), (Measure.CALL_TIME,)),
    Measure.DECODE_TIME: ((), (Measure.CALL_TIME,)),
    Measure.CALL_TIME: ((Measure.CRITICAL_SHARE,), ()),
}


@dataclass(frozen=True, eq=False)
class CausalChain:
    root: Rise
    # What it added to the metric over all its runs: nanoseconds, dollars or failed runs.
    added: float
    consequences: list[Rise] = field(default_factory=list)
    # The user or conversation, if it is a runaway. The root then has its runs, and no slice.
    spender: Where = field(default_factory=dict)


def find_faults(rises: Iterable[Rise], metric: Metric) -> list[CausalChain]:
    effects = {each: each.runs * each.contrast.effect(metric, each.measure, each.operations) for each in rises}
    if metric is Metric.LATENCY:
        # A dearer model is no reason for the time, when a measure of the new model's calls gives one.
        known = [each for each in effects if each.contrast.new_models(each.operations) and effects[each] > 0]
        reasons = [each for each in known if each.measure is not Measure.TOKEN_PRICE]
        prices = [each for each in effects if each.measure is Measure.TOKEN_PRICE]
        for price in (each for each in prices if any(reason.accounts_for(each) for reason in reasons)):
            del effects[price]
    faults: list[CausalChain] = []
    for rise in sorted(effects, key=lambda each: (_ORDER.index(each.measure), _is_of_models(each), -effects[each])):
        upstream = (each for each in faults if follows_from(rise, each.root))
        if fault := next((each for each in upstream if each.added >= _UPSTREAM_SHARE * effects[rise]), None):
            fault.consequences.append(rise)
        elif _matters(rise, metric, effects[rise] / rise.runs):
            # Further turns call the tools more often too, and then no one tool is to blame.
            parts = [each for each in faults if each.root.measure in CALL_COUNTS and rise.measure is Measure.CALLS]
            parts = [each for each in parts if _is_of_models(rise) and rise.accounts_for(each.root)]
            faults = [each for each in faults if each not in parts]
            faults.append(CausalChain(rise, effects[rise], [each.root for each in parts]))
    return faults


def follows_from(rise: Rise, root: Rise) -> bool:
    anywhere, in_models = _CONSEQUENCES.get(root.measure, ((), ()))
    if rise.measure in (Measure.CALL_TIME, Measure.REQUESTS) and rise.operations != root.operations:
        anywhere = ()
    possible = rise.measure in anywhere or (rise.measure in in_models and _is_of_models(rise))
    # The same runs may go to a second model.
    is_the_same = rise.measure is root.measure and rise.measure in _OF_ANY_MODEL and _is_of_models(root)
    return (possible or is_the_same) and root.accounts_for(rise)


def fault_of_metric(rise: Rise, metric: Metric) -> CausalChain | None:
    """For a rise in the metric itself, which needs no reckoning."""
    added = rise.contrast.change(metric)
    return CausalChain(rise, added * rise.runs) if _matters(rise, metric, added) else None


def with_traffic(faults: list[CausalChain], rise: Rise, metric: Metric, comparer: Comparer) -> list[CausalChain]:
    """The faults, and a rise in traffic if that is one more."""
    if any(_is_same_traffic(rise, each.root, comparer) for each in faults):
        return faults
    if (fault := _fault_of_traffic(rise, metric, comparer)) is None:
        return faults
    # More runs of a dear model also raise the price of a token. That says it better if it names a slice, or if the
    # runs came from another model.
    of_a_model = MODEL_KEY in comparer.table.terms.where(rise.change.clauses)
    prices = [each for each in faults if of_a_model and each.root.measure is Measure.TOKEN_PRICE]
    if any(each.root.change.clauses or not _are_further_runs(rise, comparer) for each in prices):
        return faults
    return [*(each for each in faults if each not in prices), fault]


def _are_further_runs(rise: Rise, comparer: Comparer) -> bool:
    """The other runs did not shrink to make room for them."""
    if rise.change.signal.measure is not Measure.RUN_RATE:
        return False
    more, more_others = _further_runs(rise, comparer)
    return more_others > -more / 2


def _further_runs(rise: Rise, comparer: Comparer) -> tuple[float, float]:
    """How many more came in the period than at the earlier rate: of the slice, and of the others."""
    table, period = comparer.table, rise.change.period
    members, steps = table.terms.select(rise.change.clauses), np.diff(daily_clock(table))
    window, history = table.between(*period), comparer.windows.history(*period)
    expected = ratio(steps @ window, steps @ history) * ratio(table.stands_for @ window, window.sum())
    more, more_others = (
        float(table.stands_for @ (each & window) - (each & history).sum() * expected) for each in (members, ~members)
    )
    return more, more_others


def _fault_of_traffic(rise: Rise, metric: Metric, comparer: Comparer) -> CausalChain | None:
    """More runs cost more. A greater share of one kind makes a metric worse if that kind was always worse."""
    table, change = comparer.table, rise.change
    members = table.terms.select(change.clauses)
    window, history = table.between(*change.period), comparer.windows.history(*change.period)
    # A new caller has no past.
    own = members & (history if (members & history).any() else window)
    usual, rest = (MeanRun.of(table, runs).metric(metric) for runs in (own, ~members & history))
    runs = table.stands_for @ window
    is_heavier = _is_heavier(metric, members, history, comparer)
    if not is_heavier and (rise.measure is Measure.RUN_SHARE or change.score < PROOF + _FOR_ANY_KIND):
        return None
    if rise.measure is Measure.RUN_RATE:
        more, more_others = _further_runs(rise, comparer)
        added = float(more * usual + min(more_others, 0) * rest)
    else:
        added = float((members[window].mean() - members[history].mean()) * (usual - rest) * runs)
    least = _LEAST_EFFECT * MeanRun.of(table, history).metric(metric)
    return (
        CausalChain(rise, added) if added / runs > max(least, _LEAST_FAILURES * (metric is Metric.FAILURES)) else None
    )


def _is_same_traffic(rise: Rise, other: Rise, comparer: Comparer) -> bool:
    shared = (rise.change.runs & other.change.runs).sum()
    terms = comparer.table.terms
    # More runs with a sub-agent are what follows when some slice takes more steps.
    delegates = not all(terms.is_kind[clause[0]] for clause in rise.change.clauses) and other.measure in CALL_COUNTS
    is_alike = other.is_traffic or (delegates and other.change.clauses)
    return bool(is_alike and shared > rise.change.runs.sum() / 2)


def _is_heavier(metric: Metric, members: Mask, history: Mask, comparer: Comparer) -> bool:
    """Few runs of the kind may have come before, so all count for the test, and the past must agree."""
    signal = metric_signal(comparer.table, metric)
    agrees = signal.mean(members & history) > signal.mean(~members & history)
    return agrees and permutation_evidence(signal.value[signal.known], members[signal.known]) >= _HEAVIER


def _matters(rise: Rise, metric: Metric, added: float) -> bool:
    before = rise.contrast.before.metric(metric)
    if added <= _LEAST_EFFECT * before:
        return False
    if metric is not Metric.FAILURES:
        return rise.contrast.change(metric) + rise.contrast.error(metric) >= _LEAST_SEEN * added
    failed, affected = rise.contrast.after.table.failed, rise.change.affected
    # The like runs may be few, so all the others may serve in their place.
    sides = (~np.isnan(failed) & (affected | others) for others in (rise.like, ~rise.change.runs))
    evidence = max(permutation_evidence(failed[judged], affected[judged]) for judged in sides)
    return added >= _LEAST_FAILURES and evidence >= _MORE_FAILED


def _is_of_models(rise: Rise) -> bool:
    return any(each.is_model for each in rise.operations)
