"""States a fault as a cause: its slice, times, share, evidence and examples."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from agenttop.fleet.why.arrays import Floats, Mask, ratio
from agenttop.fleet.why.averages import MeanRun
from agenttop.fleet.why.daily import has_other_days
from agenttop.fleet.why.errors import group_errors
from agenttop.fleet.why.examples import example_run, normal_run
from agenttop.fleet.why.faults import CausalChain
from agenttop.fleet.why.releases import clear_releases
from agenttop.fleet.why.result import Cause, Evidence, Measure, Mechanism, Metric, Release, SideChange, SpendRise, Where
from agenttop.fleet.why.rises import Comparer, Rise
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.terms import MODEL_KEY
from agenttop.fleet.why.windows import Timing
from agenttop.model.vocabulary import Kind

_MOST_EVIDENCE = 4
# A rise in traffic that is over sooner is no rhythm of the day.
_SHORTEST_RHYTHM_MINUTES = 60
# A model is named in `where` when fewer of the slice's runs than this use it.
_NEARLY_ALL = 0.9
_FEWEST_HASHES, _RECENT_HASHES = 4, 30


def state_cause(
    fault: CausalChain, metric: Metric, peers: Sequence[CausalChain], comparer: Comparer, releases: dict[int, Release]
) -> Cause:
    """`peers` are all the faults of the metric."""
    rise, table, change = fault.root, comparer.table, fault.root.change
    window, history = table.between(*change.period), comparer.windows.history(*change.period)
    example = example_run(rise, metric, table)
    normal = normal_run(rise, example, table, comparer.kinds)
    is_tool = [each.kind for each in rise.operations] == [Kind.TOOL]
    cause = Cause(
        metric,
        fault.spender or _where(rise, table),
        [_evidence(each, comparer) for each in (rise, *fault.consequences)][:_MOST_EVIDENCE],
        *_before_and_after(fault, metric),
        _share(fault, metric, peers, comparer),
        round(rise.runs),
        rise.runs / float(table.stands_for @ window),
        table.trace_ids[example],
        None if normal is None else table.trace_ids[normal],
        tool=rise.operations[0].name if is_tool and change.signal.operations == rise.operations else None,
    )
    if cause.mechanism is Mechanism.ERRORS:
        groups = group_errors(table, change.affected)
        cause = replace(cause, errors=[each for each in groups if cause.operation in (None, each.operation)])
    if comparer.windows.timing is Timing.ALWAYS:
        return replace(cause, share_of_runs=rise.runs / float(table.stands_for @ change.signal.known))
    rate = table.rate(change.affected, window)
    cause = replace(cause, run_rates=(rate, rate))
    started_ns, ended_ns = _times(rise, table)
    if fault.spender:
        return replace(_as_runaway(cause, fault, window, history, table), started_ns=started_ns, ended_ns=ended_ns)
    if rise.is_traffic:
        cause = _as_traffic(cause, rise, window, history, table)
    elif rise.measure in (Measure.CACHE_MISS_RATE, Measure.INPUT_TOKENS):
        cause = _with_prompts(cause, rise, table)
    new = (releases[term] for term in table.terms.new_terms(change.clauses) if term in releases)
    release = next((each for each in new if each.first_seen_ns >= started_ns), None)
    cleared, not_cleared = clear_releases(rise, releases, comparer)
    return replace(
        cause, started_ns=started_ns, ended_ns=ended_ns, release=release, cleared=cleared, not_cleared=not_cleared
    )


def state_side_change(rise: Rise, comparer: Comparer) -> SideChange:
    table = comparer.table
    example = table.trace_ids[example_run(rise, Metric.LATENCY, table)]
    return SideChange(_where(rise, table), _evidence(rise, comparer), _times(rise, table)[0], round(rise.runs), example)


def _evidence(rise: Rise, comparer: Comparer) -> Evidence:
    if not rise.is_traffic:
        return rise.evidence
    table, period = comparer.table, rise.change.period
    members, sides = (
        table.terms.select(rise.change.clauses),
        (comparer.windows.history(*period), table.between(*period)),
    )
    before, after = (
        table.rate(members, each) if rise.measure is Measure.RUN_RATE else float(members[each].mean()) for each in sides
    )
    return Evidence(rise.measure, None, before, after)


def _before_and_after(fault: CausalChain, metric: Metric) -> tuple[float, float]:
    """A few long runs among the like ones can hide the effect. `before` is then what the affected runs would show."""
    before, after = (side.metric(metric) for side in (fault.root.contrast.before, fault.root.contrast.after))
    added = fault.added / fault.root.runs
    is_hidden = after - before < added / 2 and added < after and not fault.root.is_traffic
    return after - added if is_hidden else before, after


def _times(rise: Rise, table: RunTable) -> tuple[int, int | None]:
    begin, end = rise.change.period
    return int(table.start_ns[begin]), int(table.start_ns[end]) if end < len(table) else None


def _where(rise: Rise, table: RunTable) -> Where:
    """A fault of one model is in the runs that use it, which the slice of that model's own signal need not say."""
    terms, change = table.terms, rise.change
    where = terms.where(change.clauses)
    if MODEL_KEY in where or [each.is_model for each in rise.operations] != [True]:
        return where
    uses = np.zeros(len(table), bool)
    uses[rise.operations[0].runs] = True
    if uses[change.runs].mean() >= _NEARLY_ALL:
        return where
    models = (((int(term),),) for term in np.flatnonzero(terms.is_model))
    return where | next((terms.where(each) for each in models if np.array_equal(terms.select(each), uses)), {})


def _share(fault: CausalChain, metric: Metric, peers: Sequence[CausalChain], comparer: Comparer) -> float:
    """The whole is the change in the metric over the fault's period, and never less than its faults add up to."""
    table, period = comparer.table, fault.root.change.period
    window, history = table.between(*period), comparer.windows.history(*period)
    runs = float(table.stands_for @ window)
    before, after = (MeanRun.of(table, each).metric(metric) for each in (history, window))
    if any(each.root.measure is Measure.RUN_RATE for each in peers):
        before *= ratio(table.rate(history, history), table.rate(window, window))
    within = sum(each.added * window[each.root.change.affected].mean() for each in peers)
    return min(ratio(fault.added, max((after - before) * runs, within)), 1)


def _as_traffic(cause: Cause, rise: Rise, window: Mask, history: Mask, table: RunTable) -> Cause:
    if rise.measure is Measure.RUN_RATE:
        rates = (cause.evidence[0].before, cause.evidence[0].after)
        return replace(cause, run_rates=rates, spend=_spend_rise(rise, window, history, table))
    # The runs are as they were. What moved is the mean over all runs.
    before, after = (MeanRun.of(table, each).metric(cause.metric) for each in (history, window))
    rate = table.rate(window, window)
    return replace(cause, before=before, after=after, run_rates=(rate, rate))


def _as_runaway(cause: Cause, fault: CausalChain, window: Mask, history: Mask, table: RunTable) -> Cause:
    [(key, (name,))] = fault.spender.items()
    names, of_run = table.spenders[key]
    members, spend = (names == name)[of_run], _spend_rise(fault.root, window, history, table)
    rates = (table.rate(members, history), table.rate(members, window))
    before, after = (table.rate(np.nan_to_num(table.usd) * members, each) for each in (history, window))
    return replace(
        cause,
        evidence=[Evidence(Measure.RUN_RATE, None, *rates)] if fault.root.is_traffic else cause.evidence,
        before=fault.root.contrast.before.metric(Metric.COST),
        share=min(ratio(after - before, spend.usd_per_minute[1] - spend.usd_per_minute[0]), 1),
        run_rates=rates,
        spend=spend,
        is_runaway=True,
    )


def _spend_rise(rise: Rise, window: Mask, history: Mask, table: RunTable) -> SpendRise:
    rates = (table.rate(history, history), table.rate(window, window))
    before, after = (MeanRun.of(table, each).metric(Metric.COST) for each in (history, window))
    others = window & ~rise.change.runs
    is_long = float(table.minutes @ (window * table.stands_for)) >= _SHORTEST_RHYTHM_MINUTES
    return SpendRise(
        (rates[0] * before, rates[1] * after),
        rates,
        MeanRun.of(table, others).metric(Metric.COST) or None,
        may_be_daily=is_long and not others.any() and not has_other_days(table),
    )


def _with_prompts(cause: Cause, rise: Rise, table: RunTable) -> Cause:
    def known(hashes: Floats, runs: Mask) -> Floats:
        return hashes[runs & ~np.isnan(hashes)]

    def varies(hashes: Floats) -> bool:
        return len(np.unique(hashes)) > len(hashes) / 2

    def changed(hashes: Floats) -> bool:
        before, after = known(hashes, rise.like)[-_RECENT_HASHES:], known(hashes, rise.change.affected)
        is_unseen = int(np.isin(after, known(hashes, rise.like)).sum()) < len(after) / 2
        return min(len(before), len(after)) >= _FEWEST_HASHES and not varies(before) and is_unseen

    prompt_changed = changed(table.prompt_hash)
    prompt_varies = prompt_changed and varies(known(table.prompt_hash, rise.change.affected))
    return replace(
        cause, prompt_changed=prompt_changed, prompt_varies=prompt_varies, tools_changed=changed(table.tools_hash)
    )
