"""Finds every account that a span gives of its call's usage: in attributes, usage objects and the raw answer."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from agenttop.model.span import Attributes
from agenttop.semantics.attributes import first_count, first_value, number, structured, undoubled
from agenttop.semantics.calls.hosted_tools import hosted_tools_in_messages, hosted_tools_in_response
from agenttop.semantics.dialects import usage_fields as names
from agenttop.semantics.dialects.keys import Keys

# One account of a call as it was recorded, by the fields of `dialects.usage_fields`.
Counts: TypeAlias = dict[str, Any]

_DEEPEST_PATH = 3
_PARTS = frozenset({"cached", "cache_write", "cache_write_5m", "cache_write_1h", "reasoning"})
_OBJECT_FIELDS = frozenset({"costs", "provider_metadata", "settings", "usage_details"})


@lru_cache(maxsize=2048)
def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace(".", "")


def _field_by_name(table: Mapping[str, str]) -> dict[str, str]:
    return {_plain(name): field for field, listed in table.items() for name in listed.split()}


_IN_USAGE, _IN_ATTRIBUTES = _field_by_name(names.IN_USAGE), _field_by_name(names.IN_ATTRIBUTES)
_IN_COSTS, _IN_SETTINGS = _field_by_name(names.IN_COSTS), _field_by_name(names.IN_SETTINGS)


def find_counts(attributes: Attributes, keys: Keys) -> list[Counts]:
    """The attributes' own account comes first, and the request's settings last."""
    own: Counts = {}
    scalars, objects, settled = _telling_keys(keys)
    for key, field in scalars:
        _note(own, field, attributes[key])
    if settled:
        return [own | {"cache_apart": False, "reasoning_apart": False}]
    if keys.input_tokens and (tokens_in := first_count(attributes, keys.input_tokens)) is not None:
        own["input"] = tokens_in
    if keys.output_tokens and (tokens_out := first_count(attributes, keys.output_tokens)) is not None:
        own["output"] = tokens_out
    accounts = [own]
    for key in keys.usage_object:
        accounts.append(_in_usage(structured(attributes[key]), inclusive=key in names.INCLUSIVE_OBJECT_KEYS))
    if keys.raw_response:
        accounts += _in_response(first_value(attributes, keys.raw_response))
    for key, field in objects:
        accounts += _in_attribute(key, field, attributes[key])
    for key in keys.output_messages[:1] + keys.output_parts:
        if hosted := hosted_tools_in_messages(attributes[key]):
            accounts.append(hosted)
    for counts in accounts:
        # LangChain may give the writes to the cache only by their lifetime.
        if by_lifetime := counts.get("cache_write_5m", 0) + counts.get("cache_write_1h", 0):
            _note(counts, "cache_write", by_lifetime)
    return accounts


@lru_cache(maxsize=512)
def has_only_plain_counts(keys: Keys) -> bool:
    """Nothing on such a span can tell more than its two counts do."""
    holders = keys.usage_object or keys.raw_response or keys.output_messages or keys.output_parts
    return not (holders or any(_telling_keys(keys)))


@lru_cache(maxsize=512)
def _telling_keys(keys: Keys) -> tuple[list[tuple[str, str]], list[tuple[str, str]], bool]:
    """The keys that hold one value and those that hold an object, with their fields, and whether they are settled."""
    if settled := [key for key in keys.names if key.startswith(names.SETTLED_PREFIX)]:
        return [(key, key.removeprefix(names.SETTLED_PREFIX)) for key in settled], [], True
    found = [(key, field) for key in keys.names if (field := _field_of_key(key)) not in (None, "input", "output")]
    scalars = [(key, field) for key, field in found if field and field not in _OBJECT_FIELDS]
    objects = [(key, field) for key, field in found if field and field in _OBJECT_FIELDS]
    return scalars, sorted(objects, key=lambda pair: pair[1] == "settings"), False


@lru_cache(maxsize=4096)
def _field_of_key(key: str) -> str | None:
    if field := _IN_ATTRIBUTES.get(_plain(key)):
        return field
    if prefix := next((prefix for prefix in names.USAGE_PREFIXES if key.startswith(prefix)), None):
        return _field_of_count(key.removeprefix(prefix))
    if field := next((field for shape, field in names.BY_SHAPE if shape.search(key)), None):
        return field
    if own := names.OWN_USAGE_PREFIX.match(key):
        # Its total or its cost may be of anything, and a wrong one would change the bill.
        return field if (field := _field_of_count(key[own.end() :])) in _PARTS else None
    # With no prefix, a name such as `total` could be about anything.
    return _IN_USAGE.get(_plain(key)) if "token" in key else None


def _field_of_count(name: str) -> str | None:
    by_words = (field for words, field in names.BY_WORDS if words.search(_plain(name)))
    return _IN_USAGE.get(_plain(name)) or next(by_words, None)


def _note(counts: Counts, field: str, value: Any) -> None:
    """Of two values for one field the first stays, unless it is 0: libraries write that for "not reported"."""
    if value is None or counts.get(field):
        return
    if type(value) is list and len(value) == 1:
        value = value[0]  # The value of an HTTP header.
    if field in names.TEXT_FIELDS:
        if type(value) is str:
            counts[field] = undoubled(value.strip('" ').lower())
    elif field in names.FLAG_FIELDS:
        counts[field] = str(value).lower() == "true"
    elif (amount := number(value)) is not None:
        counts[field] = amount if field.endswith("_usd") else int(amount)


def _leaves(value: Any, path: str = "", depth: int = _DEEPEST_PATH) -> Iterator[tuple[str, Any]]:
    """The values inside an object, each with its path in plain form."""
    for name, inner in value.items() if type(value) is dict and depth else ():
        if type(inner) is dict:
            yield from _leaves(inner, path + _plain(str(name)), depth - 1)
        elif type(inner) is list:
            # Gemini lists its counts by modality, and Bedrock by the cache's lifetime.
            for item in inner:
                if type(item) is dict and (label := item.get("modality") or item.get("ttl")):
                    amount = item.get("tokenCount") or item.get("token_count") or item.get("inputTokens")
                    yield path + _plain(f"{name}{label}"), amount
        elif inner is not None:
            yield path + _plain(str(name)), inner


def _by_table(value: Any, table: Mapping[str, str]) -> Counts:
    counts: Counts = {}
    for path, leaf in _leaves(value):
        if field := table.get(path):
            _note(counts, field, leaf)
    return counts


def _in_usage(usage: Any, inclusive: bool = False) -> Counts:
    counts: Counts = {}
    for path, leaf in _leaves(usage):
        if field := _IN_USAGE.get(path):
            _note(counts, field, leaf)
        elif tiered := names.TIER_IN_NAME.fullmatch(path):
            counts["served_tier"] = tiered["tier"]
            if tiered["part"] and (field := _IN_USAGE.get(tiered["side"] + tiered["part"])):
                _note(counts, field, leaf)
    if counts.get("cached") and not names.GEMINI_CACHE_NAMES.isdisjoint(usage):
        counts["cache_inside"] = True
    if not counts or inclusive or counts.get("total") == counts.get("input", 0) + counts.get("output", 0):
        return counts
    if "input" in usage:
        return counts | _langfuse_sums(usage, counts)
    counts["cache_apart"] = not names.CACHE_APART_NAMES.isdisjoint(usage) and "prompt_tokens" not in usage
    counts["reasoning_apart"] = not names.GEMINI_REASONING_NAMES.isdisjoint(usage)
    return counts


def _langfuse_sums(usage: dict[str, Any], counts: Counts) -> Counts:
    """Langfuse adds up every count with `input` in its name, and every count with `output`."""
    sums: Counts = {}
    for side in ("input", "output"):
        buckets = {name: number(value) or 0 for name, value in usage.items() if side in str(name)}
        if buckets:
            # Depending on its version, a tier's count replaces the plain one or repeats it.
            plain = max(buckets.pop(name, 0) for name in (side, f"{side}_priority", f"{side}_flex"))
            repeats = [name for name in buckets if "ephemeral" in name and counts.get("cache_write")]
            sums[side] = int(plain + sum(amount for name, amount in buckets.items() if name not in repeats))
    # Some integrations' input counts overlap all the same, and then add up to more than the total.
    if "input" in sums and counts.get("total", 0) > sums.get("output", 0):
        sums["input"] = min(sums["input"], counts["total"] - sums.get("output", 0))
    return sums


def _in_response(recorded: Any) -> Iterator[Counts]:
    # Parsing is slow, so an answer that cannot hold usage is skipped.
    if type(recorded) is str and '"usage' not in recorded and '_usage"' not in recorded:
        return
    answer = structured(recorded)
    for path in names.RESPONSE_PATHS:
        if response := _object_at(answer, path):
            yield from (_in_usage(response[name]) for name in names.USAGE_IN_RESPONSE if name in response)
            tiers = {name: response[name] for name in names.TIER_IN_RESPONSE if name in response}
            yield _by_table(tiers, _IN_USAGE) | hosted_tools_in_response(response)


def _object_at(value: Any, path: tuple[str, ...]) -> dict[str, Any] | None:
    """A list stands for its last item."""
    for name in (*path, None):
        while type(value) is list and value:
            value = value[-1]
        if type(value) is not dict:
            return None
        value = value if name is None else value.get(name)
    return value  # type: ignore[no-any-return]


def _in_attribute(key: str, field: str, recorded: Any) -> Iterator[Counts]:
    if field == "settings":
        if type(recorded) is not str or names.WORTH_PARSING_IN_SETTINGS.search(recorded):
            yield _by_table(structured(recorded), _IN_SETTINGS)
    elif field == "costs":
        yield _by_table(structured(recorded), _IN_COSTS)
    elif field == "usage_details":
        yield _in_usage({key.rpartition(".")[2]: structured(recorded)})
    elif type(metadata := structured(recorded)) is dict:
        for of_provider in metadata.values():
            yield from _in_response(of_provider)
            yield _in_usage(of_provider)
