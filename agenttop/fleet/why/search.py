"""The whole search, as pure functions of a table of runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Mask, ratio
from agenttop.fleet.why.causes import state_cause, state_side_change
from agenttop.fleet.why.changes import find_changes
from agenttop.fleet.why.effects import CALL_COUNTS
from agenttop.fleet.why.faults import CausalChain, fault_of_metric, find_faults, follows_from, with_traffic
from agenttop.fleet.why.releases import list_releases
from agenttop.fleet.why.result import Cause, Measure, Metric, SideChange
from agenttop.fleet.why.rises import Comparer, Rise, without_duplicates
from agenttop.fleet.why.runaway import with_runaway
from agenttop.fleet.why.signals import measure_signals, metric_signal
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.traffic import find_traffic
from agenttop.fleet.why.windows import Period, Windows

FEWEST_RUNS = 12
_MOST_CAUSES, _MOST_STANDING, _MOST_SIDE_CHANGES = 5, 3, 3
# One run in five failing weighs as much as twice the latency or the cost.
_FAILURE_WEIGHT = 5
# Worth a mention even when no metric felt them.
_NOTABLE = (Measure.ERROR_RATE, Measure.CALL_TIME)
_NOTABLE_RATIO = 2
_LEAST_STANDING_RATIO = 1.3
_LEAST_BESIDE_THE_FIRST = 0.03
# A fault is weighed over at least this share of the runs, or the last few would outweigh all else.
_RECENT = 0.25
_NEARLY_ALL = 0.9


class Findings(NamedTuple):
    causes: list[Cause]
    harmless: list[SideChange]
    unproven: list[SideChange]
    # The runs that have some cause.
    affected: Mask
    # For each metric with a cause, the period of its weightiest.
    periods: dict[Metric, Period]


def find_causes(table: RunTable, metrics: Sequence[Metric], windows: Windows, *, by_the_clock: bool = True) -> Findings:
    """What made the metrics worse. Without `by_the_clock`, cost is for a run, and the number of runs is no cause."""
    if len(table) < FEWEST_RUNS:
        return Findings([], [], [], np.zeros(len(table), bool), {})
    comparer, releases = Comparer(table, windows), list_releases(table)
    found = [comparer.rise(each) for signal in measure_signals(table) for each in find_changes(signal, table, windows)]
    rises = without_duplicates([each for each in found if each.change.is_proven])
    traffic = [Measure.RUN_RATE] * by_the_clock + [Measure.RUN_SHARE]
    shifts = [comparer.rise(change) for measure in traffic for change in find_traffic(measure, table, windows)]
    proven_shifts = [each for each in shifts if each.change.is_proven]
    faults = {metric: _faults(metric, rises, proven_shifts, comparer, by_the_clock) for metric in metrics}
    ranked = _ranked(faults, table)
    unproven = without_duplicates([each for each in found if not each.change.is_proven])
    unproven += [each for each in shifts if not each.change.is_proven][:1]
    leads = [lead for metric in metrics for lead in _leads(metric, unproven, faults[metric], comparer)]
    return Findings(
        [state_cause(fault, metric, faults[metric], comparer, releases) for metric, fault in ranked],
        [state_side_change(each, comparer) for each in _harmless(rises)][:_MOST_SIDE_CHANGES],
        [state_side_change(each, comparer) for each in _once_each(leads) if _is_marked(each)][:_MOST_SIDE_CHANGES],
        _runs_of([fault for _, fault in ranked if not fault.root.is_traffic], table),
        {metric: fault.root.change.period for metric, fault in reversed(ranked)},
    )


def find_standing(table: RunTable, metrics: Sequence[Metric], left_out: Mask) -> list[Cause]:
    """What sets the slow, costly or failed runs apart over the whole period, among those not `left_out`."""
    comparer, causes = Comparer(table, Windows.always(len(table))), []
    for metric in metrics:
        faults = list(_faults_of_metric(metric, left_out, comparer))
        stated = [state_cause(fault, metric, faults, comparer, {}) for fault in faults]
        causes += [each for each in stated if each.after >= _LEAST_STANDING_RATIO * each.before][:_MOST_STANDING]
    return sorted(causes, key=lambda cause: -cause.share)


def _faults(
    metric: Metric, rises: list[Rise], shifts: list[Rise], comparer: Comparer, by_the_clock: bool
) -> list[CausalChain]:
    """The weightiest first. The metric itself is noisy, so it is searched last, for what no measure has shown."""
    faults = find_faults(rises, metric)
    explained = _runs_of(faults, comparer.table) | _their_kind(faults, comparer.table)
    for shift in shifts:
        faults = with_traffic(faults, _as_felt(shift, metric), metric, comparer)
    if not any(each.root.is_traffic for each in faults):
        faults += _faults_of_metric(metric, explained, comparer)
    if metric is Metric.COST and by_the_clock:
        faults = with_runaway(faults, comparer)
    weights = {fault: _weight(metric, fault, comparer.table) for fault in faults}
    least = _LEAST_BESIDE_THE_FIRST * max(weights.values(), default=0)
    return sorted((fault for fault in faults if weights[fault] >= least), key=lambda fault: -weights[fault])


def _ranked(faults: dict[Metric, list[CausalChain]], table: RunTable) -> list[tuple[Metric, CausalChain]]:
    """The weightiest first. Runs that loop only count as failed, so the loop's time or cost speaks for it."""
    pairs = [(metric, fault) for metric, own in faults.items() for fault in own[:_MOST_CAUSES]]
    felt = [fault.root for metric, fault in pairs if metric is not Metric.FAILURES]

    def rank(metric: Metric, fault: CausalChain) -> tuple[bool, float]:
        is_loop = metric is Metric.FAILURES and fault.root.measure in CALL_COUNTS
        return is_loop and fault.root in felt, -_weight(metric, fault, table)

    return sorted(pairs, key=lambda each: rank(*each))


def _their_kind(faults: list[CausalChain], table: RunTable) -> Mask:
    """The like runs at other times. Were a quick kind left out only during its fault, the rest would seem slower."""
    runs = np.zeros(len(table), bool)
    for change in (fault.root.change for fault in faults):
        kind = table.terms.select(change.clauses) & change.signal.known
        if kind[slice(*change.period)].mean() < _NEARLY_ALL:
            runs |= kind
    return runs


def _as_felt(shift: Rise, metric: Metric) -> Rise:
    """More runs of one kind are also a greater share of it, which is all that the mean of a run feels."""
    return shift if metric is Metric.COST else replace(shift, measure=Measure.RUN_SHARE)


def _leads(metric: Metric, unproven: list[Rise], faults: list[CausalChain], comparer: Comparer) -> list[Rise]:
    """The unproven rises that would be causes, but for those in the runs of a proven one."""
    chains = find_faults((each for each in unproven if not each.is_traffic), metric)
    for shift in (each for each in unproven if each.is_traffic):
        chains += [
            each for each in with_traffic(faults, _as_felt(shift, metric), metric, comparer) if each not in faults
        ]
    return [lead.root for lead in chains if not any(each.root.accounts_for(lead.root) for each in faults)]


def _faults_of_metric(metric: Metric, left_out: Mask, comparer: Comparer) -> Iterator[CausalChain]:
    signal = metric_signal(comparer.table, metric).without(left_out)
    for change in find_changes(signal, comparer.table, comparer.windows) if signal.varies else ():
        if change.is_proven and (fault := fault_of_metric(comparer.rise(change, metric), metric)):
            yield fault


def _harmless(rises: list[Rise]) -> Iterator[Rise]:
    roots = [fault.root for metric in Metric for fault in find_faults(rises, metric)]
    for rise in rises:
        is_explained = rise in roots or any(follows_from(rise, root) for root in roots)
        if rise.measure in _NOTABLE and _is_marked(rise) and not is_explained:
            yield rise


def _once_each(rises: list[Rise]) -> list[Rise]:
    return list({each.change: each for each in rises}.values())


def _is_marked(rise: Rise) -> bool:
    return rise.is_traffic or rise.evidence.after >= _NOTABLE_RATIO * rise.evidence.before


def _weight(metric: Metric, fault: CausalChain, table: RunTable) -> float:
    """What it has added to a run since it began. A page is about now, so an old fault does not win by its age."""
    runs = float(table.stands_for.sum())
    added = fault.added / max(float(table.stands_for[fault.root.change.period.begin :].sum()), _RECENT * runs)
    if metric is Metric.FAILURES:
        return _FAILURE_WEIGHT * added
    return ratio(added * runs, max(float(np.nan_to_num(table.values(metric)) @ table.stands_for) - fault.added, 1e-9))


def _runs_of(faults: list[CausalChain], table: RunTable) -> Mask:
    runs = np.zeros(len(table), bool)
    for fault in faults:
        # Without the runs of one model, those of a dearer or slower one would be left, and seem a fault of their own.
        is_of_a_model = any(each.is_model for each in fault.root.operations)
        runs |= fault.root.change.runs if is_of_a_model else fault.root.change.affected
    return runs
