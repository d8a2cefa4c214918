"""Tokens and dollars for each call of a trace."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from agenttop.analysis.cost.prices import Rates, list_rates
from agenttop.config.analysis import Price
from agenttop.model.total import Total
from agenttop.semantics.calls.records import Failure, ModelCall
from agenttop.semantics.reading import Reading

_PER_TOKEN = 1e-6


class Cost(Struct, frozen=True, gc=False):
    """None is unknown. With no `rates`, a known `usd` is the figure that the trace reports, which has no parts."""

    call: ModelCall
    tokens: int | None
    usd: float | None
    input_usd: float | None = None
    output_usd: float | None = None
    rates: Rates | None = None

    @property
    def usd_parts(self) -> tuple[float | None, ...]:
        """For totals, which keep the half of a bill that is known."""
        return (self.input_usd, self.output_usd) if self.usd is None else (self.usd,)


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


def price_calls(reading: Reading, overrides: Mapping[str, Price]) -> Costs:
    costs = [_price(call, overrides) for call in reading.model_calls if _has_own_bill(call)]
    output_tokens = [cost.call.usage.output for cost in costs]
    costs += (_price(call, overrides, has_output=False) for call in reading.retrieval_calls)
    costs += (_price_total(total, overrides) for total in reading.usage_totals)
    return Costs(
        {cost.call.span: cost for cost in costs},
        _usd(costs),
        Total.of([cost.call.usage.input for cost in costs]),
        Total.of(output_tokens + [total.usage.output for total in reading.usage_totals]),
    )


def _usd(costs: list[Cost]) -> Total:
    return Total.of([part for cost in costs for part in cost.usd_parts])


def _has_own_bill(call: ModelCall) -> bool:
    """A request that was turned away costs nothing."""
    return call.usage.known or not (call.covered or call.failure is Failure.RATE_LIMIT)


def _price(call: ModelCall, overrides: Mapping[str, Price], has_output: bool = True, tiered: bool = True) -> Cost:
    usage = call.usage
    tokens_in, tokens_out = usage.input, usage.output if has_output else usage.output or 0
    tokens = None if tokens_in is None or tokens_out is None else tokens_in + tokens_out
    tiers = _rates(call, overrides) if usage.known else ()
    if not tiers or (tokens is None and call.reported_usd is not None):
        return Cost(call, tokens, call.reported_usd)
    rates = tiers[0]
    if tiered and len(tiers) > 1:
        rates = next((tier for tier in reversed(tiers) if (tokens_in or 0) > tier.above), rates)
    input_usd = output_usd = None
    if tokens_in is not None:
        read, written = usage.cached or 0, usage.cache_write or 0
        millions = (tokens_in - read - written) * rates.input + read * rates.cache_read + written * rates.cache_write
        input_usd = millions * _PER_TOKEN + rates.per_request
    if tokens_out is not None:
        reasoning = usage.reasoning or 0
        output_usd = ((tokens_out - reasoning) * rates.output + reasoning * rates.reasoning) * _PER_TOKEN
    usd = None if input_usd is None or output_usd is None else input_usd + output_usd
    return Cost(call, tokens, usd, input_usd, output_usd, rates)


def _price_total(total: ModelCall, overrides: Mapping[str, Price]) -> Cost:
    """A sum may span several models and says nothing of tiers, so the trace's own figure is the better one."""
    cost = _price(total, overrides, tiered=False)
    return cost if total.reported_usd is None else Cost(total, cost.tokens, total.reported_usd)


def _rates(call: ModelCall, overrides: Mapping[str, Price]) -> tuple[Rates, ...]:
    names = (call.model, call.request_model)
    for pattern, price in overrides.items():
        if any(name and (name == pattern or fnmatchcase(name.lower(), pattern.lower())) for name in names):
            cache_read = price.input if price.cache_read is None else price.cache_read
            cache_write = price.input if price.cache_write is None else price.cache_write
            return (Rates(price.input, cache_read, cache_write, price.output, price.output),)
    for name in names:
        if name and (tiers := list_rates(name, call.provider, call.start_ns)):
            return tiers
    return ()
