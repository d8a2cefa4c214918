"""A call's usage, brought to one meaning: input includes the cache, and output includes reasoning."""

from functools import lru_cache

from msgspec.structs import asdict, replace

from agenttop.model.span import Span
from agenttop.semantics.attributes import dig, first_count, first_text, first_value, structured
from agenttop.semantics.calls.billing import NO_BILLING, fill_billing
from agenttop.semantics.calls.billing_fields import BILLING_FIELDS, read_billing
from agenttop.semantics.calls.records import Usage
from agenttop.semantics.calls.usage_counts import Counts, find_counts, has_only_plain_counts
from agenttop.semantics.dialects import usage_fields as names
from agenttop.semantics.dialects.keys import Keys

NO_USAGE = Usage()
_PLAIN_FIELDS = frozenset({"input", "output"})


def read_usage(span: Span, keys: Keys) -> Usage:
    attributes = span.attributes
    if has_only_plain_counts(keys):
        tokens_in, tokens_out = first_count(attributes, keys.input_tokens), first_count(attributes, keys.output_tokens)
        return _plain_usage(span, tokens_in, tokens_out)
    own, *others = find_counts(attributes, keys)
    if not others and own.keys() <= _PLAIN_FIELDS:
        return _plain_usage(span, own.get("input"), own.get("output"))
    if own.get("output") and _omits_zero(span.origin.scope, span.origin.scope_version):
        own.setdefault("cached", 0)
    emitter = f"{span.origin.scope} {first_text(attributes, keys.provider)} {first_text(attributes, keys.model)}"
    emitter = emitter.lower()
    own.setdefault("cache_apart", _leaves_out_cache(span, keys, emitter))
    own.setdefault("reasoning_apart", "reasoning" in own and bool(names.EMITTERS_WITHOUT_REASONING.search(emitter)))
    counts = _merged([own, *others]) if others else own
    if _cache(counts) > counts.get("input", 0) and names.EMITTERS_THAT_DOUBLE_CACHE.search(emitter):
        _halve_doubled_cache(counts)
    tokens_in, tokens_out = _whole_counts(counts)
    if tokens_in or tokens_out:
        tokens_in, tokens_out = _up_to_total(counts, tokens_in, tokens_out, emitter)
    billing = NO_BILLING if BILLING_FIELDS.isdisjoint(counts) else read_billing(counts, emitter, span, keys)
    if counts.get("cache_write") and billing.cache_write_1h is None and _asked_for_one_hour(span, keys, counts):
        billing = replace(billing, cache_write_1h=counts["cache_write"])
    if not (tokens_in or tokens_out):
        return NO_USAGE if billing is NO_BILLING else Usage(billing=billing)
    return Usage(
        tokens_in, tokens_out, counts.get("cached"), counts.get("cache_write"), counts.get("reasoning"), billing
    )


def _plain_usage(span: Span, tokens_in: int | None, tokens_out: int | None) -> Usage:
    if not (tokens_in or tokens_out):
        return NO_USAGE  # No call has no tokens at all: zeros stand for "not reported".
    is_uncached = tokens_out and _omits_zero(span.origin.scope, span.origin.scope_version)
    return Usage(tokens_in, tokens_out, 0 if is_uncached else None)


def settled_usage(usage: Usage) -> dict[str, str | float]:
    """Attributes that `read_usage` reads as this usage, whatever else the span has or has lost."""
    fields = _as_counts(usage) | asdict(usage.billing)
    return {names.SETTLED_PREFIX + field: value for field, value in fields.items() if value is not None}


def model_in_response(span: Span, keys: Keys) -> str | None:
    recorded = first_value(span.attributes, keys.raw_response)
    # Parsing is slow, so an answer that cannot name a model is skipped.
    answer = structured(recorded) if type(recorded) is str and '"model' in recorded else None
    model = next(filter(None, (dig(answer, path) for path in names.MODEL_IN_RESPONSE)), None)
    return model if isinstance(model, str) else None


def fill_usage(usage: Usage, other: Usage) -> Usage:
    """`usage`, with what it lacks taken from another record of the same call."""
    billing = fill_billing(usage.billing, other.billing)
    if not (usage.known and other.known):
        return replace(usage if usage.known else other, billing=billing)
    counts = _merged([_as_counts(usage), _as_counts(other)])
    return Usage(
        *_whole_counts(counts), counts.get("cached"), counts.get("cache_write"), counts.get("reasoning"), billing
    )


@lru_cache(maxsize=256)
def _omits_zero(scope: str, version: str) -> bool:
    return bool(names.EMITTERS_THAT_OMIT_ZERO.match(f"{scope} {version}"))


def _as_counts(usage: Usage) -> Counts:
    fields = ("input", "output", "cached", "cache_write", "reasoning")
    return {field: value for field in fields if (value := getattr(usage, field)) is not None}


def _leaves_out_cache(span: Span, keys: Keys, emitter: str) -> bool:
    if keys.input_tokens and keys.input_tokens[0] in names.INPUT_KEYS_WITHOUT_CACHE:
        return True
    if not names.AI_SDK_INPUT_KEYS.isdisjoint(keys.input_tokens):
        passed_on = names.AI_SDK_PROVIDERS_WITHOUT_CACHE.search(emitter)
        return bool(passed_on) and names.AI_SDK_INCLUSIVE_KEY not in span.attributes
    return bool(names.EMITTERS_WITHOUT_CACHE.search(emitter))


def _asked_for_one_hour(span: Span, keys: Keys, counts: Counts) -> bool:
    if "cache_lifetime" in counts:
        return bool(counts["cache_lifetime"] == "1h")
    request = first_value(span.attributes, keys.input_messages)
    return type(request) is str and bool(names.ONE_HOUR_CACHE_IN_REQUEST.search(request))


def _merged(accounts: list[Counts]) -> Counts:
    """The first account with tokens, completed by the others, which may also show what its counts leave out."""
    counted = [counts for counts in accounts if counts.get("input") or counts.get("output")]
    merged: Counts = {}
    for counts in reversed(accounts):
        merged |= {field: value for field, value in counts.items() if value or field not in merged}
    first = counted[0] if counted else accounts[0]
    merged |= {flag: first.get(flag, False) for flag in ("cache_apart", "reasoning_apart")}
    for other in counted[1:]:
        tokens_in, tokens_out = _whole_counts(other)
        more_in, more_out = (tokens_in or 0) - merged.get("input", 0), (tokens_out or 0) - merged.get("output", 0)
        if (cache := _cache(other)) and more_in in (0, cache):
            merged["cache_apart"] = more_in > 0
        elif other.get("cache_inside") and more_in == -cache:
            # The library added the cache to a count that held it already.
            merged |= {"input": tokens_in, "total": (tokens_in or 0) + (tokens_out or 0)}
        if (reasoning := other.get("reasoning")) and more_out in (0, reasoning):
            merged["reasoning_apart"] = more_out > 0
    return merged


def _halve_doubled_cache(counts: Counts) -> None:
    """The emitter's input holds the cache, so a cache that fits it only when halved was counted twice."""
    parts = [field for field in ("cached", "cache_write") if field in counts]
    if all(counts[field] % 2 == 0 for field in parts) and _cache(counts) <= 2 * counts.get("input", 0):
        counts.update({field: counts[field] // 2 for field in parts})


def _cache(counts: Counts) -> int:
    return int(counts.get("cached", 0) + counts.get("cache_write", 0))


def _whole_counts(counts: Counts) -> tuple[int | None, int | None]:
    """Input and output. A part larger than its whole, or a total that needs it added, was counted apart."""
    tokens_in, tokens_out = counts.get("input"), counts.get("output")
    cache, reasoning, tool_input = _cache(counts), counts.get("reasoning", 0), counts.get("tool_input", 0)
    surplus = counts["total"] - (tokens_in or 0) - (tokens_out or 0) if "total" in counts else -1
    if tokens_in is not None and surplus >= tool_input:
        tokens_in, surplus = tokens_in + tool_input, surplus - tool_input
    if tokens_in is not None and (
        counts.get("cache_apart") or cache > tokens_in or surplus in (cache, cache + reasoning)
    ):
        tokens_in += cache
    if tokens_out is not None and (
        counts.get("reasoning_apart") or reasoning > tokens_out or surplus in (reasoning, cache + reasoning)
    ):
        tokens_out += reasoning
    return tokens_in, tokens_out


def _up_to_total(
    counts: Counts, tokens_in: int | None, tokens_out: int | None, emitter: str
) -> tuple[int | None, int | None]:
    """Gives a place to the tokens that only the total shows, and notes in `counts` what they are taken for."""
    surplus = counts.get("total", 0) - (tokens_in or 0) - (tokens_out or 0)
    if surplus <= 0:
        return tokens_in, tokens_out
    if tokens_in is None or tokens_out is None:
        return (surplus, tokens_out) if tokens_in is None else (tokens_in, surplus)
    if names.TOTALS_WITH_CACHE.search(emitter):
        known_cache = _cache(counts) if tokens_in == counts["input"] else 0
        counts["unexplained_input"] = surplus - known_cache if surplus >= known_cache else surplus
        return tokens_in + surplus, tokens_out
    if counts.get("reasoning"):
        # The thinking is accounted for, so this is what the provider's own tools added to the prompt.
        return tokens_in + surplus, tokens_out
    counts["reasoning"] = surplus
    return tokens_in, tokens_out + surplus
