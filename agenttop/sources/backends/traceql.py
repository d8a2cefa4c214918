"""Writes a query as TraceQL."""

import json
import re

from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Query, go_duration

_SCOPES = ("span.", "resource.", "parent.", "event.", "link.", "instrumentation.")
# TraceQL compares by type, and a value that was typed as text may be recorded as a number or a flag.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?e[-+][0-9]+")


def to_traceql(query: Query) -> str:
    """Only the most selective condition: Tempo checks `{a} && {b}` within one block, and a long run spans several."""
    if query.traceql:
        return query.traceql
    if query.attributes:
        return f"{{ {_any_of(query.attributes[0])} }}"
    if query.errors:
        return "{ status = error }"
    if query.min_duration_ns:
        return f"{{ trace:duration > {go_duration(query.min_duration_ns)} }}"
    return "{}" if query.service is None else f"{{ resource.{SERVICE_KEY} = {_text(query.service)} }}"


def is_expressible(attribute: AnyOf) -> bool:
    """A quoted key has no escapes for control characters, and a number in another notation has no literal."""
    written = all(text.isprintable() for text in attribute.keys) and attribute.value == _encodable(attribute.value)
    return written and not _EXPONENT.fullmatch(attribute.value)


def _any_of(attribute: AnyOf) -> str:
    # Some libraries record every value as JSON, quotes included.
    spellings = [_text(attribute.value), _text(f'"{attribute.value}"')]
    if _NUMBER.fullmatch(attribute.value) or attribute.value.lower() in ("true", "false"):
        spellings.append(attribute.value.lower())
    return " || ".join(f"{_key(key)} = {spelling}" for key in attribute.keys for spelling in spellings)


def _key(key: str) -> str:
    """With no scope, which matches the span and its resource."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w.]*", key, re.ASCII) and not key.startswith(_SCOPES)
    return "." + (key if is_plain else _text(key))


def _encodable(value: str) -> str:
    return value.encode(errors="replace").decode()


def _text(value: str) -> str:
    """TraceQL strings are Go's, which read every escape that JSON writes here."""
    return json.dumps(_encodable(value), ensure_ascii=False)
