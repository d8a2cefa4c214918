"""Suggestions from the keys and values that the runs have. They query the runs, so they are made in a thread."""

import re
from collections.abc import Iterable

from agenttop.fleet.lookups import KnownValues
from agenttop.model.units import plural
from agenttop.runs.conditions import MEASURES, NAMED_KEYS, TEXT, Condition, Operator, format_line
from agenttop.tui.shell.dialog import Suggestion
from agenttop.tui.shell.filter_line import FLAGS, typeable

# The last word of a line, in which a quote may still be open.
_LAST_WORD = re.compile(r"""(?P<before>(?:(?:'[^']*'|"[^"]*"|[^\s'"])*\s)*)(?P<word>.*)""", re.S)
_KEY_AND_VALUE = re.compile(r"(?P<key>[^=!~<>]+)(?P<operator>!?[=~]|[<>]=?)(?P<value>.*)", re.S)
_EXAMPLES = {"wall": ">5s", "cost": ">0.10", "tokens": ">20k", TEXT: "~refund"}
_KEYS_WITH_SAMPLES = 16
_SAMPLES = 3
_SHORTEST_VALUE_SEARCH = 2
_MOST_VALUES = 200


def suggest_conditions(known: KnownValues, line: str) -> list[Suggestion]:
    """Keys until an operator is typed, and then that key's values."""
    split = _LAST_WORD.fullmatch(line)
    before, word = (split["before"], split["word"]) if split else ("", line)
    if word.startswith("-"):
        return [Suggestion(flag, f"{before}{flag} ", is_whole=False) for flag in FLAGS if flag.startswith(word)]
    if (started := _KEY_AND_VALUE.fullmatch(word)) is not None:
        key, operator = started["key"].strip("'\""), started["operator"]
        found = _values(known, key, started["value"].strip("'\"")) if operator[0] not in "<>" else []
        return [_condition(before, key, value, size, operator.startswith("!")) for value, size in found]
    keys = [
        Suggestion(key, before + _with_operator(key), note, is_whole=False)
        for key, note in _described(known, _containing(known.keys, word))
    ]
    holders = known.starting_with(word, _MOST_VALUES) if len(word) >= _SHORTEST_VALUE_SEARCH else []
    return keys + [_condition(before, key, value, size) for key, value, size in holders]


def suggest_keys(known: KnownValues, line: str) -> list[Suggestion]:
    """For a list of keys, to group by or to show as columns."""
    word = re.split(r"[\s,]", line)[-1]
    before = line.removesuffix(word)
    unused = [key for key in listable_keys(known) if key not in split_keys(before)]
    return [Suggestion(key, f"{before}{key} ", note) for key, note in _described(known, _containing(unused, word))]


def listable_keys(known: KnownValues) -> list[str]:
    return [key for key in known.keys if key not in (*MEASURES, TEXT)]


def split_keys(line: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line.replace(",", " ").split()))


def _containing(keys: Iterable[str], word: str) -> list[str]:
    """Those that start with it come first."""
    typed = word.casefold()
    return sorted(
        (key for key in keys if typed in key.casefold()), key=lambda key: not key.casefold().startswith(typed)
    )


def _described(known: KnownValues, keys: list[str]) -> list[tuple[str, str]]:
    """The first keys come with their commonest values. One of those that no run has a value for is left out."""
    described = []
    for key in keys[:_KEYS_WITH_SAMPLES]:
        values = [] if key in _EXAMPLES else [value for value, _ in known.values(key, prefix="", most=_SAMPLES + 1)]
        if key in _EXAMPLES:
            described.append((key, f"as in {key}{_EXAMPLES[key]}"))
        elif values or key not in NAMED_KEYS:
            described.append((key, ", ".join(values[:_SAMPLES] + ["…"] * (len(values) > _SAMPLES))))
    return described + [(key, "") for key in keys[_KEYS_WITH_SAMPLES:]]


def _with_operator(key: str) -> str:
    return format_line([Condition.equal(key, "")]).removesuffix("=") + _EXAMPLES.get(key, "=")[0]


def _values(known: KnownValues, key: str, typed: str) -> list[tuple[str, int]]:
    """Those that start with what is typed, or failing that, those of the commonest that hold it."""
    return known.values(key, typed, _MOST_VALUES) or [
        (value, size)
        for value, size in known.values(key, prefix="", most=10 * _MOST_VALUES)
        if typed.lower() in value.lower()
    ]


def _condition(before: str, key: str, value: str, size: int, negated: bool = False) -> Suggestion:
    exact = typeable(Condition.equal(key, value))
    word = format_line([Condition(key, Operator.IS_NOT, exact.value) if negated else exact])
    return Suggestion(f"{key}{'!' * negated}={value}", f"{before}{word} ", plural(size, "run") + " have it" * negated)
