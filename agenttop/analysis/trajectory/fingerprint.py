"""A tool call reduced to what the loop rule compares. Its size is bounded, whatever the call's."""

from collections import Counter
from functools import lru_cache
from zlib import crc32

from msgspec import Struct

from agenttop.analysis.trajectory import hints
from agenttop.analysis.trajectory.similarity import cosine, fields_of, words_of
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.attributes import structured
from agenttop.semantics.calls.payloads import Payload, argument_value, is_bare_text, unwrap_arguments, unwrap_result
from agenttop.semantics.calls.records import ToolCall

# Longer arguments are a document, such as a file's new content. They are equal or different, never reworded.
_LONGEST_COMPARED = 1000
# A longer answer is data. A shorter one may be an acknowledgement, or a verdict on one item of many.
_LONGEST_ACKNOWLEDGEMENT = 300
_SHORTEST_ECHO = 3
# From this many on, it pays to search their results all at once.
_MANY_CALLS = 8


class Fingerprint(Struct, eq=False, gc=False):
    """Each digest covers the tool's name too, and is the same in every process."""

    tool: str
    # None when the arguments were not recorded, or were cut short.
    arguments: int | None
    # Of the result without its timestamps and durations. A result that was not recorded has a digest of its own.
    result: int
    # Of that result without numbers that say nothing and, for a setback, without the arguments that it echoes.
    gist: int
    # The start of the arguments.
    text: str
    has_result: bool
    result_cut: bool
    failed: bool
    # It failed, was refused or found nothing.
    setback: bool
    # It answered with a list.
    rows: bool
    # It answered with a list or a long text.
    data: bool
    _words: Counter[str] | None = None

    @classmethod
    def of(cls, call: ToolCall) -> tuple["Fingerprint", str]:
        """With the opening of its result, for `hints`."""
        name, arguments, result = _digest_of_name(call.name), _arguments_of(call), unwrap_result(call.result)
        answer, error = "" if result is None else result.text, call.error
        if error is not None and error not in answer:
            answer = f"{error}\n{answer}"
        start, plain = hints.opening(answer), hints.without_stamps(answer)
        gist = whole = _digest(plain, name + (error is not None))
        failed = setback = False
        if error is not None or not (hints.is_plain(start) or hints.acknowledges(start)):
            failed = error is not None or hints.says_failed(start)
            setback = failed or hints.says_setback(start)
            noisy = hints.numbers_are_noise(answer, start, setback)
            if setback or noisy:
                plain = hints.without_random_names(_without_echoes(plain, arguments)) if setback else plain
                gist = _digest(hints.without_digits(plain) if noisy else plain, name)
        rows = result is not None and (type(result.value) is list or answer[:2] == "[(")
        return cls(
            call.name,
            None if arguments is None else _digest(arguments.text, name),
            whole,
            gist,
            "" if arguments is None else arguments.text[:_LONGEST_COMPARED],
            result is not None or error is not None,
            result is not None and result.cut and error is None,
            failed,
            setback,
            rows,
            rows or len(answer) > _LONGEST_ACKNOWLEDGEMENT,
        ), start

    @property
    def comparable(self) -> bool:
        return self.arguments is not None and len(self.text) < _LONGEST_COMPARED

    @property
    def pauses(self) -> bool:
        """It does nothing but let time pass."""
        return hints.names_pause(self.tool) or hints.only_sleeps(self.text)

    @property
    def fields(self) -> dict[str, str]:
        return fields_of(structured(self.text))

    @property
    def words(self) -> Counter[str]:
        if self._words is None:
            self._words = words_of(" ".join(self.fields.values()))
        return self._words

    def similarity(self, other: "Fingerprint") -> float:
        return 1.0 if self.arguments == other.arguments else cosine(self.words, other.words)


def loop_score(calls: list[Fingerprint]) -> float | None:
    """Over these calls, the mean of each one's best similarity to an earlier call of the same tool."""
    by_tool: dict[str, list[Fingerprint]] = {}
    scores = []
    for call in calls:
        if call.arguments is not None:
            if earlier := by_tool.setdefault(call.tool, []):
                scores.append(max(map(call.similarity, earlier)))
            earlier.append(call)
    if calls and not by_tool:
        return None
    return sum(scores) / len(scores) if scores else 0.0


def all_results_differ(calls: list[ToolCall]) -> bool:
    """Each call has a result, and a gist, of its own. That is much quicker to tell than to take every fingerprint."""
    bare, rest = _bare_results(calls) if len(calls) >= _MANY_CALLS else ([], calls)
    gists: set[int | tuple[str, str]] = set(bare)
    if len(gists) < len(bare):
        return False
    names = Counter([call.name for call in rest]) if len(rest) > 1 else {}
    for call in rest:
        result = unwrap_result(call.result) if call.error is None else None
        # A failure never has the gist of a bare result.
        if names.get(call.name, 1) == 1 and (call.error is not None or (result is not None and not bare)):
            continue
        if result is not None and hints.is_plain(hints.opening(result.text)):
            plain = hints.without_stamps(result.text)
            # A copy of every long result would double the memory.
            is_short = len(plain) <= hints.LONGEST_SEARCHED
            gist: int | tuple[str, str] = (call.name, plain) if is_short else _digest(plain, _digest_of_name(call.name))
        elif (mark := Fingerprint.of(call)[0]).has_result:
            gist = mark.gist
        else:
            return False
        if gist in gists:
            return False
        gists.add(gist)
    return True


def _bare_results(calls: list[ToolCall]) -> tuple[list[tuple[str, str]], list[ToolCall]]:
    """The tool and the result of the calls whose result is its own gist, and the other calls."""
    simple, rest = [], []
    for call in calls:
        result = call.result
        if call.error is None and is_bare_text(result) and len(result) <= hints.LONGEST_SEARCHED and result.isascii():
            simple.append(call)
        else:
            rest.append(call)
    doubtful = hints.with_signs([call.result for call in simple])
    bare = [(call.name, call.result) for position, call in enumerate(simple) if position not in doubtful]
    return bare, rest + [simple[position] for position in doubtful]


def has_arguments(call: ToolCall) -> bool:
    """They were recorded, and whole."""
    return type(argument_value(call.arguments)) is dict or _arguments_of(call) is not None


def digest_of_arguments(call: ToolCall) -> int | None:
    arguments = _arguments_of(call)
    return None if arguments is None else _digest(arguments.text, _digest_of_name(call.name))


def _arguments_of(call: ToolCall) -> Payload | None:
    arguments = unwrap_arguments(call.arguments)
    cut = arguments is not None and arguments.cut and call.outcome is not Outcome.INVALID_ARGS
    return None if cut else arguments


def _digest(text: str, seed: int) -> int:
    return len(text) << 32 | crc32(text.encode("utf-8", "replace"), seed)


@lru_cache(maxsize=1024)
def _digest_of_name(tool: str) -> int:
    return crc32(tool.encode(errors="replace"))


def _without_echoes(answer: str, arguments: Payload | None) -> str:
    if arguments is not None and len(arguments.text) < _LONGEST_COMPARED:
        for value in fields_of(arguments.value).values():
            if len(value) >= _SHORTEST_ECHO:
                answer = answer.replace(value, "")
    return answer
