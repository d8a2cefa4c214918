"""Follows one agent through the loop rule, and sums up its loops."""

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.trajectory.fingerprint import Fingerprint, all_results_differ, has_arguments
from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.analysis.trajectory.retries import StepCounter
from agenttop.analysis.trajectory.steps import AgentRun, Loop, LoopAlarm, LoopPattern, Step, covered_ns
from agenttop.config.analysis import LoopSettings
from agenttop.model.text import one_line
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall


class _GrowingLoop:
    def __init__(self, latest: LoopAlarm) -> None:
        self.latest = latest
        self.members: list[Step] = []
        self.arguments = ""
        self.halted = False
        # The tool call at which the agent last made progress before its latest repeats, and how many those are.
        self.since = self.streak = self.longest_streak = 0


def follow_agent(agent: Agent, costs: Costs, settings: LoopSettings, earlier: LoopDetector | None = None) -> AgentRun:
    """`earlier` has seen the agent's steps before these. It is not changed."""
    calls = [call for call in agent.steps if type(call) is ToolCall]
    if earlier is None and all_results_differ(calls):
        return _without_repeats(agent, calls, settings)
    detector = earlier.copy() if earlier else LoopDetector(settings)
    steps: list[Step] = []
    growing: dict[int, _GrowingLoop] = {}
    scored: list[Fingerprint] | None = None
    for call in agent.steps:
        steps.append(step := detector.observe(call))
        if step.loop is not None:
            scored, first = detector.recent_calls, steps[0].number
            loop = growing.setdefault(step.loop.first_step, _GrowingLoop(step.loop))
            loop.members += [steps[number - first] for number in step.joins if number >= first]
            loop.latest, loop.arguments, loop.halted = step.loop, scored[-1].text, loop.halted or step.loop.halt
            loop.since, loop.streak = detector.last_progress, detector.fruitless_calls
            loop.longest_streak = max(loop.longest_streak, loop.streak)
    _judge_askers(steps)
    askers: dict[int | None, Step] = {one.call.span: one for one in steps if isinstance(one.call, ModelCall)}
    loops = [_sum_up(agent.name, loop, askers, costs, settings, detector.last_progress) for loop in growing.values()]
    undecided = detector.in_doubt or (calls and not detector.saw_arguments)
    looping = True if loops else None if undecided else False
    return AgentRun(agent.name, agent.span, steps, loops, looping, detector.stuck, scored or detector.recent_calls)


def _without_repeats(agent: Agent, calls: list[ToolCall], settings: LoopSettings) -> AgentRun:
    """Most agents never get one result twice, and then the rule has nothing to judge."""
    steps = list(map(StepCounter(settings.window).count, agent.steps))
    _judge_askers(steps)
    looping = None if calls and not any(map(has_arguments, calls)) else False
    return AgentRun(agent.name, agent.span, steps, [], looping, False, calls[-settings.window :])


def _judge_askers(steps: list[Step]) -> None:
    """A model call that asked for tools is as useful as the best of them."""
    verdicts: dict[int | None, bool | None] = {
        step.call.asked_by: False for step in steps if not step.useful and isinstance(step.call, ToolCall)
    }
    askers = []
    for step in steps if verdicts else ():
        call = step.call
        if type(call) is ModelCall:
            if call.span in verdicts:
                askers.append(step)
        elif call.asked_by in verdicts and step.useful is not False and not verdicts[call.asked_by]:
            verdicts[call.asked_by] = step.useful
    for step in askers:
        if not verdicts[step.call.span]:
            step.useful = verdicts[step.call.span]


def _sum_up(
    agent: str, loop: _GrowingLoop, askers: dict[int | None, Step], costs: Costs, settings: LoopSettings, progress: int
) -> Loop:
    latest, members = loop.latest, sorted(loop.members, key=lambda step: step.number)
    calls = [(step, step.call) for step in members if isinstance(step.call, ToolCall)]
    wasted: dict[int, Step] = {}
    for step, call in calls:
        if step.same_as is not None or (latest.pattern is LoopPattern.STALE and not step.useful):
            wasted[step.number] = step
            if (asker := askers.get(call.asked_by)) is not None and not asker.useful:
                wasted[asker.number] = asker
    for step in (*wasted.values(), *members):
        step.in_loop = True
    wasted_spans = tuple(sorted(step.call.span for step in wasted.values() if step.call.span is not None))
    ongoing = loop.since == progress and loop.streak >= settings.repeats - 1
    waited = latest.pattern is LoopPattern.WAITING and not (loop.halted or ongoing)
    return Loop(
        agent,
        latest.tools,
        tuple(call for _, call in calls),
        latest.first_step,
        latest.pattern,
        latest.period,
        latest.evidence,
        one_line(loop.arguments, 120),
        wasted_spans,
        covered_ns(step.call for step in wasted.values()),
        costs.usd_of(wasted_spans),
        ongoing,
        waited or loop.longest_streak < settings.repeats - 1,
        loop.halted,
    )
