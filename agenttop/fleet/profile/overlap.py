"""Do the tools that a model asks for together really run together?"""

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import covered_ns
from agenttop.fleet.profile.rows import Example
from agenttop.semantics.calls.records import Agent, ToolCall

# A batch that gains less than this share of what running at once would gain is serialised.
_LEAST_OVERLAP = 0.1
_MOST_OVERLAP = 0.9


class Overlap(Struct):
    """A batch is two or more tool calls of one agent with no model call between them."""

    batches: int = 0
    serialised: int = 0
    # Summed over the batches: their calls laid end to end, as they ran, and if each took only its longest call.
    work_ns: int = 0
    elapsed_ns: int = 0
    ideal_ns: int = 0
    # The batch that would gain most, and how much.
    example: Example | None = None
    worst_ns: int = -1

    def add(self, analysis: Analysis, run: int) -> None:
        for agent in analysis.reading.agents:
            for batch in _batches(agent):
                durations = [tool.end_ns - tool.start_ns for tool in batch]
                work, ideal = sum(durations), max(durations)
                if work == ideal:
                    continue
                elapsed = covered_ns(batch)
                self.batches += 1
                self.serialised += work - elapsed < _LEAST_OVERLAP * (work - ideal)
                self.work_ns += work
                self.elapsed_ns += elapsed
                self.ideal_ns += ideal
                if elapsed - ideal > self.worst_ns:
                    self.worst_ns, self.example = elapsed - ideal, Example(run, batch[0].span)

    @property
    def achieved(self) -> float | None:
        """0 when every batch ran one call at a time, and 1 when each took no longer than its longest call."""
        return (self.work_ns - self.elapsed_ns) / (self.work_ns - self.ideal_ns) if self.batches else None

    @property
    def lost_ns(self) -> int:
        return self.elapsed_ns - self.ideal_ns

    @property
    def verdict(self) -> str:
        if (achieved := self.achieved) is None:
            return "none"
        return "serialised" if achieved < _LEAST_OVERLAP else "overlaps" if achieved >= _MOST_OVERLAP else "partly"


def _batches(agent: Agent) -> list[list[ToolCall]]:
    batches: list[list[ToolCall]] = [[]]
    for step in agent.steps:
        if not isinstance(step, ToolCall):
            batches.append([])
        elif step.span is not None and batches[1:2]:
            batches[-1].append(step)
    return [batch for batch in batches if len(batch) > 1]
