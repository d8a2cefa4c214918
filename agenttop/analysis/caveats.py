"""What a reader must know before trusting the totals."""

from agenttop.analysis.cost.caveats import cost_assumptions, cost_warnings
from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.timing.timeline import Timeline
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.units import plural
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading, describe_repairs


def list_warnings(reading: Reading, timeline: Timeline, costs: Costs) -> list[str]:
    """Damage, repairs, and totals that lack a part."""
    warnings = [*reading.trace.warnings, *filter(None, [timeline.warning])]
    warnings += describe_repairs(reading.repairs | timeline.repairs, reading.trace)
    return [*warnings, *cost_warnings(costs)]


def list_assumptions(calls: list[ModelCall], costs: Costs, trajectory: Trajectory) -> list[str]:
    """What is estimated or unknown in a trace that is sound."""
    assumptions = []
    measured = Split.MEASURED
    unmeasured = [call for call in calls if call.split is not measured]
    if estimated := sum(call.split is Split.ESTIMATED for call in unmeasured):
        assumptions.append(f"~ marks an estimate: {plural(estimated, 'model call')} had no usable first-token time.")
    if unsplit := sum(call.split is Split.NONE and call.error is None for call in unmeasured):
        assumptions.append(f"Prefill and decode are unknown for {plural(unsplit, 'model call')}: no first-token time.")
    assumptions += cost_assumptions(costs)
    if trajectory.looping is None:
        assumptions.append(
            "Looping is unknown: tool arguments or results are missing or cut short. "
            "`agenttop doctor` says what to turn on."
        )
    return assumptions
