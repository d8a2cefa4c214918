"""Findings about work that ran one piece after another."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from agenttop.analysis.findings.finding import Finding, time_and_money
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.series import Series
from agenttop.analysis.trajectory.fingerprint import Fingerprint
from agenttop.analysis.trajectory.similarity import names_another_item
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent, plural
from agenttop.semantics.calls.records import ToolCall

# Agents often call one tool a few times in a row, so it takes more of those than of requests to stand out.
_SHORTEST_TOOL_SERIES = 10
# A series that would save less than this share of the wall time is no finding.
_LEAST_SHARE = 0.05


class WorkInTurn:
    """`told` holds the spans whose time a series explains, and `askers` the model calls that it takes."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.told: set[int] = set()
        self.askers: set[int | None] = set()
        self.findings = list(filter(None, (self._requests(), self._tool_calls(), self._tools_of_one_answer())))

    def _requests(self) -> Finding | None:
        analysis = self._analysis
        groups: dict[tuple[str, str], list[Series]] = {}
        for series in analysis.series:
            groups.setdefault((analysis.label(self._sender(series)), series.name), []).append(series)
        if not groups:
            return None
        (sender, name), group = max(groups.items(), key=lambda item: sum(map(self._path_ns, item[1])))
        spare = [span for series in group for span in sorted(series.spans, key=self._duration_ns)[:-1]]
        saving = analysis.retiming().scale_spans(spare, 0).saving_ns()
        if saving <= analysis.working_ns * _LEAST_SHARE:
            return None
        for series in group:
            mostly = 2 * series.total_ns > self._duration_ns(self._sender(series))
            self.told.update(series.spans, [self._sender(series)] * mostly)
        worst, critical = max(group, key=self._path_ns), sum(map(self._path_ns, group))
        requests, total = sum(len(series.spans) for series in group), sum(series.total_ns for series in group)
        evidence = f"{one_line(name, 80)}{f', in {len(group):,} series' if group[1:] else ''}, "
        evidence += f"{duration(total // requests)} each; {percent(critical / analysis.wall_ns)} of the wall time."
        lever = "Fetch them in one request, or send them concurrently."
        if 2 * sum(span in analysis.reading.errors for span in worst.spans) > len(worst.spans):
            lever = "Most of them failed: fix the cause that their errors name, and cap the retries."
        elif worst.identical:
            lever = "They all ask for the same thing: reuse the answer or, if this is a poll, wait to be told."
        title = f"{one_line(sender, 60)} sends {requests:,} requests in turn, which take {duration(critical)}"
        phase = analysis.phase_map.phase_of(worst.spans[0])
        return Finding(
            "series", title, evidence, lever, saving, worst.spans[0], phase, critical_ns=critical, defect=True
        )

    def _sender(self, series: Series) -> int:
        return self._analysis.phase_map.subjects[series.parent]

    def _path_ns(self, series: Series) -> int:
        return sum(self._duration_ns(span) for span in series.spans if self._analysis.dag.on_path[span])

    def _duration_ns(self, span: int) -> int:
        return self._analysis.timeline.ends[span] - self._analysis.timeline.starts[span]

    def _tool_calls(self) -> Finding | None:
        """One tool called for item after item, or page after page."""
        analysis = self._analysis
        calls = max(self._runs_of_one_tool(), key=lambda run: run[-1].end_ns - run[0].start_ns, default=[])
        marks = [Fingerprint.of(call)[0] for call in calls[:_SHORTEST_TOOL_SERIES]]
        if not marks or not all(_next_item(mark, following) for mark, following in pairwise(marks)):
            return None
        longest = max(calls, key=lambda call: call.duration_ns)
        askers = {call.asked_by for call in calls} - {calls[0].asked_by}
        spare = [span for span in {call.span for call in calls if call is not longest} | askers if span is not None]
        saving, usd = analysis.retiming().scale_spans(spare, 0).saving_ns(), analysis.costs.usd_of(sorted(spare))
        if saving <= analysis.working_ns * _LEAST_SHARE:
            return None
        self.told.update(call.span for call in calls if call.span is not None)
        self.askers = askers
        name = one_line(calls[0].name, 60)
        asked = f", asked for by {plural(len(askers) + 1, 'model call')}" if askers else ""
        return Finding(
            "series",
            f"{name} is called {len(calls):,} times in turn; all but one cost {time_and_money(saving, usd)}",
            f"One item or page at a time{asked}: {one_line(marks[0].text, 60)}, {one_line(marks[1].text, 60)}, …",
            "Let the tool take many items or a filter at once, and cap how many it is called for.",
            saving,
            next(iter(sorted(spare)), analysis.timeline.root) if longest.span is None else longest.span,
            usd=usd.exact if askers else None,
            defect=True,
        )

    def _runs_of_one_tool(self) -> Iterator[list[ToolCall]]:
        for agent in self._analysis.trajectory.agents:
            if len(agent.steps) >= _SHORTEST_TOOL_SERIES:
                tools = [step.call for step in agent.steps if isinstance(step.call, ToolCall) and not step.in_loop]
                for name, run in groupby(tools, key=lambda tool: None if tool.parallel else tool.name):
                    if len(calls := list(run)) >= _SHORTEST_TOOL_SERIES and name is not None:
                        yield calls

    def _tools_of_one_answer(self) -> Finding | None:
        analysis = self._analysis
        by_answer: dict[int, list[ToolCall]] = {}
        for tool in analysis.tool_calls:
            in_turn = (
                tool.span is not None and not tool.parallel and tool.error is None and analysis.dag.on_path[tool.span]
            )
            if in_turn and tool.asked_by is not None and tool.span not in self.told:
                by_answer.setdefault(tool.asked_by, []).append(tool)
        batches = [sorted(tools, key=lambda tool: -tool.duration_ns) for tools in by_answer.values() if len(tools) > 1]
        if not batches:
            return None
        hidden = [tool.span for batch in batches for tool in batch[1:] if tool.span is not None]
        worst = max(batches, key=lambda batch: sum(tool.duration_ns for tool in batch[1:]))
        saving = analysis.retiming().scale_spans(hidden, 0).saving_ns()
        names = one_line(", ".join(dict.fromkeys(tool.name for tool in worst)), 80)
        return Finding(
            "serial_tools",
            f"{sum(map(len, batches)):,} tool calls ran one after another; "
            f"in parallel they would save {duration(saving)}",
            f"{names}: {len(worst):,} calls with no model call in between.",
            "Run them concurrently, if they do not depend on each other.",
            saving,
            worst[0].span or 0,
        )


def _next_item(mark: Fingerprint, following: Fingerprint) -> bool:
    differs = mark.comparable and following.comparable and mark.arguments != following.arguments
    return differs and names_another_item(mark.fields, following.fields)
