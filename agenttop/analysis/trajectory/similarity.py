"""How alike the arguments of two tool calls are."""

import math
from collections import Counter
from typing import Any

from agenttop.model.patterns import lazy_pattern

_WORD = lazy_pattern(r"\w+")
# Numbers, addresses, paths, snake_case names: anything that may pick out one thing among many.
_IDENTIFIER = lazy_pattern(r"[\d@/\\_]|\w\.\w")
# A word with a digit or an @ in it, and a path that is a whole value.
_ID = lazy_pattern(r"(?<![\w.@-])[\w.-]*[\d@][\w.@-]*")
_PATH = lazy_pattern(r'"[\w.-]*/[\w./-]*"')
_EDGES = "\"'`.,;:!?()[]{}<>"
# A field that changed more than this says something else, however alike the other fields are.
_LEAST_FIELD_SIMILARITY = 0.7
_MOST_WORDS_IN_A_NAME = 3


def fields_of(value: Any) -> dict[str, str]:
    """Each plain value inside, as text, by its path."""
    fields, pending = {}, [("", value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            pending += ((f"{path}.{name}", field) for name, field in value.items())
        elif isinstance(value, list | tuple):
            pending += ((f"{path}.{position}", item) for position, item in enumerate(value))
        else:
            fields[path] = str(value)
    return fields


def words_of(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))


def without_ids(text: str, paths_too: bool) -> str:
    return _ID.sub("", _PATH.sub("", text) if paths_too else text)


def cosine(left: Counter[str], right: Counter[str]) -> float:
    if left == right:
        return 1.0
    shared = sum(count * right[word] for word, count in left.items() if word in right)
    return min(shared / (math.hypot(*left.values()) * math.hypot(*right.values())), 1.0) if shared else 0.0


def only_reworded(left: dict[str, str], right: dict[str, str]) -> bool:
    """True when every field that differs is the same prose in other words, with no id, number or name changed."""
    return left.keys() == right.keys() and all(
        text == right[path] or _reworded(text, right[path]) for path, text in left.items()
    )


def names_another_item(left: dict[str, str], right: dict[str, str]) -> bool:
    """True when the two differ as the calls of a batch do: in one word, one short field, or ids and numbers alone."""
    if left.keys() != right.keys():
        return False
    changed = [(text.split(), right[path].split()) for path, text in left.items() if text != right[path]]
    if len(changed) == 1 and len(left) > 1 and max(map(len, changed[0])) <= _MOST_WORDS_IN_A_NAME:
        return True
    if any(len(mine) != len(theirs) for mine, theirs in changed):
        return False
    swapped = [pair for mine, theirs in changed for pair in zip(mine, theirs, strict=True) if pair[0] != pair[1]]
    return len(swapped) == 1 or all(_IDENTIFIER.search(token) for pair in swapped for token in pair)


def _reworded(left: str, right: str) -> bool:
    left_tokens, right_tokens = ([token.strip(_EDGES) for token in text.split()] for text in (left, right))
    if len(left_tokens) < 2 or len(right_tokens) < 2:
        return left_tokens != right_tokens and left.casefold() == right.casefold() and left.isalpha()
    if _identifiers(left_tokens) != _identifiers(right_tokens):
        return False
    left_words, right_words = words_of(left), words_of(right)
    if _has_own_name(left_tokens, right_words) and _has_own_name(right_tokens, left_words):
        return False
    return cosine(left_words, right_words) >= _LEAST_FIELD_SIMILARITY


def _identifiers(tokens: list[str]) -> list[str]:
    return [token.casefold() for token in tokens if _IDENTIFIER.search(token)]


def _has_own_name(tokens: list[str], other_words: Counter[str]) -> bool:
    return any(token[:1].isupper() and not words_of(token).keys() <= other_words.keys() for token in tokens)
