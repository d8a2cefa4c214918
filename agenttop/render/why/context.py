"""What goes with the causes: the split of the cost, who spends most, other changes, and warnings."""

from collections.abc import Iterator

from agenttop.fleet.why.result import ContextGrowth, CostSplit, Explanation, Metric, SideChange, Spender, StuckRuns
from agenttop.model.units import count, dollars, duration, percent, plural
from agenttop.render.why.phrases import (
    evidence_text,
    from_to,
    name_text,
    release_text,
    spend_figures,
    time_text,
    where_text,
)

# With fewer runs than these, the search misses a fault in a small slice, and then most faults.
_FEW_RUNS, _VERY_FEW_RUNS = 300, 80
_MOST_RELEASES = 3
_SHORT_ID = 8


def split_text(split: CostSplit) -> str:
    parts = {
        "traffic": split.traffic,
        "model mix": split.model_mix,
        "calls": split.calls,
        "tokens": split.tokens,
        "cache": split.cache,
    }
    ranked = sorted(parts.items(), key=lambda item: -abs(item[1]))
    amounts = ", ".join(f"{name} {'+' * (usd > 0)}{dollars(round(usd * 60, 4))}" for name, usd in ranked)
    return f"Spend went {spend_figures(split.before, split.after)}: {amounts}."


def spender_text(spender: Spender, explanation: Explanation) -> str:
    spent = f"{dollars(spender.usd)} ({percent(spender.share)} of {_scope_text(explanation)})"
    return f"{name_text(spender.name)} spent {spent} in {plural(spender.runs, 'run')}."


def spenders_texts(explanation: Explanation) -> Iterator[str]:
    for noun, spenders in (("Users", explanation.top_users), ("Conversations", explanation.top_sessions)):
        if each := [f"{name_text(one.name)} {dollars(one.usd)} ({percent(one.share)})" for one in spenders]:
            yield f"{noun} that spent most in {_scope_text(explanation)}: {', '.join(each)}."


def growth_text(growth: ContextGrowth) -> str:
    spent = "" if growth.usd is None else f", and cost {dollars(growth.usd)}"
    tokens = from_to(growth.first_tokens, growth.last_tokens, count)
    return (
        f"The context of {name_text(growth.session)} grew over {growth.turns:,} turns, {tokens} tokens a call{spent}."
    )


def stuck_text(stuck: StuckRuns, latest_ns: int) -> str:
    name, at = name_text(stuck.example_trace_id.lstrip("0")[:_SHORT_ID]), time_text(stuck.at_ns, latest_ns)
    if stuck.looped:
        which = f"The worst, {name} at {at}," if stuck.runs > 1 else f"{name} at {at}"
        return f"{plural(stuck.runs, 'run')} looped. {which} wasted {duration(stuck.wasted_ns or 0)}."
    which = f"The oldest, {name}," if stuck.runs > 1 else name
    return f"{plural(stuck.runs, 'run')} with no recorded end. {which} was last heard from at {at}."


def side_change_texts(explanation: Explanation) -> Iterator[str]:
    for change in explanation.unproven:
        lead = f"{_side_change_text(change, explanation)} Example: {name_text(change.example_trace_id)}"
        yield f"In {plural(change.runs, 'run')}, too few to tell from chance: {lead}"
    for change in explanation.harmless:
        yield f"Not a cause, since runs hardly feel it: {_side_change_text(change, explanation)}"
    for release in () if explanation.causes else explanation.releases[-_MOST_RELEASES:]:
        since = time_text(release.first_seen_ns, explanation.end_ns)
        yield f"No rise was proven for {release_text(release)}, first seen at {since}."


def list_warnings(explanation: Explanation) -> Iterator[str]:
    runs, metrics = explanation.trace_count, explanation.metrics
    if runs < _FEW_RUNS and not explanation.causes:
        missed = "most faults" if runs < _VERY_FEW_RUNS else "a fault in a small slice of them"
        yield f"With only {plural(runs, 'run')}, the search would miss {missed}. A longer period gives it more."
    if explanation.searched_runs < runs:
        focus = "the newest" if explanation.stretch_ns is None else "the chosen stretch"
        yield (
            f"The search used a sample of {explanation.searched_runs:,} runs that favours {focus}, so its figures are "
            "estimates. It can miss a small fault elsewhere: narrow the period with --since and --until."
        )
    if explanation.unpriced_runs and Metric.COST in metrics:
        effect = "cost was not searched" if explanation.unpriced_runs == runs else "the search of cost uses the rest"
        unpriced = f"{explanation.unpriced_runs:,} of {plural(runs, 'run')}"
        yield f"A price or a token count is missing from {unpriced}: {effect}."
    if explanation.unjudged_runs and Metric.FAILURES in metrics:
        yield f"The outcome of {plural(explanation.unjudged_runs, 'run')} is unknown: the failure rate is of the rest."


def _scope_text(explanation: Explanation) -> str:
    return "this stretch" if explanation.stretch_ns else "the whole period"


def _side_change_text(change: SideChange, explanation: Explanation) -> str:
    where = f" for {where_text(change.where)}" if change.where else ""
    since = "" if change.started_ns is None else f" from {time_text(change.started_ns, explanation.end_ns)}"
    return evidence_text(change.evidence, where + since)
