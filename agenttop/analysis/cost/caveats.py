"""What a reader must know before trusting a trace's cost."""

from collections import Counter
from collections.abc import Iterator

from agenttop.analysis.cost.charges import Unpriced
from agenttop.analysis.cost.costs import Cost, Costs, CostSource
from agenttop.model.text import one_line
from agenttop.model.units import dollars, plural

_MOST_NAMES = 3
# A bill that is closer to the list price than this differs only by rounding.
_NOTABLE_DIFFERENCE = 0.01
_WHY_UNPRICED = {
    Unpriced.SERVICE_TIER: "no price is listed for the service tier",
    Unpriced.REGION: "the surcharge for running in one region is not listed",
    Unpriced.CACHE_LIFETIME: "no price is listed for the one-hour cache",
    Unpriced.CACHE_USE: "some input shows only in the total, and is priced as read from the cache",
    Unpriced.AUDIO: "audio is priced as text, since its share or its price is not known",
    Unpriced.IMAGE: "the output is priced as text, since its share of images is not recorded",
    Unpriced.UNFINISHED_ANSWER: "the answer stopped before its tokens were counted",
    Unpriced.HOSTED_TOOLS: "the fee for a tool that the provider ran is not known",
}


def cost_warnings(costs: Costs) -> Iterator[str]:
    """Says what the totals leave out."""
    if not costs.usd.missing:
        return
    unknown = [cost for cost in costs.by_span.values() if cost.usd is None]
    if uncounted := sum(cost.tokens is None for cost in unknown):
        yield f"Token counts are missing from {plural(uncounted, 'call')}, which the totals leave out."
    if models := sorted({cost.call.model or "an unnamed model" for cost in unknown if cost.tokens is not None}):
        more = ", …" if models[_MOST_NAMES:] else ""
        named = ", ".join(one_line(model, 60) for model in models[:_MOST_NAMES]) + more
        yield f"No price is known for {named}: the cost leaves it out. Add one under [prices] in the config."
    for part, calls in Counter(part for cost in costs.by_span.values() for part in cost.unpriced).items():
        yield f"The cost of {plural(calls, 'call')} is a lower bound: {_WHY_UNPRICED[part]}."


def cost_assumptions(costs: Costs) -> Iterator[str]:
    """Says where the figures come from, when that is not simply the list price."""
    by_source: dict[CostSource | None, list[Cost]] = {}
    for cost in costs.by_span.values():
        by_source.setdefault(cost.source, []).append(cost)
    computed = [*by_source.get(CostSource.LIST_PRICE, ()), *by_source.get(CostSource.CONFIG, ())]
    cacheable = [cost for cost in computed if cost.rates and cost.rates.cache_read < cost.rates.input]
    if cacheable and all(cost.call.usage.cached is None and not cost.call.usage.cache_write for cost in cacheable):
        yield "Cache use is not recorded, so all input is priced as uncached. The bill may be lower."
    if reported := by_source.get(CostSource.REPORTED):
        yield f"The cost of {plural(len(reported), 'call')} is the figure that the trace itself reports."
    if billed := by_source.get(CostSource.BILLED):
        yield f"The cost of {plural(len(billed), 'call')} is what the gateway or provider billed.{_difference(billed)}"
    if replayed := by_source.get(CostSource.REPLAYED):
        yield f"A cache of whole answers served {plural(len(replayed), 'call')} at no cost. The tokens still count."


def _difference(billed: list[Cost]) -> str:
    compared = [(cost.usd or 0, cost.list_usd) for cost in billed if cost.list_usd is not None]
    paid, listed = sum(usd for usd, _ in compared), sum(usd for _, usd in compared)
    if abs(paid - listed) <= _NOTABLE_DIFFERENCE * listed:
        return ""
    which = "" if len(compared) == len(billed) else f" for the {len(compared):,} that have one"
    return f" That is {dollars(paid)}, against a list price of {dollars(listed)}{which}."
