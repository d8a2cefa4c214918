"""From the recorded fields of a call to its `Billing`."""

from functools import lru_cache
from urllib.parse import urlsplit

from agenttop.model.span import Span
from agenttop.semantics.attributes import first_text
from agenttop.semantics.calls.billing import Billing
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.usage_counts import Counts
from agenttop.semantics.dialects import usage_fields as names
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.reading import Reading

_OWN_FIELDS = frozenset(Billing.__struct_fields__)
BILLING_FIELDS = _OWN_FIELDS | {"speed", "billed_ticks", "upstream_usd", "langchain_usd", "input_usd", "output_usd"}
STANDARD_TIER = "standard"
_TICKS_PER_USD = 1e10


def read_billing(counts: Counts, emitter: str, span: Span, keys: Keys) -> Billing:
    """`emitter` holds the instrumentation's scope, the provider and the model, in lower case."""
    fields = {field: value for field, value in counts.items() if field in _OWN_FIELDS}
    fields["host"] = host = _host_in(fields.get("host", ""))
    fields["served_tier"] = "fast" if counts.get("speed") == "fast" else _tier(fields.get("served_tier", ""))
    fields["requested_tier"] = _tier(fields.get("requested_tier", ""))
    fields["reported_usd"] = reported = _reported(counts)
    fields["billed_usd"] = _billed(counts)
    if reported and not fields["billed_usd"]:
        origin = counts.get("cost_origin")
        is_bill = origin == "provider" if origin else _comes_from_gateway(span, keys, f"{emitter} {host}")
        fields["billed_usd"] = reported if is_bill else None
    if counts.get("langchain_usd") == 0 or (counts.get("billed_usd") == 0 and counts.get("cache_key")):
        fields["replayed"] = True
    return Billing(**fields)


def _reported(counts: Counts) -> float | None:
    """Libraries write 0 for a model whose price they do not know, so 0 is unknown."""
    if counts.get("currency", "usd") != "usd":
        return None
    parts = counts["input_usd"] + counts["output_usd"] if "input_usd" in counts and "output_usd" in counts else None
    return counts.get("reported_usd") or counts.get("langchain_usd") or parts or None


def _comes_from_gateway(span: Span, keys: Keys, emitter_and_host: str) -> bool:
    """A service of the user's own may be called a gateway, so that word counts only in the other places."""
    if names.EMITTERS_WITH_OWN_PRICES.search(emitter_and_host):
        return False
    own_words = " ".join((span.origin.service.lower(), *keys.names)).replace("gateway", "")
    answer = first_text(span.attributes, keys.response_id) or ""
    return bool(names.GATEWAYS.search(f"{emitter_and_host} {own_words}")) or answer.startswith(
        names.OPENROUTER_ID_PREFIX
    )


def host_called(reading: Reading, call: ModelCall) -> str | None:
    """From the last HTTP request that was recorded under the call."""
    if call.span not in reading.children:
        return None
    requests = [
        child for span in call.spans for child in reading.children.get(span, ()) if reading.keys[child].http_method
    ]
    attributes = reading.trace.spans[requests[-1]].attributes if requests else {}
    return next((_host_in(str(attributes[key]).lower()) for key in names.HOST_KEYS if attributes.get(key)), None)


@lru_cache(maxsize=256)
def _host_in(address: str) -> str | None:
    """Of a URL, or of a host with or without its port."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname or address.strip("[]") or None
    except ValueError:
        return None


def _tier(recorded: str) -> str | None:
    if recorded in names.STANDARD_TIERS:
        return STANDARD_TIER
    return None if recorded in names.NO_TIER or "unspecified" in recorded else recorded.removeprefix("on_demand_")


def _billed(counts: Counts) -> float | None:
    billed: float = counts.get("billed_usd") or counts.get("billed_ticks", 0) / _TICKS_PER_USD
    upstream = counts.get("upstream_usd", 0)
    return (billed + upstream if counts.get("own_key", upstream > billed) else billed) or None
