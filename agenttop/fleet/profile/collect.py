"""Builds a profile in one pass over any number of traces."""

from collections.abc import Iterable, Iterator

from agenttop.analysis.analyse import analyse_reading
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds, SpeedSamples
from agenttop.config.settings import Settings
from agenttop.fleet.profile.groups import Grouping
from agenttop.fleet.profile.overlap import Overlap
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.runs import Run, summarise_run
from agenttop.fleet.profile.splits import PendingSplits
from agenttop.fleet.profile.tree import OperationTree
from agenttop.fleet.profile.waste import WasteLedger
from agenttop.fleet.profile.what_if import WhatIf
from agenttop.model.trace import Trace
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading

# A what-if on prefill or decode needs the fit while the traces are still at hand, so it reads this far ahead.
_SPANS_AHEAD = 20_000


def build_profile(
    traces: Iterable[Trace], settings: Settings, question: Question | None = None, lent: Speeds | None = None
) -> Profile | None:
    """None when there is no trace. `lent` serves the models whose own calls are too few to fit."""
    collector, samples = _Collector(question or Question()), SpeedSamples()
    ahead = _SPANS_AHEAD if collector.what_if.needs_splits else 0
    for readings in _read_ahead(traces, settings, ahead):
        for reading in readings:
            samples.add(reading.model_calls)
        speeds = {**(lent or {}), **samples.fit()} if ahead else {}
        for reading in readings:
            collector.add(analyse_reading(reading, settings, {}), speeds)
    return collector.finish({**(lent or {}), **samples.fit(only_needed=False)}) if collector.runs else None


def _read_ahead(traces: Iterable[Trace], settings: Settings, spans: int) -> Iterator[list[Reading]]:
    readings: list[Reading] = []
    held = 0
    for trace in traces:
        readings.append(interpret(trace, settings.rules))
        held += len(trace.spans)
        if held >= spans:
            yield readings
            readings, held = [], 0
    yield readings


class _Collector:
    def __init__(self, question: Question) -> None:
        self.runs: list[Run] = []
        self.what_if = WhatIf(question.what_if)
        self._question = question
        self._grouping = Grouping(question.group_by)
        self._tree = OperationTree()
        self._splits = PendingSplits()
        self._waste = WasteLedger()
        self._overlap = Overlap()
        self._span_count = self._warned = 0
        self._first_warning: str | None = None

    def add(self, analysis: Analysis, speeds_so_far: Speeds) -> None:
        run = len(self.runs)
        self._span_count += len(analysis.trace.spans)
        nodes = self._tree.add(analysis, run)
        self.runs.append(summarise_run(analysis, self._grouping.group_of(analysis, nodes[analysis.timeline.root].name)))
        self._splits.add(analysis, run, nodes)
        self._waste.add(analysis, run, nodes)
        self._overlap.add(analysis, run)
        if self._question.what_if:
            self.what_if.add(analysis, nodes, speeds_so_far)
        if warnings := analysis.trace.warnings or [*filter(None, [analysis.timeline.warning])]:
            self._warned += 1
            self._first_warning = self._first_warning or f"{analysis.trace.trace_id}: {warnings[0]}"

    def finish(self, speeds: Speeds) -> Profile:
        self._splits.settle(speeds, self.runs)
        self._grouping.check()
        profile = Profile(
            self._question,
            self.runs,
            self._span_count,
            self._tree,
            self._waste,
            self._overlap,
            self.what_if.scenarios([run.wall_ns for run in self.runs]),
            self._grouping.keys,
            dict(speeds),
            frozenset(self._splits.estimated),
            self._warned,
            self._first_warning,
        )
        if self._question.what_if:
            self.what_if.check([row.name for row in profile.operations])
        return profile
