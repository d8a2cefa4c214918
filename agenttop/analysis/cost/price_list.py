"""Looks one model up in genai-prices, offline.

Importing that library takes longer than a small report, so each answer is also kept in the user's cache folder, where
every later process finds it. The folder is only a shortcut: missing, stale, damaged or read-only, it changes no result.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from platformdirs import user_cache_path

from agenttop import __version__
from agenttop.config.analysis import Price
from agenttop.model.span import NS_PER_S
from agenttop.model.units import moment

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, PriceVariant

_MOST_CACHE_FILES = 2000
_NS_PER_DAY = 86_400 * NS_PER_S
# The library files a tier under one of these, depending on the provider.
_TIER_PARAMETERS = ("service_tier", "speed", "processing")
# Prices that a model may lack, with the library's name for each.
_OPTIONAL_PRICES = {
    "cache_write_1h": "cache_write_1h_mtok",
    "input_audio": "input_audio_mtok",
    "cached_audio": "cache_audio_read_mtok",
    "output_audio": "output_audio_mtok",
    "input_image": "input_image_mtok",
    "cached_image": "cache_image_read_mtok",
    "output_image": "output_image_mtok",
    "output_video": "output_video_mtok",
    "web_searches": "web_searches_kcount",
    "file_searches": "storage_searches_kcount",
    "requests": "requests_kcount",
}


class UnitPrices(Struct, frozen=True, gc=False):
    """US dollars for a million tokens, or a thousand searches or requests. None is not listed."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    reasoning: float
    # They apply to a call with more input tokens than this.
    above: int = 0
    cache_write_1h: float | None = None
    input_audio: float | None = None
    cached_audio: float | None = None
    output_audio: float | None = None
    input_image: float | None = None
    cached_image: float | None = None
    output_image: float | None = None
    output_video: float | None = None
    web_searches: float | None = None
    file_searches: float | None = None
    requests: float | None = None


class Lookup(NamedTuple):
    """The host names the provider, else `provider` does, else the model's name."""

    model: str
    provider: str | None = None
    host: str | None = None
    # None is the standard one.
    tier: str | None = None


class ListPrice(Struct, frozen=True):
    """A model's prices at one moment, shortest prompts first. There are none if it is not billed by the token."""

    by_prompt_size: tuple[UnitPrices, ...]
    # False when the tier has no prices of its own, and these are the standard ones.
    has_tier: bool


class _History(Struct, frozen=True):
    # The price from each moment on, in order. Empty for a model that is not listed.
    periods: list[tuple[int, ListPrice]]
    changes_by_the_hour: bool = False


def list_price(lookup: Lookup, when_ns: int) -> ListPrice | None:
    history = _history(lookup)
    if history.changes_by_the_hour and (model := find_model(lookup)):
        return _price_at(model, lookup.tier, when_ns)
    return next((price for since_ns, price in reversed(history.periods) if since_ns <= when_ns), None)


def price_fingerprint(own_prices: Mapping[str, Price]) -> str:
    """Is the same on any machine until the price list or the user's own prices change."""
    from importlib.metadata import version

    # The first pattern that matches a model wins, so their order counts.
    own = [(pattern, *(rate and float(rate) for rate in astuple(price))) for pattern, price in own_prices.items()]
    return _digest(version("genai-prices"), own)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@lru_cache(maxsize=4096)
def _history(lookup: Lookup) -> _History:
    folder = user_cache_path("agenttop") / "prices"
    path = folder / f"{_digest(_edition(), lookup)}.json"
    # A file that another process is still writing is not valid JSON yet.
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=_History)
    history = _read_history(lookup)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if len(files := list(folder.iterdir())) >= _MOST_CACHE_FILES:
            for file in files:
                file.unlink(missing_ok=True)
        path.write_bytes(msgspec.json.encode(history))
    return history


@cache
def _edition() -> tuple[object, ...]:
    """Changes when the library or this module does. Asking for the library's version would take 30 ms."""
    library = find_spec("genai_prices")
    files = [Path(__file__), *([Path(library.origin)] if library and library.origin else [])]
    return __version__, *((str(file), file.stat().st_mtime_ns) for file in files)


def _read_history(lookup: Lookup) -> _History:
    from genai_prices.types import StartDateConstraint

    if (model := find_model(lookup)) is None:
        return _History([])
    conditional = [*(model.prices if isinstance(model.prices, list) else ()), *_variants(model, lookup.tier)]
    if any(each.constraint and not isinstance(each.constraint, StartDateConstraint) for each in conditional):
        return _History([], changes_by_the_hour=True)
    starts = sorted({0, *(_start_ns(each.constraint) for each in conditional)})
    return _History([(since_ns, _price_at(model, lookup.tier, since_ns)) for since_ns in starts])


@lru_cache(maxsize=1024)
def find_model(lookup: Lookup) -> "ModelInfo | None":
    """Always asks the library."""
    from genai_prices import Usage, calc_price

    try:
        if lookup.host:
            return calc_price(Usage(), lookup.model, provider_api_url=f"https://{lookup.host}/").model
        return calc_price(Usage(), lookup.model, provider_id=lookup.provider).model
    except (LookupError, ValueError):
        return None


def _variants(model: "ModelInfo", tier: str | None) -> list["PriceVariant"]:
    asked = {(parameter, tier) for parameter in _TIER_PARAMETERS}
    return [variant for variant in model.price_variants or () if variant.when.items() <= asked]


def _start_ns(constraint: object) -> int:
    day = getattr(constraint, "start_date", None)
    return (day - date(1970, 1, 1)).days * _NS_PER_DAY if day else 0


def _price_at(model: "ModelInfo", tier: str | None, when_ns: int) -> ListPrice:
    from genai_prices.types import TieredPrices

    variants = _variants(model, tier)
    # The library dates a tier from the day that its prices were first checked. The tier is older than that.
    when_ns = max(when_ns, min((_start_ns(variant.constraint) for variant in variants), default=0))
    context = dict.fromkeys(_TIER_PARAMETERS, tier) if tier else None
    prices = {
        name: price for name, price in vars(model.get_prices(moment(when_ns), context)).items() if price is not None
    }
    if any(prices.values()) and not any(name.endswith("_mtok") or name == "requests_kcount" for name in prices):
        return ListPrice((), has_tier=False)
    sizes = {0, *(step.start for price in prices.values() if isinstance(price, TieredPrices) for step in price.tiers)}

    def above(size: int) -> UnitPrices:
        flat = {
            name: float(
                next((step.price for step in reversed(price.tiers) if step.start <= size), price.base)
                if isinstance(price, TieredPrices)
                else price
            )
            for name, price in prices.items()
        }
        text_in, text_out = flat.get("input_mtok", 0), flat.get("output_mtok", 0)
        return UnitPrices(
            text_in,
            flat.get("cache_read_mtok", text_in),
            flat.get("cache_write_mtok", text_in),
            text_out,
            flat.get("output_reasoning_mtok", text_out),
            size,
            **{field: flat.get(name) for field, name in _OPTIONAL_PRICES.items()},
        )

    return ListPrice(tuple(map(above, sorted(sizes))), has_tier=tier is None or bool(variants))
