"""What a reader must know before trusting a comparison."""

from agenttop.fleet.diff.compare import PERCENTILES, Comparison
from agenttop.fleet.diff.intervals import FEWEST_RUNS, MOST_UNKNOWN
from agenttop.model.units import plural


def list_warnings(comparison: Comparison) -> list[str]:
    base, new = comparison.base, comparison.new
    warnings = [*filter(None, [_too_few(comparison)])]
    for name, side in (("base", base), ("new", new)):
        traces = plural(side.size, f"{name} trace")
        if side.incomplete_traces:
            warnings.append(
                f"Spans, or the run's end, are missing from {side.incomplete_traces:,} of {traces}: "
                "their figures may be low."
            )
        if unknown := side.usd.count(None):
            effect = (
                "so costs cannot be compared" if unknown > MOST_UNKNOWN * side.size else "which the cost leaves out"
            )
            warnings.append(f"A price or a token count is missing from {unknown:,} of {traces}, {effect}.")
    before = dict(zip(base.trace_ids, base.wall_ns, strict=True))
    if shared := sum(before.get(name) == wall for name, wall in zip(new.trace_ids, new.wall_ns, strict=True)):
        warnings.append(f"The two sides have {plural(shared, 'trace')} in common, which can hide a change.")
    return warnings


def list_assumptions(comparison: Comparison) -> list[str]:
    assumptions = []
    if comparison.has_intervals:
        assumptions.append(
            "The totals have 99% confidence intervals. Those of phases and operations hold all together, at 95%. "
            "A change is noise when its interval includes zero."
        )
        if exact := [name for name, wall in comparison.wall_ns.items() if wall.interval is None]:
            assumptions.append(
                f"There is no interval for {' or '.join(exact)}: too many runs of one side are far slower than "
                "every run of the other for that to be chance."
            )
    for name, side in (("base", comparison.base), ("new", comparison.new)):
        if side.detailed_size < side.size:
            assumptions.append(f"The operations of the {name} side come from a sample of {side.detailed_size:,} runs.")
    if comparison.model_phases_merged:
        assumptions.append("Prefill and decode are compared as one, because some model calls could not be split.")
    elif any(map(comparison.is_estimated, comparison.phases)):
        assumptions.append("~ marks an estimate: some model calls had no usable first-token time.")
    return assumptions


def _too_few(comparison: Comparison) -> str | None:
    fewest, most = sorted((comparison.base.size, comparison.new.size))
    if most == 1:
        return "Two single traces have no confidence interval: any of these changes may be noise."
    if most < FEWEST_RUNS:
        return f"Too few traces for confidence intervals, which need {FEWEST_RUNS}: any of these changes may be noise."
    if fewest < FEWEST_RUNS:
        return f"One side has only {plural(fewest, 'trace')}, so some of what moved may be noise."
    if fewest < (needed := PERCENTILES["p95"][1]):
        return f"With only {fewest} traces on a side, small changes cannot be told from noise, and p95 needs {needed}."
    return None
