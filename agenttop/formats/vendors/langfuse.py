"""Langfuse's exports and API answers. An observation's fields become the attributes that its SDK would have sent."""

from typing import Any

from agenttop.formats.decoding import BadSpanError, Decoding
from agenttop.formats.framing.json_text import embedded
from agenttop.formats.times import instant
from agenttop.formats.values import attribute_map, first_of, items, mapping, origin_of, plain_value, shared, text
from agenttop.model.ids import normal_parent_id, normal_span_id, normal_trace_id
from agenttop.model.span import Span, Status

_PREFIX = "langfuse.observation."
_COPIED = {
    "model.name": ("model", "providedModelName", "provided_model_name"),
    "model.parameters": ("modelParameters", "model_parameters"),
    "input": ("input",),
    "output": ("output",),
    "level": ("level",),
    "status_message": ("statusMessage", "status_message"),
    "completion_start_time": ("completionStartTime", "completion_start_time"),
}
# Where exports from before `usageDetails` and `costDetails` keep each figure.
_OLD_USAGE = {
    "input": ("promptTokens", "inputUsage", "prompt_tokens"),
    "output": ("completionTokens", "outputUsage", "completion_tokens"),
    "total": ("totalTokens", "totalUsage", "total_tokens"),
}
_OLD_COST = {
    "input": ("calculatedInputCost", "inputCost", "calculated_input_cost"),
    "output": ("calculatedOutputCost", "outputCost", "calculated_output_cost"),
    "total": ("calculatedTotalCost", "totalCost", "calculated_total_cost", "total_cost"),
}
_OWN_KEYS = ("parentObservationId", "parent_observation_id", "usageDetails", "completionStartTime")


def matches(record: dict[str, Any]) -> bool:
    """A trace with its observations, or one observation."""
    return _is_observation(record) or any(
        _is_observation(mapping(row)) for row in items(record.get("observations"))[:3]
    )


def _is_observation(record: dict[str, Any]) -> bool:
    if "id" not in record or "type" not in record or ("startTime" not in record and "start_time" not in record):
        return False
    return record["type"] == "GENERATION" or any(key in record for key in _OWN_KEYS)


def read(record: dict[str, Any], decoding: Decoding) -> None:
    if _is_observation(record):
        decoding.add(_span, record, {}, decoding.limits.nesting)
        return
    # Some exports list the observations a second time, inside `trace`.
    trace = mapping(record.get("trace")) or record
    for row in record["observations"]:
        decoding.add(_span, mapping(row), trace, decoding.limits.nesting)


def _span(row: dict[str, Any], trace: dict[str, Any], levels: int) -> Span:
    trace_id = shared(normal_trace_id(first_of(row, "traceId", "trace_id") or trace.get("id")))
    span_id = normal_span_id(row.get("id"))
    if not trace_id or not span_id:
        raise BadSpanError("it has no trace id or no span id")
    kind = text(row.get("type")).lower()
    # What came in as OpenTelemetry keeps its original attributes in the metadata.
    metadata = dict(mapping(embedded(row.get("metadata"))))
    resource = attribute_map(metadata.pop("resourceAttributes", None), levels)
    scope = mapping(embedded(metadata.pop("scope", None)))
    attributes = attribute_map(metadata.pop("attributes", None), levels)
    fields = {name: first_of(row, *keys) for name, keys in _COPIED.items()}
    fields |= {"type": kind, "usage_details": _usage(row), "cost_details": _cost(row), "metadata": metadata}
    for name, value in fields.items():
        if value not in (None, "", {}):
            attributes[shared(_PREFIX + name)] = plain_value(value, levels)
    for key, spellings in (("session.id", ("sessionId", "session_id")), ("user.id", ("userId", "user_id"))):
        if value := text(first_of(row, *spellings) or first_of(trace, *spellings)):
            attributes[key] = value

    start, end = instant(first_of(row, "startTime", "start_time")), instant(first_of(row, "endTime", "end_time"))
    failed = row.get("level") == "ERROR"
    return Span(
        trace_id,
        span_id,
        normal_parent_id(first_of(row, "parentObservationId", "parent_observation_id")),
        shared(text(row.get("name")) or kind),
        start,
        end or (start if kind == "event" else 0),
        attributes,
        origin_of(resource, scope.get("name"), scope.get("version")),
        status=Status.ERROR if failed else Status.UNSET,
        status_message=text(fields["status_message"]) if failed else "",
    )


def _usage(row: dict[str, Any]) -> dict[str, Any]:
    old = mapping(row.get("usage"))
    if old.get("unit") not in (None, "TOKENS"):
        return {}
    old_figures = {name: old.get(name) or first_of(old | row, *keys) for name, keys in _OLD_USAGE.items()}
    return _figures(first_of(row, "usageDetails", "usage_details"), old_figures)


def _cost(row: dict[str, Any]) -> dict[str, Any]:
    old_figures = {name: first_of(row, *keys) for name, keys in _OLD_COST.items()}
    return _figures(first_of(row, "costDetails", "cost_details"), old_figures)


def _figures(details: object, old_figures: dict[str, Any]) -> dict[str, Any]:
    """Langfuse writes zeros for what it does not know, so all zeros is nothing."""
    for figures in (mapping(embedded(details)), old_figures):
        if any(value not in (None, 0, "0") for value in figures.values()):
            return {name: value for name, value in figures.items() if value is not None}
    return {}
