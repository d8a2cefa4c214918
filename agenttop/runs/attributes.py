"""The attributes of a run: a bounded set for its summary, and all of them from its spans."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import eq, itemgetter
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import asdict

from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.span import Attributes
from agenttop.model.trace import NO_PARENT
from agenttop.runs.summary import Attribute, Place
from agenttop.semantics.attributes import as_text, keys_of
from agenttop.semantics.calls.payloads import argument_value
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.reading import Reading

ARGUMENT_PREFIX = "arg."

_LONGEST_VALUE = 128
_MOST_VALUES_OF_A_KEY = 32
_MOST_VALUES = 256
_MOST_KEYS = 1024
_DEEPEST_ARGUMENT = 3
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 2048, 1024

# The fields of `Keys` that hold content, or a measure that the rows of calls hold better.
_LEFT_OUT_FIELD = re.compile(
    r"prompt|messages|parts|raw_response|conversation|arguments|result|schema|definitions|summary|metadata|flat_"
    r"|_tokens|usage|_details|cost|first_token|_seconds|latency|response_id|call_id"
)
_SECRET_KEY = re.compile(r"passw|secret|credential|api.?key|authori[sz]ation|cookie|private|(?<![a-z])token$", re.I)
# Frameworks copy content into keys of their own. Under such a key, only a single word is kept.
_CONTENT_KEY = re.compile(
    r"input|output|prompt|completion|message|msg|content|result|response|answer|question|text|body|instruction", re.I
)

_OPENINGS = frozenset("{[")
_ROOT, _SPAN, _ARGUMENT = Place.ROOT, Place.SPAN, Place.ARGUMENT

# A set that keeps its order.
_Rows: TypeAlias = dict[Attribute, None]


class _Shape(Struct, frozen=True, eq=False):
    """What holds for all spans with the same keys."""

    place: Place
    # The keys whose values may be kept, and a function that gets those.
    kept: tuple[str, ...]
    values: Callable[[Attributes], tuple[Any, ...]]
    # One for each of the other keys.
    marks: _Rows


# Most spans repeat the values of an earlier one.
_remembered: dict[tuple[_Shape, tuple[Any, ...]], _Rows] = {}


def bounded_attributes(reading: Reading, timeline: Timeline) -> tuple[Attribute, ...]:
    """Short scalar values, those of the root and the resources first. No content, measures or secrets."""
    rows: _Rows = {}
    added: dict[int, _Rows] = {}
    for attributes, keys, place in _holders(reading, timeline):
        shape = _shape(keys, place)
        values = shape.values(attributes)
        try:
            own = _remembered[shape, values]
        except (KeyError, TypeError):  # The second is for a list among the values.
            own = _rows(shape, values)
        if id(own) not in added:
            added[id(own)] = own
            rows.update(own)
    _add_rows(rows, _arguments(reading), _ARGUMENT)
    # In sorted order, a key with too many values comes again that many places later.
    names = sorted([row.key for row in rows])
    is_small = len(rows) <= _MOST_VALUES and not any(map(eq, names, names[_MOST_VALUES_OF_A_KEY:]))
    return tuple(rows if is_small else dict.fromkeys(_within_bounds(rows)))


def _rows(shape: _Shape, values: tuple[Any, ...]) -> _Rows:
    rows = shape.marks.copy()
    _add_rows(rows, zip(shape.kept, values, strict=False), shape.place)
    # Only text is remembered, since a dictionary takes True for 1.
    if all(type(value) is str for value in values) and sum(map(len, values)) < _LONGEST_REMEMBERED:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[shape, values] = rows
    return rows


def _add_rows(rows: _Rows, pairs: Iterable[tuple[str, Any]], place: Place) -> None:
    for key, value in pairs:
        if type(value) is str or type(value) is int:
            rows[_row(key, str(value), place)] = None
        else:
            for text in _texts(value):
                rows[_row(key, text, place)] = None


def attribute_values(reading: Reading, timeline: Timeline, key: str) -> list[Attribute]:
    """Every value of one key, whatever its length."""
    sightings = [(attributes[key], place) for attributes, _, place in _holders(reading, timeline) if key in attributes]
    if key.startswith(ARGUMENT_PREFIX):
        sightings += [(value, _ARGUMENT) for name, value in _arguments(reading) if name == key]
    return list(dict.fromkeys(Attribute(key, text, place) for value, place in sightings for text in _texts(value)))


def is_secret(key: str) -> bool:
    return _SECRET_KEY.search(key) is not None


def _holders(reading: Reading, timeline: Timeline) -> list[tuple[Attributes, Keys, Place]]:
    spans, root = reading.trace.spans, timeline.root
    service = spans[reading.children[NO_PARENT][0] if timeline.virtual else root].origin.service
    holders = [] if timeline.virtual else [(spans[root].attributes, reading.keys[root], _ROOT)]
    for origin in reading.origins:
        place = Place.RESOURCE if origin.service == service else Place.DOWNSTREAM
        holders.append((origin.resource, keys_of(origin.resource), place))
    return holders + [(span.attributes, reading.keys[at], _SPAN) for at, span in enumerate(spans) if at != root]


@lru_cache(maxsize=1024)
def _shape(keys: Keys, place: Place) -> _Shape:
    left_out = {key for field, named in asdict(keys).items() if _LEFT_OUT_FIELD.search(field) for key in named}
    kept = tuple(key for key in keys.names if key not in left_out)
    marks = dict.fromkeys(Attribute(key, None, place) for key in keys.names if key in left_out)
    # With its first key twice, `itemgetter` gives a tuple for a single key too.
    return _Shape(place, kept, itemgetter(*kept, kept[0]) if kept else lambda _: (), marks)


def _arguments(reading: Reading) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    for tool in reading.tool_calls:
        if type(arguments := argument_value(tool.arguments)) is dict:
            _add_fields(found, arguments, ARGUMENT_PREFIX, _DEEPEST_ARGUMENT)
    return found


def _add_fields(found: list[tuple[str, Any]], fields: dict[Any, Any], prefix: str, depth: int) -> None:
    for name, value in fields.items():
        if type(value) is dict and depth > 1:
            _add_fields(found, value, f"{prefix}{name}.", depth - 1)
        else:
            found.append((f"{prefix}{name}", value))


def _texts(value: Any) -> list[str]:
    """Each item of a list is a value of its own."""
    return [as_text(item) for item in (value if type(value) in (list, tuple) else (value,)) if item is not None]


def _row(key: str, value: str, place: Place) -> Attribute:
    if len(value) > _LONGEST_VALUE or value[:1] in _OPENINGS:
        return Attribute(key, None, place)
    is_hidden, one_word_only = _rule_for(key)
    return Attribute(key, None if is_hidden or (one_word_only and " " in value) else value, place)


@lru_cache(maxsize=4096)
def _rule_for(key: str) -> tuple[bool, bool]:
    return is_secret(key), _CONTENT_KEY.search(key) is not None


def _within_bounds(rows: Iterable[Attribute]) -> Iterator[Attribute]:
    counts: Counter[str] = Counter()
    kept = 0
    for row in rows:
        count = counts[row.key] = counts.get(row.key, 0) + 1
        if len(counts) > _MOST_KEYS:
            return
        fits = count <= _MOST_VALUES_OF_A_KEY and kept < _MOST_VALUES
        kept += fits and row.value is not None
        yield row if fits else Attribute(row.key, None, row.place)
