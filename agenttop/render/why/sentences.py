"""An explanation in sentences. All are plain, printable text."""

from collections.abc import Iterator, Sequence

from agenttop.fleet.why.result import (
    LARGE_RISE,
    LOOPED,
    NO_MESSAGE,
    Cause,
    ErrorGroup,
    Explanation,
    Measure,
    Mechanism,
    Metric,
    Release,
    SpendRise,
)
from agenttop.fleet.why.search import FEWEST_RUNS
from agenttop.model.units import dollars, duration, percent, plural
from agenttop.render.why.phrases import (
    evidence_text,
    from_to,
    listed,
    metric_figures,
    name_text,
    number_text,
    release_text,
    sentence,
    spend_figures,
    time_text,
    times_text,
    where_text,
)

_MOST_ERRORS = 3
# Runs are dearer than others from this many times their cost, and a total that grew by less is much as it was.
_DEARER, _STEADY = 1.5, 1.15
_WHOLE = {Metric.LATENCY: "time", Metric.COST: "spend", Metric.FAILURES: "failures"}


def headline(explanation: Explanation) -> str:
    if causes := distinct_causes(explanation):
        return cause_title(causes[0], explanation)
    metrics = listed([metric.value for metric in explanation.metrics], "or")
    if explanation.trace_count < FEWEST_RUNS:
        return f"Too few runs to tell: {explanation.trace_count}. The search needs about 100."
    if (split := explanation.cost_split) and split.after >= LARGE_RISE * split.before > 0:
        rise = f"Spend is up {times_text(split.before, split.after)} in this stretch"
        return f"{rise}, {spend_figures(split.before, split.after)}, but no cause is proven."
    if explanation.unproven:
        return f"No rise in {metrics} is proven, but there is a lead in too few runs to tell."
    if explanation.stretch_ns is None:
        return f"No rise in {metrics} beyond chance."
    if explanation.stretch_runs in (0, explanation.trace_count):
        which = "Every" if explanation.stretch_runs else "No"
        return f"{which} run began in this stretch: there is nothing to compare."
    return f"Nothing makes {metrics} worse in this stretch beyond chance."


def distinct_causes(explanation: Explanation) -> list[Cause]:
    return one_for_each_fault(explanation.causes)


def one_for_each_fault(causes: Sequence[Cause]) -> list[Cause]:
    """Under the metric that it hurts most."""
    return [cause for at, cause in enumerate(causes) if not any(_is_same_fault(cause, each) for each in causes[:at])]


def cause_title(cause: Cause, explanation: Explanation) -> str:
    """Since when, what, and for which runs."""
    if cause.started_ns is None:
        return _standing_title(cause)
    started = time_text(cause.started_ns, explanation.end_ns)
    if cause.ended_ns is None:
        return f"Since {started}, {_rise_text(cause, 'is')}."
    return f"From {started} until {time_text(cause.ended_ns, explanation.end_ns)}, {_rise_text(cause, 'was')}."


def difference_title(cause: Cause) -> str:
    """For a cause of the difference between two sets of runs."""
    return sentence(_rise_text(cause, "is"))


def cause_details(cause: Cause, explanation: Explanation) -> list[str]:
    """The mechanism, its share, what followed from it, and the releases."""
    return [*mechanism_details(cause, explanation.causes), *_release_details(cause, explanation.end_ns)]


def mechanism_details(cause: Cause, causes: Sequence[Cause]) -> list[str]:
    """`causes` may hold the same fault under other metrics."""
    there = " there" if cause.where and cause.mechanism is not Mechanism.TRAFFIC else ""
    if cause.is_standing:
        share = f"The difference is {percent(cause.share)} of all {_WHOLE[cause.metric]}."
    else:
        share = f"That is {percent(cause.share)} of the rise."
    details = [f"{evidence_text(cause.evidence[0], there)} {share}", *_prompt_details(cause)]
    if cause.spend and not cause.is_runaway:
        details += _traffic_details(cause, cause.spend)
    elif cause.is_runaway:
        cost = f"{dollars(cause.after)} each, against {dollars(cause.before)} for like runs before"
        details = [f"Its {plural(cause.runs, 'run')} cost {cost}.", evidence_text(cause.evidence[0], there)]
    if _is_failing_by_loop(cause):
        details.append("These runs count as failed because they looped.")
    details += [error_text(group) for group in cause.errors[:_MOST_ERRORS]]
    # That a slower tool holds up more of its run, or that a second model has the same rise, goes without saying.
    obvious = (Measure.CRITICAL_SHARE, cause.evidence[0].measure)
    followed = [each for each in cause.evidence[1:] if each.measure not in obvious]
    details += [evidence_text(each, after="As a result, ") for each in followed[:1]]
    others = [each for each in causes if each.metric is not cause.metric and _is_same_fault(cause, each)]
    return details + [
        f"It also raises {each.metric}{', since a run that loops counts as failed' * _is_failing_by_loop(each)}: "
        f"{metric_figures(each.metric, each.before, each.after)}."
        for each in others
    ]


def _is_failing_by_loop(cause: Cause) -> bool:
    return cause.metric is Metric.FAILURES and cause.mechanism is Mechanism.MORE_CALLS


def _is_a_shift(cause: Cause, spend: SpendRise) -> bool:
    """The further runs of the slice took the place of others."""
    return bool(cause.where) and spend.runs_per_minute[1] < _STEADY * spend.runs_per_minute[0]


def _traffic_details(cause: Cause, spend: SpendRise) -> Iterator[str]:
    if spend.usd_of_others and cause.after >= _DEARER * spend.usd_of_others:
        others = dollars(spend.usd_of_others)
        yield f"These runs are dearer: {dollars(cause.after)} each, against {others} for the others."
    if _is_a_shift(cause, spend):
        total = from_to(*spend.runs_per_minute, number_text)
        yield f"They took the place of other runs: traffic as a whole went {total} runs a minute."
    if spend.may_be_daily:
        yield "There is no other day here to compare with. Two days of runs would tell a rhythm from a surge."


def _spend_text(cause: Cause, spend: SpendRise, verb: str) -> str:
    before, after = spend.usd_per_minute
    rise = f"spend {verb} up {times_text(before, after)}" if before else f"spend {verb} up"
    figures = spend_figures(before, after)
    if cause.is_runaway:
        return f"{rise}, and {where_text(cause.where)} accounts for {percent(cause.share)} of the rise: {figures}"
    old, new = cause.evidence[0].before, cause.evidence[0].after
    traffic = f"traffic {verb} up {times_text(old, new)}" if old else f"there {verb} new traffic"
    if spend.may_be_daily:
        return f"{traffic}, which may be just the day's rhythm. Runs are as they were, and spend went {figures}"
    if after < _STEADY * before:
        return f"{traffic} {_runs_text(cause)}"
    if _is_a_shift(cause, spend):
        share = percent(cause.share_of_runs)
        return f"{rise} with a greater share of {where_text(cause.where)} ({share} of runs): {figures}"
    return f"{rise}, as {traffic} {_runs_text(cause)}: {figures}"


def _rise_text(cause: Cause, verb: str) -> str:
    """Such as "latency is up 2.3x for tenant.id=acme (12% of runs): 4.1 s → 9.4 s a run"."""
    measure, before, after = cause.evidence[0].measure, cause.before, cause.after
    if cause.spend:
        return _spend_text(cause, cause.spend, verb)
    scope = f"with more runs of {where_text(cause.where)}" if measure is Measure.RUN_SHARE else _runs_text(cause)
    if cause.metric is Metric.FAILURES:
        rise = f"the failure rate {verb} up"
    else:
        rise = f"{cause.metric} {verb} up {times_text(before, after)}" if before else f"{cause.metric} {verb} up"
    return f"{rise} {scope}: {metric_figures(cause.metric, before, after)}"


def example_lines(cause: Cause) -> list[str]:
    """A line for each, since two whole ids do not fit in 80 columns, and a backend needs them whole."""
    runs = (("Example", cause.example_trace_id), ("Normal run", cause.normal_trace_id))
    return [f"{label}: {name_text(trace_id)}" for label, trace_id in runs if trace_id]


def error_text(group: ErrorGroup) -> str:
    if group.operation is None and group.pattern == LOOPED:
        reason = "counts as failed because it looped" if group.runs == 1 else "count as failed because they looped"
        return f"{plural(group.runs, 'run')} {reason}."
    if group.operation is None:
        return f"{plural(group.runs, 'run')} failed with no failed call{_message_text(group.pattern)}"
    backoff = f", with {duration(group.backoff_ns)} of backoff" if group.backoff_ns else ""
    outcome = f"{group.failed_runs:,} of those runs failed" if group.failed_runs else "none of those runs failed"
    if group.runs == 1:
        outcome = "that run failed" if group.failed_runs else "that run did not fail"
    return (
        f"{name_text(group.operation)}, {group.pattern}: {plural(group.failed_attempts, 'failed attempt')} "
        f"in {plural(group.runs, 'run')}{backoff}; {outcome}."
    )


def _message_text(pattern: str) -> str:
    return " and no message." if pattern == NO_MESSAGE else f": {name_text(pattern).removesuffix('.')}."


def _is_same_fault(one: Cause, other: Cause) -> bool:
    return (one.where, one.evidence[0], one.is_standing) == (other.where, other.evidence[0], other.is_standing)


def _runs_text(cause: Cause) -> str:
    share = f" ({percent(cause.share_of_runs)} of runs)" if cause.share_of_runs < 1 else ""
    calling = f" that call {name_text(cause.tool)}" if cause.tool and share else ""
    if not cause.where:
        return f"for runs{calling}{share}" if calling else "for all runs"
    return f"for {'runs with ' * bool(calling)}{where_text(cause.where)}{calling}{share}"


def _standing_title(cause: Cause) -> str:
    runs = f"Runs with {where_text(cause.where)} ({percent(cause.share_of_runs)} of runs)"
    if cause.metric is Metric.FAILURES:
        return f"{runs} fail more often: {percent(cause.after)}, against {percent(cause.before)} of the others."
    verb, write = ("take", duration) if cause.metric is Metric.LATENCY else ("cost", dollars)
    return f"{runs} {verb} {write(cause.after)} a run, against {write(cause.before)} for the others."


def _prompt_details(cause: Cause) -> Iterator[str]:
    if cause.prompt_varies:
        yield "The system prompt changed with it, and now differs from run to run: does it hold a time or an id?"
    elif cause.prompt_changed:
        yield "The system prompt changed with it."
    if cause.tools_changed:
        yield "The list of tools changed with it."


def _release_details(cause: Cause, latest_ns: int) -> Iterator[str]:
    def named(release: Release) -> str:
        return f"{release_text(release)}, from {time_text(release.first_seen_ns, latest_ns)},"

    if cause.release and cause.share_of_runs > 0.97:
        yield f"It began with {release_text(cause.release)}, which nearly all runs have: only the timing ties them."
    elif cause.release:
        yield f"It began with {release_text(cause.release)}."
    for release in cause.cleared:
        yield _opening(f"{named(release)} is not the cause: runs without it are affected too.")
    for release in cause.not_cleared:
        yield _opening(f"{named(release)} cannot be ruled out: too few affected runs are without it.")


def _opening(text: str) -> str:
    return sentence(text[:-1]) if text.startswith("release ") else text
