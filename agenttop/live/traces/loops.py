"""Carries the loop rule from one reading of a run to the next."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TypeAlias

from msgspec import Struct

from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.analysis.trajectory.steps import AgentRun, Loop, LoopAlarm, Step
from agenttop.config.analysis import LoopSettings
from agenttop.live.messages import Arrival
from agenttop.live.rows import Repetition
from agenttop.live.traces.evidence import RunEvidence, owner
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import Agent
from agenttop.semantics.reading import Reading

# By the agent's index in a reading: a detector that has seen its settled steps.
Detectors: TypeAlias = dict[int, LoopDetector]

_MOST_IDLE_AGENTS = 4096


class NewAlarm(Struct, frozen=True):
    alarm: LoopAlarm
    loop: Loop
    # The request that showed the agent to be stuck also showed that it had got out again.
    moved_on: bool

    @property
    def halts(self) -> bool:
        return self.alarm.halt and not self.moved_on

    @property
    def rank(self) -> tuple[bool, bool]:
        return self.halts, self.alarm.halt

    @property
    def repetition(self) -> Repetition:
        return Repetition(self.loop.agent, self.loop.tools, self.loop.arguments, self.alarm.evidence)


class LoopMemory:
    """An agent has no lasting id until its span arrives, so it is known by its open steps, or by its missing parent."""

    def __init__(self) -> None:
        self._by_open_step: dict[str, LoopDetector] = {}
        self._idle: dict[tuple[str | None, str], LoopDetector] = {}
        # The steps that have raised an alarm, and whether it was one that halts.
        self._alarmed: set[tuple[str, bool]] = set()

    @property
    def has_stuck_agent(self) -> bool:
        """Among those that have no open step."""
        return any(detector.stuck for detector in self._idle.values())

    def detectors_for(self, reading: Reading, ids: list[str]) -> Detectors:
        detectors: Detectors = {}
        if not (self._by_open_step or self._idle):
            return detectors
        for index, agent in enumerate(reading.agents):
            step_ids = [ids[owner(call)] for call in agent.steps]
            detector = next((self._by_open_step[key] for key in step_ids if key in self._by_open_step), None)
            if detector is None and step_ids:
                woken = (self._idle.pop(key, None) for key in _parent_keys(reading, agent))
                if (detector := next(filter(None, woken), None)) is not None:
                    self._by_open_step.update(dict.fromkeys(step_ids, detector))
            if detector is not None:
                detectors[index] = detector
        return detectors

    def new_alarms(
        self,
        evidence: RunEvidence,
        ids: list[str],
        earlier: Detectors,
        arrivals: Mapping[str, Arrival],
        settings: LoopSettings,
    ) -> list[NewAlarm]:
        alarms: list[NewAlarm] = []
        indexes = [index for index, agent in enumerate(evidence.reading.agents) if agent.steps]
        for index, agent in zip(indexes, evidence.trajectory.agents, strict=True):
            by_loop: dict[int, NewAlarm] = {}
            for step, alarm in self._newly_alarmed(agent, ids) if agent.loops else ():
                detector = earlier.get(index) or LoopDetector(settings)
                moved_on = alarm.halt and _moved_on(agent, step, ids, arrivals, detector)
                loop = next(loop for loop in reversed(agent.loops) if loop.first_step <= step.number)
                new = NewAlarm(alarm, loop, moved_on)
                # One reading gives one alert for each loop: the sternest.
                by_loop[loop.first_step] = max(by_loop.get(loop.first_step, new), new, key=lambda each: each.rank)
            alarms += by_loop.values()
        return alarms

    def settle(
        self, reading: Reading, ids: list[str], earlier: Detectors, still_open: set[int], settings: LoopSettings
    ) -> None:
        """Feeds each agent's detector the steps that will not be read again."""
        self._by_open_step = {}
        for index, agent in enumerate(reading.agents):
            open_ids = [ids[owner(call)] for call in agent.steps if owner(call) in still_open]
            idle_key = next(_parent_keys(reading, agent), None) if agent.steps and agent.span is None else None
            if not (open_ids or idle_key):
                continue
            detector = earlier[index].copy() if index in earlier else LoopDetector(settings)
            for call in agent.steps:
                if owner(call) not in still_open:
                    detector.observe(call)
            self._by_open_step.update(dict.fromkeys(open_ids, detector))
            if idle_key and not open_ids:
                self._idle[idle_key] = detector
        for oldest in list(islice(self._idle, max(len(self._idle) - _MOST_IDLE_AGENTS, 0))):
            del self._idle[oldest]
        self._alarmed = {key for key in self._alarmed if key[0] in self._by_open_step}

    def _newly_alarmed(self, agent: AgentRun, ids: list[str]) -> list[tuple[Step, LoopAlarm]]:
        raised = {(ids[owner(step.call)], step.alarm.halt): (step, step.alarm) for step in agent.steps if step.alarm}
        present = {(ids[owner(step.call)], halt) for step in agent.steps for halt in (False, True)}
        # A late span can move an alarm to a neighbouring step, which makes it no new one.
        moved = Counter(halt for _, halt in (self._alarmed & present) - raised.keys())
        new = []
        for key, (step, alarm) in raised.items():
            if key not in self._alarmed:
                moved[alarm.halt] -= 1
                new += [(step, alarm)] * (moved[alarm.halt] < 0)
        self._alarmed = (self._alarmed - present) | raised.keys()
        return new


def _moved_on(
    agent: AgentRun, alarmed: Step, ids: list[str], arrivals: Mapping[str, Arrival], earlier: LoopDetector
) -> bool:
    """Judges by the request that raised the alarm, so the verdict does not depend on how many were read at once."""
    first = min(arrivals.values(), key=lambda arrival: arrival.number, default=None)
    if (raising := arrivals.get(ids[owner(alarmed.call)], first)) is None or not raising.sent_together:
        return False
    detector = earlier.copy()
    for step in agent.steps:
        if arrivals.get(ids[owner(step.call)], raising).number <= raising.number:
            detector.observe(step.call)
    return not detector.stuck


def _parent_keys(reading: Reading, agent: Agent) -> Iterator[tuple[str | None, str]]:
    """The missing span that a running agent's steps hang under. If spans above them have arrived since, those too."""
    spans, span = reading.trace.spans, owner(agent.steps[-1])
    arrived = []
    while (parent := reading.parents[span]) != NO_PARENT and reading.labels[parent].kind not in (Kind.AGENT, Kind.TOOL):
        span = parent
        arrived.append(spans[span].span_id)
    yield from ((span_id, agent.name) for span_id in (spans[span].parent_id, *arrived))
