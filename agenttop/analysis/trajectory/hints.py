"""What the text of a tool call suggests. These hints never decide alone: they only weigh a result seen before."""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from agenttop.model.patterns import lazy_pattern

# Hints are looked for in this much of a text's start, and stamps also in this much of its end.
_EDGE = 300
# A text of up to this length is searched whole.
LONGEST_SEARCHED = 4 * _EDGE
_SHORT_STATUS = 200

_STAMP = lazy_pattern(
    r"""\d(?:
        \d{3}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*                             # 2026-01-01T10:00:07
      | \d?:\d\d:\d\d[\d.,]*                                             # 10:00:07
      | (?<!\d\d)(?<=1)[6-9]\d{8}(?:\d{3}|\d{6}|\d{9}|\.\d+)?\b          # seconds or less since 1970
      | [\d.]*[ ]?(?:[mnuµ]?s|m|sec(?:ond)?s?|milliseconds?|min(?:ute)?s?)(?![a-z])
      | x[0-9a-f]{6,}                                                    # a memory address
    )""",
    re.VERBOSE,
)
_TIME_NAMES = ("elapsed", "duration", "latency", "took", "time")
_ID_NAMES = ("request", "trace", "chunk", "correlation")
# Each name is spelt out in three cases, since IGNORECASE makes the search seven times slower.
_SPELLINGS = "|".join(
    spelling + ("[ _-]?[Ii][Dd]" if name in _ID_NAMES else "")
    for name in (*_TIME_NAMES, *_ID_NAMES)
    for spelling in (name, name.title(), name.upper())
)
_NAMED_STAMP = lazy_pattern(rf"""(?:{_SPELLINGS})[A-Za-z_]*["']?[:=] ?["']?[\w.-]+""")
_REQUEST_ID = lazy_pattern(r"\breq_\w+")

# The patterns here are slow and seldom match, so each is tried only after a quick search for a sign of it.
# In a text's outline every digit is "0", and every letter that can begin a unit or an address is "s".
_OUTLINE = bytes.maketrans(b"123456789mnux\xc2", b"000000000sssss")
_LONG_NUMBER = lazy_pattern(r"\b1[6-9]\d{8}")
_MAYBE_EPOCH = lazy_pattern(r"1[6-9][0-9]{8}")
_SETBACK_SIGNS = (
    "rror",
    "xception",
    "raceback",
    "fail",
    "fatal",
    "invalid",
    "denied",
    "no ",
    "not",
    "unable",
    "code",
    "[]",
    "{}",
    "line ",
)

_FAILURE = lazy_pattern(
    r"\A\W*(?:error|traceback|exception|fatal)\b(?!\W+(?:null|false))|(?:return|exit).?code\W+[1-9]"
)
_SETBACK = lazy_pattern(
    r"error\b|exception\b|traceback|fail(?:ed|ure|ing)\b|invalid|denied|cannot|could not|unable to"
    r"|not (?:found|exist)|no(?: such| result| match| more|thing happens|thing found)"
)
_NEGATED_BEFORE = lazy_pattern(r"\b(?:no|0|without) $")
_NEGATED_AFTER = lazy_pattern(r"""["']?[:=] ?(?:null|none|false|0\b|""|\[\])""")
_REST_OF_PATH = lazy_pattern(r"[\w-]*(?:/|\.[a-z]{1,4}\b)")
_DONE = lazy_pattern(
    r"\W*(?:\S+ ){0,4}?(?:success|wrote|written|saved|updated|applied|created|edited|filed|sent|logged)"
)
_NOT_DONE = lazy_pattern(r"\b(?:no|not|cannot|nothing|never|unable|failed|invalid|denied)\b|n't|:")
_ATTEMPT = lazy_pattern(r"(?:attempt|retry|try) #?\d+(?: ?(?:/|of) ?\d+)?")
_RANDOM_NAME = lazy_pattern(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8}|/tmp\w{6,}")
_COUNTER = lazy_pattern(
    r"\d ?%|\d ?(?:/|of) ?\d|\d (?:failed|failing|errors?|passed)\b|(?:failed|failures|errors)\W+\d"
)
_COUNTER_SIGNS = ("%", "/", "of", "fail", "error", "passed")
_LINE_NUMBER = lazy_pattern(r"\bline \d")
_EMPTY = lazy_pattern(r'nothing\.?|\[\]|\{\}|\{"\w+":\[\](?:,"\w+":0)?\}|\{"\w+":0,"\w+":\[\]\}')

_UNFINISHED = r"(?:running|pending|queued|in.?progress|processing|waiting|starting|building|not (?:yet )?ready)"
_SAYS_UNFINISHED = lazy_pattern(rf"\b{_UNFINISHED}\b")
_STATUS_UNFINISHED = lazy_pattern(rf"(?:status|state|phase|still|process)\W+(?:is )?{_UNFINISHED}")
_PASSING_FAULT = lazy_pattern(r"\b(?:429|50[234])\b|rate.?limit|too many|unavailable|overload|timed? ?out|try again")

_PAUSE_TOOL = lazy_pattern(r"(?<![a-z])(?:sleep|wait|pause|delay)", re.IGNORECASE)
_PAUSE_COMMAND = lazy_pattern(r"sleep[ (]\d")
_ONLY_SLEEP = lazy_pattern(r'(?:^|")sleep [\d.]+[smh]?(?:$|")')
_LOOKUP_TOOL = lazy_pattern(r"(?<![a-z])(?:search|get|read|find|look|list|query|fetch|extract|view|grep|glob|retrieve)")
_WORD_START = lazy_pattern(r"(?<=[a-z])(?=[A-Z])")


def without_stamps(text: str) -> str:
    """Drops times, durations and request ids. To stay fast, the middle of a long text loses all its digits instead."""
    if len(text) <= LONGEST_SEARCHED:
        return _without_stamps(text)
    # Whole lines, so that a stamp of another length does not move the cut.
    head = text.find("\n", _EDGE, 2 * _EDGE) + 1 or _EDGE
    tail = text.rfind("\n", -2 * _EDGE, -_EDGE) + 1 or -_EDGE
    return _without_stamps(text[:head]) + without_digits(text[head:tail]) + _without_stamps(text[tail:])


def _without_stamps(text: str) -> str:
    if ":" in text or "=" in text:
        text = _NAMED_STAMP.sub("", text)
    if "req_" in text:
        text = _REQUEST_ID.sub("", text)
    outline = text.encode("utf-8", "replace").translate(_OUTLINE).decode("latin-1")
    stamped = "0s" in outline or "0 s" in outline or "0:00" in outline
    return _STAMP.sub("", text) if stamped or ("0" * 10 in outline and _LONG_NUMBER.search(text)) else text


def without_digits(text: str) -> str:
    return text.encode(errors="replace").translate(None, b"0123456789").decode()


def opening(text: str) -> str:
    """The part of a result that the functions below take."""
    return text[:_EDGE].lower()


def is_plain(start: str) -> bool:
    """A quick test that it says nothing of failure, of a setback or of a line number."""
    for sign in _SETBACK_SIGNS:  # noqa: SIM110 - This runs for every tool call, and `any` takes twice as long.
        if sign in start:
            return False
    return True


def with_signs(texts: list[str]) -> set[int]:
    """The positions of the texts that may not be plain, or may lose something to `without_stamps`.

    The texts are ASCII, no longer than `LONGEST_SEARCHED`, with no ":" or "=".
    They are searched all at once, which is several times as fast.
    """
    joined = "\n".join(texts)
    places = [number.start() for number in _MAYBE_EPOCH.finditer(joined)]
    outline = joined.encode().translate(_OUTLINE).decode()
    for searched, signs in ((joined.lower(), (*_SETBACK_SIGNS, "req_")), (outline, ("0s", "0 s"))):
        for sign in signs:
            # One character is found ten times as fast as a word, so a sign with a missing one is ruled out first.
            if sign[0] in searched and sign[-1] in searched and sign[-2] in searched:
                at = -1
                while (at := searched.find(sign, at + 1)) >= 0:
                    places.append(at)
    starts = list(accumulate([len(text) + 1 for text in texts])) if places else []
    return {bisect_right(starts, place) for place in places}


def says_failed(start: str) -> bool:
    return _FAILURE.search(start) is not None


def says_setback(start: str) -> bool:
    """The call was refused or found nothing. "No errors", `"error": null` and "error.py" do not count."""
    return _EMPTY.fullmatch(start) is not None or any(
        not _NEGATED_BEFORE.search(start, 0, found.start())
        and not _NEGATED_AFTER.match(start, found.end())
        and not _REST_OF_PATH.match(start, found.end())
        for found in _SETBACK.finditer(start)
    )


def acknowledges(start: str) -> bool:
    """It opens by saying that the action was done, whatever warnings follow."""
    return (done := _DONE.match(start)) is not None and not _NOT_DONE.search(done[0])


def without_random_names(text: str) -> str:
    """For a failure, in which a UUID or a temporary folder is no news."""
    return _RANDOM_NAME.sub("", text) if len(text) <= LONGEST_SEARCHED and ("-" in text or "/tmp" in text) else text


def numbers_are_noise(text: str, start: str, setback: bool) -> bool:
    """A line or an attempt number changes while nothing else does. A count of failures or of work done is news."""
    if not setback and not ("line " in start and _LINE_NUMBER.search(start)):
        return False
    edges = start if len(text) <= _EDGE else f"{start}\n{text[-_EDGE:].lower()}"
    may_count = any(map(edges.__contains__, _COUNTER_SIGNS)) and _COUNTER.search(edges)
    return not may_count or not _COUNTER.search(_ATTEMPT.sub("", edges))


def says_unfinished(start: str, setback: bool) -> bool:
    pattern = _SAYS_UNFINISHED if len(start) < _SHORT_STATUS and not setback else _STATUS_UNFINISHED
    return pattern.search(start) is not None


def says_passing_fault(start: str) -> bool:
    return _PASSING_FAULT.search(start) is not None


@lru_cache(maxsize=1024)
def names_pause(tool: str) -> bool:
    return _PAUSE_TOOL.search(tool) is not None


def only_sleeps(arguments: str) -> bool:
    return "sleep " in arguments and _ONLY_SLEEP.search(arguments, 0, _EDGE) is not None


def runs_sleep(arguments: str) -> bool:
    return "sleep" in arguments and _PAUSE_COMMAND.search(arguments, 0, _EDGE) is not None


@lru_cache(maxsize=1024)
def names_lookup(tool: str) -> bool:
    return _LOOKUP_TOOL.search(_WORD_START.sub("_", tool).lower()) is not None
