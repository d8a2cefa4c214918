"""Writes a query as TraceQL."""

import json
import re

from agenttop.sources.backends.backend import SERVICE_KEY, AnyOf, Query, go_duration


def to_traceql(query: Query) -> str:
    """Each condition is a span set of its own, so that different spans of a trace may meet them."""
    if query.traceql:
        # Not every pipeline can be joined to more conditions, so a person's own query goes as written.
        return query.traceql
    conditions = [_any_of(attribute) for attribute in query.attributes]
    if query.service is not None:
        conditions.append(f"resource.{SERVICE_KEY} = {_text(query.service)}")
    if query.errors:
        conditions.append("status = error")
    if query.min_duration_ns:
        conditions.append(f"trace:duration > {go_duration(query.min_duration_ns)}")
    return " && ".join(f"{{ {condition} }}" for condition in conditions) or "{}"


def _any_of(attribute: AnyOf) -> str:
    spellings = [_text(attribute.value)]
    # TraceQL compares by type, and ids are often recorded as numbers.
    if re.fullmatch(r"0|[1-9][0-9]{0,17}", attribute.value):
        spellings.append(attribute.value)
    return " || ".join(f"{_key(key)} = {spelling}" for key in attribute.keys for spelling in spellings)


def _key(key: str) -> str:
    """With no scope, which matches the span and its resource."""
    return "." + (key if re.fullmatch(r"[\w.]+", key, re.ASCII) else _text(key))


def _text(value: str) -> str:
    """TraceQL strings are Go's, which read every escape that JSON writes here."""
    return json.dumps(value.encode(errors="replace").decode(), ensure_ascii=False)
