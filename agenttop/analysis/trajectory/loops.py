"""Spots an agent that repeats itself. A false alarm halts a healthy agent, so doubt is no loop."""

import re
from collections import Counter, defaultdict, deque
from fnmatch import fnmatchcase

from msgspec import Struct

from agenttop.analysis.trajectory.similarity import cosine, fields_of, only_reworded, words_of
from agenttop.config.analysis import LoopSettings
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.calls.payloads import Payload, unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall

# Every failure is the same lack of an answer, whatever its wording.
_FAILED = "\0failed"
_ACKNOWLEDGEMENT = re.compile(
    r"(\W*(status|result|message|ok|okay|done|success\w*|sent|saved|updated|deleted|created|queued|true|null|none))*\W*",
    re.IGNORECASE,
)
_PAUSE = re.compile(r"(?<![a-z])(sleep|wait|pause|delay)", re.IGNORECASE)


class Attempt(Struct, eq=False, gc=False):
    """A tool call, with what is needed to compare it. Its arguments are parsed only when a comparison needs them."""

    call: ToolCall
    step: int
    # The result without its envelope; None when it is not recorded.
    answer: str | None
    answer_cut: bool = False
    # The step that had the same arguments and result.
    same_as: int | None = None
    # It brought a result new to the run. None when the trace cannot tell.
    useful: bool | None = None
    retry: bool = False
    in_loop: bool = False
    _arguments: tuple[Payload | None] | None = None
    _words: Counter[str] | None = None

    @classmethod
    def of(cls, call: ToolCall, step: int) -> "Attempt":
        if call.error is not None:
            return cls(call, step, _FAILED)
        result = unwrap_result(call.result)
        return cls(call, step, None) if result is None else cls(call, step, result.text, result.cut)

    @property
    def arguments(self) -> Payload | None:
        """None when they cannot be compared."""
        if self._arguments is None:
            payload = unwrap_arguments(self.call.arguments)
            cut = payload is not None and payload.cut and self.call.outcome is not Outcome.INVALID_ARGS
            self._arguments = (None if cut else payload,)
        return self._arguments[0]

    @property
    def fields(self) -> dict[str, str]:
        return fields_of(self.arguments.value) if self.arguments else {}

    @property
    def words(self) -> Counter[str]:
        if self._words is None:
            self._words = words_of(" ".join(self.fields.values()))
        return self._words

    def same_arguments(self, other: "Attempt") -> bool:
        mine, theirs = self.arguments, other.arguments
        return mine is not None and theirs is not None and mine.text == theirs.text


class LoopDetector:
    """Feed it one agent's tool calls in start order."""

    def __init__(self, settings: LoopSettings) -> None:
        self._settings = settings
        self._recent: deque[Attempt] = deque(maxlen=settings.window - 1)
        self._first_answered: defaultdict[str, dict[str | None, Attempt]] = defaultdict(dict)
        self._just_failed: dict[str, Attempt] = {}
        self.loops: list[list[Attempt]] = []
        # Some calls repeat as far as can be told, but too little was recorded to be sure.
        self.in_doubt = False

    def observe(self, call: ToolCall, step: int) -> Attempt:
        attempt = Attempt.of(call, step)
        if self._just_failed:
            failed = self._just_failed.pop(call.name, None)
            attempt.retry = failed is not None and failed.step >= self._recent[0].step and _is_retry(attempt, failed)
        if call.error is not None:
            self._just_failed[call.name] = attempt
        first = self._first_answered[call.name].setdefault(attempt.answer, attempt)
        if first is attempt or any(fnmatchcase(call.name, pattern) for pattern in self._settings.ignore):
            attempt.useful = _is_fruitful(attempt)
        else:
            self._judge_known_answer(attempt, first)
        self._recent.append(attempt)
        return attempt

    def _judge_known_answer(self, attempt: Attempt, first: Attempt) -> None:
        name, answer, enough = attempt.call.name, attempt.answer, self._settings.repeats - 1
        same_answer = [earlier for earlier in self._recent if earlier.answer == answer and earlier.call.name == name]
        repeats = [earlier for earlier in same_answer if self._repeats(attempt, earlier)]
        if len(same_answer) >= enough and (
            attempt.arguments is None or (attempt.answer_cut and len(repeats) >= enough)
        ):
            self.in_doubt = True
        if attempt.answer_cut:
            attempt.useful = None if repeats else True
        elif repeats:
            attempt.same_as, attempt.useful = repeats[-1].same_as or repeats[-1].step, False
            if len(repeats) >= enough and not self._progress_since(repeats[-1], attempt):
                self._join_loop(repeats, attempt)
        elif answer is None or answer is _FAILED:
            attempt.useful = _is_fruitful(attempt)
        elif attempt.same_arguments(first):
            attempt.same_as, attempt.useful = first.step, False
        else:  # One "ok" for each item of a batch is no repetition.
            attempt.useful = _acknowledges(answer)

    def _repeats(self, attempt: Attempt, earlier: Attempt) -> bool:
        if attempt.same_arguments(earlier):
            return True
        # Without results, nothing shows that a rewording did not help.
        if attempt.answer is None or attempt.arguments is None or earlier.arguments is None:
            return False
        if _acknowledges(attempt.answer):  # An action that went through for another item, however alike they read.
            return False
        alike = cosine(attempt.words, earlier.words) >= self._settings.similarity
        return alike and only_reworded(attempt.fields, earlier.fields)

    def _progress_since(self, repeat: Attempt, attempt: Attempt) -> bool:
        """Sleeping between fruitful calls, or between polls that advance, is repetition with a reason."""
        fruitful = [
            call for call in self._recent if call.step > repeat.step and call.useful and call.answer is not None
        ]
        if fruitful and _PAUSE.search(attempt.call.name):
            return True
        return any(
            earlier.step < call.step and earlier.call.name == call.call.name and call.same_arguments(earlier)
            for call in fruitful
            for earlier in self._recent
        )

    def _join_loop(self, repeats: list[Attempt], attempt: Attempt) -> None:
        """Loops that interleave, as in A-B-A-B, are one cycle."""
        interleaved = self.loops and self.loops[-1][-1].step >= repeats[0].step
        if not interleaved:
            self.loops.append([])
        loop = self.loops[-1]
        joining = [member for member in (*repeats, attempt) if not member.in_loop]
        for member in joining:
            member.in_loop = True
        loop += joining
        if len(joining) > 1:
            loop.sort(key=lambda member: member.step)


def _acknowledges(answer: str) -> bool:
    """An empty list is a search that found nothing."""
    return len(answer) < 60 and "[]" not in answer and bool(_ACKNOWLEDGEMENT.fullmatch(answer))


def _is_fruitful(attempt: Attempt) -> bool | None:
    """For a call that repeats no other."""
    if attempt.call.error is not None:
        return False
    return None if attempt.answer is None and attempt.arguments is None else True


def _is_retry(attempt: Attempt, failed: Attempt) -> bool:
    if attempt.call.start_ns < (failed.call.start_ns + failed.call.end_ns) // 2:
        return False
    if attempt.arguments is None or failed.arguments is None:
        return failed.call.outcome is Outcome.ERROR  # After invalid arguments, the next call has other ones.
    return attempt.same_arguments(failed)


def loop_score(attempts: list[Attempt]) -> float | None:
    """Over these calls, the mean of each one's best cosine similarity to an earlier call of the same tool."""
    by_tool: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        by_tool.setdefault(attempt.call.name, []).append(attempt)
    if attempts and all(attempt.arguments is None for attempt in attempts):
        return None
    scores = [
        max(cosine(attempt.words, earlier.words) for earlier in comparable[:position])
        for calls in by_tool.values()
        if len(calls) > 1 and (comparable := [call for call in calls if call.arguments is not None])
        for position, attempt in enumerate(comparable)
        if position
    ]
    return sum(scores) / len(scores) if scores else 0.0
