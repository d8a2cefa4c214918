"""What if some of the work were faster or slower?"""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Self

from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.path import Gap
from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.vocabulary import Phase


class Retiming:
    """Collects changes, then re-times the DAG once. A factor of 0 is instant, 0.5 twice as fast. Changes multiply."""

    def __init__(self, timeline: Timeline, dag: Dag, phases: PhaseMap) -> None:
        self._timeline, self._dag, self._phases = timeline, dag, phases
        self._factors: dict[int, float] = {}
        # The changes to the phases of model calls, which share their nodes and so are applied together.
        self._model_changes: list[tuple[Phase, float, set[int] | None]] = []

    def scale_spans(self, spans: Iterable[int], factor: float) -> Self:
        """These spans and everything below them."""
        pending, seen, children = list(spans), set(), self._timeline.children
        while pending:
            if (span := pending.pop()) not in seen:
                seen.add(span)
                pending += children.get(span, ())
        self._scale_own_time(list(seen), factor)
        return self

    def scale_phase(self, phase: Phase, factor: float, subjects: Iterable[int] | None = None) -> Self:
        """One phase, on and off the path: everywhere, or only in the time that counts for these spans."""
        wanted, subject_of = None if subjects is None else set(subjects), self._phases.subjects
        spans = self._phases.spans_by_phase.get(phase, [])
        if wanted is not None:
            spans = [span for span in spans if subject_of[span] in wanted]
        self._scale_own_time(spans, factor)
        if phase in self._phases.PHASES_OF_A_CALL:
            self._model_changes.append((phase, factor, wanted))
        return self

    def close_gaps(self, gaps: Iterable[Gap]) -> Self:
        """Takes these stretches, which are in order, out of their owners' time: all that followed them comes sooner."""
        by_owner: dict[int, list[Gap]] = {}
        for gap in gaps:
            by_owner.setdefault(gap.span, []).append(gap)
        lags, times = self._dag.lags, self._dag.times
        for owner, own in by_owner.items():
            closed_by = _time_in_gaps(own)
            for node in self._own_nodes([owner]):
                if lags[node] > 0:
                    closed = closed_by(times[node]) - closed_by(times[node] - lags[node])
                    self._factors[node] = self._factors.get(node, 1) * (1 - closed / lags[node])
        return self

    def wall_ns(self) -> float:
        return self._dag.retimed_wall_ns(self._with_model_changes() if self._model_changes else self._factors)

    def saving_ns(self) -> int:
        root = self._timeline.root
        return round(self._timeline.ends[root] - self._timeline.starts[root] - self.wall_ns())

    def _own_nodes(self, spans: list[int]) -> list[int]:
        """The nodes that these spans' own time leads up to: their ends, and the starts of their children."""
        children = self._timeline.children
        starts = [2 * child for span in spans if span in children for child in children[span]]
        return [2 * span + 1 for span in spans] + starts

    def _scale_own_time(self, spans: list[int], factor: float) -> None:
        factors = self._factors
        for node in self._own_nodes(spans):
            factors[node] = factors.get(node, 1) * factor

    def _with_model_changes(self) -> dict[int, float]:
        factors, lags, times, phases = self._factors.copy(), self._dag.lags, self._dag.times, self._phases
        parents = self._timeline.parents
        for node in self._own_nodes(phases.spans_by_phase.get(None, [])):
            if (lag := lags[node]) <= 0:
                continue
            span, scaled = node >> 1 if node & 1 else parents[node >> 1], 0.0
            for phase, start, end in phases.pieces(span, times[node] - lag, times[node]):
                length: float = end - start
                for changed, factor, wanted in self._model_changes:
                    if changed is phase and (wanted is None or phases.subjects[span] in wanted):
                        length *= factor
                scaled += length
            factors[node] = factors.get(node, 1) * scaled / lag
        return factors


def _time_in_gaps(gaps: list[Gap]) -> Callable[[int], int]:
    """How much of the gaps lies before an instant."""
    starts, before = [gap.start_ns for gap in gaps], [0, *accumulate(gap.duration_ns for gap in gaps)]

    def until(instant: int) -> int:
        last = bisect_right(starts, instant) - 1
        return 0 if last < 0 else before[last] + min(instant - starts[last], gaps[last].duration_ns)

    return until
