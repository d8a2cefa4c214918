"""Which attributes may describe a slice. One that records how a run turned out would only restate the symptom."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Ints, distinct
from agenttop.fleet.why.terms import MODEL_KEY, RELEASE_KEY, Terms
from agenttop.runs.attributes import ARGUMENT_PREFIX

_FEWEST_RUNS = 4
_MOST_TERMS, _MOST_OF_A_KEY, _MOST_OF_AN_ARGUMENT = 3000, 1000, 100

# A conversation is too small a slice, and the model and the operation have keys of their own.
_NEVER = re.compile(
    r"(request|response|llm)[._]model|model.?name|(session|conversation|thread)(.?(\w*id|key|name))?$|tool.?name"
    r"|http.*method|operation\.name|(?<![a-z])(time(stamp)?|date)$",
    re.I,
)
_OUTCOME = re.compile(
    r"error|exception|status|finish|stop.?reason|outcome|success|fail|retr(y|ies)|attempt|resend|timed.?out"
    r"|result|output|answer|(?<![a-z])(hit|miss)$|(^|log.?|observation.)level$",
    re.I,
)
# These are outcomes when their value is a number.
_AMOUNT = re.compile(
    r"token|cost|cache|usage|duration|latency|elapsed|time|(?<![a-z])(ms|count|size|length|bytes|index|steps?|turns?)$"
    r"|iteration|sequence|num_|calls|ratio|score|port$",
    re.I,
)
# These are chosen before the run, whatever else their name holds, as in `answer.style` and `max_tokens`.
_SETTING = re.compile(
    r"(?<![a-z])max|limit|budget|config|setting|(format|style|mode|policy|strategy|tier|language|template)$"
    r"|(account|customer|user|tenant|subscription).?status",
    re.I,
)
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?")


class Sighting(NamedTuple):
    key: str
    value: str
    runs: int
    # The root span or the resource of its service has it.
    of_whole_run: bool
    of_a_resource: bool


def choose_terms(sightings: Iterable[Sighting]) -> dict[tuple[str, str], bool]:
    """By key and value, whether the whole run has it. Of two that pick the same runs, the earlier says it better."""
    of_whole_run: set[tuple[str, str]] = set()
    counts: Counter[tuple[str, str]] = Counter()
    for each in sightings:
        if _may_be_a_cause(each):
            counts[each.key, each.value] += each.runs
            if each.of_whole_run:
                of_whole_run.add((each.key, each.value))
    of_key: Counter[str] = Counter()
    chosen = []
    for (key, value), runs in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        of_key[key] += 1
        if runs >= _FEWEST_RUNS and of_key[key] <= (_MOST_OF_AN_ARGUMENT if _is_argument(key) else _MOST_OF_A_KEY):
            chosen.append((key, value))
    return {term: term in of_whole_run for term in sorted(chosen[:_MOST_TERMS], key=_preference)}


def make_terms(
    chosen: dict[tuple[str, str], bool], run: Ints, term: Ints, session: Ints, tools: Collection[Ints], last_set: Ints
) -> Terms:
    """Run `run[i]` has the chosen term numbered `term[i]`. `tools` holds the runs of each tool.

    A term is left out if it picks all runs, the second of two compared sets, or the runs of an earlier term. So is one
    of an inner span that picks the runs of a tool, and only describes that tool.
    """
    size = len(session)
    term, run = np.divmod(distinct(term * size + run), size)
    offsets = np.searchsorted(term, np.arange(len(chosen) + 1))
    seen = dict.fromkeys((runs.tobytes() for runs in (np.arange(size), run[:0], last_set)), len(chosen))
    of_tools = {runs.tobytes() for runs in tools}
    kept, of_whole_run = np.zeros(len(chosen), bool), np.array([*chosen.values(), False])
    for at, (key, _) in enumerate(chosen):
        runs = run[offsets[at] : offsets[at + 1]]
        # An agent may have a tool of its own, and a release may bring a new one. Each still names those runs.
        if runs.tobytes() in of_tools and not (of_whole_run[at] or RELEASE_KEY.search(key)):
            continue
        kept[at] = runs.tobytes() not in seen
        of_whole_run[seen.setdefault(runs.tobytes(), at)] |= of_whole_run[at]
    names = [each for each, is_kept in zip(chosen, kept, strict=True) if is_kept]
    keys = {key: number for number, key in enumerate(dict.fromkeys(key for key, _ in names))}
    key_of = np.array([keys[key] for key, _ in names], np.int64)
    renumbered = (np.cumsum(kept) - 1)[term[kept[term]]]
    values = [value for _, value in names]
    return Terms(list(keys), key_of, values, of_whole_run[:-1][kept], run[kept[term]], renumbered, session)


def _may_be_a_cause(sighting: Sighting) -> bool:
    key = sighting.key
    if _NEVER.search(key):
        return False
    if sighting.of_a_resource or _is_argument(key) or RELEASE_KEY.search(key) or _SETTING.search(key):
        return True
    return not (_OUTCOME.search(key) or (_AMOUNT.search(key) and _NUMBER.fullmatch(sighting.value)))


def _is_argument(key: str) -> bool:
    return key.startswith(ARGUMENT_PREFIX)


def _preference(term: tuple[str, str]) -> tuple[bool | int | str, ...]:
    """A release, then the model, then the dotted keys of the conventions."""
    key, value = term
    return key != "service.version", not RELEASE_KEY.search(key), key != MODEL_KEY, "." not in key, len(key), key, value
