"""Finds the spans in a parsed JSON document, whatever is wrapped around them."""

from typing import Any

from agenttop.formats.decoding import Damage, Decoding, TooDeepError
from agenttop.formats.framing.json_text import embedded
from agenttop.formats.otlp import json_reader as otlp_json
from agenttop.formats.values import first_of, mapping, text
from agenttop.formats.vendors import flat, jaeger, langfuse, zipkin
from agenttop.formats.vendors.columns import FlatRow
from agenttop.model.ids import normal_trace_id
from agenttop.model.text import one_line

# Each has `matches(record)` and `read(record, decoding)`. What none of them claims is offered to the flat reader.
_FORMATS = (otlp_json, jaeger, langfuse, zipkin)
_RESULT_KEYS = ("data", "trace", "result", "spans", "traces")
_NOTHING: tuple[object, ...] = (None, [], {})


def read_document(document: Any, decoding: Decoding) -> None:
    try:
        found = _search(document, "", decoding, decoding.limits.nesting)
    except (TooDeepError, RecursionError):
        decoding.skip(Damage.RECORD, decoding.too_deep)
        return
    if found or _is_empty_answer(document):
        decoding.recognised = True
    elif message := _error_message(document):
        decoding.skip(Damage.ERROR, message)
    else:
        decoding.skip(Damage.UNKNOWN, _describe(document))
    if found and mapping(document).get("status") == "PARTIAL":
        decoding.note(f"Tempo gave only part of the trace: {one_line(text(document.get('message')))}")


def _search(value: Any, trace_id: str, decoding: Decoding, levels: int) -> bool:
    """Whether `value` holds anything of a known shape."""
    if isinstance(value, str) and "span" in value:
        value = embedded(value)
    if not isinstance(value, dict | list):
        return False
    if levels <= 0:
        raise TooDeepError
    if isinstance(value, list):
        found = [_search(item, trace_id, decoding, levels - 1) for item in value]
        if not any(found):
            return False
        for item, known in zip(value, found, strict=True):
            if not known and not _is_empty_answer(item):
                decoding.skip(Damage.UNKNOWN, _describe(item))
        return True

    for candidate in _FORMATS:
        if candidate.matches(value):
            candidate.read(value, decoding)
            return True
    row = FlatRow(value)
    if flat.matches(row):
        flat.read_tree(row, trace_id, decoding)
        return True
    trace_id = normal_trace_id(row["trace_id"] or (value.get("id") if "spans" in value else None)) or trace_id
    return sum(_search(inner, trace_id, decoding, levels - 1) for inner in _as_records(value)) > 0


def _as_records(wrapper: dict[str, Any]) -> list[Any]:
    """The wrapper's contents. A table, with the names of its columns apart from its rows, becomes a list of records."""
    columns, rows = first_of(wrapper, "columns", "meta"), first_of(wrapper, "rows", "data", "values")
    if isinstance(columns, list) and isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows):
        names = [text(column) or text(mapping(column).get("name")) for column in columns]
        return [[dict(zip(names, row, strict=False)) for row in rows]]
    return list(wrapper.values())


def _is_empty_answer(document: Any) -> bool:
    if not isinstance(document, dict):
        return bool(document == [])
    results = [document[key] for key in _RESULT_KEYS if key in document]
    return not document or (bool(results) and not document.get("errors") and all(one in _NOTHING for one in results))


def _error_message(document: Any) -> str:
    """Of a saved error, as Jaeger's classic and v3 APIs write it."""
    error = first_of(mapping(document), "errors", "error")
    first = error[0] if isinstance(error, list) and error else error
    return text(first_of(mapping(first), "msg", "message"))


def _describe(value: Any) -> str:
    if isinstance(value, list):
        first = value[0] if value else None
        return "a JSON array of " + (f"objects with {_keys(first)}" if isinstance(first, dict) else "other values")
    return f"a JSON object with {_keys(value)}" if isinstance(value, dict) else "a bare JSON value"


def _keys(record: dict[str, Any]) -> str:
    names = [one_line(key, 24) for key in list(record)[:6]]
    return "the keys " + ", ".join(names) + (", …" if len(record) > len(names) else "") if names else "no keys"
