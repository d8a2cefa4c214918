"""The words of `--where` and of every screen's `/`."""

import re
import shlex
from collections.abc import Callable, Iterable
from enum import StrEnum
from fnmatch import translate
from functools import lru_cache

from msgspec import Struct

from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.runs.times import parse_duration

# The key of a bare word, which is looked for in a run's id, names, identity and errors.
ANY = "any"
TEXT = "text"
MEASURES = ("wall", "cost", "tokens")
# Keys that mean the same in every dialect. They come before an attribute of the same name.
NAMED_KEYS = (
    *("agent", "service", "session", "user", "version", "workflow", "model", "tool", "operation"),
    *("outcome", "error", "looping", *MEASURES, TEXT),
)

_FORMS = "write KEY=VALUE, KEY!=VALUE, KEY~TEXT, KEY>N or KEY<N, such as tenant.id=acme, error~429 or wall>5s"
_CONDITION = re.compile(r"\s*(?P<key>[^=!~<>]*?)\s*(?P<operator>!=|!~|>=|<=|=~|==|=|~|>|<)\s*(?P<value>.*?)\s*", re.S)
_SPACED_OPERATOR = re.compile(r"""("[^"]*"|'[^']*')|\s*([=!~<>]=?|!~)\s*""")
_NUMBER = re.compile(
    r"\$?(?P<number>[-+]?(?:\d{1,3}(?:,\d{3})+|\d{1,20}|(?=\.\d))(?:\.\d*)?(?:e-?\d\d?)?) ?(?P<unit>[km]?)"
)
_SCALES = {"": 1, "k": 1e3, "m": 1e6}
_OUTCOMES = {
    spelling: spellings.split()[0]
    for spellings in ("ok success succeeded successful done", "failed failure fail error", "unknown running unfinished")
    for spelling in spellings.split()
}
_WILDCARD = re.compile(r"[*?[|]")
# Also what `parse` would take for part of the operator, a quote or padding.
_SPECIAL = re.compile(rf"""{_WILDCARD.pattern}|^[=~'"\s]|\s$""")
_ALTERNATIVE = re.compile(r"(?:\[.\]|[^|])+", re.S)


class Operator(StrEnum):
    IS = "="
    IS_NOT = "!="
    CONTAINS = "~"
    LACKS = "!~"
    ABOVE = ">"
    AT_LEAST = ">="
    BELOW = "<"
    AT_MOST = "<="


_OPPOSITES = {
    Operator(one): Operator(other)
    for pair in (("=", "!="), ("~", "!~"), (">", "<="), ("<", ">="))
    for one, other in (pair, pair[::-1])
}
COMPARISONS: dict[Operator, Callable[[float, float], bool]] = {
    Operator.ABOVE: float.__gt__,
    Operator.AT_LEAST: float.__ge__,
    Operator.BELOW: float.__lt__,
    Operator.AT_MOST: float.__le__,
}


class Condition(Struct, frozen=True):
    """It holds when any of a run's values for `key` passes, or, when it is `negated`, when none does."""

    key: str
    operator: Operator
    # As typed. With `=`, a glob, in which `|` divides alternatives.
    value: str

    @classmethod
    def parse(cls, text: str, option: str = "--where") -> "Condition":
        """`option` names the culprit in an error."""
        culprit = f"{option} {one_line(text)!r}".lstrip()
        match = _CONDITION.fullmatch(text)
        if not (match and match["key"] and match["value"]) or match["operator"] == "=~":
            raise InputError(f"{culprit}: {_FORMS}")
        key, value = match["key"], _unquoted(match["value"])
        key = key.lower() if key.lower() in NAMED_KEYS else key
        return _checked(cls(key, Operator(match["operator"].replace("==", "=")), value), culprit)

    @classmethod
    def equal(cls, key: str, *values: str) -> "Condition":
        """That the key has one of exactly these values; with none, that it has no value."""
        if not values:
            return cls(key, Operator.IS_NOT, "*")
        return cls(key, Operator.IS, "|".join(_SPECIAL.sub(r"[\g<0>]", value) for value in values))

    def __str__(self) -> str:
        """As `parse` reads it."""
        return f"{self.key}{self.operator}{self.value}"

    @property
    def negated(self) -> bool:
        return self.operator in (Operator.IS_NOT, Operator.LACKS)

    @property
    def opposite(self) -> "Condition":
        return Condition(self.key, _OPPOSITES[self.operator], self.value)

    @property
    def literal(self) -> str | None:
        """The one value that passes, when there is only one."""
        is_exact = self.operator in (Operator.IS, Operator.IS_NOT) and not _WILDCARD.search(self.value)
        return self.value if is_exact else None

    @property
    def number(self) -> float:
        """In nanoseconds for `wall`."""
        return _number(self.key, self.value, "")

    def passes(self, value: str) -> bool:
        if self.operator in COMPARISONS:
            try:
                return COMPARISONS[self.operator](float(value), self.number)
            except ValueError:
                return False
        if self.operator in (Operator.CONTAINS, Operator.LACKS):
            return self.value.lower() in value.lower()
        return value == self.value or _glob(self.value).match(value) is not None

    def holds_for(self, values: Iterable[str]) -> bool:
        return any(map(self.passes, values)) != self.negated


def parse_line(line: str) -> tuple[Condition, ...]:
    """Conditions divided by spaces, with quotes around a value that holds one. A bare word is looked for anywhere."""
    lexer = shlex.shlex(_SPACED_OPERATOR.sub(lambda found: found[1] or found[2], line), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise InputError(f"{one_line(line)!r}: a quote is not closed") from None
    return tuple(
        Condition.parse(word, "") if _CONDITION.fullmatch(word) else Condition(ANY, Operator.CONTAINS, word)
        for word in words
        if word
    )


def format_line(conditions: Iterable[Condition]) -> str:
    """What `parse_line` reads as these."""
    return " ".join(map(_word, conditions))


def _word(condition: Condition) -> str:
    key, value = (
        shlex.quote(text) if re.search(r"""[\s'"]""", text) else text for text in (condition.key, condition.value)
    )
    is_bare = condition.key == ANY and condition.operator is Operator.CONTAINS and not _CONDITION.fullmatch(value)
    return value if is_bare else f"{key}{condition.operator}{value}"


def _checked(condition: Condition, culprit: str) -> Condition:
    """Refuses what could never match, and gives other spellings of a value their usual one."""
    key, operator, value = condition.key, condition.operator, condition.value
    if operator in COMPARISONS:
        _number(key, value, culprit)
    elif key in MEASURES:
        raise InputError(f"{culprit}: compare {key} with > or <, as in wall>5s, cost>0.10 or tokens>20k")
    elif condition.literal is None:
        return condition
    elif key == "outcome":
        if value.lower() not in _OUTCOMES:
            raise InputError(f"{culprit}: an outcome is ok, failed or unknown")
        return Condition(key, operator, _OUTCOMES[value.lower()])
    elif key == "error" and value.lower() in ("true", "false"):
        return Condition(key, Operator.IS if (value.lower() == "true") != condition.negated else Operator.IS_NOT, "*")
    elif value in ("True", "False", "TRUE", "FALSE"):
        return Condition(key, operator, f"{value}|{value.lower()}")
    return condition


@lru_cache(maxsize=64)
def _number(key: str, text: str, culprit: str) -> float:
    if key == "wall":
        return float(parse_duration(text, f"{culprit}:"))
    if (match := _NUMBER.fullmatch(text.lower())) is None:
        raise InputError(f"{culprit}: > and < need a number, as in cost>0.10 or tokens>20k; a duration is wall>5s")
    return float(match["number"].replace(",", "")) * _SCALES[match["unit"]]


@lru_cache(maxsize=64)
def _glob(pattern: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, _ALTERNATIVE.findall(pattern) or [""])))


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
