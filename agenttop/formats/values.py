"""The parts of a span that many JSON formats spell in nearly the same way. Any JSON value is accepted for each."""

from base64 import b64decode
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from agenttop.formats.decoding import TooDeepError
from agenttop.formats.framing.json_text import embedded
from agenttop.formats.times import number
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import Attributes, Origin, SpanKind, Status

# One string object for all the spans that repeat a key, a name or an id. Unlike sys.intern, it is bounded.
shared = lru_cache(maxsize=8192)(str)

_KINDS = {spelling: kind for kind in SpanKind for spelling in (kind.name.lower(), str(kind.value))}
_STATUSES = {
    **dict.fromkeys(("1", "ok", "success", "succeeded"), Status.OK),
    **dict.fromkeys(("2", "error", "failed", "failure"), Status.ERROR),
}
_TYPED = {
    spelling: kind
    for kind in ("string", "bool", "int", "double", "bytes", "array", "kvlist")
    for spelling in (f"{kind}Value", f"{kind}_value")
}
_ENUM_PREFIX = lazy_pattern(r"^(span_?kind|status_?code|status)[_.]?")
_NOT_A_NUMBER = ("NaN", "Infinity", "-Infinity")

# Under these keys a map is one value, such as a tool's arguments, and not a group of attributes.
_WHOLE_VALUE = lazy_pattern(
    r"(^|[._])(value|arguments|args|result|parameters|messages|definitions|schema)$"
    r"|(tool_response|(usage|cost|token)_details|tokenUsage|spanInputs|spanOutputs|mlflow\.llm\.cost)$"
    r"|(entity|observation|tool)\.(input|output)$"
)
# OpenInference numbers the items of these lists, and Phoenix folds them back into lists when it exports.
_NUMBERED_LIST = lazy_pattern(
    r"(llm|retrieval|embedding|reranker)\..*(_messages|tool_calls|contents|documents|tools|embeddings)"
)


def text(value: object) -> str:
    return value if isinstance(value, str) else str(value) if isinstance(value, int | float) else ""


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def first_of(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


@lru_cache(maxsize=256)
def _enum_name(written: str) -> str:
    return _ENUM_PREFIX.sub("", written.strip().lower())


def span_kind(value: object) -> SpanKind:
    return _KINDS.get(_enum_name(text(value)), SpanKind.UNSPECIFIED)


def status_code(value: object) -> Status:
    return _STATUSES.get(_enum_name(text(value)), Status.UNSET)


def origin_of(resource: Attributes, scope: object = "", version: object = "") -> Origin:
    return Origin(text(resource.get("service.name")), resource, text(scope), text(version))


def plain_value(value: Any, levels: int) -> Any:
    """A JSON value that is within the nesting limit, and whose integers fit in 64 bits."""
    if isinstance(value, list | dict):
        if levels <= 0:
            raise TooDeepError
        if isinstance(value, list):
            return [plain_value(item, levels - 1) for item in value]
        return {key: plain_value(item, levels - 1) for key, item in value.items()}
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**63 else value


def attribute_map(value: Any, levels: int) -> dict[str, Any]:
    """From a list of key-value pairs, a map that may be nested, or JSON text of either."""
    value = embedded(value)
    if isinstance(value, list):
        return _from_pairs(value, levels)
    attributes: dict[str, Any] = {}
    _flatten(mapping(value).items(), "", attributes, levels)
    return attributes


def _flatten(entries: Iterable[tuple[Any, Any]], prefix: str, into: dict[str, Any], levels: int) -> None:
    if levels < 0:
        raise TooDeepError
    for name, value in entries:
        key = shared(f"{prefix}{name}")
        if isinstance(value, dict) and value:
            if len(value) == 1 and next(iter(value)) in _TYPED:
                into[key] = any_value(value, levels)
            elif _WHOLE_VALUE.search(key):
                into[key] = plain_value(value, levels)
            else:
                _flatten(value.items(), key + ".", into, levels - 1)
        elif isinstance(value, list) and value and isinstance(value[0], dict) and _NUMBERED_LIST.fullmatch(key):
            _flatten(enumerate(value), key + ".", into, levels - 1)
        elif value is not None:
            into[key] = plain_value(value, levels)


def _from_pairs(pairs: list[Any], levels: int) -> dict[str, Any]:
    attributes = {}
    for pair in pairs:
        match pair:
            case {"key": str(key)} | {"Key": str(key)}:
                attributes[shared(key)] = any_value(first_of(pair, "value", "Value"), levels)
            case [str(key), value]:
                attributes[shared(key)] = plain_value(value, levels)
    return attributes


def any_value(wrapper: Any, levels: int) -> Any:
    """OTLP's AnyValue, Go's {Type, Value}, or a bare value in their place."""
    if not isinstance(wrapper, dict):
        return plain_value(wrapper, levels)
    if wrapper.keys() == {"Type", "Value"}:
        return plain_value(wrapper["Value"], levels)
    for spelling, value in wrapper.items():
        if spelling in _TYPED and value is not None:
            return typed_value(_TYPED[spelling], value, levels)
    return None if wrapper.keys() <= _TYPED.keys() else plain_value(wrapper, levels)


def typed_value(kind: str, value: Any, levels: int) -> Any:
    """The value as the type that it is declared to be, or as it is written when it is not of that type."""
    if kind in ("array", "kvlist"):
        if levels <= 0:
            raise TooDeepError
        values = items(value) or items(mapping(value).get("values"))
        return [any_value(item, levels - 1) for item in values] if kind == "array" else _from_pairs(values, levels - 1)
    if kind == "int" and (amount := number(value)) is not None:
        value = int(amount) if amount == int(amount) else float(amount)
    elif kind == "double" and (value in _NOT_A_NUMBER or number(text(value)) is not None):
        return float(value)
    elif kind == "bool" and value in ("true", "false"):
        return value == "true"
    elif kind == "bytes" and isinstance(value, str):
        try:
            return b64decode(value, validate=True)
        except ValueError:
            return value
    return plain_value(value, levels)
