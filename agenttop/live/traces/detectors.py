"""The loop rule's memory of each agent's settled steps.

An agent has no lasting id until its own span arrives, at its end. Meanwhile it is known by the missing span that its
steps hang under, or else by the steps that were left open.
"""

from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.config.analysis import LoopSettings
from agenttop.live.traces.evidence import owner
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# By the agent's index in a reading.
Detectors: TypeAlias = dict[int, LoopDetector]
# The id of the span above an agent's steps, and the agent's name.
_Parent: TypeAlias = tuple[str | None, str]
_Steps: TypeAlias = list[ModelCall | ToolCall]

_MOST_PARENTS = 4096


class SettledDetectors:
    def __init__(self) -> None:
        self._by_parent: dict[_Parent, LoopDetector] = {}
        # With the step's parent, if its agent was only guessed from single turns under several parents.
        self._by_open_step: dict[str, tuple[LoopDetector, _Parent | None]] = {}
        # Among the agents that had no step in the latest reading.
        self.has_stuck_agent = False

    def match(self, reading: Reading, ids: list[str]) -> Detectors:
        """Also divides an agent of the reading, if some of its turns belong to agents that are known already."""
        if not (self._by_parent or self._by_open_step):
            return {}
        detectors: Detectors = {}
        present: set[_Parent] = set()
        for index, agent in enumerate(reading.agents):  # Those that are split off join the list.
            groups = _by_parent(reading, agent)
            for parent in [parent for parent in groups if parent in self._by_parent and agent.span is None]:
                if len(groups) > 1:
                    reading.agents.append(Agent(agent.name, None, groups.pop(parent)))
                    agent.steps = sorted((step for steps in groups.values() for step in steps), key=_start_ns)
            present.update(groups)
            if (detector := self._detector_of(agent, list(groups), ids)) is not None:
                detectors[index] = detector
                self._by_open_step.update({ids[owner(step)]: (detector, None) for step in agent.steps[:1]})
        arrived = {span.span_id for span in reading.trace.spans}
        self._by_parent = {parent: each for parent, each in self._by_parent.items() if parent[0] not in arrived}
        self.has_stuck_agent = any(each.stuck for parent, each in self._by_parent.items() if parent not in present)
        return detectors

    def settle(
        self, reading: Reading, ids: list[str], earlier: Detectors, still_open: set[int], settings: LoopSettings
    ) -> None:
        """Feeds the detectors the steps that will not be read again."""

        def after(detector: LoopDetector | None, steps: Iterable[ModelCall | ToolCall]) -> LoopDetector:
            detector = detector.copy() if detector else LoopDetector(settings)
            for step in steps:
                if owner(step) not in still_open:
                    detector.observe(step)
            return detector

        self._by_open_step = {}
        for index, agent in enumerate(reading.agents):
            if agent.span is not None and not any(owner(step) in still_open for step in agent.steps):
                continue
            detector, groups = after(earlier.get(index), agent.steps), _by_parent(reading, agent)
            guessed = agent.span is None and len(groups) > 1
            for parent, steps in groups.items():
                open_ids = [ids[owner(step)] for step in steps if owner(step) in still_open]
                self._by_open_step.update(dict.fromkeys(open_ids, (detector, parent if guessed else None)))
                if agent.span is None and len(open_ids) < len(steps):
                    self._by_parent.pop(parent, None)
                    self._by_parent[parent] = after(None, steps) if guessed else detector
        for oldest in list(islice(self._by_parent, max(len(self._by_parent) - _MOST_PARENTS, 0))):
            del self._by_parent[oldest]

    def _detector_of(self, agent: Agent, parents: list[_Parent], ids: list[str]) -> LoopDetector | None:
        if len(parents) == 1 and parents[0] in self._by_parent:
            return self._by_parent[parents[0]]
        known = (self._by_open_step.get(ids[owner(step)]) for step in agent.steps)
        # A turn that has since become an agent of its own has no share in the guessed agent's past.
        return next((detector for detector, parent in filter(None, known) if [parent] != parents), None)


def _start_ns(step: ModelCall | ToolCall) -> int:
    return step.start_ns


def _by_parent(reading: Reading, agent: Agent) -> dict[_Parent, _Steps]:
    groups: dict[_Parent, _Steps] = {}
    above: dict[int, str | None] = {}
    for step in agent.steps:
        groups.setdefault((_parent_id(reading, owner(step), above), agent.name), []).append(step)
    return groups


def _parent_id(reading: Reading, span: int, known: dict[int, str | None]) -> str | None:
    """That of the nearest agent or tool above the span, or else of the span that is missing above it."""
    passed = []
    while span not in known:
        passed.append(span)
        parent = reading.parents[span]
        if parent == NO_PARENT or reading.labels[parent].kind in (Kind.AGENT, Kind.TOOL):
            known[span] = reading.trace.spans[span].parent_id
        else:
            span = parent
    known.update(dict.fromkeys(passed, known[span]))
    return known[span]
