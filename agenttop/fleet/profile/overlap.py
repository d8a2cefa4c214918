"""Do the tools that a model asks for together really run together?"""

from msgspec import Struct

from agenttop.fleet.profile.rows import Example
from agenttop.runs.run_set import RunSet
from agenttop.runs.waste import LEAST_OVERLAP

_MOST_OVERLAP = 0.9


class Overlap(Struct, frozen=True):
    """The `ToolBatches` of all the runs, added up."""

    batches: int = 0
    serialised: int = 0
    work_ns: int = 0
    elapsed_ns: int = 0
    ideal_ns: int = 0
    # The batch that would gain most.
    example: Example | None = None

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
        return "serialised" if achieved < LEAST_OVERLAP else "overlaps" if achieved >= _MOST_OVERLAP else "partly"


def add_up_batches(runs: RunSet) -> Overlap:
    [(*sums, worst)] = runs.rows("""
        SELECT sum(count), sum(serialised), sum(work_ns), sum(elapsed_ns), sum(ideal_ns), max((gain_ns, -run, span))
        FROM (SELECT run, unnest(batches) FROM runs WHERE batches IS NOT NULL)
    """)
    if worst is None:
        return Overlap()
    batches, serialised, work_ns, elapsed_ns, ideal_ns = sums
    return Overlap(batches, serialised, work_ns, elapsed_ns, ideal_ns, Example(-worst[1], worst[2]))
