"""How well each tool works, over one trace or many."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.percentiles import percentile_ns
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.reading import Reading

_COMMONEST = 3
_FAILURES_KEPT = 200
# Ids and long numbers differ between instances of one error. A status code has three digits, and stays.
_VARYING = re.compile(r"\b(?=[a-f-]*\d)[0-9a-f-]{8,}\b|\d+\.\d+|\d{4,}")


class ToolUse(Struct, frozen=True, gc=False):
    """One call, without its content and free of its trace. A call that only messages show has no span or duration."""

    name: str
    trace_id: str
    span_id: str | None
    agent: str
    end_ns: int
    duration_ns: int | None
    outcome: Outcome
    error: str | None
    retry: bool
    # Its share of the model call that asked for it, and the model calls inside it.
    usd: float | None
    mcp_server: str | None


class ToolHealth(Struct, frozen=True):
    name: str
    calls: int
    # Invalid arguments included.
    errors: int
    invalid_args: int
    retries: int
    p50_ns: int | None
    p95_ns: int | None
    usd: Total
    commonest_errors: list[tuple[str, int]]
    agents: list[str]
    mcp_servers: list[str]
    # The latest first.
    failures: list[ToolUse]

    @property
    def rank(self) -> tuple[int, int, str]:
        """Sorts the worst first."""
        return -self.errors, -self.calls, self.name

    @property
    def success_rate(self) -> float:
        return 1 - self.errors / self.calls

    @property
    def usd_per_success(self) -> Total:
        return share_of(self.usd, self.calls - self.errors)


def share_of(total: Total, parts: int | None) -> Total:
    """Unknown when the number of parts is, and nothing when there are none."""
    if parts is None:
        return Total(missing=1)
    return divided(total, parts) if parts else Total()


def commonest_errors(errors: Iterable[str | None]) -> list[tuple[str, int]]:
    alike: Counter[str] = Counter()
    for error, times in Counter(filter(None, errors)).items():
        alike[_VARYING.sub("…", error)] += times
    return alike.most_common(_COMMONEST)


def find_tool_uses(reading: Reading, costs: Costs, trajectory: Trajectory) -> list[tuple[int, ToolUse]]:
    """Each use with its span, or that of the model call whose messages show it."""
    trace = reading.trace
    asked = Counter(call.asked_by for call in reading.tool_calls)
    inside = _spent_inside(reading, costs)
    uses = []
    for agent in trajectory.agents:
        for step in agent.steps:
            call = step.call
            if not isinstance(call, ToolCall):
                continue
            asker = None if call.asked_by is None else costs.by_span.get(call.asked_by)
            usd = None if asker is None or asker.usd is None else asker.usd / asked[call.asked_by]
            if call.span in inside:
                nested = inside[call.span]
                usd = None if usd is None or nested.missing else usd + nested.known
            use = ToolUse(
                call.name,
                trace.trace_id,
                None if call.span is None else trace.spans[call.span].span_id,
                agent.name,
                call.end_ns,
                None if call.span is None or call.span in trace.unfinished else call.end_ns - call.start_ns,
                call.outcome,
                None if call.error is None else one_line(call.error),
                step.retry,
                usd,
                call.mcp_server,
            )
            uses.append((call.asked_by or 0 if call.span is None else call.span, use))
    return uses


def _spent_inside(reading: Reading, costs: Costs) -> dict[int, Total]:
    if not any(call.span in reading.children for call in reading.tool_calls):
        return {}
    above = reading.nearest_above(Kind.TOOL)
    spent: dict[int, Total] = {}
    for span in reversed(reading.order):
        if above[span] >= 0 and (span in spent or span in costs.by_span):
            spent[above[span]] = spent.get(above[span], Total()) + spent.get(span, Total()) + costs.usd_of([span])
    return spent


def tool_health(uses: Sequence[ToolUse]) -> ToolHealth:
    """Of one tool's uses, of which there is at least one."""
    failures, durations, usd, agents, servers, retries = [], [], [], set(), set(), 0
    # One pass: in a full live window, each one fetches every use from main memory.
    for use in uses:
        if use.error is not None:
            failures.append(use)
        if use.duration_ns is not None:
            durations.append(use.duration_ns)
        if use.mcp_server:
            servers.add(use.mcp_server)
        retries += use.retry
        usd.append(use.usd)
        agents.add(use.agent)
    failures.sort(key=lambda use: -use.end_ns)
    durations.sort()
    return ToolHealth(
        uses[0].name,
        len(uses),
        len(failures),
        sum(use.outcome is Outcome.INVALID_ARGS for use in failures),
        retries,
        percentile_ns(durations, 0.5),
        percentile_ns(durations, 0.95),
        Total.of(usd),
        commonest_errors(use.error for use in failures),
        sorted(agents),
        sorted(servers),
        failures[:_FAILURES_KEPT],
    )
