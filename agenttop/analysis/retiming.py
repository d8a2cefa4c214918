"""What if some of the work were faster or slower?"""

from collections.abc import Iterable
from typing import Self

from agenttop.analysis.dag import Dag
from agenttop.analysis.path import Gap
from agenttop.analysis.phases import PhaseMap
from agenttop.analysis.timeline import Timeline
from agenttop.model.vocabulary import Phase


class Retiming:
    """Collects changes, then re-times the DAG once. A factor of 0 is instant, 0.5 twice as fast. Changes multiply."""

    def __init__(self, timeline: Timeline, dag: Dag, phases: PhaseMap) -> None:
        self._timeline, self._dag, self._phases = timeline, dag, phases
        self._whole: dict[int, float] = {}
        self._by_phase: dict[int, dict[Phase, float]] = {}
        self._nodes: dict[int, float] = {}

    def scale_spans(self, spans: Iterable[int], factor: float) -> Self:
        """These spans and everything below them."""
        pending, seen = list(spans), set()
        while pending:
            if (span := pending.pop()) not in seen:
                seen.add(span)
                self._whole[span] = self._whole.get(span, 1) * factor
                pending += self._timeline.children.get(span, ())
        return self

    def scale_phase(self, phase: Phase, factor: float, subjects: Iterable[int] | None = None) -> Self:
        """One phase, on and off the path: everywhere, or only in the time that counts for these spans."""
        wanted = None if subjects is None else set(subjects)
        for span, subject in enumerate(self._phases.subjects):
            if wanted is None or subject in wanted:
                factors = self._by_phase.setdefault(span, {})
                factors[phase] = factors.get(phase, 1) * factor
        return self

    def close_gaps(self, gaps: Iterable[Gap]) -> Self:
        self._nodes.update((gap.node, 0) for gap in gaps)
        return self

    def wall_ns(self) -> float:
        leads, children = self._dag.leads, self._timeline.children
        factors = {}
        for span in self._whole.keys() | self._by_phase.keys():
            nodes = [2 * span + 1, *(2 * child for child in children[span])] if span in children else [2 * span + 1]
            for node in nodes:
                if leads[node]:
                    factors[node] = self._whole.get(span, 1) * self._phase_factor(span, node)
        return self._dag.retimed_wall_ns(factors | self._nodes)

    def saving_ns(self) -> int:
        root = self._timeline.root
        return round(self._timeline.ends[root] - self._timeline.starts[root] - self.wall_ns())

    def _phase_factor(self, span: int, node: int) -> float:
        if (factors := self._by_phase.get(span)) is None:
            return 1
        lead, time, scaled = self._dag.leads[node], self._dag.times[node], 0.0
        for phase, start, end in self._phases.pieces(span, time - lead, time):
            scaled += (end - start) * factors.get(phase, 1)
        return scaled / lead
