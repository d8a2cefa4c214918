"""One call can prove that a library leaves the cache out of its input, or reasoning out of its output."""

from msgspec.structs import replace

from agenttop.semantics.attributes import first_count
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading


def add_parts_counted_apart(reading: Reading) -> None:
    """The proof is a part that is larger than its whole. The library counts its other calls to that model alike."""
    calls = [
        call for call in reading.model_calls if call.usage.cached or call.usage.cache_write or call.usage.reasoning
    ]
    alike: dict[tuple[str, str | None], list[ModelCall]] = {}
    for call in calls if len(calls) > 1 else ():
        if not call.inner_spans:
            alike.setdefault((reading.trace.spans[call.span].origin.scope, call.model), []).append(call)
    for group in alike.values():
        recorded = [_recorded_counts(reading, call) for call in group]
        caches = [(call.usage.cached or 0) + (call.usage.cache_write or 0) for call in group]
        thoughts = [call.usage.reasoning or 0 for call in group]
        _add_if_apart(group, "input", [tokens_in for tokens_in, _ in recorded], caches)
        _add_if_apart(group, "output", [tokens_out for _, tokens_out in recorded], thoughts)


def _recorded_counts(reading: Reading, call: ModelCall) -> tuple[int | None, int | None]:
    attributes, keys = reading.trace.spans[call.span].attributes, reading.keys[call.span]
    return first_count(attributes, keys.input_tokens), first_count(attributes, keys.output_tokens)


def _add_if_apart(calls: list[ModelCall], side: str, wholes: list[int | None], parts: list[int]) -> None:
    if any(whole and part > whole for whole, part in zip(wholes, parts, strict=True)):
        for call, whole, part in zip(calls, wholes, parts, strict=True):
            if whole is not None and getattr(call.usage, side) == whole:
                call.usage = replace(call.usage, **{side: whole + part})
