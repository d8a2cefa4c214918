"""One agent's run, step by step: what was useful, what was repeated, and where it looped."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.analysis.trajectory.loops import Attempt, LoopDetector, loop_score
from agenttop.config.analysis import LoopSettings
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall


class Step(Struct, gc=False):
    """Numbered from 1 within its agent. `useful` is None when the trace holds too little to tell."""

    number: int
    call: ModelCall | ToolCall
    useful: bool | None
    # The number of the step with the same arguments and result.
    same_as: int | None = None
    retry: bool = False
    backtrack: bool = False
    in_loop: bool = False

    @property
    def remark(self) -> str:
        """What stands out about this step, in a few words. Empty when nothing does."""
        remarks = []
        if self.same_as is not None and isinstance(self.call, ToolCall):
            remarks.append(f"{_sameness(self.call)} as step {self.same_as}")
        elif self.retry:
            remarks.append("retry")
        elif self.useful is False and self.call.error is None:
            remarks.append("no new result" if isinstance(self.call, ToolCall) else "led to nothing new")
        if self.backtrack:
            remarks.append("backtrack")
        return "; ".join(remarks)


class Loop(Struct, frozen=True):
    agent: str
    tools: tuple[str, ...]
    # Every tool call of the cycle, the first round too.
    calls: tuple[ToolCall, ...]
    first_step: int
    evidence: str
    arguments: str
    # The repeats and the model calls that asked for them.
    wasted_spans: tuple[int, ...]
    wasted_ns: int
    wasted_usd: Total
    # Its latest repeats alone make a loop: nothing new has been learned between them, or since.
    ongoing: bool
    # That was never so. The agent repeats a check or a look-up, and gets on with its work in between.
    harmless: bool


class AgentRun(Struct, frozen=True):
    name: str
    span: int | None
    steps: list[Step]
    loops: list[Loop]
    looping: bool | None
    # The window of tool calls that ends with its last loop, or else with the run.
    scored_calls: list[Attempt]

    @property
    def loop_score(self) -> float | None:
        return loop_score(self.scored_calls)


def follow_agent(agent: Agent, costs: Costs, settings: LoopSettings) -> AgentRun:
    detector = LoopDetector(settings)
    steps: list[Step] = []
    attempts: list[Attempt] = []
    askers: dict[int | None, Step] = {}
    failed_model: str | None = None
    for number, call in enumerate(agent.steps, 1):
        if isinstance(call, ModelCall):
            askers[call.span] = step = Step(number, call, call.error is None)
            step.retry = failed_model is not None and failed_model == call.model
            failed_model = None if call.error is None else call.model
        else:
            attempt = detector.observe(call, number)
            step = Step(number, call, attempt.useful, attempt.same_as, attempt.retry)
            step.backtrack = (
                bool(attempts) and attempts[-1].call.error is not None and _abandons(attempts[-1].call, call)
            )
            attempts.append(attempt)
        steps.append(step)
    _judge_askers(attempts, askers)

    fruitful = [attempt.step for attempt in attempts if attempt.useful] if detector.loops else []
    loops = [_describe(agent, members, steps, askers, costs, fruitful, settings) for members in detector.loops]
    undecided = detector.in_doubt or (attempts and all(attempt.arguments is None for attempt in attempts))
    scored_until = attempts.index(detector.loops[-1][-1]) + 1 if loops else len(attempts)
    scored = attempts[max(scored_until - settings.window, 0) : scored_until]
    looping = True if loops else None if undecided else False
    return AgentRun(agent.name, agent.span, steps, loops, looping, scored)


def covered_ns(calls: Iterable[ModelCall | ToolCall]) -> int:
    """The time during which at least one of these calls ran."""
    total = reached = 0
    for start, end in sorted((call.start_ns, call.end_ns) for call in calls):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def _abandons(failed: ToolCall, call: ToolCall) -> bool:
    decided_later = call.start_ns >= failed.end_ns and (call.asked_by is None or call.asked_by != failed.asked_by)
    return call.name != failed.name and decided_later


def _judge_askers(attempts: list[Attempt], askers: dict[int | None, Step]) -> None:
    """A model call that asked for tools is as useful as the best of them. One that asked for none gave an answer."""
    fruitful = {attempt.call.asked_by for attempt in attempts if attempt.useful}
    in_doubt = {attempt.call.asked_by for attempt in attempts if attempt.useful is None}
    for span in {attempt.call.asked_by for attempt in attempts if not attempt.useful} - fruitful:
        if span in askers:
            askers[span].useful = None if span in in_doubt else False


def _describe(
    agent: Agent,
    members: list[Attempt],
    steps: list[Step],
    askers: dict[int | None, Step],
    costs: Costs,
    fruitful: list[int],
    settings: LoopSettings,
) -> Loop:
    repeats = [member for member in members if member.same_as is not None]
    wasted = {member.step: steps[member.step - 1] for member in repeats}
    for member in repeats:
        if (asker := askers.get(member.call.asked_by)) is not None and not asker.useful:
            wasted[asker.number] = asker
    for step in (*wasted.values(), *(steps[member.step - 1] for member in members)):
        step.in_loop = True
    # The repeats that follow each new result, with no other in between.
    streaks = Counter(bisect_left(fruitful, member.step) for member in repeats)
    first, last = members[0], members[-1]
    original = next((member for member in members if member.step == last.same_as), first)
    wasted_spans = tuple(sorted(step.call.span for step in wasted.values() if step.call.span is not None))
    return Loop(
        agent.name,
        tuple(dict.fromkeys(member.call.name for member in members)),
        tuple(member.call for member in members),
        first.step,
        f"{'' if last.same_arguments(original) else 'nearly the '}{_sameness(last.call)} as step {last.same_as}",
        one_line(last.arguments.text if last.arguments else "", 120),
        wasted_spans,
        covered_ns(step.call for step in wasted.values()),
        costs.usd_of(wasted_spans),
        streaks[len(fruitful)] >= settings.repeats - 1,
        max(streaks.values(), default=0) < settings.repeats - 1,
    )


def _sameness(call: ToolCall) -> str:
    if call.error is not None:
        return "same arguments and failure"
    return "same arguments" if call.result is None else "same arguments and result"
