"""Everything that is known about one trace."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from agenttop.analysis.caveats import list_assumptions, list_warnings
from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.rollups import AgentTotal, PhaseTotal, agent_totals, likely_totals, phase_totals
from agenttop.analysis.root import run_name
from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.path import Gap, Segment, find_gaps
from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.plumbing import find_plumbing
from agenttop.analysis.timing.retiming import Retiming
from agenttop.analysis.timing.series import Series, find_series
from agenttop.analysis.timing.timeline import Timeline
from agenttop.analysis.trajectory.follow import Trajectory, follow_trajectory
from agenttop.config.settings import Settings
from agenttop.model.total import Total
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.tree import top_down
from agenttop.model.vocabulary import Kind, Phase
from agenttop.semantics.attributes import filled_name
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.extent import is_open_ended
from agenttop.semantics.identity import Identity, identify
from agenttop.semantics.reading import Reading, Repair

VIRTUAL_ROOT_NAME = "(whole trace)"


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A span is an index into `trace.spans`; a virtual root is the index after the last. Times are epoch ns.

    What not every caller needs is worked out on first use.
    """

    settings: Settings
    reading: Reading
    timeline: Timeline
    dag: Dag
    phase_map: PhaseMap
    path: list[Segment]
    # Those of `reading`, with estimated splits filled in.
    model_calls: list[ModelCall]
    costs: Costs

    def __repr__(self) -> str:
        return f"<Analysis of {self.trace.trace_id}, {len(self.trace.spans)} spans>"

    @property
    def trace(self) -> Trace:
        return self.reading.trace

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.reading.tool_calls

    @property
    def has_calls(self) -> bool:
        return bool(self.model_calls or self.tool_calls or self.costs.by_span)

    @property
    def start_ns(self) -> int:
        """When the first span began. Offsets count from here."""
        return self.trace.spans[0].start_ns

    @property
    def wall_ns(self) -> int:
        return self.timeline.ends[self.timeline.root] - self.timeline.starts[self.timeline.root]

    @cached_property
    def pauses(self) -> set[int]:
        """The spans that stand for a person's time between two turns of a joined trace."""
        labels = self.reading.labels
        return {span for span in self.reading.of_kind(Kind.WAIT) if labels[span].trait is Trait.BETWEEN_TURNS}

    @cached_property
    def working_ns(self) -> int:
        """The wall time without those pauses, against which a finding is weighed."""
        return self.wall_ns - sum(self.critical_ns[span] for span in self.pauses)

    @cached_property
    def open_ended(self) -> bool:
        return is_open_ended(self.reading)

    @cached_property
    def root_error(self) -> str | None:
        roots = (top for top in self.reading.children[NO_PARENT] if self.trace.spans[top].parent_id is None)
        return next(filter(None, map(self.reading.errors.get, roots)), None)

    @cached_property
    def name(self) -> str:
        return run_name(self.reading, self.timeline)

    @cached_property
    def identity(self) -> Identity:
        return identify(self.reading)

    @cached_property
    def phases(self) -> dict[Phase, PhaseTotal]:
        return phase_totals(self.path, self.reading, self.model_calls, self.costs)

    @cached_property
    def gaps(self) -> list[Gap]:
        return find_gaps(self.path, self.reading)

    @cached_property
    def likely_ns(self) -> dict[Phase | None, int]:
        return likely_totals(self.gaps)

    @cached_property
    def agents(self) -> list[AgentTotal]:
        return agent_totals(self.path, self.reading, self.costs)

    @cached_property
    def trajectory(self) -> Trajectory:
        return follow_trajectory(self.reading, self.costs, self.settings)

    @cached_property
    def warnings(self) -> list[str]:
        return list_warnings(self.reading, self.timeline, self.costs)

    @cached_property
    def assumptions(self) -> list[str]:
        return list_assumptions(self.model_calls, self.costs, self.trajectory)

    @cached_property
    def critical_ns(self) -> list[int]:
        """Each span's own time on the path."""
        critical = [0] * len(self.timeline.parents)
        for segment in self.path:
            critical[segment.span] += segment.end_ns - segment.start_ns
        return critical

    @cached_property
    def contributions(self) -> dict[Phase, dict[int, int]]:
        """For each phase on the path, the spans that its time counts for, with how much."""
        by_phase: defaultdict[Phase, dict[int, int]] = defaultdict(dict)
        for segment in self.path:
            spans, subject = by_phase[segment.phase], segment.subject
            if subject in spans:
                spans[subject] += segment.end_ns - segment.start_ns
            else:
                spans[subject] = segment.end_ns - segment.start_ns
        return dict(by_phase)

    @cached_property
    def plumbing(self) -> frozenset[int]:
        return find_plumbing(self.reading, self.timeline, self.phase_map, self.critical_ns, self.dag.watchers)

    @cached_property
    def series(self) -> list[Series]:
        return find_series(self.reading, self.timeline)

    @cached_property
    def model_call_at(self) -> dict[int, ModelCall]:
        return {call.span: call for call in self.model_calls}

    @cached_property
    def tool_call_at(self) -> dict[int, ToolCall]:
        return {tool.span: tool for tool in self.tool_calls if tool.span is not None}

    @cached_property
    def calls_by_tool(self) -> dict[str, list[ToolCall]]:
        calls: defaultdict[str, list[ToolCall]] = defaultdict(list)
        for tool in self.tool_calls:
            calls[tool.name].append(tool)
        return dict(calls)

    @cached_property
    def bills(self) -> dict[int, tuple[Total, Total]]:
        """Tokens and dollars of each span with all below it. Spans with no bill are left out."""
        bills = {span: (Total.of([cost.tokens]), Total.of(cost.usd_parts)) for span, cost in self.costs.by_span.items()}
        for span in reversed(top_down(self.timeline.children)):
            if span in bills and (parent := self.timeline.parents[span]) >= 0:
                (tokens, usd), above = bills[span], bills.get(parent)
                bills[parent] = (above[0] + tokens, above[1] + usd) if above else (tokens, usd)
        return bills

    @cached_property
    def repairs(self) -> dict[int, list[Repair]]:
        repairs: dict[int, list[Repair]] = {}
        for repair, spans in (self.reading.repairs | self.timeline.repairs).items():
            for span in spans:
                repairs.setdefault(span, []).append(repair)
        return repairs

    def is_virtual(self, span: int) -> bool:
        return span == len(self.trace.spans)

    def span_id(self, span: int | None) -> str | None:
        return None if span is None or self.is_virtual(span) else self.trace.spans[span].span_id

    def kind(self, span: int) -> Kind:
        return Kind.WORKFLOW if self.is_virtual(span) else self.reading.labels[span].kind

    def span_name(self, span: int) -> str:
        return VIRTUAL_ROOT_NAME if self.is_virtual(span) else filled_name(self.trace.spans[span])

    def label(self, span: int) -> str:
        """What a person would call it: the tool's, model's or agent's name, where span names are often generic."""
        if name := self.reading.agent_names.get(span):
            return name
        if span in self.tool_call_at:
            return self.tool_call_at[span].name
        model = self.model_call_at[span].model if span in self.model_call_at else None
        return model or self.span_name(span) or "(unnamed)"

    def retiming(self) -> Retiming:
        return Retiming(self.timeline, self.dag, self.phase_map)
