"""What a run was waiting for when its trace stops."""

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import duration
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.reading import Repair

HANG_LEVER = "Find what it was waiting for, and give it a deadline."


def hung_spans(analysis: Analysis) -> set[int]:
    """Those that have no end, or that were still running when their parent failed."""
    return {*analysis.trace.unfinished, *analysis.timeline.repairs.get(Repair.CUT_OFF, ())}


def unanswered_request(analysis: Analysis) -> Finding | None:
    """A span is sent when it ends, so a tool that hangs leaves only the model's request for it."""
    trajectory = analysis.trajectory
    if trajectory.finished or not trajectory.agents:
        return None
    last = max((agent.steps[-1].call for agent in trajectory.agents), key=lambda call: call.end_ns)
    if not isinstance(last, ModelCall) or not (requests := requests_of(analysis.reading, last)):
        return None
    names = one_line(", ".join(dict.fromkeys(request.tool or "" for request in requests)), 60)
    return Finding(
        "hang",
        f"The trace stops while the agent waits on {names}",
        f"The model asked for it at +{duration(last.end_ns - analysis.start_ns)}, and no span has arrived for it or "
        "for the run. It hung, is still running, or its process ended.",
        HANG_LEVER,
        0,
        last.span,
        defect=True,
        urgent=True,
    )
