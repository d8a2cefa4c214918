"""One thing to fix in a run, and what fixing it would save."""

from msgspec import Struct

from agenttop.analysis.timing.path import Gap
from agenttop.model.total import Total
from agenttop.model.units import dollars, duration
from agenttop.model.vocabulary import Phase

# From this share of the run's time or cost, a defect comes before ordinary costs.
LEADING_SHARE = 0.05


class Finding(Struct, frozen=True):
    """Savings are ceilings: what would be gained if the thing took no time. Those of two findings can overlap."""

    # A phase's name, or loop, failures, series, hang, late_answer, cut_off, stopped, serial_tools,
    # uncached_context or off_path_cost.
    kind: str
    # The claim, in one sentence with no full stop. It holds text from the trace.
    title: str
    evidence: str
    lever: str
    saving_ns: int
    # The span to look at first.
    span: int
    phase: Phase | None = None
    # The money that goes with it, where there is some and it is known.
    usd: float | None = None
    estimated: bool = False
    # How long it holds the path, for a finding about a phase.
    critical_ns: int = 0
    # The largest of the gaps that it sums up.
    gap: Gap | None = None
    # Something went wrong. Any other finding is an ordinary cost of doing the work.
    defect: bool = False
    # It comes before ordinary costs, however little time or money it took.
    urgent: bool = False


def time_and_money(time_ns: int, usd: Total) -> str:
    return duration(time_ns) + (f" and {dollars(usd)}" if usd.known else "")
