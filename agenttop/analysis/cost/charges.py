"""The arithmetic of one call's price."""

from enum import StrEnum
from typing import NamedTuple

from agenttop.analysis.cost.price_list import UnitPrices
from agenttop.model.patterns import lazy_pattern
from agenttop.semantics.calls.billing import NO_BILLING
from agenttop.semantics.calls.records import Usage

_PER_MILLION, _PER_THOUSAND = 1e-6, 1e-3
_SPEECH_MODEL = lazy_pattern(r"audio|realtime|-live|sonic")
_ALWAYS_SEARCHES = lazy_pattern(r"-search-(preview|api)")
# Up to 2.5, Gemini charges once for a grounded answer, however many searches it took.
_BILLS_SEARCH_ONCE = lazy_pattern(r"gemini-[12]\b")


class Unpriced(StrEnum):
    """A part of a call's bill that is not known, so that its cost is a lower bound."""

    SERVICE_TIER = "service_tier"
    REGION = "region"
    CACHE_LIFETIME = "cache_lifetime"
    CACHE_USE = "cache_use"
    AUDIO = "audio"
    IMAGE = "image"
    HOSTED_TOOLS = "hosted_tools"
    UNFINISHED_ANSWER = "unfinished_answer"


class Charge(NamedTuple):
    """Fees for hosted tools go with the output. None is for tokens that were not counted."""

    input_usd: float | None
    output_usd: float | None
    unpriced: tuple[Unpriced, ...] = ()


def token_charge(usage: Usage, prices: UnitPrices) -> Charge:
    """With every token priced as text."""
    return Charge(
        None if usage.input is None else input_charge(usage, usage.input, prices),
        None if usage.output is None else output_charge(usage, usage.output, prices),
        (Unpriced.CACHE_USE,) if usage.billing.unexplained_input else (),
    )


def input_charge(usage: Usage, tokens: int, prices: UnitPrices) -> float:
    read, written = (usage.cached or 0) + (usage.billing.unexplained_input or 0), usage.cache_write or 0
    fresh = tokens - read - written if tokens > read + written else 0
    usd = (fresh * prices.input + read * prices.cache_read + written * prices.cache_write) * _PER_MILLION
    return usd + prices.requests * _PER_THOUSAND if prices.requests else usd


def output_charge(usage: Usage, tokens: int, prices: UnitPrices) -> float:
    reasoning = usage.reasoning or 0
    return ((tokens - reasoning) * prices.output + reasoning * prices.reasoning) * _PER_MILLION


def list_charge(usage: Usage, prices: UnitPrices, model: str) -> Charge:
    """With each kind of token at its own price, and with fees."""
    charge = token_charge(usage, prices)
    if usage.billing is NO_BILLING and bills_only_text(prices, model):
        return charge
    more_in, more_out = _above_text_prices(usage, prices)
    unpriced = (*charge.unpriced, *_unpriced_tokens(usage, prices, model))
    return with_fees(
        Charge(_plus(charge.input_usd, more_in), _plus(charge.output_usd, more_out), unpriced), usage, prices, model
    )


def bills_only_text(prices: UnitPrices, model: str) -> bool:
    return prices.input_audio is None and prices.output_image is None and not _ALWAYS_SEARCHES.search(model)


def uses_hosted_tools(usage: Usage) -> bool:
    return bool(usage.billing.web_searches or usage.billing.file_searches or usage.billing.other_hosted_tools)


def with_fees(charge: Charge, usage: Usage, prices: UnitPrices | None, model: str) -> Charge:
    """Adds what the provider's own tools cost."""
    billing, searches = usage.billing, usage.billing.web_searches or int(bool(_ALWAYS_SEARCHES.search(model)))
    if not (searches or uses_hosted_tools(usage)):
        return charge
    if _BILLS_SEARCH_ONCE.search(model):
        searches = min(searches, 1)
    # A fee for each request, such as Perplexity's, covers its searches.
    search_price = prices.web_searches or (0 if prices.requests else None) if prices else None
    fees = (
        (searches, search_price),
        (billing.file_searches, prices.file_searches if prices else None),
        (billing.other_hosted_tools, None),
    )
    usd = sum((count or 0) * (price or 0) for count, price in fees) * _PER_THOUSAND
    lacking = (Unpriced.HOSTED_TOOLS,) if any(count and price is None for count, price in fees) else ()
    return Charge(charge.input_usd, _plus(charge.output_usd, usd), charge.unpriced + lacking)


def _plus(usd: float | None, more: float) -> float | None:
    return None if usd is None else usd + more


def _above_text_prices(usage: Usage, prices: UnitPrices) -> tuple[float, float]:
    """What the input and the output cost beyond the same number of text tokens."""
    billing = usage.billing
    uncached = (usage.input or 0) - (usage.cached or 0)
    # Where the cached part of a modality is not recorded, it is what cannot fit into the uncached input.
    audio, image = min(billing.input_audio or 0, usage.input or 0), min(billing.input_image or 0, usage.input or 0)
    cached_audio = min(billing.cached_audio or max(audio - uncached, 0), audio)
    cached_image = min(billing.cached_image or max(image - uncached, 0), image)
    inputs = (
        (min(billing.cache_write_1h or 0, usage.cache_write or 0), prices.cache_write_1h, prices.cache_write),
        (audio - cached_audio, prices.input_audio, prices.input),
        (cached_audio, prices.cached_audio, prices.cache_read),
        (image - cached_image, prices.input_image, prices.input),
        (cached_image, prices.cached_image, prices.cache_read),
    )
    outputs = (
        (min(billing.output_audio or 0, usage.output or 0), prices.output_audio, prices.output),
        (min(billing.output_image or 0, usage.output or 0), prices.output_image, prices.output),
        (min(billing.output_video or 0, usage.output or 0), prices.output_video, prices.output),
    )
    more_in, more_out = (
        sum(tokens * (own - text) for tokens, own, text in parts if own is not None) for parts in (inputs, outputs)
    )
    return more_in * _PER_MILLION, more_out * _PER_MILLION


def _unpriced_tokens(usage: Usage, prices: UnitPrices, model: str) -> list[Unpriced]:
    billing, unpriced = usage.billing, []
    if billing.cache_write_1h and prices.cache_write_1h is None:
        unpriced.append(Unpriced.CACHE_LIFETIME)
    if billing.region not in (None, "", "global", "not_available"):
        unpriced.append(Unpriced.REGION)
    if billing.output_image is None and (prices.output_image or 0) > prices.output and "image" in model:
        unpriced.append(Unpriced.IMAGE)
    if billing.input_audio is None and billing.output_audio is None:
        lacks_audio = prices.input_audio is not None and bool(_SPEECH_MODEL.search(model))
    else:
        # Google lists no price for audio where it is that of text.
        heard = billing.input_audio and prices.input_audio is None
        lacks_audio = bool(heard or (billing.output_audio and prices.output_audio is None)) and "gemini" not in model
    return [*unpriced, Unpriced.AUDIO] if lacks_audio else unpriced
