"""How well each tool works, over one trace or many."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.percentiles import percentile_ns
from agenttop.analysis.tally import SortedTimes, count_keys
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.patterns import lazy_pattern
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided
from agenttop.model.vocabulary import Kind, Outcome
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.reading import Reading

_COMMONEST = 3
_FAILURES_KEPT = 200
# Ids and long numbers differ between instances of one error. A status code has three digits, and stays.
_VARYING = lazy_pattern(r"\b(?=[a-f-]*\d)[0-9a-f-]{8,}\b|\d+\.\d+|\d{4,}")


class ToolUse(Struct, frozen=True, gc=False):
    """One call, without its content, so it can outlive its trace. If only messages show it, it has no span or time."""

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


def commonest_errors(errors: Counter[str]) -> list[tuple[str, int]]:
    alike: Counter[str] = Counter()
    for error, times in errors.items():
        alike[_VARYING.sub("…", error)] += times
    return alike.most_common(_COMMONEST)


def find_tool_uses(reading: Reading, costs: Costs, trajectory: Trajectory) -> list[tuple[int, ToolUse]]:
    """Each use with its span, or that of the model call whose messages show it."""
    trace_id, spans, unfinished = reading.trace.trace_id, reading.trace.spans, reading.trace.unfinished
    shares, inside = _shares_of_askers(reading, costs), _spent_inside(reading, costs)
    uses = []
    for agent in trajectory.agents:
        for step in agent.steps:
            call = step.call
            if not isinstance(call, ToolCall):
                continue
            span, usd = call.span, shares[call.asked_by]
            if span in inside:
                usd = None if usd is None or inside[span].missing else usd + inside[span].known
            use = ToolUse(
                call.name,
                trace_id,
                None if span is None else spans[span].span_id,
                agent.name,
                call.end_ns,
                None if span is None or span in unfinished else call.end_ns - call.start_ns,
                call.outcome,
                None if call.error is None else one_line(call.error),
                step.retry,
                usd,
                call.mcp_server,
            )
            uses.append((call.asked_by or 0 if span is None else span, use))
    return uses


def _shares_of_askers(reading: Reading, costs: Costs) -> dict[int | None, float | None]:
    """By the span of each model call that asked for tools: its cost, divided among them."""
    shares: dict[int | None, float | None] = {}
    for asker, tools in Counter([call.asked_by for call in reading.tool_calls]).items():
        cost = None if asker is None else costs.by_span.get(asker)
        shares[asker] = None if cost is None or cost.usd is None else cost.usd / tools
    return shares


def _spent_inside(reading: Reading, costs: Costs) -> dict[int, Total]:
    if reading.children.keys().isdisjoint([call.span for call in reading.tool_calls]):
        return {}
    above = reading.nearest_above(Kind.TOOL)
    spent: dict[int, Total] = {}
    for span in reversed(reading.order):
        if above[span] >= 0 and (span in spent or span in costs.by_span):
            spent[above[span]] = spent.get(above[span], Total()) + spent.get(span, Total()) + costs.usd_of([span])
    return spent


class ToolTally:
    def __init__(self) -> None:
        self.calls = self._retries = self._invalid_args = self._failed = 0
        self._name, self._usd, self._durations = "", Total(), SortedTimes()
        self._failures: Counter[ToolUse] = Counter()
        self._errors: Counter[str] = Counter()
        self._agents: Counter[str] = Counter()
        self._servers: Counter[str] = Counter()

    def count(self, uses: Sequence[ToolUse], sign: int) -> None:
        failures = [use for use in uses if use.error is not None]
        self._name = uses[0].name
        self.calls += sign * len(uses)
        self._failed += sign * len(failures)
        self._retries += sign * sum([use.retry for use in uses])
        self._invalid_args += sign * sum([use.outcome is Outcome.INVALID_ARGS for use in failures])
        self._usd = self._usd.plus(Total.of([use.usd for use in uses]), sign)
        self._durations.count([use.duration_ns for use in uses if use.duration_ns is not None], sign)
        count_keys(self._failures, failures, sign)
        count_keys(self._errors, [use.error for use in failures if use.error], sign)
        count_keys(self._agents, [use.agent for use in uses], sign)
        count_keys(self._servers, [use.mcp_server for use in uses if use.mcp_server], sign)

    def summary(self) -> ToolHealth:
        durations = self._durations.ordered()
        return ToolHealth(
            self._name,
            self.calls,
            self._failed,
            self._invalid_args,
            self._retries,
            percentile_ns(durations, 0.5),
            percentile_ns(durations, 0.95),
            self._usd,
            commonest_errors(self._errors),
            sorted(self._agents),
            sorted(self._servers),
            nlargest(_FAILURES_KEPT, self._failures.elements(), key=lambda use: use.end_ns),
        )
