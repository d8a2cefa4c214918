"""What each tool call gained an agent, judged against its earlier calls."""

from collections import deque
from copy import copy
from enum import IntEnum, auto
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from agenttop.analysis.trajectory import hints
from agenttop.analysis.trajectory.fingerprint import Fingerprint
from agenttop.analysis.trajectory.similarity import names_another_item, only_reworded, without_ids
from agenttop.config.analysis import LoopSettings

# How many different calls and results are remembered at least, and so the longest cycle that is sure to be seen.
_REMEMBERED = 256
# Arguments are a variation of others from this share of `loop.similarity`.
_VARIATION = 0.82

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Gain(IntEnum):
    NEW_RESULT = auto()
    # New arguments, acknowledged as others were before.
    NEW_ACTION = auto()
    # It failed or found nothing, but in a way that is new.
    NEW_SETBACK = auto()
    # Too little was recorded to tell.
    UNKNOWN = auto()
    # A sleep of another length.
    PAUSE = auto()
    # An equal call, made again after an action that could have changed its result.
    CHECK = auto()
    REPEAT = auto()
    # Nearly the same question, with the same answer.
    VARIATION = auto()
    # Another question, with the same setback.
    SAME_SETBACK = auto()


PROGRESS = frozenset({Gain.NEW_RESULT, Gain.NEW_ACTION, Gain.NEW_SETBACK, Gain.UNKNOWN})


class CallNumber(Struct, frozen=True, order=True, gc=False):
    """Where a call stands among its agent's tool calls, and among all its steps."""

    call: int
    step: int


class Judgement(Struct, frozen=True, gc=False):
    gain: Gain
    # The latest earlier calls that it equals, oldest first.
    equals: tuple[CallNumber, ...] = ()
    # The first step with this call or, if there is none, with this result.
    same_as: int | None = None
    reworded: bool = False


_NEW_RESULT, _NEW_SETBACK = Judgement(Gain.NEW_RESULT), Judgement(Gain.NEW_SETBACK)


class CallHistory:
    def __init__(self, settings: LoopSettings) -> None:
        self._settings = settings
        self.recent: deque[tuple[CallNumber, Fingerprint]] = deque(maxlen=settings.window)
        # By arguments and result: the first step that had them, and the latest calls.
        self._calls: dict[tuple[int | None, int], tuple[int, tuple[CallNumber, ...]]] = {}
        self._first_with_gist: dict[int, int] = {}
        self._last_with_arguments: dict[int | None, int] = {}
        # Numbers of tool calls. To advance is to get a new result for arguments that were tried before.
        self.last_progress = self.last_advance = self._last_action = 0

    def copy(self) -> "CallHistory":
        twin = copy(self)
        twin.recent, twin._calls = self.recent.copy(), self._calls.copy()
        twin._first_with_gist = self._first_with_gist.copy()
        twin._last_with_arguments = self._last_with_arguments.copy()
        return twin

    def judge(self, call: Fingerprint, place: CallNumber, exempt: bool) -> Judgement:
        """Also remembers the call. An exempt one can bring a new result, but never repeats."""
        key = call.arguments, call.result
        first, equals = self._calls.pop(key, (place.step, ()))
        first_with_gist = self._first_with_gist.pop(call.gist, None)
        tried = self._last_with_arguments.pop(call.arguments, None)
        if exempt or (first_with_gist is None and not equals):
            judgement = _NEW_SETBACK if call.setback else _NEW_RESULT
            self.last_advance = place.call if tried else self.last_advance
        elif call.arguments is None or (call.result_cut and equals):
            judgement = Judgement(Gain.UNKNOWN, equals)
        else:
            judgement = self._judge_known(call, equals, first if equals else first_with_gist, tried)
        if judgement.gain in PROGRESS:
            self.last_progress = place.call
            self._last_action = self._last_action if _only_looks(call) else place.call
        if judgement.equals:
            self._calls[key] = judgement.same_as or first, (*equals, place)[1 - self._settings.repeats :]
        else:
            self._calls[key] = first, (place,)
        self._first_with_gist[call.gist] = first_with_gist or place.step
        self._last_with_arguments[call.arguments] = place.call
        self.recent.append((place, call))
        if len(self._calls) > 2 * _REMEMBERED:
            self._calls, self._first_with_gist = _latest(self._calls), _latest(self._first_with_gist)
            self._last_with_arguments = _latest(self._last_with_arguments)
        return judgement

    def _judge_known(
        self, call: Fingerprint, equals: tuple[CallNumber, ...], same_as: int | None, tried: int | None
    ) -> Judgement:
        alike = self._alike(call)
        if reworded := [place for place, earlier in alike if self._rewords(call, earlier)]:
            same_as = same_as if equals else reworded[0].step
        if places := tuple(sorted((*equals, *reworded))):
            gain = Gain.CHECK if places[-1].call < self._last_action else Gain.REPEAT
            return Judgement(gain, places, same_as, not equals)
        if tried:  # The same call, with a result that only another call had, or that differs in a line number.
            changed = tried < self._last_action or not any(_same_gist(call, each) for _, each in self.recent)
            news = _NEW_SETBACK if call.setback else _NEW_RESULT
            return news if changed else Judgement(Gain.VARIATION, (), same_as)
        if any(not names_another_item(call.fields, earlier.fields) for _, earlier in alike):
            return Judgement(Gain.VARIATION, (), same_as)
        if call.setback and not self._in_batch(call):
            return Judgement(Gain.SAME_SETBACK, (), same_as)
        return Judgement(Gain.NEW_SETBACK if call.failed else Gain.PAUSE if call.pauses else Gain.NEW_ACTION)

    def _alike(self, call: Fingerprint) -> list[tuple[CallNumber, Fingerprint]]:
        """Recent look-ups with similar arguments and this result. Similar actions are still different actions."""
        if not (call.comparable and (call.setback or (call.data and _only_looks(call)))):
            return []
        least = self._settings.similarity * _VARIATION if self._settings.similarity < 1 else 1
        return [
            (place, earlier)
            for place, earlier in self.recent
            if earlier.gist == call.gist and earlier.arguments != call.arguments and earlier.comparable
            if call.similarity(earlier) >= least
        ]

    def _rewords(self, call: Fingerprint, earlier: Fingerprint) -> bool:
        if call.similarity(earlier) < self._settings.similarity:
            return False
        # With a word replaced, a question that was answered may well be about something else.
        extends = call.words.keys() <= earlier.words.keys() or earlier.words.keys() <= call.words.keys()
        return (call.setback or extends) and only_reworded(call.fields, earlier.fields)

    def _in_batch(self, call: Fingerprint) -> bool:
        """It differs from a recent call only in ids or a page's number, so to find nothing is an answer."""
        # Path after path that fails is guesswork.
        paths_too = not call.failed
        form, peers = without_ids(call.text, paths_too), (each for _, each in self.recent if each.tool == call.tool)
        return any(without_ids(each.text, paths_too) == form for each in peers)


def _same_gist(call: Fingerprint, other: Fingerprint) -> bool:
    return call.arguments == other.arguments and call.gist == other.gist


def _only_looks(call: Fingerprint) -> bool:
    """The call is unlikely to have changed anything."""
    return call.setback or call.rows or hints.names_lookup(call.tool) or call.pauses


def _latest(entries: dict[_Key, _Value]) -> dict[_Key, _Value]:
    return dict(islice(entries.items(), max(len(entries) - _REMEMBERED, 0), None))
