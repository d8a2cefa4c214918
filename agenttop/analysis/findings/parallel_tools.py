"""Parallel tools that finish about together gain nothing one at a time, so they are one finding."""

from functools import cached_property
from typing import TypeAlias

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import duration
from agenttop.model.vocabulary import Phase

# An agent, and the model call that asked for the tools.
_Batch: TypeAlias = tuple[int, int | None]


class ParallelTools:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._findings: dict[frozenset[_Batch], Finding | None] = {}

    def finding_with(self, name: str) -> Finding | None:
        """It covers every batch that the tool ran in, whichever tool was last there, so its peers give the same one."""
        batches = frozenset(self._batches_by_tool.get(name, ()))
        if batches not in self._findings:
            self._findings[batches] = self._finding(batches)
        return self._findings[batches]

    @cached_property
    def _batches_by_tool(self) -> dict[str, set[_Batch]]:
        batches: dict[str, set[_Batch]] = {}
        for name, agent, asker in {(t.name, t.agent, t.asked_by) for t in self._analysis.tool_calls if t.parallel}:
            batches.setdefault(name, set()).add((agent, asker))
        return batches

    def _finding(self, batches: frozenset[_Batch]) -> Finding | None:
        analysis, phase = self._analysis, Phase.TOOL_EXECUTION
        tools = {
            span: tool.name
            for span, tool in analysis.tool_call_at.items()
            if tool.parallel and (tool.agent, tool.asked_by) in batches
        }
        on_path = {span: ns for span, ns in analysis.contributions[phase].items() if span in tools}
        if len(names := dict.fromkeys(tools.values())) < 2 or not on_path:
            return None
        critical, worst = sum(on_path.values()), max(on_path, key=on_path.__getitem__)
        saving = analysis.retiming().scale_phase(phase, 0, tools).saving_ns()
        title = f"{len(names)} parallel tools hold the path for {duration(critical)}"
        evidence = f"{one_line(', '.join(names), 80)} finish about together, so speeding up one alone gains little."
        lever = "Speed them all up, or give the batch a deadline."
        return Finding(phase.value, title, evidence, lever, saving, worst, phase, critical_ns=critical)
