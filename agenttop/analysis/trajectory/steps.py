"""One agent's run, step by step: what was useful, what was repeated, and where it looped."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from operator import attrgetter

from msgspec import Struct

from agenttop.analysis.trajectory.fingerprint import Fingerprint, loop_score
from agenttop.model.total import Total
from agenttop.semantics.calls.records import ModelCall, ToolCall

_START = attrgetter("start_ns")


class LoopPattern(StrEnum):
    # One call, again and again.
    REPEAT = "repeat"
    # Other calls come between the equal ones.
    CYCLE = "cycle"
    # The calls vary, and their results do not.
    STALE = "stale"
    # A poll, or retries with backoff.
    WAITING = "waiting"


class Sameness(Struct, frozen=True, gc=False):
    """What a call shares with an earlier one."""

    arguments: bool
    reworded: bool
    result: bool
    failed: bool

    def as_step(self, number: int) -> str:
        outcome = "failure" if self.failed else "result"
        if not self.arguments:
            return f"varied calls with the same {outcome} as step {number}"
        shared = f"same arguments and {outcome}" if self.result else "same arguments"
        return f"{'nearly the ' * self.reworded}{shared} as step {number}"


class LoopAlarm(Struct, frozen=True, gc=False):
    """A loop as it stands at one step."""

    # The agent is stuck. Otherwise the loop deserves only a warning.
    halt: bool
    pattern: LoopPattern
    first_step: int
    same_as: int
    # The tool calls in one round.
    period: int
    calls: int
    tools: tuple[str, ...]
    sameness: Sameness

    @property
    def evidence(self) -> str:
        return self.sameness.as_step(self.same_as)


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
    # The loop that this step extends, and the numbers of the steps that it shows to be part of it, its own too.
    loop: LoopAlarm | None = None
    joins: tuple[int, ...] = ()
    # That loop, if it begins at this step or the agent gets stuck here.
    alarm: LoopAlarm | None = None

    @property
    def remark(self) -> str:
        """What stands out about this step, in a few words. Empty when nothing does."""
        remarks, call = [], self.call
        if self.same_as is not None and isinstance(call, ToolCall):
            failed = call.error is not None
            remarks.append(Sameness(True, False, failed or call.result is not None, failed).as_step(self.same_as))
        elif self.retry:
            remarks.append("retry")
        elif self.useful is False and call.error is None:
            remarks.append("no new result" if isinstance(call, ToolCall) else "led to nothing new")
        if self.backtrack:
            remarks.append("backtrack")
        return "; ".join(remarks)


class Loop(Struct, frozen=True):
    agent: str
    tools: tuple[str, ...]
    # Every tool call of the cycle, the first round too.
    calls: tuple[ToolCall, ...]
    first_step: int
    pattern: LoopPattern
    period: int
    evidence: str
    arguments: str
    # The repeats and the model calls that asked for them.
    wasted_spans: tuple[int, ...]
    wasted_ns: int
    wasted_usd: Total
    # Its latest repeats alone make a loop: the agent has made no progress between them, or since.
    ongoing: bool
    # The agent gets on with its work between the repeats, or it polled until the answer came.
    harmless: bool
    # The agent was stuck in it at some step.
    halted: bool


class AgentRun(Struct, frozen=True):
    name: str
    span: int | None
    steps: list[Step]
    loops: list[Loop]
    looping: bool | None
    # After its last step.
    stuck: bool
    # The window of tool calls that ends with its last loop, or else with the run.
    scored_calls: Sequence[Fingerprint | ToolCall]

    @property
    def loop_score(self) -> float | None:
        return loop_score(
            [call if isinstance(call, Fingerprint) else Fingerprint.of(call)[0] for call in self.scored_calls]
        )


def covered_ns(calls: Iterable[ModelCall | ToolCall]) -> int:
    """The time during which at least one of these calls ran."""
    total = reached = 0
    for call in sorted(calls, key=_START):
        if call.end_ns > reached:
            total += call.end_ns - (call.start_ns if call.start_ns > reached else reached)
            reached = call.end_ns
    return total
