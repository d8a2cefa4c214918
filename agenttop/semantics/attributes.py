"""Typed values out of attributes, which may be JSON-quoted, numbers in strings, or plain wrong."""

import ast
import warnings
from functools import lru_cache
from typing import Any

import msgspec

from agenttop.model.span import Attributes, Span
from agenttop.semantics.dialects.keys import (
    FLAT_INPUT_PREFIXES,
    FLAT_OUTPUT_PREFIXES,
    OWN_TOKEN_KEYS,
    SUFFIXES,
    Keys,
    Names,
)
from agenttop.semantics.dialects.kinds import BY_ATTRIBUTE, KIND_KEY_SUFFIX
from agenttop.semantics.dialects.phrases import PLACEHOLDER

_TABLE = msgspec.structs.asdict(Keys())
_KNOWN = frozenset(key for keys in _TABLE.values() for key in keys)
# No count or latency is this large, and arithmetic on one that is would overflow.
_LARGEST_NUMBER = 10**15
# Python's parser needs far more memory than the text that it reads.
_LONGEST_REPR = 100_000
_SHORTEST_DOUBLED = 3
_OPENINGS = frozenset('{["')
_decode_json = msgspec.json.Decoder().decode


def keys_of(attributes: Attributes) -> Keys:
    """The known keys that these attributes have. Spans come in few shapes, so this is nearly always a cache hit."""
    return keys_named(tuple(attributes))


@lru_cache(maxsize=512)
def keys_named(names: Names) -> Keys:
    # The span's own strings, which its attributes find by identity.
    present = {name: name for name in names if name in _KNOWN}
    fields = {field: tuple([present[key] for key in keys if key in present]) for field, keys in _TABLE.items()}
    fields["names"] = names
    fields["kind"] += tuple(name for name in names if name.endswith(KIND_KEY_SUFFIX) and name not in BY_ATTRIBUTE)
    fields["flat_input"] = tuple(name for name in names if name.startswith(FLAT_INPUT_PREFIXES))
    fields["flat_output"] = tuple(name for name in names if name.startswith(FLAT_OUTPUT_PREFIXES))
    for field, suffixes in SUFFIXES.items():
        fields[field] += tuple(name for name in names if f".{name}".endswith(suffixes) and _is_unlisted_single(name))
    if fields["model"] and not (fields["input_tokens"] or fields["output_tokens"]):
        fields |= {field: tuple(filter(pattern.fullmatch, names)) for field, pattern in OWN_TOKEN_KEYS.items()}
    return Keys(**fields)


def _is_unlisted_single(name: str) -> bool:
    """A number in a key makes it one of a list, such as the tools on offer."""
    return name not in _KNOWN and not any(part.isdigit() for part in name.split("."))


def first_value(attributes: Attributes, keys: Names) -> Any:
    for key in keys:
        if (value := attributes[key]) is not None:
            return value
    return None


def first_text(attributes: Attributes, keys: Names) -> str | None:
    for key in keys:
        value = attributes[key]
        if type(value) is str and (text := value.strip('" ')):
            return text
        if type(value) is int:
            return str(value)
    return None


def first_number(attributes: Attributes, keys: Names) -> float | None:
    for key in keys:
        if (value := number(attributes[key])) is not None:
            return value
    return None


def first_count(attributes: Attributes, keys: Names) -> int | None:
    for key in keys:
        value = attributes[key]
        if type(value) is int and 0 <= value < _LARGEST_NUMBER:
            return value
        if (value := number(value)) is not None:
            return int(value)
    return None


def event_value(span: Span, places: tuple[tuple[str, str], ...]) -> Any:
    """`places` are (event name, attribute) pairs."""
    found = (event.attributes.get(key) for event in span.events for name, key in places if event.name == name)
    return next((value for value in found if value is not None), None)


def number(value: Any) -> float | None:
    """A finite number that is not negative, or None."""
    if type(value) is str:
        try:
            value = float(value.strip('"'))
        except ValueError:
            return None
    if (type(value) is float or type(value) is int) and 0 <= value < _LARGEST_NUMBER:
        return value
    return None


def structured(value: Any) -> Any:
    """The value behind JSON text or a Python repr. Anything else comes back as it is."""
    if type(value) is not str or value[:1] not in _OPENINGS:
        return value
    try:
        return _decode_json(value)
    except (ValueError, RecursionError):
        return _from_repr(value)


def dig(value: Any, path: str) -> Any:
    """Follows a dotted path through objects, and through the last item of any list on the way."""
    for name in path.split("."):
        if type(value) is list and value:
            value = value[-1]
        if type(value) is not dict:
            return None
        value = value.get(name)
    return value


def filled_name(span: Span) -> str:
    """The span's name, with placeholders such as `{name}` filled from its attributes."""
    if "{" not in span.name:
        return span.name
    return PLACEHOLDER.sub(lambda found: str(span.attributes.get(found[1], found[0])), span.name)


def undoubled(text: str) -> str:
    """LangChain adds up the metadata of a stream's chunks, so a name that two of them carry comes out twice."""
    once = text[: (text + text).find(text, 1)] if text else text
    return once if len(once) > _SHORTEST_DOUBLED else text


def _from_repr(text: str) -> Any:
    if len(text) > _LONGEST_REPR or "'" not in text[:4]:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON with its keys in order."""
    if type(value) is str:
        return value
    try:
        return msgspec.json.encode(value, order="sorted").decode()
    except (TypeError, ValueError):
        return ascii(value)
    except RecursionError:
        return "(nested too deeply to show)"


def recorded_size(value: Any) -> int:
    """In characters."""
    return len(value) if type(value) is str else 0 if value is None else len(as_text(value))
