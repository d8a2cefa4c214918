"""What a reader must know before trusting the totals."""

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.timing.timeline import Timeline
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading, describe_repairs

_MOST_NAMES = 3


def list_warnings(reading: Reading, timeline: Timeline, costs: Costs) -> list[str]:
    """Damage, repairs, and totals that lack a part."""
    warnings = [*reading.trace.warnings, *filter(None, [timeline.warning])]
    warnings += describe_repairs(reading.repairs | timeline.repairs, reading.trace)
    unknown = [cost for cost in costs.by_span.values() if cost.usd is None]
    if uncounted := sum(cost.tokens is None for cost in unknown):
        warnings.append(f"Token counts are missing from {plural(uncounted, 'call')}, which the totals leave out.")
    if models := sorted({cost.call.model or "an unnamed model" for cost in unknown if cost.tokens is not None}):
        named = ", ".join(one_line(model, 60) for model in models[:_MOST_NAMES]) + (
            ", …" if models[_MOST_NAMES:] else ""
        )
        warnings.append(f"No price is known for {named}: the cost leaves it out. Add one under [prices] in the config.")
    return warnings


def list_assumptions(calls: list[ModelCall], costs: Costs, trajectory: Trajectory) -> list[str]:
    """What is estimated or unknown in a trace that is sound."""
    assumptions = []
    measured = Split.MEASURED
    unmeasured = [call for call in calls if call.split is not measured]
    if estimated := sum(call.split is Split.ESTIMATED for call in unmeasured):
        assumptions.append(f"~ marks an estimate: {plural(estimated, 'model call')} had no usable first-token time.")
    if unsplit := sum(call.split is Split.NONE and call.error is None for call in unmeasured):
        assumptions.append(f"Prefill and decode are unknown for {plural(unsplit, 'model call')}: no first-token time.")
    priced = [cost for cost in costs.by_span.values() if cost.rates and cost.rates.cache_read < cost.rates.input]
    if priced and all(cost.call.usage.cached is None for cost in priced):
        assumptions.append("Cache use is not recorded, so all input is priced as uncached. The bill may be lower.")
    if reported := sum(cost.rates is None and cost.usd is not None for cost in costs.by_span.values()):
        assumptions.append(f"The cost of {plural(reported, 'call')} is the figure that the trace itself reports.")
    if trajectory.looping is None:
        assumptions.append(
            "Looping is unknown: tool arguments or results are missing or cut short. Turn on content capture "
            "(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT); `agenttop doctor` says how."
        )
    return assumptions
