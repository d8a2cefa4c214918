"""Decides whose price list applies to a call, and under which name the model is in it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address

from agenttop.analysis.cost.price_list import ListPrice, Lookup, find_model, list_price
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import NS_PER_S
from agenttop.semantics.attributes import undoubled

# Prices change at midnight, and off-peak hours begin on the half hour.
PRICE_PERIOD_NS = 1800 * NS_PER_S
# A model that a team runs itself does not cost what a host charges for one of the same name.
_SELF_HOSTED = ("ollama", "vllm", "sglang", "lmstudio", "lm_studio", "llama.cpp", "llamacpp", "local")
_PRIVATE_DOMAINS = (".local", ".localhost", ".internal", ".svc", ".lan")
# Nobody can run these themselves, so an unknown server that answers for one is a proxy.
_CLOSED_MODEL = lazy_pattern(
    r"gpt-(?!oss)|\bo\d\b|codex|claude|gemini|grok|nova-|titan-|sonar|voyage|text-embedding-|rerank-|embed-(v\d|english)"
    r"|deepseek-(chat|reasoner)|-latest$"
)
# Companies that serve others' open models. A name such as `mistralai` or `openai` may only say who made the model.
_HOSTING_COMPANY = lazy_pattern(r"groq|together|fireworks|openrouter|aws|bedrock|vertex|azure|cerebras|novita|baseten")
# Clients of these APIs are used with any compatible server, and report the API's owner as the provider.
_COMMON_APIS = ("openai", "anthropic")
# The library's name for providers, by the first word of the name that instrumentations give them.
_PROVIDER_IDS = {
    "azure|az": "azure",
    "aws|bedrock|amazon-bedrock": "aws",
    "openrouter": "openrouter",
    "together|togetherai": "together",
    "fireworks": "fireworks",
    "groq": "groq",
    "deepseek": "deepseek",
    "perplexity": "perplexity",
    "x_ai|xai": "x-ai",
}
_BEDROCK_MAKERS = {
    "nova|titan": "amazon",
    "claude": "anthropic",
    "llama": "meta",
    "[a-z]+[sx]tral": "mistral",
    "r1": "deepseek",
    "gpt": "openai",
    "qwen": "qwen",
    "gemma": "google",
    "nemotron": "nvidia",
    "palmyra": "writer",
    "grok": "xai",
}
_PROVIDER_AND_COLON = lazy_pattern(
    r"^(openai(?:-\w+)?|anthropic|azure\w*|google[\w-]*|bedrock\w*|groq|openrouter|together|fireworks|xai|ollama):"
)
_VERSION_FIRST = lazy_pattern(r"^claude-([4-9](?:[.-]\d)?)-(sonnet|opus|haiku)")
# Names that the library finds only when told the provider.
_PROVIDER_BY_NAME = (
    (lazy_pattern(rf"([a-z-]+\.)?({'|'.join(_BEDROCK_MAKERS.values())}|cohere|ai21)\."), "aws"),
    (lazy_pattern(r"text-embedding-(3|ada)"), "openai"),
    (lazy_pattern(r"sonar\b"), "perplexity"),
)


def find_price(model: str, provider: str | None, host: str | None, tier: str | None, when_ns: int) -> ListPrice | None:
    """None when the model has no known price for its tokens. A `tier` of None is the standard one."""
    return _find_price(model, provider, host, tier, when_ns // PRICE_PERIOD_NS)


def load_price_list() -> None:
    """For a caller that cannot spare the time later."""
    find_model(Lookup("gpt-4o"))


@lru_cache(maxsize=4096)
def _find_price(model: str, provider: str | None, host: str | None, tier: str | None, period: int) -> ListPrice | None:
    for lookup in _lookups(_as_path(undoubled(model.lower())), (provider or "").lower(), host):
        if price := list_price(lookup._replace(tier=tier), period * PRICE_PERIOD_NS):
            return price if price.by_prompt_size else None
    return None


def _as_path(model: str) -> str:
    """Frameworks write `openai:gpt-4o` where gateways write `openai/gpt-4o`."""
    return _PROVIDER_AND_COLON.sub(r"\1/", model.removeprefix("models/"), count=1)


def _lookups(model: str, provider: str, host: str | None) -> Iterator[Lookup]:
    """Best first. Instrumentations often name the framework or the wrong company, so the provider is only a hint."""
    route, _, routed = model.partition("/") if "/" in model else ("", "", model)
    if provider.startswith(_SELF_HOSTED) or route.removeprefix("hosted_").startswith(_SELF_HOSTED):
        return
    if model.startswith("accounts/fireworks/"):
        yield Lookup(model, "fireworks")
    last = model.rpartition("/")[2]
    closed, private = bool(_CLOSED_MODEL.search(last)), bool(host and _is_private(host))
    if host and not private:
        names = dict.fromkeys((model, routed, last, *(_with_maker(last) if "bedrock" in host else ())))
        yield from (Lookup(name, host=host) for name in names)
    for name, seller in ((model, provider), (routed, route)):
        may_only_be_maker = private or seller.startswith(_COMMON_APIS) or seller == route
        if seller and (closed or not host or not may_only_be_maker or _HOSTING_COMPANY.search(seller)):
            seller_id = _provider_id(seller)
            yield Lookup(name, seller_id)
            # The name may be a path, such as an ARN, that ends in the model.
            if closed or _HOSTING_COMPANY.search(seller):
                names = dict.fromkeys((last, *(_with_maker(last) if seller_id == "aws" else ())))
                yield from (Lookup(each, seller_id) for each in names if each != name)
    yield from (Lookup(last, seller_id) for pattern, seller_id in _PROVIDER_BY_NAME if pattern.match(last))
    # What an open model costs depends on who serves it.
    if closed or not (host or route or _HOSTING_COMPANY.search(provider)):
        yield from (Lookup(name) for name in dict.fromkeys((last, _with_dashes(last))))


def _provider_id(recorded: str) -> str:
    return next(
        (known for start, known in _PROVIDER_IDS.items() if re.match(rf"({start})([._]|$)", recorded)), recorded
    )


def _with_maker(name: str) -> list[str]:
    """Some instrumentations drop the maker from Bedrock's names: `nova-pro-v1:0` for `amazon.nova-pro-v1:0`."""
    return [f"{maker}.{name}" for family, maker in _BEDROCK_MAKERS.items() if re.match(family, name)]


def _with_dashes(name: str) -> str:
    """Gateways write `claude-sonnet-4.5` or `claude-4.5-sonnet` for Anthropic's `claude-sonnet-4-5`."""
    return _VERSION_FIRST.sub(r"claude-\2-\1", name).replace(".", "-") if name.startswith("claude") else name


def _is_private(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
