"""List prices from genai-prices, offline. It takes half a millisecond a call, so each model's rates are read once."""

import re
from calendar import timegm
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from agenttop.model.span import NS_PER_S
from agenttop.model.units import moment

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Prices change at midnight, and off-peak hours begin on the half hour.
_PRICE_PERIOD_NS = 1800 * NS_PER_S
_MOST_HISTORIES, _LONGEST_NAME = 1000, 200
_RATE_NAMES = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "output_mtok", "output_reasoning_mtok")
# A model that a team runs itself does not cost what a host charges for one of the same name.
_SELF_HOSTED = ("ollama", "vllm", "sglang", "lmstudio", "lm_studio", "llama.cpp", "llamacpp", "local")
# Names that genai-prices finds only when told the provider.
_PROVIDER_BY_NAME = (
    (re.compile(r"((us|eu|apac|global|jp|au)\.)?(anthropic|amazon|meta|mistral|cohere|ai21|deepseek|openai)\."), "aws"),
    (re.compile(r"text-embedding-(3|ada)"), "openai"),
)


class Rates(Struct, frozen=True, gc=False):
    """US dollars per million tokens, for a call with more than `above` input tokens."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    reasoning: float
    per_request: float = 0
    above: int = 0


# A model's price tiers from each moment on, in order. Empty when it has no known price.
History: TypeAlias = list[tuple[int, tuple[Rates, ...]]]
# By provider and model, for those whose price does not change with the hour. A caller may keep it between runs.
KNOWN_HISTORIES: dict[str, History] = {}


def list_rates(model: str, provider: str | None, when_ns: int) -> tuple[Rates, ...]:
    """The model's price tiers at that time, lowest first. Empty when it has no known price."""
    return _rates(model, provider, when_ns // _PRICE_PERIOD_NS)


def load_price_list() -> None:
    """For a caller that cannot spare the time later."""
    _find_model("gpt-4o", "")


@lru_cache(maxsize=4096)
def _rates(model: str, provider: str | None, period: int) -> tuple[Rates, ...]:
    model, provider, when_ns = model.lower(), (provider or "").lower(), period * _PRICE_PERIOD_NS
    if (history := KNOWN_HISTORIES.get(key := f"{provider}\n{model}")) is None:
        found = _find_model(model, provider)
        changes = _price_changes(found) if found else []
        if found and changes is None:
            return _tiers(found, when_ns)
        history = [(since_ns, _tiers(found, since_ns)) for since_ns in changes or () if found]
        if len(KNOWN_HISTORIES) < _MOST_HISTORIES and len(key) <= _LONGEST_NAME:
            KNOWN_HISTORIES[key] = history
    return next((tiers for since_ns, tiers in reversed(history) if since_ns <= when_ns), ())


def _price_changes(model: "ModelInfo") -> list[int] | None:
    """When each of its prices began. None if they depend on more than the date."""
    from genai_prices.types import StartDateConstraint

    constraints = (
        [each.constraint for each in model.prices if each.constraint] if isinstance(model.prices, list) else []
    )
    days = [each.start_date for each in constraints if isinstance(each, StartDateConstraint)]
    return sorted([0, *(timegm(day.timetuple()) * NS_PER_S for day in days)]) if len(days) == len(constraints) else None


def _tiers(model: "ModelInfo", when_ns: int) -> tuple[Rates, ...]:
    from genai_prices.types import TieredPrices

    price = model.get_prices(moment(when_ns))
    prices = [getattr(price, name, None) for name in (*_RATE_NAMES, "requests_kcount")]
    if not any(prices) and any(vars(price).values()):
        return ()  # Billed by the second or the image, which spans do not count.
    thresholds = sorted({0, *(tier.start for each in prices if isinstance(each, TieredPrices) for tier in each.tiers)})

    def at(threshold: int, position: int, otherwise: float) -> float:
        each = prices[position]
        if isinstance(each, TieredPrices):
            each = next((tier.price for tier in reversed(each.tiers) if tier.start <= threshold), each.base)
        return otherwise if each is None else float(each)

    tiers = []
    for above in thresholds:
        rate_in, rate_out = at(above, 0, 0), at(above, 3, 0)
        cache_read, cache_write = at(above, 1, rate_in), at(above, 2, rate_in)
        tiers.append(
            Rates(rate_in, cache_read, cache_write, rate_out, at(above, 4, rate_out), at(above, 5, 0) / 1000, above)
        )
    return tuple(tiers)


@lru_cache(maxsize=1024)
def _find_model(model: str, provider: str) -> "ModelInfo | None":
    from genai_prices import Usage, calc_price

    for name, provider_id in _spellings(model, provider):
        try:
            return calc_price(Usage(), name, provider_id=provider_id).model
        except (LookupError, ValueError):
            continue
    return None


def _spellings(model: str, provider: str) -> Iterator[tuple[str, str | None]]:
    """Instrumentations often name the framework or the wrong company as the provider, so it is only a hint."""
    route, _, bare = model.removeprefix("models/").partition("/")
    if provider.startswith(_SELF_HOSTED) or (bare and route.removeprefix("hosted_").startswith(_SELF_HOSTED)):
        return
    model = model.removeprefix("models/")
    if provider:
        yield model, provider
    if bare:
        yield bare, route
    last = model.rpartition("/")[2]
    yield from ((last, provider_id) for pattern, provider_id in _PROVIDER_BY_NAME if pattern.match(last))
    if not bare:
        yield model, None
    elif route in ("openai", "azure", "litellm", "litellm_proxy", "vertex_ai", "projects", "publishers"):
        yield last, None
