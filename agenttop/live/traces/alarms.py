"""Which of the loop rule's alarms are new, since each reading of a run raises the earlier ones again."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.analysis.trajectory.steps import AgentRun, Loop, LoopAlarm, Step
from agenttop.config.analysis import LoopSettings
from agenttop.live.messages import Arrival
from agenttop.live.rows import Repetition
from agenttop.live.traces.detectors import Detectors
from agenttop.live.traces.evidence import RunEvidence, owner
from agenttop.semantics.calls.records import ToolCall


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


class RaisedAlarms:
    def __init__(self) -> None:
        # The steps that have raised an alarm, and whether it was one that halts.
        self._alarmed: set[tuple[str, bool]] = set()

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

    def keep_only(self, open_ids: set[str]) -> None:
        self._alarmed = {key for key in self._alarmed if key[0] in open_ids}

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
        if arrivals.get(ids[owner(step.call)], raising).number <= raising.number and not _is_blank(step, alarmed):
            detector.observe(step.call)
    return not detector.stuck


def _is_blank(step: Step, alarmed: Step) -> bool:
    """A later call whose arguments and result are yet to come, as in a log record, is no sign of progress."""
    call = step.call
    return (
        step.number > alarmed.number
        and isinstance(call, ToolCall)
        and (call.arguments, call.result, call.error) == (None, None, None)
        and alarmed.alarm is not None
        and call.name in alarmed.alarm.tools
    )
