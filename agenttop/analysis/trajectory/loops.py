"""The loop rule. It takes one agent's steps one at a time, so live, replayed and finished runs are judged alike."""

from copy import copy
from fnmatch import fnmatchcase

from agenttop.analysis.trajectory import hints
from agenttop.analysis.trajectory.fingerprint import Fingerprint
from agenttop.analysis.trajectory.progress import PROGRESS, CallHistory, CallNumber, Gain, Judgement
from agenttop.analysis.trajectory.retries import StepCounter
from agenttop.analysis.trajectory.steps import LoopAlarm, LoopPattern, Sameness, Step
from agenttop.config.analysis import LoopSettings
from agenttop.model.span import NS_PER_S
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
_LONGEST_STREAK_KEPT, _LOOPED_REMEMBERED = 128, 512


class Streak:
    """The tool calls since the agent last made progress."""

    def __init__(self) -> None:
        # The latest of them, checks too: each one's step, its tool, and the step that it repeats.
        self.calls: tuple[tuple[int, str, int | None], ...] = ()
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
        self._counter, self._patience = StepCounter(settings.window), 0
        # Some calls repeat as far as can be told, but too little was recorded to be sure.
        self.in_doubt = self.saw_arguments = False
        # The number of the last step that made progress.
        self.last_progress = 0
        # The latest loop as it stands, and the latest steps that are in any.
        self._loop: LoopAlarm | None = None
        self._looped: tuple[int, ...] = ()
        # When the last step ended, and the time that no step covers since the last tool call and before it.
        self._reached_ns = self._pause_ns = self._last_pause_ns = 0

    @property
    def steps(self) -> int:
        return self._counter.steps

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
        twin._history, twin._streak, twin._counter = self._history.copy(), copy(self._streak), self._counter.copy()
        return twin

    def observe(self, call: ModelCall | ToolCall) -> Step:
        step = self._counter.count(call)
        if 0 < self._reached_ns < call.start_ns:
            self._pause_ns += call.start_ns - self._reached_ns
        self._reached_ns = max(self._reached_ns, call.end_ns)
        if isinstance(call, ToolCall):
            self._judge(step, call)
        return step

    def _judge(self, step: Step, call: ToolCall) -> None:
        settings, (mark, start) = self._settings, Fingerprint.of(call)
        exempt = bool(settings.ignore) and any(fnmatchcase(call.name, pattern) for pattern in settings.ignore)
        sleeps = hints.names_pause(call.name) or hints.runs_sleep(mark.text)
        last_progress = self._history.last_progress
        judgement = self._history.judge(mark, CallNumber(self._counter.tool_calls, step.number), exempt)
        gain = judgement.gain
        self.saw_arguments |= mark.arguments is not None
        step.useful = _is_useful(call, mark, gain)
        if gain is Gain.UNKNOWN:
            self.in_doubt |= len(judgement.equals) >= settings.repeats - 1
        if gain in PROGRESS:
            self._streak = Streak() if self._streak.calls or self._streak.waiting else self._streak
            self._add_patience(_PATIENCE.get(gain, 0))
            self.last_progress = step.number
        elif gain is not Gain.PAUSE:
            step.same_as = judgement.same_as if judgement.equals else None
            self._streak.waiting |= sleeps or hints.says_unfinished(start, mark.setback) or self._backs_off(mark, start)
            self._count_fruitless(step, mark, judgement, last_progress, sleeps)
        self._streak.waiting |= sleeps
        self._pause_ns, self._last_pause_ns = 0, self._pause_ns

    def _add_patience(self, tenths: int) -> None:
        most = self._settings.window * _REPEAT
        self._patience = max(-most, min(self._patience + tenths, most))

    def _backs_off(self, mark: Fingerprint, start: str) -> bool:
        pause, before = self._pause_ns, self._last_pause_ns
        grows = self._streak.length > 0 and pause >= max(before * _BACKOFF_GROWTH, _SHORTEST_BACKOFF_NS)
        return mark.failed and (grows or (pause >= _LONG_PAUSE_NS and hints.says_passing_fault(start)))

    def _count_fruitless(
        self, step: Step, mark: Fingerprint, judgement: Judgement, last_progress: int, sleeps: bool
    ) -> None:
        settings, streak, gain = self._settings, self._streak, judgement.gain
        equals = judgement.equals[1 - settings.repeats :]
        # A cycle can be longer than the window, as long as nothing new came of its last round.
        often = len(equals) == settings.repeats - 1 and (
            self._counter.tool_calls - equals[0].call < settings.window or equals[-1].call >= last_progress
        )
        if not streak.waiting:
            self._add_patience(_FAILED_CHECK * mark.setback if gain is Gain.CHECK else _PATIENCE[gain])
        streak.calls = (*streak.calls[-_LONGEST_STREAK_KEPT:], (step.number, mark.tool, step.same_as))
        if gain is not Gain.CHECK:
            streak.length += 1
            streak.same_setbacks += gain is Gain.SAME_SETBACK
            streak.sleeps += mark.pauses
            streak.circling |= often or gain is Gain.VARIATION
        halts = gain is not Gain.CHECK and not streak.stuck and self._is_stuck(often, judgement.reworded)
        streak.stuck |= halts
        # Sleeping between fruitful calls, or between polls that advance, is repetition with a reason.
        excused = often and equals[-1].call < (last_progress if sleeps else self._history.last_advance)
        if halts or (streak.stuck and gain is not Gain.CHECK) or (often and not excused):
            self._join_loop(step, mark, judgement, equals if often else (), halts)

    def _is_stuck(self, often: bool, reworded: bool) -> bool:
        streak, repeats = self._streak, self._settings.repeats
        if streak.waiting:
            # A poll and the sleep after it are one round.
            return max(streak.length - streak.sleeps, streak.sleeps) >= max(self._settings.polls, repeats) - 1
        # A changed word may be a fix, so it takes one call more, unless the agent has never done anything else.
        from_start = streak.length == self._counter.tool_calls - 1
        needed = repeats if reworded and not from_start else repeats - 1
        if often and streak.length >= needed and self._patience <= 0:
            return True
        if streak.circling and streak.length - streak.same_setbacks >= repeats:
            return self._patience <= -(repeats - 1) * _REPEAT
        # To look elsewhere after finding nothing is reasonable, so this takes the longest.
        searching = streak.length >= repeats and (streak.circling or streak.same_setbacks >= 2 * repeats)
        return searching and self._patience <= -repeats * _REPEAT

    def _join_loop(
        self, step: Step, mark: Fingerprint, judgement: Judgement, equals: tuple[CallNumber, ...], halts: bool
    ) -> None:
        """Loops that interleave, as in A-B-A-B, are one cycle."""
        fruitless = self._streak.calls if halts else ()
        originals = (same_as for _, _, same_as in fruitless if equals and same_as and same_as >= equals[0].step)
        members = sorted({*(place.step for place in equals), *originals, *(each[0] for each in fruitless), step.number})
        loop = self._loop if self._looped and self._looped[-1] >= members[0] else None
        loop = self._loop if self._streak.stuck and not halts else loop
        step.joins = tuple(number for number in members if number not in self._looped)
        self._looped = (*self._looped[-_LOOPED_REMEMBERED:], *step.joins)
        named = [tool for _, tool, _ in fruitless] or [mark.tool]
        period = self._counter.tool_calls - equals[-1].call if equals else 1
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


def _is_useful(call: ToolCall, mark: Fingerprint, gain: Gain) -> bool | None:
    if call.error is not None or not (gain in PROGRESS or gain is Gain.PAUSE):
        return False
    if mark.arguments is None and not mark.has_result:
        return None
    if gain is Gain.UNKNOWN:
        return None if mark.result_cut else not (mark.setback or mark.data)
    return True


def _sameness(mark: Fingerprint, judgement: Judgement) -> Sameness:
    return Sameness(bool(judgement.equals), judgement.reworded, mark.has_result, mark.failed)
