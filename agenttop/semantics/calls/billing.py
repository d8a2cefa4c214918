"""What decides the price of a model call, besides its model and its counts of text tokens."""

from msgspec import Struct
from msgspec.structs import astuple


class Billing(Struct, frozen=True, gc=False):
    """None is not recorded. Each count of tokens is a part of the call's input or output."""

    # The server that was called, in lower case and without a port.
    host: str | None = None
    # The model that a gateway called, when the client knew it only by an alias.
    upstream_model: str | None = None
    served_tier: str | None = None
    requested_tier: str | None = None
    # Where the provider was told to run the model, such as "us".
    region: str | None = None
    # What a gateway or the provider charged, and what a tracing library worked out from its own price list.
    billed_usd: float | None = None
    reported_usd: float | None = None
    # The answer came from a cache of whole answers, so no provider saw the request.
    replayed: bool | None = None

    cache_write_1h: int | None = None
    input_audio: int | None = None
    cached_audio: int | None = None
    output_audio: int | None = None
    input_image: int | None = None
    cached_image: int | None = None
    output_image: int | None = None
    output_video: int | None = None
    # Input that only the total shows, and that may have been read from the cache or written to it.
    unexplained_input: int | None = None

    # Tools that the provider ran.
    web_searches: int | None = None
    file_searches: int | None = None
    other_hosted_tools: int | None = None

    @property
    def tier(self) -> str | None:
        return self.served_tier or self.requested_tier


NO_BILLING = Billing()


def fill_billing(billing: Billing, other: Billing) -> Billing:
    """`billing`, with what it lacks taken from another record of the same call."""
    if billing is NO_BILLING or other is NO_BILLING:
        return other if billing is NO_BILLING else billing
    pairs = zip(astuple(billing), astuple(other), strict=True)
    return Billing(*(theirs if mine is None else mine for mine, theirs in pairs))
