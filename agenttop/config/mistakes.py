"""Says which key of a config file is wrong. msgspec's own path leaves out the names of tables."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from agenttop.config.settings import Settings

_TOML_WORDS = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`object`": "a table",
    "`array`": "a list",
    "`int | str`": "text in quotes",
    "`str | int`": "text in quotes",
}


def describe_mistake(value: Any, expected: Any = Settings, key: str = "") -> str:
    """Descends to the innermost value that does not fit. No value is repeated, since it could be a secret."""
    shape = _bare(expected)
    if _is_struct(shape) and isinstance(value, dict):
        known = [field.encode_name for field in msgspec.structs.fields(shape)]
        for name in value:
            if name not in known:
                advice = _misplaced(key, name, value[name], known) or _suggest(name, known)
                return f"{_join(key, name)}: unknown key; {advice}"
    for part_key, part, part_type in _parts(value, shape, key):
        if _complaint(part, part_type):
            return describe_mistake(part, part_type, part_key)
    if choices := _choices(shape):
        return f"{key}: not a known value; {_suggest(str(value), choices)}"
    complaint = _complaint(value, expected)
    return f"{key}: {complaint}" if key else complaint


def _misplaced(key: str, name: str, value: Any, known: list[str]) -> str:
    """Advice for a key that TOML put where its writer did not mean it to go."""
    top_level = {field.encode_name: field.type for field in msgspec.structs.fields(Settings)}
    if not isinstance(value, dict):
        return "move it to the top of the file, above the first [table]" if name in top_level else ""
    table, _, entry = key.partition(".")
    if get_origin(top_level.get(table)) is not dict or get_close_matches(name, known):
        return ""
    parts = [entry.strip('"'), name]
    while value and all(isinstance(inner, dict) for inner in value.values()):
        name, value = next(iter(value.items()))
        parts.append(name)
    return f"put a name with a dot in quotes: [{_join(table, '.'.join(parts))}]"


def _parts(value: Any, shape: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    if _is_struct(shape) and isinstance(value, dict):
        for field in msgspec.structs.fields(shape):
            if field.encode_name in value:
                yield _join(key, field.encode_name), value[field.encode_name], field.type
    elif get_origin(shape) is dict and isinstance(value, dict):
        key_type, value_type = get_args(shape)
        for name, part in value.items():
            yield _join(key, name), name, key_type
            yield _join(key, name), part, value_type
    elif get_origin(shape) in (tuple, list, frozenset) and isinstance(value, list):
        for position, part in enumerate(value, 1):
            yield f"{key}[{position}]", part, get_args(shape)[0]


def _complaint(value: Any, expected: Any) -> str:
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        text = str(error).replace(" | null", "").replace("Object missing required field", "needs the key")
        for python, toml in _TOML_WORDS.items():
            text = text.replace(python, toml)
        return text[0].lower() + text[1:]
    return ""


def _bare(expected: Any) -> Any:
    """Without constraints, and without `| None`, which TOML cannot write."""
    if get_origin(expected) is Annotated:
        return _bare(get_args(expected)[0])
    if get_origin(expected) in (Union, UnionType):
        members = [member for member in get_args(expected) if member is not NoneType]
        return _bare(members[0]) if len(members) == 1 else expected
    return expected


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, msgspec.Struct)


def _choices(shape: Any) -> list[str]:
    if isinstance(shape, type) and issubclass(shape, Enum):
        return [str(member.value) for member in shape]
    return [str(choice) for choice in get_args(shape)] if get_origin(shape) is Literal else []


def _suggest(word: str, known: list[str]) -> str:
    close = get_close_matches(word.lower(), known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(known)}"


def _join(key: str, name: str) -> str:
    written = name if re.fullmatch(r"[\w-]+", name) else json.dumps(name, ensure_ascii=False)
    return f"{key}.{written}" if key else written
