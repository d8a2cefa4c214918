"""What is kept of each trace as a whole."""

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.model.total import Total
from agenttop.model.vocabulary import Phase


class Run(Struct, frozen=True, gc=False):
    trace_id: str
    start_ns: int
    wall_ns: int
    # Critical time. Estimated splits are moved in once every call has been seen.
    phases: dict[Phase, int]
    group: str
    model_calls: int
    tool_calls: int
    input_tokens: Total
    output_tokens: Total
    usd: Total
    efficiency: float | None
    successful: bool | None
    # No span is missing, and the run's end is recorded.
    complete: bool

    @property
    def end_ns(self) -> int:
        return self.start_ns + self.wall_ns


def summarise_run(analysis: Analysis, group: str) -> Run:
    phases: dict[Phase, int] = {}
    for segment in analysis.path:
        phases[segment.phase] = phases.get(segment.phase, 0) + segment.end_ns - segment.start_ns
    costs, trajectory, timeline = analysis.costs, analysis.trajectory, analysis.timeline
    return Run(
        analysis.trace.trace_id,
        timeline.starts[timeline.root],
        analysis.wall_ns,
        phases,
        group,
        len(analysis.model_calls),
        len(analysis.tool_calls),
        costs.input_tokens,
        costs.output_tokens,
        costs.usd,
        trajectory.efficiency,
        trajectory.successful,
        analysis.trace.complete and not analysis.open_ended,
    )
