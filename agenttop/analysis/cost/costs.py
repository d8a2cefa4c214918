"""Tokens and dollars for each call of a trace."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.cost.charges import (
    Charge,
    Unpriced,
    bills_only_text,
    input_charge,
    list_charge,
    output_charge,
    token_charge,
    uses_hosted_tools,
    with_fees,
)
from agenttop.analysis.cost.price_list import ListPrice, UnitPrices
from agenttop.analysis.cost.prices import PRICE_PERIOD_NS, find_price
from agenttop.config.analysis import Price
from agenttop.model.total import Total
from agenttop.semantics.calls.billing import NO_BILLING
from agenttop.semantics.calls.billing_fields import STANDARD_TIER, host_called
from agenttop.semantics.calls.records import Ending, Failure, ModelCall, Usage
from agenttop.semantics.dialects.phrases import TOKENS_IN_FIRST_EVENT
from agenttop.semantics.reading import Reading

# The large providers take half off for these, so half counts as the lower bound where no price is listed.
_DISCOUNTED_TIERS = ("flex", "batch")


class CostSource(StrEnum):
    LIST_PRICE = "list_price"
    CONFIG = "config"
    # By a gateway or the provider.
    BILLED = "billed"
    # By a tracing library, from its own price list.
    REPORTED = "reported"
    # The answer came from a cache of whole answers, and cost nothing.
    REPLAYED = "replayed"


_LIST_PRICE = CostSource.LIST_PRICE


class Cost(Struct, frozen=True, gc=False):
    """None is unknown. With no `rates`, a known `usd` is a figure from the trace, which has no parts."""

    call: ModelCall
    tokens: int | None
    # A lower bound if anything is `unpriced`.
    usd: float | None
    input_usd: float | None = None
    output_usd: float | None = None
    rates: UnitPrices | None = None
    source: CostSource | None = None
    unpriced: tuple[Unpriced, ...] = ()
    # What a billed call would have cost at the list price.
    list_usd: float | None = None

    @property
    def usd_parts(self) -> tuple[float | None, ...]:
        """For totals, which keep the part of a bill that is known."""
        if self.usd is None:
            return self.input_usd, self.output_usd
        return (self.usd, None) if self.unpriced else (self.usd,)


class Costs(Struct, frozen=True):
    # By the span of each call that has a bill, known or not.
    by_span: dict[int, Cost]
    usd: Total
    input_tokens: Total
    output_tokens: Total

    @property
    def tokens(self) -> Total:
        return self.tokens_of(self.by_span)

    def usd_of(self, spans: Iterable[int | None]) -> Total:
        return _usd([self.by_span[span] for span in spans if span in self.by_span])

    def tokens_of(self, spans: Iterable[int | None]) -> Total:
        return Total.of([self.by_span[span].tokens for span in spans if span in self.by_span])


def price_calls(reading: Reading, own_prices: Mapping[str, Price]) -> Costs:
    costs = [
        (not own_prices and _plain_cost(reading, call)) or _price(reading, call, call.usage, own_prices)
        for call in reading.model_calls
        if call.usage.input is not None or _has_own_bill(call)
    ]
    output_tokens = [cost.call.usage.output for cost in costs]
    for call in reading.retrieval_calls:
        costs.append(_price(reading, call, replace(call.usage, output=call.usage.output or 0), own_prices))
    costs += (_price(reading, total, total.usage, own_prices, is_sum=True) for total in reading.usage_totals)
    return Costs(
        {cost.call.span: cost for cost in costs},
        _usd(costs),
        Total.of([cost.call.usage.input for cost in costs]),
        Total.of(output_tokens + [total.usage.output for total in reading.usage_totals]),
    )


def _usd(costs: list[Cost]) -> Total:
    whole = [cost.usd for cost in costs if cost.usd is not None and not cost.unpriced]
    return Total.of(whole if len(whole) == len(costs) else [part for cost in costs for part in cost.usd_parts])


def _has_own_bill(call: ModelCall) -> bool:
    """A request that was turned away costs nothing."""
    return call.usage.known or not (call.covered or call.failure is Failure.RATE_LIMIT)


def _plain_cost(reading: Reading, call: ModelCall) -> Cost | None:
    """A shortcut for the commonest call: one with both counts and nothing else to bill, of a model with one price."""
    usage = call.usage
    if usage.billing is not NO_BILLING or usage.input is None or usage.output is None or call.span in reading.children:
        return None
    rates = _plain_rates(call.model, call.request_model, call.provider, call.start_ns // PRICE_PERIOD_NS)
    if rates is None or call.ended_early:
        return None
    input_usd, output_usd = input_charge(usage, usage.input, rates), output_charge(usage, usage.output, rates)
    return Cost(call, usage.input + usage.output, input_usd + output_usd, input_usd, output_usd, rates, _LIST_PRICE)


@lru_cache(maxsize=1024)
def _plain_rates(model: str | None, asked: str | None, provider: str | None, period: int) -> UnitPrices | None:
    for name in _names(model, asked):
        if price := find_price(name, provider, None, None, period * PRICE_PERIOD_NS):
            rates, *for_longer_prompts = price.by_prompt_size
            return rates if bills_only_text(rates, name.lower()) and not for_longer_prompts else None
    return None


def _price(
    reading: Reading, call: ModelCall, usage: Usage, own_prices: Mapping[str, Price], is_sum: bool = False
) -> Cost:
    """The user's own price comes first, then what was billed, then the list price, then what a library reports."""
    billing = usage.billing
    tokens = None if usage.input is None or usage.output is None else usage.input + usage.output
    if billing.replayed:
        return Cost(call, tokens, 0.0, 0.0, 0.0, source=CostSource.REPLAYED)
    cost = Cost(call, tokens, None)
    if call.usage.known:
        own = _own_price(call, own_prices) if own_prices else None
        cost = _at_own_price(reading, cost, usage, own) if own else _at_list_price(reading, cost, usage, is_sum)
    if cost.usd is not None and _lacks_final_count(call):
        cost = replace(cost, unpriced=(*cost.unpriced, Unpriced.UNFINISHED_ANSWER))
    if cost.source is CostSource.CONFIG and cost.usd is not None and not is_sum:
        return cost
    if billing.billed_usd is not None:
        return _as_billed(cost, billing.billed_usd)
    # A sum may span several models and prompt sizes, so the library's own figure is the better one.
    if billing.reported_usd is not None and (cost.usd is None or is_sum):
        return Cost(call, tokens, billing.reported_usd, source=CostSource.REPORTED)
    return cost


def _lacks_final_count(call: ModelCall) -> bool:
    """A stream counts its output at its end. One that stopped short has only the few tokens of its first event."""
    stopped_short = call.ended_early in (Ending.BROKEN_STREAM, Ending.CANCELLED)
    return stopped_short and (call.usage.output or 0) <= TOKENS_IN_FIRST_EVENT


def _own_price(call: ModelCall, own_prices: Mapping[str, Price]) -> Price | None:
    names = _model_names(call)
    for pattern, price in own_prices.items():
        if any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for name in names):
            return price
    return None


def _model_names(call: ModelCall) -> list[str]:
    """The most exact first."""
    upstream, names = call.usage.billing.upstream_model, _names(call.model, call.request_model)
    return [upstream, *names] if upstream else names


def _names(answered: str | None, asked: str | None) -> list[str]:
    """Azure answers with a family, such as `gpt-4`, when asked for `gpt-4-1106-preview`."""
    if answered and asked and asked != answered and asked.startswith(f"{answered}-"):
        answered, asked = asked, answered
    return [name for name in (answered, asked) if name]


def _list_price(reading: Reading, call: ModelCall) -> tuple[str, ListPrice] | None:
    billing = call.usage.billing
    host, tier = billing.host or host_called(reading, call), None if billing.tier == STANDARD_TIER else billing.tier
    for name in _model_names(call):
        if price := find_price(name, call.provider, host, tier, call.start_ns):
            return name.lower(), price
    return None


def _at_own_price(reading: Reading, cost: Cost, usage: Usage, price: Price) -> Cost:
    cache_read = price.input if price.cache_read is None else price.cache_read
    cache_write = price.input if price.cache_write is None else price.cache_write
    rates = UnitPrices(price.input, cache_read, cache_write, price.output, price.output)
    listed = _list_price(reading, cost.call) if uses_hosted_tools(usage) else None
    model, fees = (listed[0], listed[1].by_prompt_size[0]) if listed else ("", None)
    return _charged(cost, with_fees(token_charge(usage, rates), usage, fees, model), rates, CostSource.CONFIG)


def _at_list_price(reading: Reading, cost: Cost, usage: Usage, is_sum: bool) -> Cost:
    if (listed := _list_price(reading, cost.call)) is None:
        return cost
    model, price = listed
    rates = price.by_prompt_size[0]
    if len(price.by_prompt_size) > 1 and not is_sum:
        rates = next((each for each in reversed(price.by_prompt_size) if (usage.input or 0) > each.above), rates)
    charge = list_charge(usage, rates, model)
    if not price.has_tier:
        charge = _scaled(charge, 0.5 if usage.billing.tier in _DISCOUNTED_TIERS else 1)
        charge = charge._replace(unpriced=(Unpriced.SERVICE_TIER, *charge.unpriced))
    return _charged(cost, charge, rates, CostSource.LIST_PRICE)


def _charged(cost: Cost, charge: Charge, rates: UnitPrices, source: CostSource) -> Cost:
    input_usd, output_usd, unpriced = charge
    usd = None if input_usd is None or output_usd is None else input_usd + output_usd
    return Cost(cost.call, cost.tokens, usd, input_usd, output_usd, rates, source, unpriced)


def _scaled(charge: Charge, factor: float) -> Charge:
    input_usd, output_usd, unpriced = charge
    return Charge(input_usd and input_usd * factor, output_usd and output_usd * factor, unpriced)


def _as_billed(listed: Cost, usd: float) -> Cost:
    """The bill is split between input and output as the list price is."""
    if not listed.usd:
        return Cost(listed.call, listed.tokens, usd, source=CostSource.BILLED)
    input_usd, output_usd, _ = _scaled(Charge(listed.input_usd, listed.output_usd), usd / listed.usd)
    list_usd = None if listed.unpriced else listed.usd
    return Cost(listed.call, listed.tokens, usd, input_usd, output_usd, listed.rates, CostSource.BILLED, (), list_usd)
