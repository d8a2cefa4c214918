"""The loop rule. It takes one agent's steps one at a time, so live, replayed and finished runs are judged alike."""

from copy import copy
from fnmatch import fnmatchcase

from msgspec.structs import replace

from agenttop.analysis.trajectory import hints
from agenttop.analysis.trajectory.fingerprint import Fingerprint
from agenttop.analysis.trajectory.progress import PROGRESS, CallHistory, Gain, Judgement, Place
from agenttop.analysis.trajectory.steps import LoopAlarm, LoopPattern, Sameness, Step
from agenttop.config.analysis import LoopSettings
from agenttop.model.span import NS_PER_S
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.calls.records import ModelCall, ToolCall

# Patience is counted in tenths of a repeat. Five calls that make progress earn one more repeat.
_REPEAT = 10
_PATIENCE = {
    Gain.NEW_RESULT: 2,
    Gain.NEW_ACTION: 2,
    Gain.REPEAT: -_REPEAT,
    Gain.VARIATION: -_REPEAT,
    Gain.SAME_SETBACK: -_REPEAT // 2,
}
_FAILED_CHECK = -_REPEAT // 2

# A pause before a retry is backoff if it is this much longer than the last, or long and after a passing fault.
_BACKOFF_GROWTH, _SHORTEST_BACKOFF_NS, _LONG_PAUSE_NS = 1.4, NS_PER_S // 5, NS_PER_S
_MOST_TOOLS_NAMED = 8
_LOOPED_REMEMBERED = 512


class Streak:
    """The tool calls since the agent last made progress."""

    def __init__(self) -> None:
        self.steps: tuple[int, ...] = ()
        self.length = self.same_setbacks = self.sleeps = 0
        # Some call in it was made `loop.repeats` times, or was a variation of another.
        self.circling = False
        # The agent polls, sleeps or backs off.
        self.waiting = False
        self.stuck = False


class LoopDetector:
    """Feed it every step of one agent, in start order. It keeps no spans or payloads, and can be pickled."""

    def __init__(self, settings: LoopSettings) -> None:
        self._settings = settings
        self._history, self._streak = CallHistory(settings), Streak()
        self.steps = self._calls = self._patience = 0
        # Some calls repeat as far as can be told, but too little was recorded to be sure.
        self.in_doubt = self.saw_arguments = False
        # The number of the last step that made progress.
        self.last_progress = 0
        # The latest loop as it stands, and the latest steps that are in any.
        self._loop: LoopAlarm | None = None
        self._looped: tuple[int, ...] = ()
        self._failed_model: str | None = None
        # By tool: its last call if that failed, without payloads, with its number and the digest of its arguments.
        self._failed: dict[str, tuple[ToolCall, int, int | None]] = {}
        self._last_failed: ToolCall | None = None
        # When the last step ended, and the time that no step covers since the last tool call and before it.
        self._reached_ns = self._pause_ns = self._last_pause_ns = 0

    @property
    def stuck(self) -> bool:
        return self._streak.stuck

    @property
    def fruitless_calls(self) -> int:
        """Since the agent last made progress."""
        return self._streak.length

    @property
    def recent_calls(self) -> list[Fingerprint]:
        return [call for _, call in self._history.recent]

    def copy(self) -> "LoopDetector":
        twin = copy(self)
        twin._history, twin._streak, twin._failed = self._history.copy(), copy(self._streak), self._failed.copy()
        return twin

    def observe(self, call: ModelCall | ToolCall) -> Step:
        self.steps += 1
        if 0 < self._reached_ns < call.start_ns:
            self._pause_ns += call.start_ns - self._reached_ns
        self._reached_ns = max(self._reached_ns, call.end_ns)
        if isinstance(call, ToolCall):
            return self._observe_tool(call)
        retry = self._failed_model is not None and self._failed_model == call.model
        self._failed_model = None if call.error is None else call.model
        return Step(self.steps, call, call.error is None, retry=retry)

    def _observe_tool(self, call: ToolCall) -> Step:
        self._calls += 1
        settings, (mark, start) = self._settings, Fingerprint.of(call)
        exempt = bool(settings.ignore) and any(fnmatchcase(call.name, pattern) for pattern in settings.ignore)
        sleeps = hints.names_pause(call.name) or hints.runs_sleep(mark.text)
        last_progress = self._history.last_progress
        judgement = self._history.judge(mark, Place(self._calls, self.steps), exempt)
        gain = judgement.gain
        self.saw_arguments |= mark.arguments is not None
        step = Step(self.steps, call, _is_useful(call, mark, judgement))
        if self._failed or call.error is not None:
            self._note_failures(step, call, mark)
        if gain is Gain.UNKNOWN:
            self.in_doubt |= len(judgement.equals) >= settings.repeats - 1
        if gain in PROGRESS:
            self._streak = Streak() if self._streak.length or self._streak.waiting else self._streak
            self._add_patience(_PATIENCE.get(gain, 0))
            self.last_progress = self.steps
        elif gain is not Gain.PAUSE:
            step.same_as = judgement.same_as if judgement.equals else None
            self._streak.waiting |= sleeps or hints.says_unfinished(start, mark.setback) or self._backs_off(mark, start)
            self._count_fruitless(step, mark, judgement, last_progress, sleeps)
        self._streak.waiting |= sleeps
        self._pause_ns, self._last_pause_ns = 0, self._pause_ns
        return step

    def _add_patience(self, tenths: int) -> None:
        most = self._settings.window * _REPEAT
        self._patience = max(-most, min(self._patience + tenths, most))

    def _backs_off(self, mark: Fingerprint, start: str) -> bool:
        pause, before = self._pause_ns, self._last_pause_ns
        grows = self._streak.length > 0 and pause >= max(before * _BACKOFF_GROWTH, _SHORTEST_BACKOFF_NS)
        return mark.setback and (grows or (pause >= _LONG_PAUSE_NS and hints.says_passing_fault(start)))

    def _count_fruitless(
        self, step: Step, mark: Fingerprint, judgement: Judgement, last_progress: int, sleeps: bool
    ) -> None:
        settings, streak, gain = self._settings, self._streak, judgement.gain
        equals = judgement.equals[1 - settings.repeats :]
        # A cycle can be longer than the window, as long as nothing new came of its last round.
        often = len(equals) == settings.repeats - 1 and (
            self._calls - equals[0].call < settings.window or equals[-1].call >= last_progress
        )
        if not streak.waiting:
            self._add_patience(_FAILED_CHECK * mark.setback if gain is Gain.CHECK else _PATIENCE[gain])
        if gain is not Gain.CHECK:
            streak.steps, streak.length = (*streak.steps[-settings.window :], step.number), streak.length + 1
            streak.same_setbacks += gain is Gain.SAME_SETBACK
            streak.sleeps += mark.pauses
            streak.circling |= often or gain is Gain.VARIATION
        halts = gain is not Gain.CHECK and not streak.stuck and self._is_stuck(often)
        streak.stuck |= halts
        # Sleeping between fruitful calls, or between polls that advance, is repetition with a reason.
        excused = often and equals[-1].call < (last_progress if sleeps else self._history.last_advance)
        if halts or (streak.stuck and gain is not Gain.CHECK) or (often and not excused):
            self._join_loop(step, mark, judgement, equals if often else (), halts)

    def _is_stuck(self, often: bool) -> bool:
        streak, repeats = self._streak, self._settings.repeats
        if streak.waiting:
            # A poll and the sleep after it are one round.
            return max(streak.length - streak.sleeps, streak.sleeps) >= max(self._settings.polls, repeats) - 1
        if streak.length < repeats - 1:
            return False
        if often and self._patience <= 0:
            return True
        return self._patience <= -repeats * _REPEAT and (streak.circling or streak.same_setbacks >= 2 * repeats)

    def _join_loop(
        self, step: Step, mark: Fingerprint, judgement: Judgement, equals: tuple[Place, ...], halts: bool
    ) -> None:
        """Loops that interleave, as in A-B-A-B, are one cycle."""
        members = sorted({*(place.step for place in equals), *(self._streak.steps if halts else ()), step.number})
        loop = self._loop if self._looped and self._looped[-1] >= members[0] else None
        loop = self._loop if self._streak.stuck and not halts else loop
        step.joins = tuple(number for number in members if number not in self._looped)
        self._looped = (*self._looped[-_LOOPED_REMEMBERED:], *step.joins)
        named = [call.tool for place, call in self._history.recent if place.step in step.joins]
        period = self._calls - equals[-1].call if equals else 1
        pattern = LoopPattern.STALE if not equals else LoopPattern.CYCLE if period > 1 else LoopPattern.REPEAT
        self._loop = LoopAlarm(
            self._streak.stuck,
            LoopPattern.WAITING if self._streak.waiting else pattern,
            loop.first_step if loop else step.joins[0],
            judgement.same_as or step.number,
            period,
            (loop.calls if loop else 0) + len(step.joins),
            tuple(dict.fromkeys((*(loop.tools if loop else ()), *named)))[:_MOST_TOOLS_NAMED],
            _sameness(mark, judgement),
        )
        step.loop = self._loop
        step.alarm = self._loop if halts or loop is None else None

    def _note_failures(self, step: Step, call: ToolCall, mark: Fingerprint) -> None:
        if earlier := self._failed.pop(call.name, None):
            failed, number, arguments = earlier
            recent = self._calls - number < self._settings.window
            step.retry = recent and _is_retry(call, mark.arguments, failed, arguments)
        step.backtrack = self._last_failed is not None and _abandons(self._last_failed, call)
        self._last_failed = None
        if call.error is not None:
            self._last_failed = replace(call, arguments=None, result=None)
            self._failed[call.name] = self._last_failed, self._calls, mark.arguments
            if len(self._failed) > self._settings.window:
                del self._failed[next(iter(self._failed))]


def _is_useful(call: ToolCall, mark: Fingerprint, judgement: Judgement) -> bool | None:
    if call.error is not None or not (judgement.gain in PROGRESS or judgement.gain is Gain.PAUSE):
        return False
    if mark.arguments is None and not mark.has_result:
        return None
    if judgement.gain is Gain.UNKNOWN:
        return None if mark.result_cut else not (mark.setback or mark.data)
    return True


def _sameness(mark: Fingerprint, judgement: Judgement) -> Sameness:
    return Sameness(bool(judgement.equals), judgement.reworded, mark.has_result, mark.failed)


def _is_retry(call: ToolCall, arguments: int | None, failed: ToolCall, failed_arguments: int | None) -> bool:
    if call.start_ns < (failed.start_ns + failed.end_ns) // 2:
        return False
    if arguments is None or failed_arguments is None:
        return failed.outcome is Outcome.ERROR  # After invalid arguments, the next call has other ones.
    return arguments == failed_arguments


def _abandons(failed: ToolCall, call: ToolCall) -> bool:
    decided_later = call.start_ns >= failed.end_ns and (call.asked_by is None or call.asked_by != failed.asked_by)
    return call.name != failed.name and decided_later
