"""Token counts and reported cost, brought to one meaning: input includes the cache, output includes reasoning."""

from typing import Any

from agenttop.model.span import Span
from agenttop.semantics.attributes import dig, first_count, first_number, first_text, first_value, number, structured
from agenttop.semantics.calls.records import Usage
from agenttop.semantics.dialects import usage_objects as fields
from agenttop.semantics.dialects.keys import (
    EMITTERS_WITHOUT_CACHE,
    EMITTERS_WITHOUT_REASONING,
    INPUT_KEYS_WITHOUT_CACHE,
    Keys,
)

NO_USAGE = Usage()


def read_usage(span: Span, keys: Keys) -> Usage:
    usage = _from_attributes(span, keys)
    for key in keys.usage_object:
        usage = fill_usage(usage, _from_object(structured(span.attributes[key]), key in fields.INCLUSIVE_OBJECT_KEYS))
    if keys.raw_response and usage.cached is None:
        usage = fill_usage(usage, _from_object(_in_response(span, keys, '"usage', fields.USAGE_IN_RESPONSE)))
    return usage


def model_in_response(span: Span, keys: Keys) -> str | None:
    model = _in_response(span, keys, '"model', fields.MODEL_IN_RESPONSE)
    return model if isinstance(model, str) else None


def _in_response(span: Span, keys: Keys, telltale: str, paths: tuple[str, ...]) -> Any:
    """Parsing is slow, so a response without the telltale text is skipped."""
    response = first_value(span.attributes, keys.raw_response)
    if type(response) is not str or telltale not in response:
        return None
    answer = structured(response)
    return next(filter(None, (dig(answer, path) for path in paths)), None)


def fill_usage(usage: Usage, other: Usage) -> Usage:
    """`usage`, with what it lacks taken from another record of the same call."""
    if not usage.known:
        return other

    def either(mine: int | None, theirs: int | None) -> int | None:
        return theirs if mine is None else mine

    filled = Usage(
        either(usage.input, other.input),
        either(usage.output, other.output),
        either(usage.cached, other.cached),
        either(usage.cache_write, other.cache_write),
        either(usage.reasoning, other.reasoning),
    )
    # A record that knew nothing of the cache may have left it out of its input.
    cache = (other.cached or 0) + (other.cache_write or 0)
    return _inclusive(filled, None, usage.cached is None and other.input == (usage.input or 0) + cache, False)


def reported_cost(span: Span, keys: Keys) -> float | None:
    """Libraries write 0 for a model whose price they do not know, so 0 is unknown."""
    if not (keys.cost or keys.cost_object):
        return None
    details = structured(first_value(span.attributes, keys.cost_object))
    return first_number(span.attributes, keys.cost) or _field(details, fields.COST) or None


def _from_attributes(span: Span, keys: Keys) -> Usage:
    attributes = span.attributes
    tokens_in, tokens_out = first_count(attributes, keys.input_tokens), first_count(attributes, keys.output_tokens)
    if not (tokens_in or tokens_out or keys.cached_tokens):
        return NO_USAGE
    if not (keys.cached_tokens or keys.cache_write_tokens or keys.reasoning_tokens):
        if not (keys.input_details or keys.output_details):
            return Usage(tokens_in, tokens_out)
        of_input = structured(first_value(attributes, keys.input_details))
        of_output = structured(first_value(attributes, keys.output_details))
        parts = (
            _count(of_input, fields.CACHED),
            _count(of_input, fields.CACHE_WRITE),
            _count(of_output, fields.REASONING),
        )
    else:
        parts = (
            first_count(attributes, keys.cached_tokens),
            first_count(attributes, keys.cache_write_tokens),
            first_count(attributes, keys.reasoning_tokens),
        )
    scope, model = span.origin.scope.lower(), (first_text(attributes, keys.model) or "").lower()
    cache_apart = bool(keys.input_tokens) and keys.input_tokens[0] in INPUT_KEYS_WITHOUT_CACHE
    return _inclusive(
        Usage(tokens_in, tokens_out, *parts),
        first_count(attributes, keys.total_tokens),
        cache_apart or any(emitter in scope and family in model for emitter, family in EMITTERS_WITHOUT_CACHE),
        any(emitter in scope and family in model for emitter, family in EMITTERS_WITHOUT_REASONING),
    )


def _from_object(counts: Any, inclusive: bool = False) -> Usage:
    if not isinstance(counts, dict):
        return NO_USAGE
    names = (fields.INPUT, fields.OUTPUT, fields.CACHED, fields.CACHE_WRITE, fields.REASONING)
    usage = Usage(*(_count(counts, name) for name in names))
    total = _count(counts, fields.TOTAL)
    overlapping = inclusive or total == (usage.input or 0) + (usage.output or 0)
    disjoint = fields.DISJOINT_INPUT in counts and not overlapping
    return _inclusive(usage, total, disjoint or (fields.ANTHROPIC_CACHED in counts and not overlapping), disjoint)


def _inclusive(usage: Usage, total: int | None, cache_apart: bool, reasoning_apart: bool) -> Usage:
    """A part larger than its whole, or a total that needs it added, proves that it was counted apart."""
    tokens_in, tokens_out = usage.input, usage.output
    cache, reasoning = (usage.cached or 0) + (usage.cache_write or 0), usage.reasoning or 0
    if not (tokens_in or tokens_out or cache):
        return NO_USAGE  # No call has no tokens at all: these zeros stand for "not reported".
    surplus = None if total is None else total - (tokens_in or 0) - (tokens_out or 0)
    if tokens_in is not None and (cache_apart or cache > tokens_in or surplus in (cache, cache + reasoning)):
        tokens_in += cache
    if tokens_out is not None and (
        reasoning_apart or reasoning > tokens_out or surplus in (reasoning, cache + reasoning)
    ):
        tokens_out += reasoning
    return Usage(tokens_in, tokens_out, usage.cached, usage.cache_write, usage.reasoning)


def _field(counts: Any, paths: tuple[str, ...]) -> float | None:
    for path in paths:
        if (found := number(dig(counts, path))) is not None:
            return found
    return None


def _count(counts: Any, paths: tuple[str, ...]) -> int | None:
    value = _field(counts, paths)
    return None if value is None else int(value)
